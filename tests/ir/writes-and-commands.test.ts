import { expect, test } from "vitest";
import { fanout, findings, single, workflow } from "./support.ts";

const editing = (over, writes, keys) =>
  findings(workflow([fanout("edit", over, { prompt: "{item}", tools: ["edit"], writes }, keys)]));

test.each([
  [["a", "ab", "a.ts", "b/c"], ["{item}"], {}, []],
  [["a", "*"], ["src/{item}"], {}, []],
  [["a", "b/../a/"], ["{item}"], {}, ['overlapping-writes "b/../a/"']],
  [["a", "ab"], ["src/{item}*.ts"], {}, ['overlapping-writes "ab"']],
  [["a", "a.test"], ["{item}.ts", "{item}.test.ts"], {}, ['overlapping-writes "a.test"']],
  [["a", "a/b", "a/c"], ["{args.root}/{item}"], {}, ['overlapping-writes "a/b"']],
  [["a", "a/b"], ["{item}"], { concurrency: 1 }, []],
  [["a", "a/b"], ["{item}", "lock"], { isolation: "worktree" }, []],
  [["a", "b"], ["{args.out}"], { writeIsolation: "Each has its own" }, ['shared-write "{args.out}"']],
  [["a"], ["lock"], {}, []],
  [["a", "a"], undefined, { isolation: "worktree" }, ['duplicate-item "a"']],
  [["a", "a"], undefined, { concurrency: 1 }, []],
  [["a", "{args.other}", "a/b"], ["{item}"], {}, ['overlapping-writes "a/b"']],
  [["a", "../b", ".git/hooks"], ["{item}"], {}, ['invalid-write-path "../b"', 'invalid-write-path ".git/hooks"']],
  ["{args.files}", ["/tmp/{item}", "{item}/../x"], {}, ['invalid-write-path "/tmp/{item}"']],
  ["{args.files}", [".", ""], {}, ['invalid-write-path "."', 'invalid-write-path ""']],
  [["a", "b"], ["{item.path}"], {}, ["not-an-object path"]],
  [["a", "b"], ["{itme}"], {}, ["unknown-name itme"]],
])("over %j, writing %j with %j, gives %j", (over, writes, keys, expected) => {
  expect(editing(over, writes, keys)).toEqual(expected);
});

test("a list of paths in an item is compared path by path", () => {
  const [found] = editing([{ files: ["a", "b"] }, { files: ["c", "b/d"] }], ["{item.files}"]);
  expect(found).toMatch(/^overlapping-writes .*"b\/d"/s);
});

const running = (line) =>
  findings(workflow([single("run", { command: line.split(" ").map((word) => word.replace("X", "{args.x}")) })]));

test.each([
  "sh -c X",
  "/bin/bash -lc echo_X",
  "bash -euo pipefail -c X",
  "bash -c -- X",
  "bash -c -e X",
  "env A=1 timeout 5 zsh -c X",
  "node -e X",
  "node -r ./hook.js --eval=X",
  "deno eval X",
  "python3.12 -I -c X",
  "python -cX",
  "perl -e 1 -ne X",
  "ruby -e X",
  "php -r X",
  "pwsh.exe -NoProfile -Command echo X",
  "cmd /d /c echo X",
])("%s runs a value as code", (line) => {
  expect(running(line)).toEqual(["script-injection {args.x}"]);
});

test.each([
  "sh -c script sh X",
  "bash -e X",
  "bash build.sh -c X",
  "node -e script X",
  "node -e script -- -e X",
  "node tool.js -e X",
  "python -m pytest -c X",
  "python -c script X",
  "grep -c -e X",
  "grep python -c X",
  "git -c X status",
])("%s passes a value as data", (line) => {
  expect(running(line)).toEqual([]);
});

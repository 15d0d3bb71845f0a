import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { profile } from "../../runtime/workspace/sandbox/seatbelt.ts";
import { git } from "../support/git.ts";
import {
  contents,
  leave,
  NOTHING,
  PATIENTLY,
  paths,
  sandboxTest,
  setUp,
  sharing,
  shell,
  tree,
  write,
} from "./harness.ts";

const linuxTest = (name, body) => sandboxTest(name, body, { linuxOnly: true });
const refusedPaths = ({ refused }) => refused.map(({ path }) => path).sort();

sandboxTest("a read-only shell reads the project and git, and changes nothing", async () => {
  const { sh, outside } = setUp({ a: "1\n" }, { git: true });
  const before = contents(outside);
  const job = { writes: NOTHING };
  expect((await sh("cat a; git status --short; git log --format=%s", job)).result.lines).toEqual(["1", "Save"]);
  for (const script of ["echo 2 > a", "rm a", "touch ../beside", "git branch other"]) {
    expect((await sh(script, job)).result.ok, script).toBe(false);
  }
  expect(contents(outside)).toEqual(before);
});

sandboxTest("`writes: []` cuts off the network, and no other set does", async () => {
  const server = createServer((socket) => socket.end()).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const argv = [process.execPath, "-e", `require("net").connect(${server.address().port}, "127.0.0.1").resume()`];
  const connects = async (writes) => (await setUp().run(argv, { writes })).result.ok;
  expect(await connects(NOTHING)).toBe(false);
  expect(await connects({ kind: "nothing", declared: false })).toBe(true);
  expect(await connects(paths("out"))).toBe(true);
});

linuxTest("the temporary folder is a job's own, lasts between its programs, and goes with it", async () => {
  const { enter, sh } = setUp();
  const file = `/tmp/ultra-private-${process.pid}`;
  const fence = await enter({ writes: NOTHING });
  const exitOf = async (script) => (await fence.exec(["sh", "-ec", script], { onOutput() {} })).exitCode;
  expect(await exitOf(`mktemp; touch ${file}`)).toBe(0);
  expect(await exitOf(`test -e ${file}`)).toBe(0);
  expect((await sh(`test -e ${file}`, { writes: NOTHING })).result.ok).toBe(false);
  await leave(fence);
  expect(existsSync(file)).toBe(false);
});

linuxTest("ordinary tools work on a declared file, a new file, a folder and a glob", async () => {
  const { sh, cwd } = setUp(
    { "src/a.ts": "old\n", "src/gone.ts": "", "dist/stale/x": "", "dist/same": "1\n" },
    { git: true },
  );
  const script = `sed -i s/old/new/ src/a.ts; mv src/gone.ts src/moved.ts; git status >/dev/null
    mkdir -p new/deep; echo n > new/deep/file; chmod +x new/deep/file
    rm -r dist; mkdir -p dist/empty; echo 1 > dist/same; ln -s same dist/link`;
  const outcome = await sh(script, { writes: paths("src/*.ts", "new/deep/file", "dist") });
  expect(outcome).toMatchObject({ result: { ok: true, stderr: "" } });
  expect(outcome.changed).toEqual([
    "dist/link",
    "dist/stale/x",
    "new/deep/file",
    "src/a.ts",
    "src/gone.ts",
    "src/moved.ts",
  ]);
  expect(contents(cwd)).toEqual({
    "src/a.ts": "new\n",
    "src/moved.ts": "",
    "new/deep/file": "(x) n\n",
    "dist/same": "1\n",
    "dist/link": "-> same",
  });
  expect([existsSync(join(cwd, "dist/empty")), existsSync(join(cwd, "dist/stale"))]).toEqual([true, false]);
});

linuxTest("files, folders and links may replace one another, under any name", async () => {
  const { sh, cwd } = setUp({ "out/file": "", "out/folder/x": "", "out/other/x": "", "kept/x": "kept" });
  symlinkSync("../kept", join(cwd, "out/link"));
  const script = `cd out; rm -r file folder other link; mkdir file link; echo 1 | tee file/x link/x folder "$(printf '\\377')"; ln -s ../kept other`;
  expect((await sh(script, { writes: paths("out") })).result).toMatchObject({ ok: true, stderr: "" });
  expect(contents(cwd)).toEqual({
    "out/file/x": "1\n",
    "out/link/x": "1\n",
    "out/folder": "1\n",
    "out/\xff": "1\n",
    "out/other": "-> ../kept",
    "kept/x": "kept",
  });
});

const STRAYING = "echo 1 > a.ts; echo 1 > b.js; rm c.js; touch d.js; mkdir .pi; touch .pi/x.ts";

linuxTest("a shell's change outside the set never arrives, and fails the program", async () => {
  const { enter, sh, cwd } = setUp({ "a.ts": "", "b.js": "kept", "c.js": "kept" }, { git: true });
  const fence = await enter({ writes: paths("**/*.ts") });
  expect(await shell(fence, STRAYING)).toEqual({
    exitCode: 1,
    output: expect.stringContaining("b.js is outside what this step"),
  });
  const outcome = await leave(fence);
  expect(outcome.changed).toEqual(["a.ts"]);
  expect(refusedPaths(outcome)).toEqual([".pi", ".pi/x.ts", "b.js", "c.js", "d.js"]);
  expect(contents(cwd)).toEqual({ "a.ts": "1\n", "b.js": "kept", "c.js": "kept" });
  expect((await sh("git add a.ts", { writes: paths("**") })).result.ok).toBe(false);
  expect(git(cwd, "diff", "--cached")).toBe("");
});

linuxTest("a command that changes a file outside its set is dropped, and changes nothing", async () => {
  const { sh, cwd } = setUp({ "a.ts": "", "b.js": "kept", "c.js": "kept" }, { git: true });
  const before = contents(cwd);
  const { problem, changed } = await sh(STRAYING, { writes: paths("**/*.ts") });
  expect(problem).toMatchObject({ code: "session", message: expect.stringContaining("b.js is outside") });
  expect([changed, contents(cwd)]).toEqual([undefined, before]);
});

linuxTest("a file that a shell moves out of the set is not lost", async () => {
  const { enter, cwd } = setUp({ a: "kept" });
  const fence = await enter({ writes: paths("a") });
  await shell(fence, "mv a b");
  expect(refusedPaths(await leave(fence))).toEqual(["a", "b"]);
  expect(contents(cwd)).toEqual({ a: "kept" });
});

linuxTest("ignored files outside the set are discarded and listed, and the exit code stands", async () => {
  const files = { ".gitignore": "node_modules/\n*.log\nout/", "node_modules/dep/x": "", "src/a": "" };
  const { sh, root } = setUp(files, { git: true, within: "src" });
  const before = contents(root);
  const script = "cd ..; mkdir node_modules/.tmp logs out; touch node_modules/.tmp/r logs/x.log; rm node_modules/dep/x";
  expect(await sh(`${script}; echo 1 > src/a`, { writes: paths("a") })).toMatchObject({
    result: { ok: true, stderr: "" },
    changed: ["a"],
    discarded: ["../logs/x.log", "../node_modules/.tmp/r", "../node_modules/dep/x"],
  });
  expect(contents(root)).toEqual({ ...before, "src/a": "1\n" });
  expect(readdirSync(root).sort()).toEqual([".git", ".gitignore", "node_modules", "src"]);
});

linuxTest("a read-only command can write its cache in an ignored folder, where it is discarded", async () => {
  const { sh, cwd } = setUp({ ".gitignore": "node_modules/", "node_modules/dep/x": "" }, { git: true });
  const before = contents(cwd);
  const outcome = await sh("touch node_modules/results; ! touch a", { writes: NOTHING });
  expect(outcome).toMatchObject({ result: { ok: true }, discarded: ["node_modules/results"] });
  expect(contents(cwd)).toEqual(before);
});

linuxTest("a tool's cache is discarded without failing it", async () => {
  const { sh, cwd } = setUp();
  const outcome = await sh("mkdir __pycache__; touch __pycache__/m.pyc .eslintcache a", { writes: paths("**/a") });
  expect(outcome.result.ok).toBe(true);
  expect(readdirSync(cwd)).toEqual(["a"]);
});

linuxTest("touching a file sets its time and is no change", async () => {
  const { sh, cwd } = setUp({ a: "" });
  expect((await sh("touch -d @1000 a", { writes: paths("a") })).changed).toBeUndefined();
  expect(statSync(join(cwd, "a")).mtimeMs).toBe(1_000_000);
});

linuxTest("siblings in one folder keep each other's edits", async () => {
  const names = Array.from({ length: 8 }, (_, index) => `src/${index}`);
  const { sh, cwd } = setUp(Object.fromEntries(names.map((name) => [name, "old"])));
  await Promise.all(names.map((name) => sh(`sed -i s,old,${name}, ${name}`, { writes: paths(name) })));
  expect(contents(cwd)).toEqual(Object.fromEntries(names.map((name) => [name, name])));
});

linuxTest("two programs of one job keep each other's edits", async () => {
  const { enter, read } = setUp({ log: "" });
  const fence = await enter({ writes: paths("log") });
  await Promise.all(["1", "2"].map((line) => fence.exec(["sh", "-c", `echo ${line} >> log`], { onOutput() {} })));
  await leave(fence);
  expect(read("log")).toBe("1\n2\n");
});

linuxTest("a file that a person saved while the program ran is not overwritten", async () => {
  const { enter, cwd, outside, read } = setUp({ a: "" });
  const fence = await enter({ writes: paths("a") });
  const script = "echo program > a; echo ready; until [ -e ../go ]; do sleep 0.02; done";
  const onOutput = vi.fn();
  const running = fence.exec(["sh", "-c", script], { onOutput });
  await vi.waitFor(() => expect(onOutput).toHaveBeenCalled(), PATIENTLY);
  writeFileSync(join(cwd, "a"), "person");
  writeFileSync(join(outside, "go"), "");
  expect(await running).toEqual({ exitCode: 1 });
  expect((await leave(fence)).refused[0].reason).toContain("changed by someone else");
  expect(read("a")).toBe("person");
});

linuxTest("a sibling's file is safe from a sandboxed program", async () => {
  const { enter, sh, read } = setUp();
  await write(await enter(sharing("fix/0")), "a", "first");
  expect((await sh("echo second > a", { writes: paths("a"), ...sharing("fix/1") })).problem.code).toBe("conflict");
  expect(read("a")).toBe("first");
});

linuxTest("in a worktree, git works and the main tree is out of reach", async () => {
  const { sh, deliver, cwd } = setUp({ a: "old\n" }, { git: true });
  const job = { writes: paths("a"), trees: [tree("t")] };
  await sh(`echo new > "${cwd}/a"`, job);
  expect((await sh("git diff --name-only; git log --format=%s", job)).result.lines).toEqual(["a", "Save"]);
  expect(readFileSync(join(cwd, "a"), "utf8")).toBe("old\n");
  expect(await deliver(tree("t"))).toEqual({ status: "applied", changed: ["a"] });
});

test("the expressions in the macOS profile match the set and no more", () => {
  const { patterns } = paths("src/**/*.ts", 'a "b".(c)');
  const rules = profile({ cwd: "/my+project", patterns, temporary: "/t", network: false }).split("\n");
  const matches = (start, path) =>
    rules
      .filter((rule) => rule.startsWith(start))
      .flatMap((rule) => [...rule.matchAll(/\(regex ("(?:\\.|[^"\\])*")\)/g)])
      .some(([, text]) => new RegExp(JSON.parse(text)).test(`/my+project/${path}`));
  const writable = (path) => matches("(allow file-write* ", path) && !matches("(deny file-write* ", path);
  const allowed = ["src/a.ts", "src/x/y/a.ts", 'a "b".(c)', "src/.!12!a.ts"];
  expect([...allowed, "src/a.tsx", "a.ts", 'a "b"x(c)', "src/.git/a.ts"].filter(writable)).toEqual(allowed);
  expect(rules).toContain("(deny network*)");
});

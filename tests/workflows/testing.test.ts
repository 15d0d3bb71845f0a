import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { ultra } from "../support/cli.ts";
import { project, REFUSED } from "./project.ts";

const blocksOf = (page) =>
  [...readFileSync(new URL(`../../docs/${page}`, import.meta.url), "utf8").matchAll(/```json\n(.*?)```/gs)].map(
    ([, text]) => text,
  );
const recipe = (name) => blocksOf("cookbook.md").find((text) => JSON.parse(text).name === name);
const SAVED = ".pi/ultra/workflows";

async function testing(name, cases, script = () => REFUSED) {
  const files = { [`${SAVED}/${name}.json`]: recipe(name) };
  const repo = await project(
    { ...files, [`${SAVED}/${name}.ultra-test.json`]: JSON.stringify({ workflow: `./${name}.json`, cases }) },
    script,
  );
  repo.scratch.configure({ ultra: { models: { small: "scripted/quick", large: "scripted/deep" } } });
  return { ...repo, ultra: (...args) => ultra(args, repo.scratch) };
}

test("the manual's test passes, and is not taken for a workflow", async () => {
  const repo = await testing("first-errors", []);
  repo.write({ [`${SAVED}/first-errors.ultra-test.json`]: blocksOf("testing.md")[0] });
  expect(await repo.ultra("test")).toMatchObject({ status: 0, stdout: expect.stringContaining("1 passed, 0 failed") });
  expect(await repo.ultra("check", ".")).toMatchObject({ status: 0, stdout: "Checked 1 workflow: no problems.\n" });
  expect((await repo.ultra("list", "--approve")).stdout).not.toContain("ultra-test");
  expect(repo.server.requests).toEqual([]);
});

test("a case that differs prints where, and one that is ill made says why", async () => {
  const red = { before: { exitCode: 1 }, after: { ok: false } };
  const passes = { status: "completed" };
  const repo = await testing("green-build", [
    { name: "green in round 2", answers: { ...red, "green/2/after": { ok: true } }, expect: { value: { fixes: 2 } } },
    { name: "never green", answers: red, expect: { value: { fixes: 1 } } },
    { name: "misfit", answers: { ...red, fix: 7 }, expect: passes },
    { name: "no phase", answers: { fux: "Fixed" }, expect: passes },
    { name: "no agent", answers: { "green/9/fix": "Fixed" }, expect: passes },
    { name: "no argument", args: { round: 1 }, expect: passes },
  ]);
  const { status, stdout } = await repo.ultra("test", SAVED);
  expect(status).toBe(1);
  expect(stdout.replace(/^ +/gm, "")).toContain(
    [
      "✓ green in round 2",
      "✗ never green",
      'status\n- "completed"\n+ "failed"',
      'Phase "green" failed. The build is still red after 3 fixes.',
      "value.fixes\n- 1\n+ 3",
      '✗ misfit\nThe answer for "fix" does not fit',
    ].join("\n"),
  );
  expect(stdout).toMatch(
    /Did you mean "fix"\?.*no work of this case has that id.*did you mean `rounds`.*1 passed, 5 failed/s,
  );
});

test("an answer for a value step fails its case, as nothing would use it", async () => {
  const repo = await testing("prune", [
    { answers: { fixed: { $drop: "transport" } }, expect: { status: "completed" } },
  ]);
  const phases = [{ id: "fixed", kind: "single", step: { summary: "Fixed", value: 1 } }];
  repo.write({ [`${SAVED}/prune.json`]: JSON.stringify({ name: "prune", phases }) });
  expect(await repo.ultra("test")).toMatchObject({ status: 1, stdout: expect.stringContaining("is a value step") });
});

test("a case fails on a report that lacks a text, and prints the report", async () => {
  const repo = await testing("find-flags", [
    { answers: { look: ["beta"] }, expect: { reportHas: ["- beta", "gamma"] } },
  ]);
  expect(await repo.ultra("test")).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/The report lacks "gamma":\s+- beta/),
  });
});

test("a file that is no test fails, and a folder without one is refused", async () => {
  const repo = await testing("prune", [{ answer: {}, expect: { status: "completed" } }]);
  expect(await repo.ultra("test")).toMatchObject({
    status: 1,
    stdout: expect.stringContaining("It is not a workflow test"),
  });
  repo.write({ "src/a.json": "{}" });
  expect(await repo.ultra("test", "src")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("no *.ultra-test.json"),
  });
});

test("a dry run names the cases whose value differs, by the members that do", async () => {
  const repo = await testing("first-errors", []);
  const { status, stdout } = await repo.ultra("run", "first-errors", "a.log", "b.log", "--dry-run", "--approve");
  expect(status).toBe(0);
  expect(stdout).toContain(
    '- If the first item of scan is dropped: partial, unread: ["a.log"], errors: [null,"made-up',
  );
});

test("a case written from a real run passes", async () => {
  const repo = await testing("first-errors", [], ({ prompt, model }) =>
    prompt.includes("bad.log") || (model === "quick" && prompt.includes("big.log")) ? REFUSED : `${model} read it`,
  );
  expect((await repo.run("first-errors", "a.log", "big.log", "bad.log", "--approve")).status).toBe("partial");
  const { stdout } = await repo.ultra("show", "last", "--format", "test");
  expect(JSON.parse(stdout).cases[0].answers).toMatchObject({
    "scan/1": { $drop: "transport" },
    "scan/1#fallback": "deep read it",
  });
  repo.write({ "real.ultra-test.json": stdout });
  expect(await repo.ultra("test", "real.ultra-test.json")).toMatchObject({ status: 0 });
});

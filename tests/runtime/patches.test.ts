import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, expect, it } from "vitest";
import { readRun } from "../../runtime/report/stored.ts";
import { initRepository } from "../support/git.ts";
import { done, dropped, journalOf, openBench, planOf, single } from "./support/harness.ts";
import { block } from "./support/shapes.ts";

let bench: ReturnType<typeof openBench>;
beforeEach(() => {
  bench = openBench();
  initRepository(bench.environment.cwd, { "a.txt": "a\n" });
});
afterEach(() => bench.remove());

const read = (path) => readFileSync(join(bench.environment.cwd, path), "utf8");
const appending = (over, file, more = {}) => ({
  id: "add",
  kind: "fanout",
  over,
  isolation: "worktree",
  ...more,
  step: { summary: "Add {item}", shell: 'echo "$LINE" >> "$FILE"', env: { LINE: "{item}", FILE: file } },
});
const held = (file) => appending(["x", "y"], file, { delivery: "hold" });
const apply = (patches, step = {}) => ({
  id: "put",
  kind: "single",
  step: { summary: "Put", apply: patches, ...step },
});
const ALL = "{add.completed[].patch}";

it("starts each ordered worktree from what those before it delivered", async () => {
  const record = await bench.run(planOf({ phases: [appending(["x", "y", "y"], "a.txt", { concurrency: 1 })] }));
  expect([record.status, read("a.txt")]).toEqual(["completed", "a\nx\ny\ny\n"]);
});

it("applies held patches in order, once, across a resume", async () => {
  bench.answer = () => dropped();
  const plan = planOf({ phases: [held("{item}.txt"), apply(ALL), single("end", "{put.result.files}")] });
  const record = await bench.run(plan);
  expect(record.phases[0].completed[0].patch).toEqual({ files: ["x.txt"], diff: expect.stringContaining("+x") });
  bench.answer = ({ prompt }) => done(prompt);
  expect((await bench.resume()).value).toEqual(['["x.txt","y.txt"]']);
  expect([read("x.txt"), read("y.txt")]).toEqual(["x\n", "y\n"]);
});

it("applies nothing for null", async () => {
  const record = await bench.run(planOf({ phases: [held("a.txt"), apply("{add.completed[7].patch}")] }));
  expect([record.status, record.value, read("a.txt")]).toEqual(["completed", [{ files: [] }], "a\n"]);
});

it("drops an apply whose patch clashes, and tries it again on a resume", async () => {
  bench.answer = () => {
    writeFileSync(join(bench.environment.cwd, "a.txt"), "mine\n");
    return done("Edited meanwhile");
  };
  const wait = single("wait", "Wait", { require: "{wait.result}" });
  const record = await bench.run(planOf({ phases: [held("a.txt"), wait, apply("{add.completed[0].patch}")] }));
  expect(record).toMatchObject({ status: "failed", dropped: [{ agentId: "put", code: "conflict" }], resumeWith: [] });
  writeFileSync(join(bench.environment.cwd, "a.txt"), "a\n");
  expect((await bench.resume({ force: true })).status).toBe("completed");
  expect(read("a.txt")).toBe("a\nx\n");
});

it("resolves a clash between applied patches, and counts the resolver as an agent", async () => {
  bench.answer = async (_job, { fence }) => {
    await fence.noteRead(join(fence.cwd, "a.txt"));
    await fence.write(join(fence.cwd, "a.txt"), "a\nx\ny\n");
    return done("Kept both");
  };
  const plan = planOf({ phases: [held("a.txt"), apply(ALL, { resolve: { model: "large" } })] });
  expect((await bench.run(plan, { maxAgents: 0 })).status).toBe("paused");
  const record = await bench.resume({ limits: { maxAgents: 1 } });
  expect([record.status, record.value, read("a.txt")]).toEqual(["completed", [{ files: ["a.txt"] }], "a\nx\ny\n"]);
  expect(record.phases[1].agents).toMatchObject([{ id: "put#resolve2", model: "large", status: "completed" }]);
});

it("applies another choice on top of an earlier one only with --redo", async () => {
  const choosing = (index) => planOf({ phases: [held("{item}.txt"), apply(`{add.completed[${index}].patch}`)] });
  await bench.run(choosing(0));
  const record = await bench.resume({ plan: choosing(1) });
  expect(record).toMatchObject({ status: "paused", resumeWith: ["--redo", "put"] });
  expect(() => read("y.txt")).toThrow("ENOENT");
  expect((await bench.resume({ redo: ["put"] })).status).toBe("completed");
  expect(read("y.txt")).toBe("y\n");
});

it("needs --redo to make a patch anew once it has been applied", async () => {
  await bench.run(planOf({ phases: [held("{item}.txt"), apply(ALL)] }));
  await expect(bench.resume({ plan: planOf({ phases: [held("{item}.md"), apply(ALL)] }) })).rejects.toThrow(
    "--redo add",
  );
});

it("puts an apply's files to the guard", async () => {
  bench.environment.vetWrites = async (paths) => (paths.includes("y.txt") ? "y.txt is protected." : undefined);
  const record = await bench.run(planOf({ phases: [held("{item}.txt"), apply(ALL)] }));
  expect(record.dropped).toMatchObject([
    { code: "session", message: "1 of 2 patches did not apply. y.txt is protected." },
  ]);
  expect(() => read("y.txt")).toThrow("ENOENT");
});

it("gives a command its input, and runs it again when that changes", async () => {
  const step = { summary: "s", command: ["cat"], writes: [], schema: { type: "object" } };
  const piping = (stdin) =>
    planOf({ phases: [{ id: "cat", kind: "single", step: { ...step, stdin } }], return: "{cat.result.json}" });
  expect((await bench.run(piping('{"n": 1}'))).value).toEqual({ n: 1 });
  expect((await bench.resume({ plan: piping('{"n": 2}') })).value).toEqual({ n: 2 });
});

it("journals a long output once, and reads the same result back", async () => {
  const count = { id: "count", kind: "single", step: { summary: "s", command: ["seq", "5000"], writes: [] } };
  const record = await bench.run(planOf({ phases: [count] }));
  expect(readFileSync(journalOf(record), "utf8").match(/(\\n|")4999(\\n|")/g)).toHaveLength(1);
  expect(JSON.stringify((await readRun(bench.environment.store, "last")).record.value)).toBe(
    JSON.stringify(record.value),
  );
  expect(record.value[0].lines).toHaveLength(5000);
});

it("drops a command whose environment would hold a null", async () => {
  const plan = planOf({
    args: { params: { file: { type: "string", default: null } } },
    phases: [appending(["x"], "{args.file}")],
  });
  expect((await bench.run(plan)).dropped[0].message).toMatch("{args.file} is null, so `FILE` in `env` has no value");
});

it("shows a failed command's output in the message of its block", async () => {
  const test = {
    id: "test",
    kind: "single",
    require: "{test.result.ok}",
    step: { summary: "s", shell: "echo 2 is not 3; exit 4" },
  };
  const record = await bench.run(planOf({ phases: [block("all", [test])] }));
  expect(record.dropped[0].message).toMatch(/The command exited with 4\.\n2 is not 3$/);
});

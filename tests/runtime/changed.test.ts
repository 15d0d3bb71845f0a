import { afterEach, beforeEach, expect, it } from "vitest";
import { runCase } from "../../runtime/dry-run/test-case.ts";
import { readRun } from "../../runtime/report/stored.ts";
import { initRepository } from "../support/git.ts";
import { done, dropped, fanout, openBench, planOf, single, WRITER } from "./support/harness.ts";

let bench: ReturnType<typeof openBench>;
beforeEach(() => {
  bench = openBench();
});
afterEach(() => bench.remove());

const shell = (id, script, more = {}) => ({ id, kind: "single", ...more, step: { summary: id, shell: script } });

it("has what reached the phase's tree, and is the same when read back, resumed or written as a test", async () => {
  initRepository(bench.environment.cwd, { "a.txt": "a\n" });
  const inner = [shell("one", "echo >> z.txt"), shell("two", "rm -f a.txt; git branch -f other")];
  const plan = planOf({
    phases: [
      { id: "rounds", kind: "repeat", max: 2, step: { summary: "Round", phases: inner } },
      shell("merged", "echo > m.txt", { isolation: "worktree" }),
      shell("held", "echo > h.txt", { isolation: "worktree", delivery: "hold" }),
      { id: "put", kind: "single", step: { summary: "Put", apply: "{held.completed[].patch}" } },
      shell("skipped", "echo > s.txt", { when: "{held.failures}" }),
      single("end", "{put.changed}"),
    ],
    return: ["{rounds.changed}", "{merged.changed}", "{held.changed}", "{put.changed}", "{skipped.changed}"],
  });
  const value = [["a.txt", "z.txt"], ["m.txt"], [], ["h.txt"], []];
  bench.answer = () => dropped();
  const record = await bench.run(plan);
  expect(record.value).toEqual(value);
  const stored = await readRun(bench.environment.store, record.runId);
  expect(stored.record.value).toEqual(value);
  expect(runCase(plan, stored.script()).value).toEqual(value);

  bench.answer = () => done("Seen");
  expect(await bench.resume()).toMatchObject({ status: "completed", value });
});

it("counts dropped work and both attempts of a fallback, and is null once any of it is unknown", () => {
  const step = { ...WRITER, fallback: {} };
  const plan = planOf({
    phases: [fanout("edit", [1, 2], "{item}", { concurrency: 1 }, step)],
    return: "{edit.changed}",
  });
  const answers = { "edit/0": { $drop: "session" } };
  const changed = { "edit/0": ["c"], "edit/0#fallback": ["a"], "edit/1": ["b", "c"] };
  expect(runCase(plan, { answers, changed }).value).toEqual(["a", "b", "c"]);
  expect(runCase(plan, { answers, changed: { ...changed, "edit/0": null } }).value).toBeNull();
  expect(() => runCase(plan, { changed: { "edit/2": [] } })).toThrow('`changed` has "edit/2"');
});

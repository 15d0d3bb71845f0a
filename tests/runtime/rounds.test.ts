import { afterEach, beforeEach, expect, it } from "vitest";
import { startDryRun } from "../../runtime/run.ts";
import { done, dropped, entriesOf, openBench, planOf, single, WRITER } from "./support/harness.ts";
import { block, each, repeat, rounds } from "./support/shapes.ts";

let bench: ReturnType<typeof openBench>;
beforeEach(() => {
  bench = openBench(({ id }) => done(id), { simulated: true });
});
afterEach(() => bench.remove());

const untilThird = (max, ...later) =>
  planOf({ phases: [repeat("go", max, "{go.last == 'go/3'}", "Round {go.round} after {go.results}"), ...later] });
const dropping = (bad) => (job) => (job.id === bad ? dropped() : done(job.id));

it("runs rounds until the condition holds, each seeing those before", async () => {
  const record = await bench.run(untilThird(5, single("end", "{go.last} {go.done} {go.completed[0]}")));
  expect(bench.requests.map(({ job }) => job.prompt)).toEqual([
    "Round 1 after []",
    'Round 2 after ["go/1"]',
    'Round 3 after ["go/1","go/2"]',
    'go/3 true {"agentId":"go/1","result":"go/1"}',
  ]);
  expect(record.phases[0]).toMatchObject({ status: "completed", rounds: { max: 5, done: true }, items: { total: 3 } });
  expect(record.phases[0].agents[1].round).toEqual({ number: 2, max: 5 });
});

it("fails when the rounds run out, unless something reads `done`", async () => {
  const failed = await bench.run(untilThird(2, single("end", "End")));
  expect(failed).toMatchObject({ status: "failed", reason: expect.stringContaining("still false after round 2") });
  expect(failed.phases[1]).toMatchObject({ status: "skipped", reason: "An earlier repeat did not finish." });
  const handled = await bench.run(untilThird(2, single("end", "Give up", { when: "{go.done | not}" })));
  expect(handled).toMatchObject({ status: "completed", value: ["end"] });
});

it("ends at a dropped round, which is never success, and a resume goes on from that round", async () => {
  bench.answer = dropping("go/2");
  const read = await bench.run(untilThird(5, single("end", "{go.done} {go.last} {go.failures[].index}")));
  expect([read.status, bench.requests.at(-1).job.prompt]).toEqual(["partial", "false null [1]"]);
  const unread = await bench.run(
    planOf({ phases: [repeat("go", 3, undefined, "Again", { otherwise: "Out of rounds." })] }),
  );
  expect(unread).toMatchObject({ status: "failed", reason: expect.stringContaining("Round 2 was dropped (transport") });
  bench.answer = dropping();
  expect((await bench.resume({ run: unread.runId })).status).toBe("completed");
  expect(bench.started()).toEqual(["go/2", "go/3"]);
});

it("fails when `until` cannot be evaluated", async () => {
  const record = await bench.run(
    planOf({ phases: [repeat("go", 3, "{go.last.ok}", "Go", {}, { schema: {} })], return: "{go.done}" }),
  );
  expect(record).toMatchObject({
    status: "failed",
    value: false,
    reason: expect.stringContaining("{go.last.ok} needs"),
  });
  expect(bench.started()).toEqual(["go/1"]);
});

it("tries only the last round again after the rounds ran out", async () => {
  await bench.run(untilThird(2));
  expect((await bench.resume()).status).toBe("failed");
  expect(bench.started()).toEqual(["go/2"]);
});

it("goes on with the next round when an edit allows more", async () => {
  await bench.run(untilThird(2));
  expect((await bench.resume({ plan: untilThird(4) })).status).toBe("completed");
  expect(bench.started()).toEqual(["go/3"]);
});

it("starts again from round 1 with --redo", async () => {
  await bench.run(planOf({ phases: [repeat("go", 2, undefined, "Edit", { isolation: "worktree" }, WRITER)] }));
  expect((await bench.resume({ redo: ["go"] })).status).toBe("completed");
  expect(bench.started()).toEqual(["go/1", "go/2"]);
});

it("gives equal rounds their own work keys, worktrees and snapshots, which a resume finds again", async () => {
  const steps = [single("look", "Look"), single("edit", "Edit", { isolation: "worktree" }, WRITER)];
  const plan = planOf({
    phases: [block("all", [block("go", steps, rounds(2))], each(["a", "b"], { isolation: "worktree" }))],
  });
  bench.answer = (job) => (job.id === "all/1/go/2/edit" ? { status: "interrupted" } : done("same"));
  const record = await bench.run(plan);
  const trees = bench.requests.filter(({ job }) => job.prompt === "Edit").map(({ job }) => job.trees.at(-1));
  expect(new Set(trees.flatMap(({ id, group }) => [id, group])).size).toBe(8);
  expect(new Set(entriesOf(record).flatMap(({ key }) => key ?? [])).size).toBe(8);
  const interrupted = bench.requests.find(({ job }) => job.id === "all/1/go/2/edit").job;
  bench.answer = () => done("same");
  expect((await bench.resume()).status).toBe("completed");
  expect(bench.requests.map(({ job }) => [job.id, job.trees])).toEqual([[interrupted.id, interrupted.trees]]);
});

it("leaves a drop in an earlier round as it is until the repeat has ended", async () => {
  const plan = planOf({
    phases: [block("go", [single("see", "{item} after {go.last}", each(["a", "b"]))], rounds(2))],
  });
  bench.answer = (job) => (job.id === "go/2/see/0" ? { status: "interrupted" } : dropping("go/1/see/1")(job));
  await bench.run(plan);
  bench.answer = dropping();
  expect((await bench.resume()).status).toBe("partial");
  expect(bench.started()).toEqual(["go/2/see/0"]);
  expect((await bench.resume()).status).toBe("completed");
});

it("tries a drop in the round that was going on again", async () => {
  const plan = planOf({
    phases: [block("go", [single("see", "{item} after {go.last}", each(["a", "b"]))], rounds(2))],
  });
  bench.answer = (job) => (job.id === "go/2/see/0" ? { status: "interrupted" } : dropping("go/2/see/1")(job));
  await bench.run(plan);
  bench.answer = dropping();
  expect([(await bench.resume()).status, bench.started()]).toEqual(["completed", ["go/2/see/0", "go/2/see/1"]]);
});

it("advises a resume after the rounds ran out", async () => {
  expect((await bench.run(untilThird(2))).resumeWith).toEqual([]);
});

it("stops at maxAgents between rounds", async () => {
  expect((await bench.run(untilThird(5), { maxAgents: 2 })).status).toBe("paused");
  expect((await bench.resume({ limits: { maxAgents: 3 } })).status).toBe("completed");
  expect(bench.started()).toEqual(["go/3"]);
});

it.each([
  ["{go.last.ok}", 1],
  ["{go.last.ok | not}", 2],
  ["{go.last.notes | not}", 2],
  ["{go.last.state == 'shut'}", 3],
])("makes up results in a dry run that meet %s in round %i", async (until, round) => {
  const properties = { ok: { type: "boolean" }, notes: { type: "array" }, state: { enum: ["open", "ajar", "shut"] } };
  const plan = planOf({ phases: [repeat("go", 5, until, "Go", {}, { schema: { type: "object", properties } })] });
  const record = await startDryRun({ plan, args: {}, limits: { concurrency: 8, maxAgents: 9 } }).done;
  expect([record.status, record.value.length]).toEqual(["completed", round]);
});

it("drops one round, or a phase inside it, in a dry run", async () => {
  const plan = planOf({ phases: [block("go", [single("look", "Look")], rounds(3))] });
  const dropsWith = async (fault) => {
    const record = await startDryRun({ plan, args: {}, limits: { concurrency: 8, maxAgents: 9 } }, [fault]).done;
    return [record.status, ...record.dropped.map(({ agentId }) => agentId)];
  };
  expect(await dropsWith({ phase: "go", index: 1 })).toEqual(["failed", "go/2/look", "go/2"]);
  expect(await dropsWith({ phase: "look" })).toEqual(["failed", "go/1/look", "go/1"]);
});

import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { readRun } from "../../runtime/report/stored.ts";
import { startDryRun } from "../../runtime/run.ts";
import {
  done,
  dropped,
  entriesOf,
  fanout,
  openBench,
  planOf,
  single,
  USAGE,
  untilAborted,
  WRITER,
} from "./support/harness.ts";
import { block, each } from "./support/shapes.ts";

const MODELS = { model: "small", fallback: { model: "large" } };
const planWith = (more = {}, step = {}, ...later) =>
  planOf({ phases: [fanout("read", ["a", "b", "c"], "Read {item}", more, { ...MODELS, ...step }), ...later] });
const dropping =
  (...ids) =>
  ({ id, agent }) =>
    ids.includes(id) ? { ...dropped(), usage: { ...USAGE } } : done(agent.model);

let bench: ReturnType<typeof openBench>;
beforeEach(() => {
  bench = openBench(dropping("read/1"), { simulated: true });
});
afterEach(() => bench.remove());

it("puts the second attempt's result in the item's place, and records and bills both", async () => {
  const record = await bench.run(planWith({ concurrency: 1 }));
  expect(record).toMatchObject({ status: "completed", value: ["small", "large", "small"], dropped: [] });
  expect(bench.started()).toEqual(["read/0", "read/1", "read/1#fallback", "read/2"]);
  expect(bench.requests[2].job.prompt).toMatch(/^Read b\n\n.*\(transport\): scripted failure$/);
  expect(record.usage.cost).toBeCloseTo(4 * USAGE.cost);
  const attempts = [
    { id: "read/1", status: "dropped", model: "small", fallback: "first" },
    { id: "read/1#fallback", status: "completed", model: "large", fallback: "second" },
  ];
  expect(record.phases[0].agents.slice(1, 3)).toMatchObject(attempts);
  expect((await readRun(bench.environment.store, "last")).record.phases[0].agents.slice(1, 3)).toMatchObject(attempts);
});

it("drops the item when both attempts fail, and a resume begins with the first again", async () => {
  bench.answer = dropping("read/1", "read/1#fallback");
  expect(await bench.run(planWith())).toMatchObject({ status: "partial", dropped: [{ agentId: "read/1" }] });
  expect(bench.requests).toHaveLength(4);
  bench.answer = dropping();
  expect((await bench.resume()).value).toEqual(["small", "small", "small"]);
  expect(bench.started()).toEqual(["read/1"]);
});

it.each([
  ["reads", {}, {}],
  ["writes in order", { concurrency: 1 }, WRITER],
  ["has worktrees", { isolation: "worktree" }, WRITER],
])("repeats neither attempt on a resume once the fallback completed, in a phase that %s", async (_, more, step) => {
  bench.answer = dropping("read/1", "end");
  await bench.run(planWith(more, step, single("end", "{read.results}")));
  bench.answer = dropping();
  expect((await bench.resume()).status).toBe("completed");
  expect(bench.started()).toEqual(["end"]);
});

it("counts a fallback against maxAgents, and a resume then starts only the fallback", async () => {
  expect((await bench.run(planWith(), { maxAgents: 3 })).status).toBe("paused");
  expect((await bench.resume({ limits: { maxAgents: 4 } })).value).toEqual(["small", "large", "small"]);
  expect(bench.started()).toEqual(["read/1#fallback"]);
});

it("goes on with an interrupted fallback before the next writer starts", async () => {
  bench.answer = (job) => (job.id === "read/1#fallback" ? { status: "interrupted" } : dropping("read/1")(job));
  await bench.run(planWith({ concurrency: 1 }, WRITER));
  bench.answer = dropping();
  await bench.resume();
  expect(bench.requests.map(({ job, session }) => [job.id, session.resume])).toEqual([
    ["read/1#fallback", true],
    ["read/2", false],
  ]);
});

it("gives the fallback the first attempt's worktree and files", async () => {
  for (const more of [{ isolation: "worktree" }, { writeIsolation: "Each has its own file." }]) {
    bench.requests = [];
    await bench.run(planWith(more, WRITER));
    const [first, second] = bench.requests.map(({ job }) => job).filter(({ id }) => id.startsWith("read/1"));
    expect([second.trees, second.shares]).toEqual([first.trees, first.shares]);
    expect(second.trees.length + second.shares.length).toBe(1);
  }
});

it("gives each dropped voter a fallback", async () => {
  bench.answer = ({ id }) => (/#[12]$/.test(id) ? dropped() : done({ ok: true }));
  const schema = { type: "object", required: ["ok"], properties: { ok: { type: "boolean" } } };
  const record = await bench.run(
    planOf({ phases: [single("ask", "Is it?", {}, { ...MODELS, schema, votes: { count: 3, on: "ok" } })] }),
  );
  expect(record).toMatchObject({ status: "completed", value: [{ ok: true }] });
  expect(record.phases[0].agents.map(({ id }) => id)).toEqual([
    "ask#1",
    "ask#1#fallback",
    "ask#2",
    "ask#2#fallback",
    "ask#3",
  ]);
});

it("gives none after a person's abort", async () => {
  bench.answer = ({ id }, control) => (id === "read/1" ? untilAborted(control) : done("fine"));
  const run = await bench.start(planWith());
  await vi.waitFor(() => expect(run.abort("read/1")).toBe(true));
  expect((await run.done).dropped).toMatchObject([{ code: "aborted" }]);
  expect(bench.requests).toHaveLength(3);
});

it("does not pause for failures of the account that a fallback is there for", async () => {
  const outage = { ...dropped("auth"), problem: { ...dropped("auth").problem, accountWide: true } };
  bench.answer = ({ agent }) => (agent.model === "small" ? outage : done("large"));
  const plan = planOf({ phases: [fanout("read", [1, 2, 3, 4, 5, 6], "Read {item}", {}, MODELS)] });
  expect((await bench.run(plan)).status).toBe("completed");
});

it("does not pause for failures of the account that a recovery in a block, or of the block, is there for", async () => {
  const outage = { ...dropped("auth"), problem: { ...dropped("auth").problem, accountWide: true } };
  bench.answer = ({ agent }) => (agent.model === "small" ? outage : done("large"));
  const six = [1, 2, 3, 4, 5, 6];
  const read = fanout("read", six, "Read {item}", {}, { model: "small" });
  const again = fanout("again", "{read.failures}", "Read {item.item}");
  expect((await bench.run(planOf({ phases: [block("all", [read, again])] }))).status).toBe("completed");
  const one = single("one", "Read {item}", {}, { model: "small" });
  const blocks = block("read", [one], each(six), { return: "{one.result}" });
  expect((await bench.run(planOf({ phases: [blocks, again] }))).status).toBe("completed");
});

it("drops both attempts in a dry run with --fail", async () => {
  const request = { plan: planWith(), args: {}, limits: { concurrency: 8, maxAgents: 9 } };
  const record = await startDryRun(request, [{ phase: "read", index: 1 }]).done;
  expect(record).toMatchObject({ status: "partial", counts: { completed: 2, dropped: 2 } });
});

it("resolves every model that a reference can give before the first request", async () => {
  const plan = planOf({
    args: { params: { backup: { type: "string" }, level: { type: "string" } } },
    phases: [
      fanout(
        "ask",
        ["one", "two"],
        "Ask {item}",
        {},
        { model: "{item}", thinkingLevel: "{args.level}", fallback: { model: "{args.backup}" } },
      ),
    ],
  });
  const record = await bench.run(plan, { args: { backup: "three", level: "low" } });
  expect(bench.requests.map(({ route }) => route)).toEqual(
    ["one", "two"].map((model) => ({ model, thinkingLevel: "low" })),
  );
  expect(entriesOf(record)[1].routes.map(([request]) => request)).toEqual(["one:low", "two:low", "three:low"]);
  await expect(bench.run(plan, { args: { backup: "three", level: "hard" } })).rejects.toThrow(
    "`hard` is no thinking level",
  );
});

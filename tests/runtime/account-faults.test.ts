import { afterEach, beforeEach, expect, it } from "vitest";
import { readRun } from "../../runtime/run.ts";
import { done, dropped, fanout, openBench, planOf, single, USAGE } from "./support/harness.ts";

let bench: ReturnType<typeof openBench>;
beforeEach(() => {
  bench = openBench();
});
afterEach(() => bench.remove());

const ITEMS = Array.from({ length: 20 }, (_, index) => index);
const see = (more = {}) => fanout("see", ITEMS, "See {item}", more);
const refused = () => {
  const outcome = dropped("auth");
  return { ...outcome, problem: { ...outcome.problem, message: "401 expired", accountWide: true } };
};

it("pauses after five agents in a row, and they wait with the rest", async () => {
  bench.answer = ({ id }) => (id === "see/0" ? done("seen") : refused());
  const record = await bench.run(planOf({ phases: [see()] }), { concurrency: 1 });
  expect(record).toMatchObject({ status: "paused", dropped: [], counts: { completed: 1, queued: 19 } });
  expect([bench.requests.length, bench.pauses]).toEqual([6, [record.reason]]);
  expect(record.reason).toMatch(/^5 agents in a row .* 401 expired$/);
  expect((await readRun(bench.environment.store, "last")).record).toEqual(record);

  bench.answer = () => done("seen");
  expect((await bench.resume({ limits: { maxAgents: 20 } })).status).toBe("completed");
  expect(bench.requests.filter(({ session }) => session.resume)).toHaveLength(5);
});

it("counts the agents of calls", async () => {
  bench.answer = refused;
  const each = {
    id: "each",
    kind: "fanout",
    over: ITEMS,
    step: { summary: "s", workflow: "one", args: { n: "{item}" } },
  };
  const plan = planOf({ phases: [each] }, { one: { phases: [single("see", "See {args.n}")] } });
  expect(await bench.run(plan, { concurrency: 1 })).toMatchObject({ status: "paused", dropped: [] });
  expect(bench.requests).toHaveLength(5);
});

it.each([
  ["a success comes between", ({ prompt }) => (Number(prompt.slice(4)) % 5 === 4 ? done("seen") : refused())],
  ["the errors are about single requests", ({ id }) => (id === "see/19" ? done("seen") : dropped())],
])("goes on when %s", async (_name, answer) => {
  bench.answer = answer;
  expect((await bench.run(planOf({ phases: [see()] }), { concurrency: 1 })).status).toBe("partial");
  expect(bench.requests).toHaveLength(20);
});

it("leaves the failures to a recovery that the author wrote", async () => {
  bench.answer = ({ id }) => (id.startsWith("see") ? refused() : done("seen"));
  const again = fanout("again", "{see.failures}", "See {item.item}", {}, { model: "stub/two" });
  expect((await bench.run(planOf({ phases: [see(), again] }))).status).toBe("completed");
});

it("stops requests at the answer that reaches maxCost", async () => {
  const pausesAfterTurn = [];
  bench.answer = (_job, { onActivity }) => {
    while (bench.pauses.length === 0) {
      onActivity({ type: "turn", usage: USAGE });
      pausesAfterTurn.push(bench.pauses.length);
    }
    return { status: "interrupted", pause: bench.pauses[0] };
  };
  const record = await bench.run(planOf({ phases: [single("see", "See")] }), { maxCost: 0.025 });
  expect(pausesAfterTurn).toEqual([0, 0, 1]);
  expect(record.reason).toContain("spent $0.0300, and maxCost is $0.025");
});

it("admits 32 agents under auto, but only 8 worktrees", async () => {
  const peakOf = async (more) => {
    let [running, peak] = [0, 0];
    const simulated = openBench(
      async () => {
        peak = Math.max(peak, ++running);
        await new Promise(setImmediate);
        running--;
        return done("seen");
      },
      { simulated: true },
    );
    const over = Array.from({ length: 50 }, (_, index) => index);
    await simulated.run(planOf({ phases: [fanout("see", over, "See {item}", more)] }), { concurrency: "auto" });
    simulated.remove();
    return peak;
  };
  expect([await peakOf({}), await peakOf({ isolation: "worktree" })]).toEqual([32, 8]);
});

import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { forecast } from "../../ir/forecast/index.ts";
import { entriesOf } from "./support/harness.ts";
import { oracle } from "./support/oracle.ts";
import { isPure, referenceRun } from "./support/reference.ts";
import { parting } from "./support/reference-resume.ts";
import { check, described, expectMeaning, planFor, TRIAL, withBench, without } from "./support/trial.ts";

const CASES = {
  ...TRIAL,
  concurrency: fc.constantFrom(1, 2, 3, 8, 64),
  sequential: fc.constantFrom(false, false, false, true),
};

/** The rule, if any, that forbids two pieces of work to run at once. */
function ruleAgainst(first, second, { sandbox, sequential }) {
  const { own, other } = parting(first, second);
  if (own && own.phase !== other.phase) {
    if (sequential) return "the run is sequential";
    return [own, other].every(({ phase }) => isPure(phase.sketch, sandbox)) ? undefined : "one phase is not pure";
  }
  const { form, via, concurrency, worktree } = own?.phase.sketch ?? {};
  if ((concurrency === 1 || via === "repeat") && own.item !== other.item) return "their phase runs in order";
  return form === "own" && !worktree && own.item.text === other.item.text ? "they may write one file" : undefined;
}

/** The limits that `work` breaks by starting while `running` is in progress. */
function brokenLimits(work, running, drawn) {
  const broken = running.flatMap((other) => {
    const rule = ruleAgainst(work, other, drawn);
    return rule ? [`${work.id} overlaps ${other.id}, but ${rule}`] : [];
  });
  if (running.length >= drawn.concurrency) broken.push(`${work.id} has no slot`);
  for (const [level, { phase }] of work.path.entries()) {
    const items = [work, ...running].flatMap(({ path }) => (path[level]?.phase === phase ? [path[level].item] : []));
    if (new Set(items).size > phase.sketch.concurrency) broken.push(`${work.id} passes its phase's concurrency`);
  }
  return broken;
}

function agreesWithReference(drawn, sabotage = () => {}) {
  const { sketch, concurrency, sequential } = drawn;
  const expected = referenceRun(sketch, oracle(drawn), drawn);
  return withBench(drawn, oracle(drawn), async (bench) => {
    const running = new Set();
    const broken = [];
    bench.watch = async ({ id }, answer) => {
      const work = expected.work.find((one) => one.id === id) ?? { id, path: [] };
      broken.push(...(work.path.length > 0 ? brokenLimits(work, [...running], drawn) : [`${id} should not run`]));
      if (work.path.length > 0) running.add(work);
      return answer().finally(() => running.delete(work));
    };
    const plan = structuredClone(planFor(sketch));
    const options = { concurrency, sequential };
    sabotage(plan, options);
    const record = await bench.run(plan, options);

    expect(broken).toEqual([]);
    expect(described(bench.work())).toEqual(described(expected.work));
    expectMeaning(record, expected);
    expect(entriesOf(record).filter(({ type }) => type === "ended")).toHaveLength(expected.work.length);
    expect(record.phases.flatMap(({ agents }) => agents.map(({ id }) => id))).toEqual(
      expected.work.map(({ id }) => id),
    );
  });
}

it("means what the sequential reference means, within every limit, whatever the timing", () =>
  check(CASES, (drawn) => agreesWithReference(drawn), { seed: 41, runs: 300 }));

it("starts no more agents than its plan's maximum", () => {
  const holds = (drawn) =>
    withBench(drawn, oracle(drawn), async (bench) => {
      const plan = planFor(drawn.sketch);
      await bench.run(plan);
      const agents = bench.work().filter(({ command }) => !command).length;
      for (const args of [undefined, {}])
        expect(agents).toBeLessThanOrEqual(forecast(plan, args).agents.max ?? Infinity);
    });
  return check(TRIAL, holds, { seed: 43, runs: 150 });
});

it("gives the same value and the same prompts with and without its optimisations", () => {
  const holds = (drawn) =>
    withBench(drawn, oracle(drawn), async (bench) => {
      const plan = planFor(drawn.sketch);
      const plain = await bench.run(plan, { optimise: false });
      const all = described(bench.work());
      bench.requests = [];
      const { status, value, report, phases } = await bench.run(plan, { optimise: true });
      expect({ status, value, report }).toEqual({ status: plain.status, value: plain.value, report: plain.report });
      expect(phases.map(({ results }) => results)).toEqual(plain.phases.map(({ results }) => results));
      expect(without(described(bench.work()), all)).toEqual([]);
      expect(without(all, described(bench.work())).filter((work) => !/^[^ ]+#3/.test(work))).toEqual([]);
    });
  return check(TRIAL, holds, { seed: 47, runs: 60 });
});

describe("the property fails when the scheduler is misled", () => {
  const everyPhase = (change) => (plan) => plan.phases.forEach(change);
  it.each([
    ["writers count as pure", everyPhase((phase) => Object.assign(phase, { purity: "pure" }))],
    ["phases wait for nothing", everyPhase((phase) => Object.assign(phase, { reads: [] }))],
    ["a phase's own limit is ignored", everyPhase((phase) => Object.assign(phase, { concurrency: undefined }))],
    ["a require holds nothing back", everyPhase((phase) => Object.assign(phase, { require: undefined }))],
    ["no phase is ever lost", everyPhase((phase) => Object.assign(phase, { failuresRead: true }))],
    ["there is one slot too many", (_plan, options) => options.concurrency++],
  ])("%s", async (_name, sabotage) => {
    const options = { seed: 41, runs: 1, numRuns: 1000, endOnFailure: true };
    const checked = check(CASES, (drawn) => agreesWithReference(drawn, sabotage), options);
    await expect(checked).rejects.toMatchObject({ cause: { name: "AssertionError" } });
  });
});

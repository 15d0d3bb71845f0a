import { readFileSync, writeFileSync } from "node:fs";
import * as fc from "fast-check";
import { expect, it } from "vitest";
import { readRun } from "../../runtime/run.ts";
import { entriesIn, journalOf, USAGE } from "./support/harness.ts";
import { oracle } from "./support/oracle.ts";
import { referenceRun } from "./support/reference.ts";
import {
  assignmentOf,
  check,
  expectMeaning,
  planFor,
  resumePermittingWrites,
  TRIAL,
  withBench,
  without,
} from "./support/trial.ts";

/** A resume runs a phase again whose `require` was false, and a writer that is tried again outdates later work. */
function mayRepeat({ work }) {
  return work.some(
    ({ path, writer, result }) =>
      (writer && !result) || path.some(({ phase, item }) => phase.unmet || (phase.sketch.worktree && !item.result)),
  );
}

/** `finished` counts the work that completed before `asked`. */
function expectNothingNewOrRepeated(expected, asked, finished, answer) {
  const known = new Set(expected.work.map(assignmentOf));
  expect(asked.map(assignmentOf).filter((assignment) => !known.has(assignment))).toEqual([]);
  if (mayRepeat(expected)) return;
  const completing = (all) => all.filter((work) => answer(work).result).map(assignmentOf);
  expect(without(completing(asked), completing(expected.work))).toEqual([]);
  expect(finished + completing(asked).length).toBe(completing(expected.work).length);
}

/** Cuts the journal as a crash would, `thousandths` of the way after its beginning. Gives the entries that are left. */
function crash(record, thousandths) {
  const text = readFileSync(journalOf(record), "utf8");
  const begun = text.indexOf("\n", text.indexOf("\n") + 1) + 1;
  const prefix = text.slice(0, begun + Math.floor(((text.length - 1 - begun) * thousandths) / 1000));
  writeFileSync(journalOf(record), prefix);
  return entriesIn(prefix);
}

it("gives the same result after a crash at any byte of the journal, and repeats no finished work", () => {
  const cases = { ...TRIAL, crashes: fc.array(fc.nat(1000), { minLength: 1, maxLength: 2 }) };
  const holds = (drawn) => {
    const answer = oracle(drawn);
    const expected = referenceRun(drawn.sketch, answer, drawn);
    return withBench(drawn, answer, async (bench) => {
      let record = await bench.run(planFor(drawn.sketch), { concurrency: 3 });
      for (const point of drawn.crashes) {
        const finished = crash(record, point).filter(({ outcome }) => outcome?.status === "completed").length;
        const resumed = await resumePermittingWrites(bench);
        record = resumed.record;
        expectMeaning(record, expected);
        expectMeaning((await readRun(bench.environment.store, "last")).record, expected);
        expectNothingNewOrRepeated(expected, resumed.work, finished, answer);
      }
    });
  };
  return check(cases, holds, { seed: 7, runs: 150 });
});

/** Runs with `limits`. Gives nothing for a run that is refused because its agents can be counted beforehand. */
async function runLimited(bench, plan, limits) {
  return bench.run(plan, limits).catch((error) => {
    if (!/at least \d+ agents, and maxAgents is/.test(error.message)) throw error;
  });
}

const agentsIn = (work) => work.filter(({ command }) => !command);

async function expectResumeToFinish(bench, expected, before, limits) {
  const { record, work } = await resumePermittingWrites(bench, { limits });
  expectMeaning(record, expected);
  expectNothingNewOrRepeated(expected, [...before, ...work], 0, bench.oracle);
}

it("pauses exactly when it would pass maxAgents, and ends the same once the limit is raised", () => {
  const holds = (drawn) => {
    const expected = referenceRun(drawn.sketch, oracle(drawn), drawn);
    const needed = agentsIn(expected.work).length;
    const maxAgents = Math.max(1, needed - drawn.short);
    return withBench(drawn, oracle(drawn), async (bench) => {
      const record = await runLimited(bench, planFor(drawn.sketch), { maxAgents, concurrency: 3 });
      fc.pre(record !== undefined);
      expect(agentsIn(bench.work()).length).toBeLessThanOrEqual(maxAgents);
      if (needed <= maxAgents) return expectMeaning(record, expected);
      expect(record).toMatchObject({ status: "paused", value: null });
      await expectResumeToFinish(bench, expected, bench.work(), { maxAgents: 1e6 });
    });
  };
  return check({ ...TRIAL, short: fc.nat(4) }, holds, { seed: 13, runs: 60 });
});

it("starts no agent once maxCost is spent, and ends the same once the limit is raised", () => {
  const holds = (drawn) => {
    const expected = referenceRun(drawn.sketch, oracle(drawn), drawn);
    return withBench(drawn, oracle(drawn), async (bench) => {
      const maxCost = (drawn.answers - 0.5) * USAGE.cost;
      const record = await bench.run(planFor(drawn.sketch), { maxCost, concurrency: 1 });
      const agents = agentsIn(bench.work());
      expect(agents.slice(0, -1).filter((work) => bench.oracle(work).result).length).toBeLessThan(drawn.answers);
      if (agents.length === agentsIn(expected.work).length) return expectMeaning(record, expected);
      expect(agents.filter((work) => bench.oracle(work).result)).toHaveLength(drawn.answers);
      expect(record).toMatchObject({ status: "paused", value: null });
      await expectResumeToFinish(bench, expected, bench.work(), { maxCost: 1e6 });
    });
  };
  return check({ ...TRIAL, answers: fc.integer({ min: 1, max: 4 }) }, holds, { seed: 17, runs: 60 });
});

it("pauses when the quota runs out, drops nothing for it, and ends the same on a resume", () => {
  const holds = (drawn) => {
    const expected = referenceRun(drawn.sketch, oracle(drawn), drawn);
    const needed = agentsIn(expected.work).length;
    fc.pre(needed > 0);
    return withBench(drawn, oracle(drawn), async (bench) => {
      let quota = drawn.quota % needed;
      const refused = new Set();
      bench.watch = (job, answer) => {
        if (job.form === "command" || quota-- > 0) return answer();
        refused.add(job.id);
        return { status: "interrupted", pause: "No quota." };
      };
      const record = await bench.run(planFor(drawn.sketch), { concurrency: 3 });
      expect(record).toMatchObject({ status: "paused", reason: "No quota.", value: null });
      expect(refused.size).toBeLessThanOrEqual(3);
      quota = Number.POSITIVE_INFINITY;
      await expectResumeToFinish(
        bench,
        expected,
        bench.work().filter(({ id }) => !refused.has(id)),
      );
    });
  };
  return check({ ...TRIAL, quota: fc.nat(20) }, holds, { seed: 19, runs: 60 });
});

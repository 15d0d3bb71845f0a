import { readFileSync, writeFileSync } from "node:fs";
import * as fc from "fast-check";
import { expect, it } from "vitest";
import { readRun } from "../../runtime/run.ts";
import { sketchesWithRounds } from "./support/generate.ts";
import { entriesOf, journalOf, USAGE } from "./support/harness.ts";
import { oracle } from "./support/oracle.ts";
import { referenceRun } from "./support/reference.ts";
import { mustNotRepeat } from "./support/reference-resume.ts";
import {
  assignmentOf,
  check,
  described,
  expectMeaning,
  planFor,
  resumePermittingWrites,
  TRIAL,
  withBench,
  without,
} from "./support/trial.ts";

/** The work that has ended in a journal and has not been forgotten since, by id. */
function endedIn(entries) {
  const forgotten = new Set(entries.flatMap(({ attemptIds = [] }) => attemptIds));
  const ids = new Map(
    entries.flatMap(({ type, attemptId, id }) => (type === "started" || type === "moved" ? [[attemptId, id]] : [])),
  );
  const ended = entries.filter(
    ({ type, attemptId, outcome }) => type === "ended" && outcome.status !== "interrupted" && !forgotten.has(attemptId),
  );
  return new Set(ended.map(({ attemptId }) => ids.get(attemptId)));
}

/** Resumes a stopped run. It ends as an unbroken run does, and repeats finished work only where the manual says so. */
async function expectResumeToFinish(bench, expected, stopped, limits = undefined) {
  const ended = endedIn(entriesOf(stopped));
  const { record, work } = await resumePermittingWrites(bench, { limits });
  expectMeaning(record, expected);
  expectMeaning((await readRun(bench.environment.store, "last")).record, expected);
  expect(described(expected.work)).toEqual(expect.arrayContaining(described(work)));
  const asked = new Set(work.map(({ id }) => id));
  const repeated = mustNotRepeat(expected.work, ended).filter(({ id }) => asked.has(id));
  // Equal items may trade places: one takes the other's finished work, and the other runs in its stead.
  const spared = expected.work.filter((one) => !ended.has(one.id) && !asked.has(one.id));
  expect(without(repeated.map(assignmentOf), spared.map(assignmentOf))).toEqual([]);
  return work;
}

/** Cuts the journal as a crash would. `end` chooses the place in what follows the run's beginning. */
function crash(record, end) {
  const text = readFileSync(journalOf(record), "utf8");
  const begun = text.indexOf("\n", text.indexOf("\n") + 1) + 1;
  writeFileSync(journalOf(record), text.slice(0, begun + end(text.slice(begun, -1))));
}

it("gives the same result after a crash at any byte of the journal, and repeats no finished work", () => {
  const cases = { ...TRIAL, crashes: fc.array(fc.nat(1000), { minLength: 1, maxLength: 2 }) };
  const holds = (drawn) => {
    const expected = referenceRun(drawn.sketch, oracle(drawn), drawn);
    return withBench(drawn, oracle(drawn), async (bench) => {
      const record = await bench.run(planFor(drawn.sketch), { concurrency: 3 });
      for (const thousandths of drawn.crashes) {
        crash(record, (text) => Math.floor((text.length * thousandths) / 1000));
        await expectResumeToFinish(bench, expected, record);
      }
    });
  };
  return check(cases, holds, { seed: 7, runs: 150 });
});

it("repeats nothing of rounds 1 and 2 after a crash in round 3", () => {
  const holds = (drawn) => {
    const expected = referenceRun(drawn.sketch, oracle(drawn), drawn);
    const third = expected.work.filter(({ id }) => id.startsWith("p1/3"));
    // An item that failed inside an earlier round is tried again, as anywhere else.
    const hasFailed = ({ id, path }) => /^p1\/[12]/.test(id) && path.some(({ item }) => !item.result);
    fc.pre(third.length > 0 && !expected.work.some(hasFailed));
    return withBench(drawn, oracle(drawn), async (bench) => {
      const record = await bench.run(planFor(drawn.sketch), { concurrency: 3 });
      const killed = third[drawn.at % third.length].id;
      crash(record, (text) => text.indexOf("\n", text.indexOf(`"id":"${killed}"`)) + 1);
      const asked = (await expectResumeToFinish(bench, expected, record)).map(({ id }) => id);
      expect(asked).toContain(killed);
      expect(asked.filter((id) => /^p1\/[12]/.test(id))).toEqual([]);
    });
  };
  return check({ ...TRIAL, sketch: sketchesWithRounds, failureRate: fc.constant(0), at: fc.nat(20) }, holds, {
    seed: 29,
    runs: 60,
  });
});

/** Runs with `limits`. Gives nothing for a run that is refused because its agents can be counted beforehand. */
async function runLimited(bench, plan, limits) {
  return bench.run(plan, limits).catch((error) => {
    if (!/at least \d+ agents, and maxAgents is/.test(error.message)) throw error;
  });
}

const agentsIn = (work) => work.filter(({ command }) => !command);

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
      await expectResumeToFinish(bench, expected, record, { maxAgents: 1e6 });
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
      await expectResumeToFinish(bench, expected, record, { maxCost: 1e6 });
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
      await expectResumeToFinish(bench, expected, record);
    });
  };
  return check({ ...TRIAL, quota: fc.nat(20) }, holds, { seed: 19, runs: 60 });
});

import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { sketches, workflowsOf } from "./support/generate.ts";
import { done, dropped, entriesOf, openBench, planOf } from "./support/harness.ts";
import { oracle, referenceRun } from "./support/reference.ts";

const cases = fc.record({
  sketch: sketches,
  seed: fc.nat(),
  failureRate: fc.constantFrom(0, 0.15, 0.4),
  delays: fc.array(fc.nat(12), { minLength: 7, maxLength: 7 }),
  concurrency: fc.constantFrom(1, 2, 3, 8, 64),
  sequential: fc.constantFrom(false, false, false, true),
});

/** Where two agents' ids part: the phases, and whether that is within one phase. */
function parting(a, b) {
  const [left, right] = [a, b].map((id) => id.split(/[/#]/));
  const depth = left.findIndex((part, at) => part !== right[at]);
  return { betweenPhases: left[depth]?.startsWith("p"), depth, phase: left[depth - 1] };
}

function checkOverlap(job, other, sketch, sequential) {
  const { betweenPhases, depth, phase } = parting(job.id, other.id);
  if (betweenPhases) {
    expect(sequential, `${job.id} overlaps ${other.id} in a sequential run`).toBe(false);
    expect([job.writes.kind, other.writes.kind], `${job.id} overlaps ${other.id}`).toEqual(["nothing", "nothing"]);
    return;
  }
  const { concurrency, form } = (depth === 1 ? sketch.main : sketch.callee).find(({ id }) => id === phase) ?? {};
  expect(concurrency, `${job.id} overlaps ${other.id}`).not.toBe(1);
  if (form === "own") expect(job.writes.patterns).not.toEqual(other.writes.patterns);
}

function checkLimits(job, running, { sketch, concurrency, sequential }) {
  expect(running.size).toBeLessThan(concurrency);
  for (const other of running) checkOverlap(job, other, sketch, sequential);
  const phase = sketch.main.find(({ id }) => id === job.id.split(/[/#]/)[0]);
  const siblings = [...running].filter(({ id }) => id.split(/[/#]/)[0] === phase.id);
  if (phase.form !== "call") expect(siblings.length).toBeLessThan(phase.concurrency ?? concurrency);
}

async function agreesWithReference(drawn, sabotage = () => {}) {
  const { sketch, delays, concurrency, sequential } = drawn;
  const answer = oracle(drawn);
  const expected = referenceRun(sketch, answer);
  const running = new Set();
  const violations = [];
  const bench = openBench(async (job) => {
    try {
      checkLimits(job, running, drawn);
    } catch (error) {
      violations.push(error.message);
    }
    running.add(job);
    for (let tick = delays[bench.requests.length % delays.length]; tick > 0; tick--) await new Promise(setImmediate);
    running.delete(job);
    const result = answer(job.id, job.prompt);
    return result ? done(result) : dropped();
  });
  try {
    const plan = structuredClone(planOf(...workflowsOf(sketch)));
    const options = { concurrency, sequential };
    sabotage(plan, options);
    const record = await bench.run(plan, options);

    const assignments = (agents) => agents.map(({ id, prompt }) => `${id}: ${prompt}`).sort();
    expect(violations).toEqual([]);
    expect(assignments(bench.requests.map(({ job }) => job))).toEqual(assignments(expected.agents));
    expect(record).toMatchObject({
      status: expected.status,
      value: expected.value,
      phases: expected.phases.map(({ results, failures }) => ({ results, failures })),
    });
    const ended = entriesOf(record).flatMap(({ type, attemptId }) => (type === "ended" ? [attemptId] : []));
    expect(ended.sort((a, b) => a - b)).toEqual(expected.agents.map((_, stamp) => stamp));
    expect(record.phases.flatMap(({ agents }) => agents.map(({ id }) => id))).toEqual(
      expected.agents.map(({ id }) => id),
    );
  } finally {
    bench.remove();
  }
}

it("means what the sequential reference means, within every limit, whatever the timing", async () => {
  await fc.assert(
    fc.asyncProperty(cases, (drawn) => agreesWithReference(drawn)),
    { seed: 41, numRuns: Number(process.env.ULTRA_PROPERTY_RUNS ?? 300) },
  );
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
    const property = fc.asyncProperty(cases, (drawn) => agreesWithReference(drawn, sabotage));
    const checked = fc.assert(property, { seed: 41, numRuns: 300, endOnFailure: true });
    await expect(checked).rejects.toMatchObject({ cause: { name: "AssertionError" } });
  });
});

import { readFileSync, writeFileSync } from "node:fs";
import * as fc from "fast-check";
import { expect, it } from "vitest";
import { readRun } from "../../runtime/run.ts";
import { sketches, workflowsOf } from "./support/generate.ts";
import { done, dropped, entriesIn, journalOf, openBench, planOf } from "./support/harness.ts";
import { oracle, referenceRun } from "./support/reference.ts";

const numRuns = Number(process.env.ULTRA_PROPERTY_RUNS ?? 150);
const work = ({ id, prompt }) => `${prompt} ${id.split("#")[1]}`;
const meaning = ({ status, value, phases }) => ({
  status,
  value,
  phases: phases.map(({ results, failures }) => ({ results, failures })),
});

function benchFor(answer) {
  const bench = openBench(async (job) => {
    for (let tick = (bench.requests.length * 7) % 5; tick > 0; tick--) await new Promise(setImmediate);
    const result = answer(job.id, job.prompt);
    return result ? done(result) : dropped();
  });
  return bench;
}

function without(all, some) {
  const left = [...some];
  return all.filter((one) => !left.includes(one) || !left.splice(left.indexOf(one), 1));
}

it("gives the same result after a crash at any byte of the journal, and repeats no finished agent", async () => {
  const cases = fc.record({
    sketch: sketches,
    seed: fc.nat(),
    failureRate: fc.constantFrom(0, 0, 0.25),
    crashes: fc.array(fc.nat(1000), { minLength: 1, maxLength: 2 }),
  });
  const property = fc.asyncProperty(cases, async (drawn) => {
    const answer = oracle(drawn);
    const expected = referenceRun(drawn.sketch, answer);
    // A false `require` runs its phase again, and a writer that is tried again outdates what was read after it.
    const nothingRepeats = !expected.unmet && !expected.agents.some(({ writer, dropped }) => writer && dropped);
    const bench = benchFor(answer);
    try {
      let record = await bench.run(planOf(...workflowsOf(drawn.sketch)), { concurrency: 3 });
      for (const crash of drawn.crashes) {
        const text = readFileSync(journalOf(record), "utf8");
        const begun = text.indexOf("\n", text.indexOf("\n") + 1) + 1;
        const prefix = text.slice(0, begun + Math.floor(((text.length - 1 - begun) * crash) / 1000));
        writeFileSync(journalOf(record), prefix);
        const finished = entriesIn(prefix).filter(({ outcome }) => outcome?.status === "completed").length;

        record = await bench.resume();
        expect(record).toMatchObject(meaning(expected));
        expect((await readRun(bench.environment.store, "last")).record).toMatchObject(meaning(expected));
        const asked = bench.requests.map(({ job }) => job);
        expect(without(asked.map(work), expected.agents.map(work))).toEqual([]);
        const completes = ({ id, prompt }) => answer(id, prompt);
        if (nothingRepeats)
          expect(finished + asked.filter(completes).length).toBe(expected.agents.filter(completes).length);
      }
    } finally {
      bench.remove();
    }
  });
  await fc.assert(property, { seed: 7, numRuns });
});

/** Gives leave for each write that the resume asks about, as a person would. */
async function resumeWithLeave(bench, plan) {
  const asked = [];
  for (let redo = []; ; ) {
    const { reason, ...record } = await bench.resume({ plan, redo }).catch(({ message }) => ({ reason: message }));
    asked.push(...bench.requests.map(({ job }) => job));
    redo = [...(reason ?? "").matchAll(/--redo ([\w/]+)/g)].map(([, phase]) => phase);
    if (redo.length === 0) return { record, asked };
  }
}

it("reruns exactly the work that an edit affects", async () => {
  const cases = fc.record({ sketch: sketches, seed: fc.nat(), at: fc.nat(5), edit: fc.constantFrom("prompt", "list") });
  const property = fc.asyncProperty(cases, async ({ sketch, seed, at, edit }) => {
    const answer = oracle({ seed, failureRate: 0 });
    const edited = structuredClone(sketch);
    const phase = edited.main[at % edited.main.length];
    if (edit === "list" && phase.via === "literal") phase.literal.unshift("new");
    else phase.tag += " reworded";
    const [before, after] = [sketch, edited].map((version) => referenceRun(version, answer));
    fc.pre(!before.unmet && !after.unmet);

    const bench = benchFor(answer);
    try {
      await bench.run(planOf(...workflowsOf(sketch)));
      const { record, asked } = await resumeWithLeave(bench, planOf(...workflowsOf(edited)));
      expect(record).toMatchObject(meaning(after));
      const identity = (agent) => `${work(agent)} after ${JSON.stringify(agent.after)}`;
      const affected = without(after.agents.map(identity), before.agents.map(identity));
      expect(asked.map(work).sort()).toEqual(affected.map((text) => text.split(" after ")[0]).sort());
    } finally {
      bench.remove();
    }
  });
  await fc.assert(property, { seed: 11, numRuns });
});

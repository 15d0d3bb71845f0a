import * as fc from "fast-check";
import { expect, it } from "vitest";
import { allPhases, sketchesWithoutPatches } from "./support/generate.ts";
import { oracle } from "./support/oracle.ts";
import { referenceRun } from "./support/reference.ts";
import { referenceResume } from "./support/reference-resume.ts";
import { needsRedo } from "./support/reference-reuse.ts";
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

const CASES = { ...TRIAL, sketch: sketchesWithoutPatches };

const phasePathOf = ({ path }) => path.map(({ phase }) => phase.sketch.id).join("/");
const hasFailed = ({ result, path }) => !result || path.some(({ phase, item }) => phase.unmet || !item.result);

/** When a list changes, nothing says which of its equal items an earlier write belongs to. */
function movesEqualWriters(before, after) {
  const listsOf = ({ path }) => path.map(({ phase }) => phase.items.map(({ name }) => name));
  const hasEquals = (list) => new Set(list).size < list.length;
  const differ = (one, other) => (hasEquals(one) || hasEquals(other)) && `${one}` !== `${other}`;
  return before.work.some((earlier) => {
    const now = after.work.filter((work) => work.writer && phasePathOf(work) === phasePathOf(earlier));
    return now.some((work) => listsOf(earlier).some((list, level) => differ(list, listsOf(work)[level])));
  });
}

/** `--redo` is asked for whenever a write is made again, and for no phase without one. */
function expectPermissions(processes, after) {
  const outdated = after.outdated.filter(needsRedo);
  const [permitted, unasked] = [[], []];
  for (const { redo, work } of processes) {
    expect(outdated.map(phasePathOf)).toEqual(expect.arrayContaining(redo));
    for (const started of after.work.filter(({ id, writer }) => writer && work.some((one) => one.id === id)))
      (redo.includes(phasePathOf(started)) ? permitted : unasked).push(started.item);
  }
  expect(
    without(
      outdated.map(({ item }) => item),
      permitted,
    ).filter((item) => unasked.includes(item)),
  ).toEqual([]);
}

/** Runs `drawn.sketch`, resumes it as `edited` with the answers of `answer`, and compares that with the model. */
function resumesAsReference(drawn, edited, answer) {
  const before = referenceRun(drawn.sketch, oracle(drawn), drawn);
  const after = referenceResume(before, edited, answer, drawn);
  fc.pre(before.status !== "completed" || edited !== drawn.sketch);
  fc.pre(!movesEqualWriters(before, after));
  return withBench(drawn, oracle(drawn), async (bench) => {
    await bench.run(planFor(drawn.sketch));
    bench.oracle = answer;
    const { record, work, processes } = await resumePermittingWrites(bench, { plan: planFor(edited) });
    // Each further resume tries failed work once more.
    fc.pre(processes.length === 1 || !after.work.some(hasFailed));
    expectMeaning(record, after);
    const fresh = after.work.filter(({ reused }) => !reused);
    expect(work.map(assignmentOf).sort()).toEqual(fresh.map(assignmentOf).sort());
    expectPermissions(processes, after);
  });
}

it("tries dropped work again unless a recovery redid it or the project has changed since", () =>
  check(
    { ...CASES, failureRate: fc.constantFrom(0.15, 0.4) },
    (drawn) => resumesAsReference(drawn, drawn.sketch, oracle({ ...drawn, failureRate: 0 })),
    { seed: 23, runs: 150 },
  ));

const EDITS = {
  prompt: (phase) => Object.assign(phase, { tag: `${phase.tag} reworded` }),
  role: (phase) => (phase.role ? Object.assign(phase, { role: `${phase.role} Be brief.` }) : EDITS.prompt(phase)),
  firstItem: (phase) => (phase.via === "literal" ? phase.literal.unshift("new") : EDITS.prompt(phase)),
  otherItem: (phase) => (phase.via === "literal" ? phase.literal.splice(0, 1, "new") : EDITS.prompt(phase)),
};

it("reruns exactly the work that an edit affects", () => {
  const cases = { ...CASES, failureRate: fc.constant(0), at: fc.nat(20), edit: fc.constantFrom(...Object.keys(EDITS)) };
  const holds = (drawn) => {
    const edited = structuredClone(drawn.sketch);
    const phases = allPhases(edited.main);
    // Two phases may call one workflow.
    for (const phase of phases) if (phase.id === phases[drawn.at % phases.length].id) EDITS[drawn.edit](phase);
    return resumesAsReference(drawn, edited, oracle(drawn));
  };
  return check(cases, holds, { seed: 11, runs: 150 });
});

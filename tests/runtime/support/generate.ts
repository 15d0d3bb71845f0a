// Draws sketches. A sketch is a workflow in the abstract: print.ts writes it as JSON for Ultra, and the reference model
// reads it directly.
import * as fc from "fast-check";

export { workflowsOf } from "./print.ts";

const sometimes = (arbitrary, oneIn) =>
  fc.oneof({ arbitrary: fc.constant(undefined), weight: oneIn - 1 }, { arbitrary, weight: 1 });

const JOBS = ["read", "read", "read", "read", "vote", "shell", "check", "write", "write", "own", "run"];
/** The most phases in a workflow, by how many calls deep it is. */
const MOST_PHASES = [6, 3, 2, 1];

function drawnPhases(depth) {
  const nests = depth + 1 < MOST_PHASES.length;
  const job = fc.record({ form: fc.constantFrom(...JOBS) });
  const nested = nests && fc.record({ form: fc.constant("call"), phases: drawnPhases(depth + 1) });
  const phase = fc.record({
    step: nested ? fc.oneof({ arbitrary: job, weight: 4 }, { arbitrary: nested, weight: 1 }) : job,
    via: fc.constantFrom("single", "literal", "xs", "xs", "xs", "where", "completed", "failures", "sorted"),
    from: fc.nat(5),
    literal: fc.array(fc.constantFrom("a", "b", "c", null), { maxLength: depth === 0 ? 4 : 2 }),
    context: sometimes(fc.nat(5), 4),
    when: sometimes(fc.record({ from: fc.nat(5), on: fc.constantFrom("ok", "failures") }), 5),
    require: sometimes(fc.constant(true), 8),
    concurrency: sometimes(fc.constantFrom(1, 1, 2), 3),
    worktree: sometimes(fc.constant(true), 7),
    role: sometimes(fc.constant(true), 4),
    sameStep: fc.boolean(),
  });
  return fc.array(phase, { minLength: depth === 0 ? 2 : 1, maxLength: MOST_PHASES[depth], size: "max" });
}

/** Makes a valid workflow of drawn phases. Each reference points at an earlier phase, mostly the nearest. */
function settle(drawn, prefix) {
  const phases = [];
  for (const [index, phase] of drawn.entries()) phases.push(settlePhase(phase, `${prefix}${index}`, phases));
  return phases;
}

function settlePhase(drawn, id, before) {
  const earlier = (draw) =>
    draw === undefined ? undefined : before[Math.max(0, before.length - 1 - (draw % 3 === 2 ? draw : 0))];
  const via = before.length === 0 && drawn.via !== "single" ? "literal" : drawn.via;
  const source = via === "single" || via === "literal" ? undefined : earlier(drawn.from);
  const step = via === "failures" && drawn.sameStep ? source : settleStep(drawn.step, id);
  const form = step.form === "own" && !["xs", "where", "sorted"].includes(via) ? "write" : step.form;
  const mayRepeatItems = ["read", "vote", "shell", "check"].includes(form);
  return {
    id,
    tag: id,
    form,
    callee: step.callee,
    via,
    from: source?.id,
    literal: mayRepeatItems ? drawn.literal : [...new Set(drawn.literal)],
    context: earlier(drawn.context)?.id,
    when: before.length > 0 && drawn.when ? { ...drawn.when, from: earlier(drawn.when.from).id } : undefined,
    require: drawn.require,
    concurrency: via === "single" ? undefined : drawn.concurrency,
    worktree: drawn.worktree,
    role: drawn.role && ["read", "vote", "write"].includes(form) ? `You work on ${id}.` : undefined,
  };
}

function settleStep({ form, phases }, id) {
  return { form, callee: phases && { name: `callee-${id}`, phases: settle(phases, `${id}_`) } };
}

export const sketches = drawnPhases(0).map((drawn) => ({ main: settle(drawn, "p") }));

/** The phases of a sketch at every depth. */
export function allPhases(phases) {
  return phases.flatMap((phase) => [phase, ...allPhases(phase.callee?.phases ?? [])]);
}

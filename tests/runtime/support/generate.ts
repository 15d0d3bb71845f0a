// Draws sketches. A sketch is a workflow in the abstract: print.ts writes it as JSON for Ultra, and the reference model
// reads it directly.
import * as fc from "fast-check";
import { CONDITIONS, isCommand, isFanout, isReadable, LISTS, MENTIONS } from "./phrases.ts";

export { workflowsOf } from "./print.ts";

const sometimes = (arbitrary, oneIn) =>
  fc.oneof({ arbitrary: fc.constant(undefined), weight: oneIn - 1 }, { arbitrary, weight: 1 });
const flag = (oneIn) => sometimes(fc.constant(true), oneIn);
/** A choice among what will fit once the phase has its place. */
const choice = fc.nat(59);

const PROMPT_FORMS = ["read", "read", "read", "read", "vote", "shell", "write", "write", "own"];
const PLAIN_FORMS = [...PROMPT_FORMS, "check", "run", "value", "ask"];
const VIAS = ["single", "repeat", "xs", "xs", "repeat", "literal", "failures", ...Object.keys(LISTS)];
/** The most phases at each depth of calls and blocks. */
const MOST_PHASES = [6, 3, 2, 1];

function drawnPhases(depth) {
  const steps = [{ arbitrary: fc.record({ form: fc.constantFrom(...PLAIN_FORMS) }), weight: 3 }];
  if (depth + 1 < MOST_PHASES.length) {
    const nested = fc.record({ form: fc.constantFrom("call", "block"), phases: drawnPhases(depth + 1) });
    steps.push({ arbitrary: nested, weight: 1 });
  }
  const phase = fc.record({
    step: fc.oneof(...steps),
    via: fc.constantFrom(...VIAS),
    from: choice,
    other: choice,
    literal: fc.array(fc.constantFrom("a", "b", "c", null), { maxLength: depth === 0 ? 4 : 2 }),
    max: fc.constantFrom(1, 2, 3, 3, "argument"),
    until: fc.constantFrom(undefined, "lastOk", "several"),
    earlier: sometimes(choice, 3),
    around: sometimes(choice, 2),
    lines: sometimes(choice, 6),
    when: sometimes(choice, 5),
    require: flag(8),
    otherwise: flag(2),
    concurrency: sometimes(fc.constantFrom(1, 1, 2), 3),
    worktree: flag(6),
    delivery: fc.constantFrom(undefined, undefined, undefined, "hold", "hold", "branch"),
    resolve: flag(2),
    approval: flag(10),
    agent: sometimes(fc.constantFrom("role", "role", "modelByItem", "roleByItem", "levelByArgument"), 3),
    fallback: sometimes(fc.constantFrom("model", "level"), 5),
    cwd: flag(6),
    variant: flag(3),
    input: fc.constantFrom(undefined, "env", "stdin"),
    sameStep: fc.boolean(),
  });
  return fc.array(phase, { minLength: depth === 0 ? 2 : 1, maxLength: MOST_PHASES[depth], size: "max" });
}

/** Makes valid phases of drawn ones. In a block they can read `outer.before` and are inside `outer.around`. */
function settle(drawn, prefix, outer = { before: [], around: [] }) {
  const phases = [];
  for (const [index, phase] of drawn.entries()) {
    const place = { ...outer, before: [...outer.before, ...phases.filter(isReadable)] };
    const settled = settlePhase(phase, `${prefix}${index}`, place);
    phases.push(settled, ...followUps(phase, settled));
  }
  return phases;
}

/** An `apply` of the phase's held patches, and an approval. Their results have other types, so nothing reads them. */
function followUps({ resolve, approval }, { id, delivery }) {
  const followUp = (form, more) => ({ id: `${id}-${form}`, tag: `${id}-${form}`, via: "single", form, ...more });
  return [
    ...(delivery ? [followUp("apply", { basis: id, resolve })] : []),
    ...(approval ? [followUp("approve", { mentions: [{ kind: "results", of: id }] })] : []),
  ];
}

function settlePhase(drawn, id, { before, around }) {
  const phase = { id, tag: id, ...settleItems(drawn, before), when: pick(CONDITIONS, before, drawn.when) };
  const source = before.find((earlier) => earlier.id === phase.from);
  const copies = phase.via === "failures" && drawn.sameStep && !source.block;
  const { form, phases } = copies ? source : drawn.step;
  phase.form = form === "own" && !(source && !LISTS[phase.via].item) ? "write" : form;
  if (form === "call")
    phase.callee = copies ? source.callee : { name: `callee-${id}`, phases: settle(phases, `${id}_`) };
  if (form === "block") phase.block = settle(phases, `${id}_`, { before, around: [...around, phase] });
  else Object.assign(phase, settleText(drawn, phase, { before, around: [...around, phase] }));
  if (PROMPT_FORMS.includes(form)) Object.assign(phase, settleAgent(drawn, phase));
  // Two writers with the same literal item are an error.
  if (["write", "run", "call", "block"].includes(phase.form)) phase.literal &&= [...new Set(phase.literal)];
  if (drawn.worktree && form !== "value" && form !== "ask") Object.assign(phase, settleWorktree(drawn));
  return Object.assign(phase, {
    require: drawn.require,
    otherwise: drawn.otherwise && (drawn.require || phase.via === "repeat") ? true : undefined,
    cwd: isCommand(phase) || PROMPT_FORMS.includes(form) ? drawn.cwd : undefined,
    variant: drawn.variant,
    input: isCommand(phase) ? drawn.input : undefined,
  });
}

const settleWorktree = ({ delivery, resolve }) => ({
  worktree: true,
  delivery,
  resolve: delivery ? undefined : resolve,
});

/** Mostly the nearest of the earlier phases. */
const near = (before, draw) => before[Math.max(0, before.length - 1 - (draw % 3 === 2 ? draw % 5 : 0))];

function settleItems({ via, from, other, literal, concurrency, max, until }, before) {
  if (via === "single") return { via };
  if (via === "repeat") return { via, max, until };
  // A list that is known to be empty would give later results a type of their own.
  const known = literal.some(Boolean) ? literal : [...literal, "a"];
  if (via === "literal" || before.length === 0) return { via: "literal", literal: known, concurrency };
  const second = via === "notIn" ? before[other % before.length].id : undefined;
  return { via, from: near(before, from).id, other: second, concurrency };
}

/** One of the table's phrases, with a phase that it fits. */
function pick(table, phases, draw, around = undefined) {
  if (draw === undefined) return undefined;
  const options = phases.toReversed().flatMap((phase) =>
    Object.entries(table)
      .filter(([, phrase]) => phrase.around === around && phrase.fits(phase))
      .map(([kind]) => ({ kind, of: phase.id })),
  );
  return options[draw % options.length];
}

function settleText(drawn, phase, { before, around }) {
  // A null would drop a command.
  const fits = (mention) => mention && !(isCommand(phase) && MENTIONS[mention.kind].mayBeNull);
  return {
    itemOf: around.findLast(isFanout)?.id,
    mentions: [pick(MENTIONS, before, drawn.earlier), pick(MENTIONS, around, drawn.around, true)].filter(fits),
    lines: isCommand(phase) ? undefined : pick(CONDITIONS, before, drawn.lines),
    basis: phase.form === "value" ? near(before, drawn.other)?.id : undefined,
  };
}

function settleAgent({ agent, fallback }, { id, form, via }) {
  const fits = { role: form !== "shell", modelByItem: via === "literal", roleByItem: via === "literal" };
  const chosen = fits[agent] === false ? undefined : agent;
  return { fallback, ...(chosen === "role" ? { role: `You work on ${id}.` } : { chosen }) };
}

/** Without its undefined keys, a counterexample is short enough to read. */
const sketchOf = (drawn) => JSON.parse(JSON.stringify({ main: settle(drawn, "p") }));

export const sketches = drawnPhases(0).map(sketchOf);

/** The reference model does not say exactly what a resume does again with held patches and resolvers. */
export const sketchesWithoutPatches = drawnPhases(0).map((drawn) => sketchOf(withoutPatches(drawn)));

function withoutPatches(drawn) {
  return drawn.map(({ delivery, resolve, step, ...phase }) => ({
    ...phase,
    step: { ...step, phases: step.phases && withoutPatches(step.phases) },
  }));
}

/** Sketches whose second phase is a repeat of three rounds. */
export const sketchesWithRounds = drawnPhases(0).map((drawn) =>
  sketchOf(drawn.with(1, { ...drawn[1], via: "repeat", max: 3, until: undefined, when: undefined })),
);

/** The phases at every depth. */
export function allPhases(phases) {
  return phases.flatMap((phase) => [phase, ...allPhases(phase.block ?? phase.callee?.phases ?? [])]);
}

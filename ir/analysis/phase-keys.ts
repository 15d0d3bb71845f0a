import { SHAPES } from "../../grammar/schema.ts";
import type { Member, Node, ObjectNode } from "../../grammar/tree.ts";
import { FANOUT_KEYS, REPEAT_KEYS, STEP_FORMS } from "../../grammar/vocabulary.ts";
import { listed } from "../common/suggest.ts";
import type { Fix } from "../diagnostics/diagnostic.ts";
import { fix, insert, type Reporter, replace } from "../diagnostics/reporter.ts";
import type { Phase } from "../plan/plan.ts";
import { CheckedObject } from "./checked-object.ts";
import { conformKeys } from "./conform.ts";

export interface PhaseKeys {
  keys: CheckedObject;
  stepKeys: CheckedObject;
  kind: Phase["kind"];
}

const FORMS = Object.entries<readonly string[]>(STEP_FORMS);

/** Checks the keys of a phase and its step together, since a key is often in the wrong one of the two. */
export function readPhaseKeys(node: Node, reporter: Reporter): PhaseKeys {
  const keys = new CheckedObject(node, SHAPES.phase);
  const misspelt = keys.has("step") ? undefined : keys.strays.find(({ key }) => /^steps?$/i.test(key.value));
  const stepKeys = new CheckedObject(keys.get("step") ?? misspelt?.value, SHAPES.step);
  const flattened = !keys.has("step") && !misspelt && adoptFlattenedStep(keys, stepKeys, reporter);
  if (stepKeys.node) {
    adopt(keys, stepKeys, "inside `step`", reporter);
    adopt(stepKeys, keys, "in the phase, beside `step`", reporter);
  }
  conformKeys(keys, reporter, flattened ? ["step"] : []);
  conformKeys(stepKeys, reporter);
  if (stepKeys.node) checkStepForm(stepKeys, reporter);
  return { keys, stepKeys, kind: kindOf(keys, reporter) };
}

function adoptFlattenedStep(keys: CheckedObject, stepKeys: CheckedObject, reporter: Reporter): boolean {
  const members = keys.strays.filter(({ key }) => stepKeys.takes(key.value));
  const [first] = members;
  if (!first) return false;
  const names = members.map(({ key }) => key.value);
  const message = `${listed(names)} ${names.length > 1 ? "belong" : "belongs"} inside \`step\``;
  reporter.report("misplaced-key", first.key, message, { help: 'a phase holds its work in `"step": { … }`' });
  for (const member of members) stepKeys.add(member);
  keys.strays = keys.strays.filter(({ key }) => !stepKeys.takes(key.value));
  return true;
}

function adopt(from: CheckedObject, to: CheckedObject, where: string, reporter: Reporter): void {
  if (from.strays.length === 0) return;
  for (const member of from.strays.filter(({ key }) => to.takes(key.value))) {
    const name = member.key.value;
    const free = !to.has(name);
    const fixes = free && to.node ? moveFixes(member, to.node, where, reporter) : [];
    reporter.report("misplaced-key", member.key, `\`${name}\` belongs ${where}`, { fixes });
    if (free) to.add(member);
  }
  from.strays = from.strays.filter(({ key }) => !to.takes(key.value));
}

const COMMA_AFTER = /\s*,\s*/y;

function moveFixes({ key, value }: Member, target: ObjectNode, where: string, { text }: Reporter): Fix[] {
  const anchor = target.members.find((member) => member.key.value === "step") ?? target.members[0];
  if (!value || !anchor) return [];
  COMMA_AFTER.lastIndex = value.end;
  const before = text.slice(0, key.start).trimEnd();
  const removed = COMMA_AFTER.test(text)
    ? { start: key.start, end: COMMA_AFTER.lastIndex }
    : { start: before.endsWith(",") ? before.length - 1 : key.start, end: value.end };
  const indent = /\r?\n[ \t]*$/.exec(text.slice(Math.max(0, anchor.key.start - 200), anchor.key.start))?.[0] ?? " ";
  const moved = insert(anchor.key.start, `${text.slice(key.start, value.end)},${indent}`);
  return [fix(`Move \`${key.value}\` ${where.replace(/^in /, "to ")}`, replace(removed, ""), moved)];
}

function checkStepForm(step: CheckedObject, reporter: Reporter): void {
  const [name, allowed] = FORMS.find(([key]) => step.has(key)) ?? [];
  if (name === undefined || !allowed) {
    reporter.report("missing-key", step.at(), `a step needs one of ${listed(Object.keys(STEP_FORMS), "or")}`);
    reporter.incomplete = true;
    return;
  }
  for (const member of step.members) {
    const key = member.key.value;
    if (key === "summary" || key === name || allowed.includes(key)) continue;
    const owners = FORMS.filter(([, taken]) => taken.includes(key)).map(([owner]) => owner);
    const message =
      owners.length > 0
        ? `\`${key}\` belongs in a step with ${listed(owners, "or")}`
        : `a step cannot have both \`${name}\` and \`${key}\``;
    reporter.report("misplaced-key", step.at(key), message, {
      help: owners.length > 0 ? undefined : "give each its own phase",
      related: { span: step.at(name), message: `this step has \`${name}\`` },
    });
    step.remove(key);
    reporter.incomplete = true;
  }
}

const KINDS = [
  {
    kind: "fanout",
    noun: "a fan-out",
    own: FANOUT_KEYS,
    needs: "over",
    give: "a list or a reference to one",
    how: "for each item",
  },
  { kind: "repeat", noun: "a repeat", own: REPEAT_KEYS, needs: "max", give: "the most rounds", how: "in rounds" },
] as const;

/** A single phase with `over` or `max` is checked further as the kind that takes it, which is more often what was meant. */
function kindOf(keys: CheckedObject, reporter: Reporter): Phase["kind"] {
  const written = keys.string("kind");
  const stated = KINDS.find(({ kind }) => kind === written?.value);
  const meant = stated ?? KINDS.find(({ needs }) => keys.has(needs));
  if (written && stated && !keys.has(stated.needs)) {
    reporter.report("missing-key", written, `${stated.noun} needs \`${stated.needs}\``, {
      help: `give it ${stated.give}, or make it \`"single"\``,
    });
    reporter.incomplete = true;
  }
  for (const other of stated || written?.value === "single" ? KINDS : []) {
    if (other !== stated) reportKeysOf(other, stated, other === meant, keys, reporter);
  }
  return meant?.kind ?? "single";
}

type Kind = (typeof KINDS)[number];

/** Reports the keys of a kind that the phase does not have. */
function reportKeysOf(
  other: Kind,
  stated: Kind | undefined,
  isMeant: boolean,
  keys: CheckedObject,
  reporter: Reporter,
): void {
  const change = stated
    ? "a phase has one kind; for both, give its step `phases`, and put the other there"
    : `to run the step ${other.how}, make the phase a \`"${other.kind}"\``;
  for (const key of isMeant ? [other.needs] : other.own.filter((name) => keys.has(name))) {
    const holdsReferences = key === other.needs || key === "until";
    reporter.report("misplaced-key", keys.at(key), `\`${key}\` belongs in ${other.noun}`, {
      help: holdsReferences ? change : "remove it",
      related: { span: keys.get("kind"), message: `this phase runs its step ${stated?.how ?? "once"}` },
    });
    if (isMeant) continue;
    keys.remove(key);
    reporter.incomplete ||= holdsReferences;
  }
}

import { SHAPES } from "../../grammar/schema.ts";
import type { Member, Node, ObjectNode } from "../../grammar/tree.ts";
import { FANOUT_KEYS, STEP_FORMS } from "../../grammar/vocabulary.ts";
import { listed } from "../common/suggest.ts";
import type { Fix } from "../diagnostics/diagnostic.ts";
import { fix, insert, type Reporter, replace } from "../diagnostics/reporter.ts";
import type { Phase } from "../plan/plan.ts";
import { conformKeys } from "./conform.ts";
import { Form } from "./form.ts";

export interface PhaseForms {
  form: Form;
  stepForm: Form;
  kind: Phase["kind"];
}

const FORMS = Object.entries<readonly string[]>(STEP_FORMS);

/** Checks the keys of a phase and its step together, since a key is often in the wrong one of the two. */
export function readPhaseForms(node: Node, reporter: Reporter): PhaseForms {
  const form = new Form(node, SHAPES.phase);
  const misspelt = form.has("step") ? undefined : form.strays.find(({ key }) => /^steps?$/i.test(key.value));
  const stepForm = new Form(form.get("step") ?? misspelt?.value, SHAPES.step);
  const flattened = !form.has("step") && !misspelt && adoptFlattenedStep(form, stepForm, reporter);
  if (stepForm.node) {
    adopt(form, stepForm, "inside `step`", reporter);
    adopt(stepForm, form, "in the phase, beside `step`", reporter);
  }
  conformKeys(form, reporter, flattened ? ["step"] : []);
  conformKeys(stepForm, reporter);
  if (stepForm.node) checkStepForm(stepForm, reporter);
  return { form, stepForm, kind: kindOf(form, reporter) };
}

function adoptFlattenedStep(form: Form, stepForm: Form, reporter: Reporter): boolean {
  const members = form.strays.filter(({ key }) => stepForm.takes(key.value));
  const [first] = members;
  if (!first) return false;
  const keys = members.map(({ key }) => key.value);
  const message = `${listed(keys)} ${keys.length > 1 ? "belong" : "belongs"} inside \`step\``;
  reporter.report("misplaced-key", first.key, message, { help: 'a phase holds its work in `"step": { … }`' });
  for (const member of members) stepForm.add(member);
  form.strays = form.strays.filter(({ key }) => !stepForm.takes(key.value));
  return true;
}

function adopt(from: Form, to: Form, where: string, reporter: Reporter): void {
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

function checkStepForm(step: Form, reporter: Reporter): void {
  const [name, allowed] = FORMS.find(([key]) => step.has(key)) ?? [];
  if (name === undefined || !allowed) {
    reporter.report("missing-key", step.at(), "a step needs one of `prompt`, `command` and `workflow`");
    reporter.incomplete = true;
    return;
  }
  for (const member of step.members) {
    const key = member.key.value;
    if (key === "summary" || key === name || allowed.includes(key)) continue;
    const owners = FORMS.filter(([, keys]) => keys.includes(key)).map(([owner]) => owner);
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

/** `over` shows what was meant better than `kind` does. */
function kindOf(form: Form, reporter: Reporter): Phase["kind"] {
  const kind = form.string("kind");
  if (kind?.value === "fanout" && !form.has("over")) {
    reporter.report("missing-key", kind, "a fan-out needs `over`", {
      help: 'give it a list or a reference to one, or make it `"single"`',
    });
    reporter.incomplete = true;
  }
  if (kind?.value === "single") {
    for (const key of form.has("over") ? ["over"] : FANOUT_KEYS.filter((name) => form.has(name))) {
      reporter.report("misplaced-key", form.at(key), `\`${key}\` belongs in a fan-out`, {
        help: key === "over" ? 'to run the step for each item, make the phase a `"fanout"`' : "remove it",
        related: { span: kind, message: "this phase runs its step once" },
      });
      if (key !== "over") form.remove(key);
    }
  }
  return form.has("over") || kind?.value === "fanout" ? "fanout" : "single";
}

// Checks the keys and values of a document against the workflow schema.

import { LINE, SHAPES } from "../../grammar/schema.ts";
import { branchOf, hasType, type Shape } from "../../grammar/shape.ts";
import type { Member, Node } from "../../grammar/tree.ts";
import { DURATION_PATTERN } from "../../grammar/vocabulary.ts";
import { listed } from "../common/suggest.ts";
import { type Advice, didYouMeanString, fix, type Reporter, replace, shortened } from "../diagnostics/reporter.ts";
import { CheckedObject } from "./checked-object.ts";

/** What other workflow formats call the same keys and values. */
const SYNONYMS = new Map(
  Object.entries({
    phases: "steps stages jobs",
    id: "name",
    kind: "type",
    over: "items each forEach for_each",
    when: "if condition",
    max: "maxRounds maxIterations rounds times",
    repeat: "loop while until",
    fanout: "map parallel foreach",
    each: "for forEach for_each",
    lines: "then do",
    file: "include path",
    return: "output outputs result",
    args: "inputs input arguments with",
    summary: "title label",
    prompt: "task instructions",
    command: "run cmd",
    shell: "script sh bash",
    cwd: "dir directory workdir workingDirectory",
    env: "environment",
    timeout: "timeoutMs timeoutSeconds timeoutMinutes",
    ask: "question approval",
    raw: "text",
    role: "agent",
    schema: "output outputSchema",
    thinkingLevel: "thinking effort",
  }).map(([key, words]) => [key, words.split(" ")]),
);

const ABSENT_FEATURES: [RegExp, string][] = [
  [/^while$/, "a repeat ends when its `until` is true; `| not` reverses a condition"],
  [
    /^(max)?retr(y|ies)/i,
    "nothing is rerun by itself; give the step a `fallback`, or add a fan-out over this phase's `failures`",
  ],
  [
    /^(depends_?on|needs|after)$/i,
    "a phase depends on the phases that its references read, so there is nothing to declare",
  ],
  [/^(description|comment|note)s?$/, "a note can go in a `//` comment"],
];

const KEY_OWNERS: [Shape | undefined, string][] = [
  [SHAPES.step, "in a phase's `step`"],
  [SHAPES.phase, "in a phase"],
  [SHAPES.workflow.properties.args, "in the workflow's `args`"],
  [SHAPES.workflow, "at the top of the workflow"],
];

/** Reports the stray, ill-formed and missing keys of an object. */
export function conformKeys(keys: CheckedObject, reporter: Reporter, excused: readonly string[] = []): void {
  if (!keys.node) return;
  const { properties = {}, required = [], additionalProperties, title } = keys.shape;
  if (additionalProperties === false) for (const stray of keys.strays) reportStray(stray, keys, reporter);
  for (const { key, value } of keys.members)
    if (value) conform(value, properties[key.value] ?? {}, key.value, reporter);
  for (const key of required) {
    if (keys.has(key) || excused.includes(key)) continue;
    reporter.report("missing-key", keys.at(), `${title} needs \`${key}\``, { help: helpFor(properties[key]) });
    if (key === "step") reporter.incomplete = true;
  }
}

function helpFor(shape: Shape | undefined): string | undefined {
  return shape?.description?.replace(/^./, (first) => first.toLowerCase()).replace(/\.( .*)?$/, "");
}

function reportStray(stray: Member, keys: CheckedObject, reporter: Reporter): void {
  const { key, value } = stray;
  const names = Object.keys(keys.shape.properties ?? {});
  const free = names.filter((name) => !keys.has(name) && (name !== "$schema" || value?.kind === "string"));
  const meant = free.find((name) => SYNONYMS.get(name)?.includes(key.value)) ?? reporter.nearest(key.value, free);
  const unknown = `${keys.shape.title} has no key \`${shortened(key.value)}\``;
  if (meant) {
    reporter.report("unknown-key", key, unknown, didYouMeanString(meant, key));
    keys.add(stray, meant);
    return;
  }
  if (value?.kind !== "scalar") reporter.incomplete = true;
  const absent = ABSENT_FEATURES.find(([pattern]) => pattern.test(key.value))?.[1];
  const home = KEY_OWNERS.find(([shape]) => Object.hasOwn(shape?.properties ?? {}, key.value))?.[1];
  if (home && !absent) reporter.report("misplaced-key", key, `\`${key.value}\` belongs ${home}`);
  else reporter.report("unknown-key", key, unknown, { help: absent ?? `its keys are ${listed(names)}` });
}

/** A phase or a step is only checked to be an object. `readPhaseKeys` checks the keys of the two together. */
export function conform(node: Node, shape: Shape, key: string, reporter: Reporter, isPart = false): void {
  const branch = shape.type ? shape : (branchOf(node, shape) ?? shape);
  if (!branch.type && !branch.anyOf) return;
  if (!hasType(node, branch) || !isInRange(node, branch)) reportWrongValue(node, branch, key, reporter, isPart);
  else if (branch !== SHAPES.phase && branch !== SHAPES.step) conformParts(node, branch, key, reporter);
}

function conformParts(node: Node, shape: Shape, key: string, reporter: Reporter): void {
  const { items, uniqueItems, additionalProperties: entry } = shape;
  if (node.kind === "array") {
    for (const element of node.elements) conform(element, items ?? {}, key, reporter, true);
    if (uniqueItems) reportRepeats(node.elements, key, reporter);
  }
  if (node.kind !== "object") return;
  if (typeof entry !== "object") conformKeys(new CheckedObject(node, shape), reporter);
  else for (const { value } of node.members) if (value) conform(value, entry, key, reporter, true);
}

function reportWrongValue(node: Node, shape: Shape, key: string, reporter: Reporter, isPart: boolean): void {
  const subject = isPart ? `each entry of \`${key}\`` : key ? `\`${key}\`` : "the file";
  const message = `${subject} must be ${wanted(shape)}, not ${found(node, reporter)}`;
  reporter.report("wrong-value", node, message, adviceFor(node, shape, key, reporter));
  if (!hasType(node, shape) && node.kind !== "scalar") reporter.incomplete = true;
}

function isInRange(node: Node, shape: Shape): boolean {
  if (node.kind === "array") return node.elements.length >= (shape.minItems ?? 0);
  if (node.kind === "string" && shape.pattern === DURATION_PATTERN)
    return new RegExp(DURATION_PATTERN).test(node.value);
  if (node.kind === "string") return shape.enum?.includes(node.value) ?? node.value.length >= (shape.minLength ?? 0);
  if (node.kind === "object") return node.members.length >= (shape.minProperties ?? 0);
  if (typeof node.value !== "number") return true;
  return node.value >= (shape.minimum ?? -Infinity) && node.value <= (shape.maximum ?? Infinity);
}

function wanted(shape: Shape): string {
  if (shape.title && /^an? /.test(shape.title))
    return shape.type === "object" ? `an object (${shape.title})` : shape.title;
  if (shape.enum) return listed(shape.enum, "or");
  if (shape === LINE) return "a string, or an object with `raw`, `each`, `if` or `file`";
  if (!shape.type) return (shape.anyOf ?? []).map(wanted).join(" or ");
  if (shape.type === "integer")
    return `a whole number from ${shape.minimum} ${shape.maximum ? `to ${shape.maximum}` : "up"}`;
  if (shape.type === "array") return shape.minItems ? "a list of one or more" : "a list";
  if (shape.type === "string") return shape.minLength ? "some text" : "a string";
  if (shape.type === "boolean") return "`true` or `false`";
  return shape.minProperties ? "an object with one or more keys" : "an object";
}

function found(node: Node, reporter: Reporter): string {
  if (node.kind === "array") return node.elements.length > 0 ? "a list" : "an empty list";
  if (node.kind === "object") return node.members.length > 0 ? "an object" : "an empty object";
  return node.value === "" ? "an empty string" : shortened(reporter.source(node), 40);
}

function adviceFor(node: Node, shape: Shape, key: string, reporter: Reporter): Advice {
  if (node.kind !== "string") return {};
  const meant =
    shape.enum &&
    (shape.enum.find((value) => SYNONYMS.get(value)?.includes(node.value)) ?? reporter.nearest(node.value, shape.enum));
  if (meant) return didYouMeanString(meant, node);
  const change = (text: string) => ({ fixes: [fix(`Change to \`${text}\``, replace(node, text))] });
  if (shape.type === "integer" && /^[1-9]\d*$/.test(node.value)) return change(node.value);
  if (key === "fallback") return change(`{ "model": ${reporter.source(node)} }`);
  if (shape.items === LINE) return change(`[${reporter.source(node)}]`);
  if (shape.type !== "array" || shape.items?.type !== "string") return {};
  if (key === "command")
    return { help: 'give the program and each argument apart, as in ["npm", "test"], or use `shell` for a script' };
  return /^[^\s,]+$/.test(node.value) ? change(`[${reporter.source(node)}]`) : {};
}

function reportRepeats(elements: Node[], key: string, reporter: Reporter): void {
  const seen = new Map<string, Node>();
  for (const element of elements.filter((node) => node.kind === "string")) {
    const first = seen.get(element.value);
    const related = { span: first, message: "first listed here" };
    if (first) reporter.report("duplicate-key", element, `\`${key}\` lists \`${element.value}\` twice`, { related });
    else seen.set(element.value, element);
  }
}

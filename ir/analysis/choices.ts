// Lists the values of a reference in `model`, `role` or `thinkingLevel`, so that all can be resolved before a run.

import { memberOf, type Span, type StringNode } from "../../grammar/tree.ts";
import { NAME_PATTERN } from "../../grammar/vocabulary.ts";
import { textsAt } from "../evaluation/agents.ts";
import { type CallStep, type Choice, EACH, type Options, type Path, type Value } from "../plan/plan.ts";
import { below } from "../types/argument-source.ts";
import { describeType } from "../types/print.ts";
import { described, fieldOf, mayBeNull, NULL, OTHER, type Type, typeOf, union, type Variant } from "../types/type.ts";
import type { CheckedObject } from "./checked-object.ts";
import type { Callee, ReferencePosition, Scope } from "./model.ts";
import type { Templates } from "./templates.ts";

const HELP = "take it from literal items, an `enum` or an argument, so that it can be checked before anything is spent";

const REFERENCE = new RegExp(String.raw`\{\s*${NAME_PATTERN}(\.[A-Za-z_]|\s*[[|}])`);

/** Other braces may be a part of a model's pattern, as in `{sonnet,haiku}`. */
export function isReference(node: StringNode): boolean {
  return REFERENCE.test(node.value);
}

/** A key's text, or its reference. Absent when the key is, or has an error. */
export function lowerChoice(
  node: StringNode | undefined,
  position: ReferencePosition,
  templates: Templates,
): string | Choice | undefined {
  if (!node || !(position.key === "thinkingLevel" ? node.value.includes("{") : isReference(node)))
    return node?.value || undefined;
  const reference = templates.reference(node, position, "string");
  const use = templates.uses.at(-1);
  if (!reference || !use?.valid) return undefined;
  const options = optionsOf(use.type, use.syntax, `\`${position.key}\``, templates.scope);
  // A whole parameter without a schema is text from now on, so it is never null.
  const isText = (variant: Variant) =>
    variant.kind === "unknown" && variant.demand && variant.source?.path.length === 1;
  const optional = mayBeNull(typeOf(...use.type.variants.filter((variant) => !isText(variant))));
  return options && { reference, ...options, ...(optional && { optional }) };
}

function optionsOf(type: Type, at: Span, subject: string, { parameters, reporter }: Scope): Options | undefined {
  const options: Options = { values: [], arguments: [] };
  const others = typeOf(...described(type).filter(({ kind }) => kind !== "string" && kind !== "unknown"));
  if (others.variants.length > 0) {
    reporter.report("unlisted-values", at, `${subject} must be text, and this can be ${describeType(others)}`);
    return undefined;
  }
  for (const variant of type.variants.filter(({ kind }) => kind !== "null")) {
    const source = "source" in variant ? variant.source : undefined;
    const parameter = parameters.get(String(source?.path[0]));
    if (variant.kind === "string" && variant.values)
      for (const value of variant.values) options.values.push(String(value));
    else if (source && parameter === source.parameter) {
      options.arguments.push(source.path);
      if (!parameter.chooses.some((path) => JSON.stringify(path) === JSON.stringify(source.path)))
        parameter.chooses.push(source.path);
    } else {
      reporter.report("unlisted-values", at, `${subject} could be any text, which is known only during the run`, {
        help: HELP,
      });
      return undefined;
    }
  }
  return { ...options, values: [...new Set(options.values)] };
}

/** What a call passes to the parameters with which its callee chooses agents. */
export function passedChoices(
  keys: CheckedObject,
  args: Value,
  callee: Callee,
  templates: Templates,
): CallStep["passes"] {
  const passes = [...callee.parameters.values()].flatMap(({ name, chooses, default: fallback = null }) =>
    chooses.flatMap((path) => {
      const given = typeAt(templates.typeOf(args), [name]);
      const at = memberOf(keys.get("args"), name) ?? keys.at("args");
      const subject = `the argument \`${name}\`, with which \`${callee.workflow.name}\` chooses an agent,`;
      const options = optionsOf(typeAt(given, path.slice(1)), at, subject, templates.scope);
      const defaults = mayBeNull(given) ? textsAt(fallback, path.slice(1)) : [];
      return options ? [{ path, values: [...options.values, ...defaults], arguments: options.arguments }] : [];
    }),
  );
  return passes.length > 0 ? passes : undefined;
}

/** What is absent counts as null. Whether an argument fits its parameter is another check's concern. */
function typeAt(start: Type, path: Path): Type {
  const part = (variant: Variant, key: Path[number]): Type => {
    if (variant.kind === "unknown") return typeOf({ kind: "unknown", source: below(variant.source, key) });
    if (variant.kind === "list" && key === EACH) return variant.element;
    if (variant.kind === "object" && typeof key === "string") return fieldOf(variant, key) ?? NULL;
    return variant.kind === "other" && variant.except.length === 0 ? OTHER : NULL;
  };
  return path.reduce((type: Type, key) => union(type.variants.map((variant) => part(variant, key))), start);
}

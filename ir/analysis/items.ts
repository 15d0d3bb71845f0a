// Lowers what says how often a step runs, which is `over` or `max`, and works out the type and number of the items.

import type { Node } from "../../grammar/tree.ts";
import { MOST_ROUNDS } from "../../grammar/vocabulary.ts";
import { isJsonObject } from "../common/json.ts";
import { misfitsOf } from "../evaluation/arguments.ts";
import { exactly, multiply } from "../forecast/lengths.ts";
import type { Bounds, Value } from "../plan/plan.ts";
import { Demand } from "../types/demand.ts";
import { describeType } from "../types/print.ts";
import { described, mayBeNull, typeOf, UNKNOWN } from "../types/type.ts";
import type { PhaseSymbol, ReferencePosition } from "./model.ts";
import type { Outline } from "./outline.ts";
import type { Templates } from "./templates.ts";

interface Items {
  over?: Value | undefined;
  max?: Value | undefined;
  bounds: Bounds;
}

const ANY_NUMBER: Bounds = { min: 0, max: null };

/** Also sets the symbol's `item` and `most`. */
export function lowerItems({ keys, symbol }: Outline, templates: Templates): Items {
  let items: Items = { bounds: exactly(1) };
  if (symbol.kind === "repeat") items = lowerMax(keys.get("max"), symbol, templates);
  if (symbol.kind === "fanout") {
    const over = lowerOver(keys.get("over"), { key: "over", phase: symbol }, templates);
    const { syntax } = (over?.kind === "reference" && templates.uses.at(-1)) || {};
    if (syntax && !syntax.test && syntax.filters.length === 0) symbol.overEnd = syntax.selector.segments.at(-1);
    symbol.item = over ? templates.elementOf(over) : UNKNOWN;
    items = { over, bounds: over ? boundsOf(over, templates) : ANY_NUMBER };
  }
  symbol.most = items.bounds.max ?? Infinity;
  return items;
}

function lowerOver(node: Node | undefined, position: ReferencePosition, templates: Templates): Value | undefined {
  if (node?.kind !== "object") return lowerList(node, position, templates);
  const members = node.members.map(({ key, value }) => [key.value, lowerList(value, position, templates)] as const);
  const lists = members.flatMap(([key, list]): [string, Value][] => (list ? [[key, list]] : []));
  return lists.length > 0 && lists.length === members.length ? { kind: "product", members: lists } : undefined;
}

function lowerList(node: Node | undefined, position: ReferencePosition, templates: Templates): Value | undefined {
  if (node?.kind === "array") return templates.value(node, position);
  const reference = node?.kind === "string" ? templates.reference(node, position, "list") : undefined;
  return reference && { kind: "reference", reference };
}

function boundsOf(over: Value, templates: Templates): Bounds {
  if (over.kind === "product") {
    const { min, max } = over.members.map(([, list]) => boundsOf(list, templates)).reduce(multiply);
    return safely(min, max ?? Infinity);
  }
  if (over.kind === "constant" && Array.isArray(over.value))
    return exactly(over.value.filter((element) => element !== null).length);
  if (over.kind === "list") {
    const min = over.elements.filter((element) => !mayBeNull(templates.typeOf(element))).length;
    return { min, max: over.elements.length };
  }
  const [list] = templates.typeOf(over).variants;
  return list?.kind === "list" ? safely(mayBeNull(list.element) ? 0 : list.min, list.max) : ANY_NUMBER;
}

function safely(min: number, max: number): Bounds {
  return { min: Math.min(min, Number.MAX_SAFE_INTEGER), max: Number.isSafeInteger(max) ? max : null };
}

/** The least is one round whatever `max` is, since `until` or a drop may end the repeat there. */
function lowerMax(node: Node | undefined, phase: PhaseSymbol, templates: Templates): Items {
  if (node?.kind === "scalar")
    return { max: { kind: "constant", value: node.value }, bounds: { min: 1, max: Number(node.value) } };
  const reference = node?.kind === "string" ? templates.reference(node, { key: "max", phase }, "number") : undefined;
  const most = reference ? checkRounds(templates) : MOST_ROUNDS;
  return { max: reference && { kind: "reference", reference }, bounds: { min: 1, max: most } };
}

/** Checks that the latest reference is to a parameter that can count rounds, and gives the most that its schema allows. */
function checkRounds({ uses, scope: { parameters, reporter } }: Templates): number {
  const use = uses.at(-1);
  if (!use?.valid) return MOST_ROUNDS;
  const { root, path, test, filters } = use.lowered;
  const parameter =
    root === "args" && path.length === 1 && !test && filters.length === 0 ? parameters.get(String(path[0])) : undefined;
  const report = (message: string, help: string) =>
    reporter.report("invalid-rounds", use.syntax, message, {
      help,
      related: { span: parameter?.declaration, message: "declared here" },
    });
  if (!parameter) {
    report(
      "`max` can read only a parameter",
      "the most rounds must be known before the run; to stop sooner, use `until`",
    );
    return MOST_ROUNDS;
  }
  parameter.rounds = true;
  const { name, schema, default: fallback } = parameter;
  const others = typeOf(...described(use.type).filter(({ kind }) => kind !== "number" && kind !== "unknown"));
  const [problem] = fallback === undefined ? [] : misfitsOf({ name, schema: true, rounds: true }, fallback);
  if (others.variants.length > 0)
    report(`\`${name}\` can be ${describeType(others)}, and \`max\` needs a number`, 'give it `"type": "integer"`');
  else if (problem) report(`the default of \`${name}\` is ${JSON.stringify(fallback)}`, problem);
  const stated = !(schema instanceof Demand) && isJsonObject(schema) ? schema.maximum : undefined;
  return Math.max(1, Math.min(MOST_ROUNDS, typeof stated === "number" ? Math.floor(stated) : Infinity));
}

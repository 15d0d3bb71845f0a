import { CompletionItemKind } from "vscode-languageserver";
import { SHAPES, TEXT_LINES } from "../../../grammar/schema.ts";
import type { Shape } from "../../../grammar/shape.ts";
import { memberOf, type ObjectNode, stringsOf } from "../../../grammar/tree.ts";
import { FANOUT_KEYS, REPEAT_KEYS, STEP_FORMS } from "../../../grammar/vocabulary.ts";
import { type PhaseModel, printType } from "../../../ir/analyse.ts";
import { KEYWORDS } from "../../../ir/schemas/keywords.ts";
import { aboutParameter } from "../documents/markdown.ts";
import { calleeOf } from "../documents/names.ts";
import { alternativesOf, type NodeContext, shapeOfNode, takesAnyJson } from "../documents/node-context.ts";
import type { Snapshot } from "../documents/snapshot.ts";
import type { Offer } from "./offer.ts";
import { STARTS } from "./templates.ts";

export interface KeyOffer extends Offer {
  /** A snippet for its value. */
  value: string;
}

/** The first of each is required. */
const KEYS_OF_KINDS = new Map<string, readonly string[]>(
  Object.entries({ single: [], fanout: FANOUT_KEYS, repeat: REPEAT_KEYS }),
);

const EMPTY: Record<string, string> = { string: '"$1"', array: "[$1]", object: "{$1}" };

/** The keywords that most schemas need, first, with what their values start as. */
const COMMON_KEYWORDS: Record<string, string> = {
  type: '"$1"',
  properties: "{\n\t$1\n}",
  required: "[$1]",
  items: "{$1}",
  enum: "[$1]",
  description: '"$1"',
  default: "$1",
  maxItems: "$1",
  $ref: '"$1"',
};

/** The keys that an object may still take, the required ones first. */
export function keyOffers(context: NodeContext, phase: PhaseModel | undefined, snapshot: Snapshot): KeyOffer[] {
  const { node, keyword } = context;
  if (node.kind !== "object") return [];
  const offers = context.isSchema
    ? keywordOffers()
    : keyword?.name === "properties"
      ? stringsOf(memberOf(keyword.schema, "required")).map(({ value }) => key(value, "{$1}", "required"))
      : context.path === "phases[].step.args"
        ? argumentOffers(calleeOf(phase, snapshot))
        : shapesOf(context, node).flatMap((shape) => shapeOffers(shape, node));
  const distinct = offers.filter(({ label }, index) => offers.findIndex((other) => other.label === label) === index);
  return distinct.filter(({ label }) => !node.members.some(({ key }) => key.value === label));
}

/** An object that has no key yet may still become any of the kinds that can stand there. */
function shapesOf(context: NodeContext, { members }: ObjectNode): (Shape | undefined)[] {
  if (members.some(({ key }) => key.value !== "")) return [shapeOfNode(context)];
  return takesAnyJson(context) ? [TEXT_LINES] : alternativesOf(context.shape).filter(({ type }) => type === "object");
}

function key(label: string, value: string, detail?: string, about?: string): KeyOffer {
  return { label, kind: CompletionItemKind.Property, value, detail, about };
}

function keywordOffers(): KeyOffer[] {
  const names = new Set([...Object.keys(COMMON_KEYWORDS), ...KEYWORDS.keys()]);
  return [...names].map((name) => key(name, COMMON_KEYWORDS[name] ?? "$1", KEYWORDS.get(name)?.wanted));
}

function argumentOffers(callee: Snapshot | undefined): KeyOffer[] {
  if (!callee) return [];
  return [...(callee.analysis.workflow?.parameters.values() ?? [])].map(({ name, type, default: fallback }) =>
    key(
      name,
      '"$1"',
      `${printType(type, 1)}${fallback === undefined ? ", required" : ""}`,
      aboutParameter(name, callee),
    ),
  );
}

function shapeOffers(shape: Shape | undefined, node: ObjectNode): KeyOffer[] {
  const { excluded, needed } = rulesFor(shape, node);
  const required = (name: string) => needed.includes(name) || (shape?.required?.includes(name) ?? false);
  return Object.entries(shape?.properties ?? {})
    .filter(([name]) => !excluded.includes(name))
    .sort(([a], [b]) => Number(required(b)) - Number(required(a)))
    .map(([name, value]) =>
      key(name, startOf(value, name), required(name) ? "required" : undefined, value.description),
    );
}

/** The keys that are ruled out or made necessary by those already present. */
function rulesFor(shape: Shape | undefined, node: ObjectNode): { excluded: readonly string[]; needed: string[] } {
  if (shape === SHAPES.phase) {
    const kind = memberOf(node, "kind");
    const name = kind?.kind === "string" ? kind.value : "";
    const own = KEYS_OF_KINDS.get(name);
    const excluded = own ? [...FANOUT_KEYS, ...REPEAT_KEYS].filter((key) => !own.includes(key)) : [];
    return { excluded, needed: own?.slice(0, 1) ?? [] };
  }
  const form = shape === SHAPES.step && Object.entries(STEP_FORMS).find(([name]) => memberOf(node, name));
  const allowed = form && ["summary", ...form[1]];
  return {
    excluded: allowed ? Object.keys(SHAPES.step.properties).filter((name) => !allowed.includes(name)) : [],
    needed: [],
  };
}

function startOf(shape: Shape, name: string): string {
  const values = alternativesOf(shape)[0]?.enum;
  if (values) return `"\${1|${values.join(",")}|}"`;
  return STARTS.get(name) ?? EMPTY[alternativesOf(shape)[0]?.type ?? ""] ?? "$1";
}

import { SHAPES, TEXT_LINES } from "../../../grammar/schema.ts";
import { branchOf, type Shape } from "../../../grammar/shape.ts";
import type { Member, Node, ObjectNode } from "../../../grammar/tree.ts";
import type { Analysis, PhaseModel } from "../../../ir/analyse.ts";
import { KEYWORDS } from "../../../ir/schemas/keywords.ts";

/** A node of the JSON tree, with what the language expects there. */
export interface NodeContext {
  /** When the cursor is on a key, this is the key, and the other fields describe its value. */
  node: Node;
  parent: NodeContext | undefined;
  member: Member | undefined;
  /** Such as `phases[].step.tools[]`, with `*` for a key that the author chose. It starts anew in a block. */
  path: string;
  shape: Shape | undefined;
  isSchema: boolean;
  /** The keyword of JSON Schema in whose value it lies. */
  keyword: { name: string; schema: ObjectNode; inner: Node[] } | undefined;
}

/** The innermost node that holds the character at an offset. */
export function nodeAt({ root }: Analysis, offset: number): NodeContext | undefined {
  if (!root || !holds(root, offset)) return undefined;
  const top = { parent: undefined, member: undefined, keyword: undefined, isSchema: false };
  let context: NodeContext = { ...top, node: root, path: "", shape: SHAPES.workflow };
  for (let next = childAt(context, offset); next; next = childAt(context, offset)) context = next;
  return context;
}

export function isKey({ node, member }: NodeContext): boolean {
  return node === member?.key;
}

/** The innermost. */
export function phaseAt({ workflow }: Analysis, offset: number): PhaseModel | undefined {
  return workflow?.phases.findLast(({ keys }) => keys.node && holds(keys.node, offset));
}

export function alternativesOf(shape: Shape | undefined): Shape[] {
  // A phase has a type of its own, and its `anyOf` only says which keys go together.
  return !shape ? [] : shape.anyOf && !shape.type ? shape.anyOf.flatMap(alternativesOf) : [shape];
}

export function shapeOfNode({ shape, node }: NodeContext): Shape | undefined {
  return shape && branchOf(node, shape);
}

/** In a place that takes any JSON, such as `return`, or below one. */
export function takesAnyJson({ shape, parent }: NodeContext): boolean {
  return shape ? !shape.type && !shape.anyOf : parent !== undefined && takesAnyJson(parent);
}

function holds({ start, end }: Node, offset: number): boolean {
  return start <= offset && offset < end;
}

function childAt(parent: NodeContext, offset: number): NodeContext | undefined {
  const container = parent.node;
  if (container.kind === "array") {
    const node = container.elements.find((element) => holds(element, offset));
    const shape = shapeOfNode(parent)?.items;
    return node && below(parent, { node, member: undefined, path: `${parent.path}[]`, shape, keyword: parent.keyword });
  }
  if (container.kind !== "object") return undefined;
  const member = container.members.findLast(({ key }) => key.start <= offset);
  const node = [member?.key, member?.value].find((part) => part && holds(part, offset));
  if (!member || !node) return undefined;
  const name = member.key.value;
  const { properties = {}, additionalProperties: rest } =
    (name === "$text" && takesAnyJson(parent) ? TEXT_LINES : shapeOfNode(parent)) ?? {};
  const known = Object.hasOwn(properties, name);
  const shape = known ? properties[name] : typeof rest === "object" ? rest : undefined;
  const path = `${parent.path}${parent.path && "."}${known ? name : "*"}`.replace("phases[].step.phases", "phases");
  const inner = (member.value && KEYWORDS.get(name)?.inner?.(member.value)) ?? [];
  const keyword = parent.isSchema ? { name, schema: container, inner } : parent.keyword;
  return below(parent, { node, member, path, shape, keyword });
}

function below(parent: NodeContext, child: Omit<NodeContext, "parent" | "isSchema">): NodeContext {
  const declared = alternativesOf(child.shape).some(({ title }) => title === "a JSON Schema");
  return { ...child, parent, isSchema: declared || (child.keyword?.inner.includes(child.node) ?? false) };
}

// The tree of a JSON document, and how to map an index in a string to an offset in the file.

import type { Json } from "./json.ts";

/** Offsets in UTF-16 code units into the text that was read. */
export interface Span {
  start: number;
  end: number;
}

export type Node = ObjectNode | ArrayNode | StringNode | ScalarNode;

export interface ObjectNode extends Span {
  kind: "object";
  members: Member[];
}

export interface Member {
  key: StringNode;
  /** Absent in an unfinished document. */
  value: Node | undefined;
}

export interface ArrayNode extends Span {
  kind: "array";
  elements: Node[];
}

/** Its span includes the quotes. */
export interface StringNode extends Span {
  kind: "string";
  value: string;
}

export interface ScalarNode extends Span {
  kind: "scalar";
  value: number | boolean | null;
}

export function toJson(node: Node, replacements?: ReadonlyMap<Node, Json>): Json {
  if (node.kind === "array") return node.elements.map((element) => toJson(element, replacements));
  if (node.kind !== "object") return replacements?.get(node) ?? node.value;
  return Object.fromEntries(
    node.members.map(({ key, value }) => [key.value, value ? toJson(value, replacements) : null]),
  );
}

/** For large objects, such as a `$defs` in which every `$ref` is looked up. */
const indexes = new WeakMap<ObjectNode, Map<string, Node | undefined>>();

export function memberOf(node: Node | undefined, key: string): Node | undefined {
  if (node?.kind !== "object") return undefined;
  if (node.members.length < 32) return node.members.findLast((member) => member.key.value === key)?.value;
  const index = indexes.get(node) ?? new Map(node.members.map((member) => [member.key.value, member.value]));
  indexes.set(node, index);
  return index.get(key);
}

export function stringsOf(node: Node | undefined): StringNode[] {
  return node?.kind === "array" ? node.elements.filter((element) => element.kind === "string") : [];
}

/** Turns an index into a string's value into an offset in the document. */
export type Locator = (index: number) => number;

/** The reader leaves a malformed escape, the first group, out of the value. */
export const ESCAPE = /\\(?:["\\/bfnrt]|u[0-9a-fA-F]{4})|(\\(?:u[0-9a-fA-F]{0,3}|.?))/gs;

export function locator(text: string, node: StringNode): Locator {
  const first = node.start + 1;
  if (node.end - first <= node.value.length + 1 && text[node.end - 1] === '"' && text[node.end - 2] !== "\\") {
    return (index) => first + index;
  }
  const offsets = new Uint32Array(node.end - node.start);
  let length = 0;
  let offset = first;
  for (const match of text.slice(first, node.end).matchAll(ESCAPE)) {
    while (offset < first + match.index) offsets[length++] = offset++;
    if (match[1] === undefined) offsets[length++] = offset;
    offset += match[0].length;
  }
  while (offset <= node.end) offsets[length++] = offset++;
  return (index) => offsets[index] ?? node.end;
}

// Reads JSON into a tree whose nodes know their place in the text.

import { type JSONVisitor, printParseErrorCode, visit } from "jsonc-parser";
import type { ArrayNode, Node, ObjectNode, Span, StringNode } from "./tree.ts";

export interface JsonFault {
  kind: ReturnType<typeof printParseErrorCode> | "NumberTooLarge" | keyof Limits;
  span: Span;
  /** Where the token before it ends. */
  after: number;
  /** The innermost object or list that was open. */
  within: ObjectNode | ArrayNode | undefined;
}

/** The reader stops at the first thing past one of these, so that a refusal costs little. */
interface Limits {
  nesting: number;
  phases: number;
  items: number;
}

export function isLimit(kind: JsonFault["kind"]): kind is keyof Limits {
  return kind === "nesting" || kind === "phases" || kind === "items";
}

export interface JsonDocument {
  /** As much as could be read. */
  root: Node | undefined;
  comments: Span[];
  faults: JsonFault[];
}

/** The reader stops at this many. */
export const MOST_FAULTS = 200;
const GIVE_UP = Symbol("give up");

/** Reads JSON with comments and trailing commas, and goes on after a fault. */
export function readJson(text: string, nesting: number, { phases = Infinity, items = Infinity } = {}): JsonDocument {
  const document: JsonDocument = { root: undefined, comments: [], faults: [] };
  // A space in place of the byte-order mark keeps every offset.
  const source = text.startsWith("\uFEFF") ? ` ${text.slice(1)}` : text;
  try {
    visit(source, treeBuilder(document, text.length, { nesting, phases, items }), { allowTrailingComma: true });
  } catch (error) {
    if (error !== GIVE_UP) throw error;
  }
  return document;
}

function treeBuilder(document: JsonDocument, size: number, limits: Limits): JSONVisitor {
  const open: (ObjectNode | ArrayNode)[] = [];
  let within: ObjectNode | ArrayNode | undefined;
  let closed: ObjectNode | ArrayNode | undefined;
  let after = 0;

  const spanOf = (start: number, length: number) => ({
    start: Math.min(start, size),
    end: Math.min(start + length, size),
  });
  const fault = (kind: JsonFault["kind"], span: Span) => {
    // The visitor ends a container before it says that the closing bracket is missing.
    document.faults.push({ kind, span, after, within: kind.startsWith("Close") ? closed : within });
    if (isLimit(kind) || document.faults.length >= MOST_FAULTS) throw GIVE_UP;
  };
  const add = (node: Node) => {
    const limit = within?.kind === "array" ? limitReached(within, open, limits) : undefined;
    if (limit) fault(limit, spanOf(node.start, 1));
    if (!within) document.root = node;
    else if (within.kind === "array") within.elements.push(node);
    else {
      const member = within.members[within.members.length - 1];
      if (member) member.value ??= node;
    }
  };
  const begin = (node: ObjectNode | ArrayNode) => {
    if (open.length >= limits.nesting) fault("nesting", spanOf(node.start, 1));
    add(node);
    open.push(node);
    within = node;
    after = node.start + 1;
  };
  const end = (start: number, length: number) => {
    closed = open.pop();
    within = open[open.length - 1];
    if (length > 0) after = start + length;
    if (closed) closed.end = Math.min(start + length, size);
  };
  const string = (value: string, start: number, length: number): StringNode => {
    after = start + length;
    return { kind: "string", start, end: after, value };
  };

  return {
    onObjectBegin: (start) => begin({ kind: "object", start, end: size, members: [] }),
    onArrayBegin: (start) => begin({ kind: "array", start, end: size, elements: [] }),
    onObjectEnd: end,
    onArrayEnd: end,
    onObjectProperty(name, start, length) {
      if (within?.kind === "object") within.members.push({ key: string(name, start, length), value: undefined });
    },
    onLiteralValue(value: string | number | boolean | null, start, length) {
      if (typeof value === "number" && !Number.isFinite(value)) fault("NumberTooLarge", spanOf(start, length));
      after = start + length;
      add(typeof value === "string" ? string(value, start, length) : { kind: "scalar", start, end: after, value });
    },
    onSeparator(_character, start) {
      after = start + 1;
    },
    onComment: (start, length) => document.comments.push(spanOf(start, length)),
    onError: (code, start, length) => fault(printParseErrorCode(code), spanOf(start, length)),
  };
}

function limitReached({ elements }: ArrayNode, open: Node[], limits: Limits): keyof Limits | undefined {
  const isUnder = (depth: number, key: string) => {
    const owner = open[depth];
    return owner?.kind === "object" && owner.members.at(-1)?.key.value === key;
  };
  if (elements.length < Math.min(limits.phases, limits.items) || !isUnder(0, "phases")) return undefined;
  if (open.length === 2) return elements.length >= limits.phases ? "phases" : undefined;
  return open.length === 4 && elements.length >= limits.items && isUnder(2, "over") ? "items" : undefined;
}

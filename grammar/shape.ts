// A part of the workflow schema as code walks it, and how a value in the text is matched with one.

import type { Node } from "./tree.ts";

/** The keywords that the workflow schema uses, for code that walks it. */
export interface Shape {
  title?: string;
  description?: string;
  type?: string;
  properties?: Record<string, Shape>;
  required?: string[];
  additionalProperties?: Shape | boolean;
  items?: Shape;
  anyOf?: Shape[];
  enum?: readonly string[];
  pattern?: string;
  minLength?: number;
  minItems?: number;
  minProperties?: number;
  uniqueItems?: boolean;
  minimum?: number;
  maximum?: number;
}

/** The branch of a union that a value is meant to have: by its type, and among several by its keys or pattern. */
export function branchOf(node: Node, shape: Shape): Shape | undefined {
  const branches = (shape.type ? [shape] : (shape.anyOf ?? [])).filter((branch) => hasType(node, branch));
  if (branches.length < 2) return branches[0];
  const score = ({ properties = {}, pattern }: Shape) => {
    if (node.kind === "object") return node.members.filter(({ key }) => Object.hasOwn(properties, key.value)).length;
    return Number(node.kind === "string" && pattern !== undefined && new RegExp(pattern).test(node.value));
  };
  return branches.reduce((best, branch) => (score(branch) > score(best) ? branch : best));
}

export function hasType(node: Node, { type }: Shape): boolean {
  if (node.kind !== "scalar") return node.kind === type;
  return type === "integer" ? Number.isInteger(node.value) : type === "boolean" && typeof node.value === type;
}

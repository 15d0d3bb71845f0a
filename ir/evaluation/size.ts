// Holds a computed value to the limits on its size and depth, without writing it out.

import type { Json } from "../common/json.ts";
import { LIMITS } from "../common/limits.ts";
import { EvaluationError } from "./paths.ts";

interface Size {
  /** About as many as its JSON has. */
  characters: number;
  depth: number;
}

/** A round's result may hold the last one several times, so a large part is measured only once. */
const measured = new WeakMap<object, Size>();
const WORTH_KEEPING = 1024;

export function checkSize(value: Json): void {
  const { characters, depth } = sizeOf(value, 0);
  if (characters > LIMITS.valueBytes)
    throw new EvaluationError(`The value is larger than ${LIMITS.valueBytes / 2 ** 20} MiB.`);
  if (depth > LIMITS.valueNesting)
    throw new EvaluationError(`The value is nested more than ${LIMITS.valueNesting} deep.`);
}

function sizeOf(value: Json, level: number): Size {
  if (typeof value !== "object" || value === null) return { characters: String(value).length + 1, depth: 0 };
  const known = measured.get(value);
  if (known || level > LIMITS.valueNesting) return known ?? { characters: 0, depth: Infinity };
  const size = { characters: 2, depth: 1 };
  for (const part of Array.isArray(value) ? value : Object.entries(value).flat()) {
    const { characters, depth } = sizeOf(part, level + 1);
    size.characters += characters;
    size.depth = Math.max(size.depth, depth + 1);
  }
  if (size.characters > WORTH_KEEPING) measured.set(value, size);
  return size;
}

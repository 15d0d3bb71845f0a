// Follows paths through values, and says what is true: the operations that references and filters are built from.

import { isJsonObject, type Json } from "../common/json.ts";
import { EACH, LENGTH, type Path, type Reference, type Root, type Selector } from "../plan/plan.ts";

/**
 * Gives the value of a root. A phase is an object with `results`, `completed`, `failures` and the other fields of its kind.
 * What it gives must never change afterwards, since sets are cached by its identity.
 */
export type Scope = (root: Root) => Json;

/** A value whose type the checker could not know turned out not to fit its use. */
export class EvaluationError extends Error {}

type Key = Exclude<Path[number], typeof EACH>;

export function select({ root, path }: Selector, within: Reference, scope: Scope): Json {
  return follow(scope(root), path, within);
}

/** `[]` anywhere in the path makes the result one flat list without nulls. */
export function follow(start: Json, path: Path, within: Reference): Json {
  if (!path.includes(EACH)) return path.reduce((value: Json, key) => member(value, key as Key, within), start);
  const found: Json[] = [];
  visit(start, path, within, (value) => found.push(value));
  return found;
}

/** Calls `found` with each non-null value at the end of the path, and the index taken at each `[]` on the way. */
export function visit(
  start: Json,
  path: Path,
  within: Reference,
  found: (value: Json, indices: number[]) => void,
): void {
  const indices: number[] = [];
  const descend = (from: Json, depth: number): void => {
    let value = from;
    for (let at = depth; value !== null; at++) {
      const segment = path[at];
      if (segment === undefined) {
        found(value, indices);
        return;
      }
      if (segment !== EACH) {
        value = member(value, segment, within);
        continue;
      }
      for (const [index, element] of asList(value, within).entries()) {
        indices.push(index);
        descend(element, at + 1);
        indices.pop();
      }
      return;
    }
  };
  descend(start, 0);
}

export function asList(value: Json, within: Reference): Json[] {
  if (Array.isArray(value)) return value;
  return value === null ? [] : (misfit(within, "a list", value) ?? []);
}

function member(value: Json, key: Key, within: Reference): Json {
  if (value === null) return null;
  if (typeof key === "number") return asList(value, within)[key] ?? null;
  if (key === LENGTH && Array.isArray(value)) return value.length;
  if (key === LENGTH && typeof value === "string") return charactersIn(value);
  const name = key === LENGTH ? "length" : key;
  if (!isJsonObject(value))
    return misfit(within, key === LENGTH ? "a list or a text" : `an object with the field "${key}"`, value);
  return Object.hasOwn(value, name) ? (value[name] ?? null) : null;
}

/** Counts code points, so that an emoji is one. */
export function charactersIn(text: string): number {
  return text.length - (text.match(/[\u{10000}-\u{10ffff}]/gu)?.length ?? 0);
}

export function asText(value: Json): string {
  return typeof value === "string" ? value : JSON.stringify(value);
}

export function misfit(within: Reference, wanted: string, value: Json): null {
  if (within.lenient) return null;
  const found = JSON.stringify(value);
  throw new EvaluationError(
    `${within.text} needs ${wanted}, but met ${found.length > 60 ? `${found.slice(0, 60)}…` : found}`,
  );
}

export function isTrue(value: Json, within: Reference): boolean {
  if (!Array.isArray(value)) return isJsonObject(value) ? Object.keys(value).length > 0 : Boolean(value);
  const present = value.filter((element) => element !== null);
  if (present.length > 0 && present.every((element) => typeof element === "boolean")) {
    return Boolean(misfit(within, "`all` or `any` to make a condition of a list of booleans", value));
  }
  return present.length > 0;
}

import type { Json, JsonObject } from "../common/json.ts";
import { abridged, listed, nearest } from "../common/suggest.ts";
import { MOST_ROUNDS } from "../common/vocabulary.ts";
import type { Param } from "../plan/plan.ts";
import { validate } from "./validate.ts";

/** Adds defaults. Each missing, unknown or ill-typed argument gives one sentence in `errors`. */
export function bindArguments(params: Param[], given: JsonObject): { args: JsonObject; errors: string[] } {
  const names = params.map(({ name }) => name);
  const absent = new Set(names.filter((name) => !Object.hasOwn(given, name)));
  const errors: string[] = [];
  for (const name of Object.keys(given).filter((key) => !names.includes(key))) {
    const meant = nearest(name, absent);
    if (meant !== undefined) absent.delete(meant);
    errors.push(`There is no parameter \`${name}\`; ${hint(meant, names)}`);
  }
  const bound: [string, Json][] = [];
  for (const param of params) {
    const { name, default: fallback } = param;
    const value = Object.hasOwn(given, name) ? given[name] : fallback;
    if (value === undefined) {
      if (absent.has(name)) errors.push(`The argument \`${name}\` is missing.`);
      continue;
    }
    const problems = misfitsOf(param, value);
    if (problems.length > 0) errors.push(`The argument \`${name}\` does not fit: ${abridged(problems, 3).join("; ")}.`);
    bound.push([name, value]);
  }
  return { args: Object.fromEntries(bound), errors };
}

/** A sentence for each way in which the value does not fit the parameter. */
export function misfitsOf({ schema, default: fallback, rounds }: Param, value: Json): string[] {
  // A default of null makes a parameter optional, whatever its type.
  const problems = value === null && fallback === null ? [] : validate(schema, value);
  const isCount = typeof value === "number" && Number.isInteger(value) && value >= 1 && value <= MOST_ROUNDS;
  return problems.length > 0 || !rounds || isCount
    ? problems
    : [`a number of rounds must be a whole number from 1 to ${MOST_ROUNDS}`];
}

function hint(meant: string | undefined, names: string[]): string {
  if (meant !== undefined) return `did you mean \`${meant}\`?`;
  return names.length > 0 ? `the workflow takes ${listed(names)}.` : "the workflow takes none.";
}

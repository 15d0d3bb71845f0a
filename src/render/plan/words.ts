import type { Bounds } from "../../../ir/plan/plan.ts";
import { plural } from "../terminal.ts";

const MOST_NAMED = 6;

/** `a, b and c`, or the first few and how many more. */
export function names(all: string[], conjunction = "and"): string {
  const shown = all.slice(0, MOST_NAMED);
  const last = all.length > shown.length ? `${all.length - shown.length} more` : shown.pop();
  return shown.length > 0 ? `${shown.join(", ")} ${conjunction} ${last}` : (last ?? "");
}

/** `1 agent`, `0 to 12 agents`, `3 or more agents`. */
export function range({ min, max }: Bounds, noun: string): string {
  if (max === null) return min === 0 ? `any number of ${noun}s` : `${min} or more ${noun}s`;
  if (min === max) return min === 0 ? `no ${noun}s` : plural(min, noun);
  return `${min} ${max === min + 1 ? "or" : "to"} ${max === 1 ? `1 ${noun}` : `${max} ${noun}s`}`;
}

/** For reading only: a command never passes through a shell. */
export function commandLine(argv: string[]): string {
  return argv.map((word) => (/^[^\s"'\\]+$/.test(word) ? word : JSON.stringify(word))).join(" ");
}

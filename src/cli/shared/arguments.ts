import type { JsonObject } from "../../../ir/common/json.ts";
import type { Param, Plan } from "../../../ir/plan/plan.ts";
import { checkArguments, isPair, type Missing, readArguments } from "../../project/arguments.ts";
import { readText } from "../../project/files.ts";

const LONGEST_DEFAULT_SHOWN = 20;

export interface ArgumentFlags {
  arg?: string[];
  args?: string;
}

export function argumentsFor(plan: Plan, typed: string[], flags: ArgumentFlags, missing: Missing): JsonObject {
  const { pairs = [], words } = Object.groupBy(typed, (word) => (isPair(plan.params, word) ? "pairs" : "words"));
  const json = flags.args?.startsWith("@") ? readText(flags.args.slice(1)).trim() : flags.args;
  const given = readArguments(plan.params, { json, pairs: [...(flags.arg ?? []), ...pairs], words });
  return checkArguments(plan, given, missing, "--arg ");
}

/** `question [depth=2]`. */
export function signature(params: Param[]): string {
  const one = ({ name, default: fallback }: Param) => {
    if (fallback === undefined) return name;
    const shown = JSON.stringify(fallback);
    return shown.length > LONGEST_DEFAULT_SHOWN ? `[${name}]` : `[${name}=${shown}]`;
  };
  return params.map(one).join(" ");
}

import { bindArguments } from "../../ir/arguments.ts";
import { isJsonObject, type JsonObject } from "../../ir/json.ts";
import type { Param, Plan } from "../../ir/plan.ts";
import { Refusal } from "../../runtime/job.ts";
import { isPair, readArguments } from "../project/arguments.ts";
import { readText } from "../project/files.ts";

const LONGEST_DEFAULT_SHOWN = 20;

export interface ArgumentFlags {
  arg?: string[];
  args?: string;
}

/** Refuses arguments that do not fit, and shows what the workflow takes. A plan may leave some `missing`. */
export function argumentsFor(
  plan: Plan,
  typed: string[],
  flags: ArgumentFlags,
  missing: "allowed" | "refused",
): JsonObject {
  const { pairs = [], words } = Object.groupBy(typed, (word) => (isPair(plan.params, word) ? "pairs" : "words"));
  const json = flags.args?.startsWith("@") ? readText(flags.args.slice(1)).trim() : flags.args;
  const given = readArguments(plan.params, { json, pairs: [...(flags.arg ?? []), ...pairs], words });
  const optional = plan.params.map((param) =>
    Object.hasOwn(given, param.name) ? param : { name: param.name, schema: true, default: null },
  );
  const { errors } = bindArguments(missing === "allowed" ? optional : plan.params, given);
  if (errors.length > 0) throw new Refusal([...errors, ...usage(plan)].join("\n"));
  return given;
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

function usage({ name, params }: Plan): string[] {
  if (params.length === 0) return [];
  const lines = params.map((param) => {
    const { description } = isJsonObject(param.schema) ? param.schema : {};
    const need = param.default === undefined ? "required" : `default: ${JSON.stringify(param.default)}`;
    return `  --arg ${param.name}=…  ${typeof description === "string" ? `${description} ` : ""}(${need})`;
  });
  return ["", `${name} takes:`, ...lines];
}

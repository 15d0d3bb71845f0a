import { listed } from "../../ir/common/suggest.ts";
import { Refusal } from "../../runtime/contracts/job.ts";
import type { Limits } from "../../runtime/run.ts";
import { SETTING_RULES } from "../project/settings.ts";

const LIMITS = { "--concurrency": "concurrency", "--max-agents": "maxAgents", "--max-cost": "maxCost" } as const;
const WITH_VALUE = [...Object.keys(LIMITS), "--redo", "--workflow"];
const OF_ANY_RUN = [...Object.keys(LIMITS), "--sequential", "--unsandboxed"];

export const OPTIONS = {
  run: ["--dry-run", ...OF_ANY_RUN],
  plan: ["--sequential"],
  resume: [...OF_ANY_RUN, "--explain", "--redo", "--force", "--workflow"],
};

/** Quoted text, or an option with its value if it takes one. */
const TOKEN = new RegExp(
  String.raw`"(?:[^"\\]|\\.)*"|(?<![^\s=])'[^']*'|(?<!\S)(?:(${WITH_VALUE.join("|")})(?:=|\s+|$)("[^"]*"|\S*)|(--[a-z]\S*))`,
  "g",
);

export interface Options {
  /** The line without its options. */
  rest: string;
  values(option: string): string[];
  has(option: string): boolean;
  limits: Partial<Limits>;
}

/** Options may stand anywhere outside quotes. The rest of the line stays as typed, as it may be prose or JSON. */
export function takeOptions(line: string, known: string[]): Options {
  const found: { option: string; value: string }[] = [];
  const rest = line.replace(TOKEN, (whole, valued?: string, value = "", bare?: string) => {
    const option = valued ?? bare;
    if (option === undefined) return whole;
    if (!known.includes(option)) {
      throw new Refusal(`${option} is not an option here, where there is ${listed(known)}. Quote it if it is text.`);
    }
    if (valued && !value) throw new Refusal(`${option} needs a value.`);
    found.push({ option, value: unquoted(value) });
    return "";
  });
  const values = (name: string) => found.filter(({ option }) => option === name).map(({ value }) => value);
  const limits: Partial<Limits> = {};
  for (const [option, key] of Object.entries(LIMITS)) {
    for (const value of values(option)) {
      const { accepts, takes } = SETTING_RULES[key];
      if (!accepts(Number(value))) throw new Refusal(`${option} must be ${takes}, not ${value}.`);
      limits[key] = Number(value);
    }
  }
  return { rest: rest.trim(), values, has: (option) => values(option).length > 0, limits };
}

function unquoted(word: string): string {
  return word.replace(/^"(.*)"$/s, "$1");
}

/** The first word, which quotes may hold together, and all that follows it. */
export function firstWord(line: string): [word: string, rest: string] {
  const [, word = "", rest = ""] = /^\s*("[^"]*"|\S*)\s*(.*)$/s.exec(line) ?? [];
  return [unquoted(word), rest];
}

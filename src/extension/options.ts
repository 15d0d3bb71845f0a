// The options of the `/ultra` subcommands.
import { listed } from "../../ir/common/suggest.ts";
import { Refusal } from "../../runtime/contracts/job.ts";
import { type LimitOptions, parseLimit, SETTING_RULES } from "../project/settings.ts";
import { joinWords, splitWords, type Word } from "../project/words.ts";

const LIMITS = {
  "--concurrency": "concurrency",
  "--max-agents": "maxAgents",
  "--max-cost": "maxCost",
  "--max-wait": "maxWait",
} as const;
const WITH_VALUE = [...Object.keys(LIMITS), "--redo", "--workflow", "--answer"];
const OF_ANY_RUN = [...Object.keys(LIMITS), "--sequential", "--cache", "--no-cache", "--unsandboxed"];

export const OPTIONS = {
  run: ["--dry-run", ...OF_ANY_RUN],
  plan: ["--sequential"],
  resume: [...OF_ANY_RUN, "--explain", "--redo", "--force", "--refresh", "--workflow", "--answer"],
};

export interface Options {
  /** The line without its options. */
  rest: string;
  values(option: string): string[];
  has(option: string): boolean;
  limits: LimitOptions;
}

/** Options may stand anywhere outside quotes. The rest of the line stays as typed, as it may be prose or JSON. */
export function takeOptions(line: string, known: string[]): Options {
  const found: { option: string; value: string }[] = [];
  const rest: Word[] = [];
  const words = splitWords(line).values();
  for (const word of words) {
    if (!/^--[a-z]/.test(word.typed)) {
      rest.push(word);
      continue;
    }
    const [, name = "", attached] = /^([^=]*)(?:=(.*))?$/s.exec(word.text) ?? [];
    const takesValue = WITH_VALUE.includes(name);
    const option = takesValue ? name : word.text;
    if (!known.includes(option)) {
      throw new Refusal(`${option} is not an option here. The options are ${listed(known)}. Quote it if it is text.`);
    }
    const value = takesValue ? (attached ?? words.next().value?.text ?? "") : "";
    if (takesValue && !value) throw new Refusal(`${option} needs a value.`);
    found.push({ option, value });
  }
  const values = (name: string) => found.filter(({ option }) => option === name).map(({ value }) => value);
  const limits: LimitOptions = {};
  for (const [option, key] of Object.entries(LIMITS)) {
    for (const value of values(option)) {
      const limit = parseLimit(key, value);
      if (limit === undefined) throw new Refusal(`${option} must be ${SETTING_RULES[key].takes}, not ${value}.`);
      Object.assign(limits, { [key]: limit });
    }
  }
  return { rest: joinWords(rest), values, has: (option) => values(option).length > 0, limits };
}

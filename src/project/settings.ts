import { TIERS } from "../../grammar/vocabulary.ts";
import { isJsonObject, type Json, type JsonObject } from "../../ir/common/json.ts";
import { Refusal } from "../../runtime/contracts/job.ts";
import { readPiJson } from "./files.ts";
import { suggestion } from "./suggestion.ts";

const DEPTHS = ["off", "auto", "focused", "standard", "deep"] as const;

export interface Settings {
  concurrency: number | "auto";
  maxAgents: number;
  maxCost?: number;
  /** A duration, such as `"90s"`, `"10m"` or `"1h30m"`. */
  maxWait: string;
  /** In Pi's terminal interface, a run that the model starts asks first if it may start more agents than this. */
  confirm: number;
  maxRetries: number;
  maxTurns: number;
  models: { small?: string; medium?: string; large?: string };
  extensions: "all" | "none" | string[];
  sandbox: boolean;
  depth: (typeof DEPTHS)[number];
  effortModel?: string;
  retention: number;
}

export const DEFAULT_SETTINGS: Settings = {
  concurrency: "auto",
  maxAgents: 128,
  maxWait: "10m",
  confirm: 16,
  maxRetries: 2,
  maxTurns: 200,
  models: {},
  extensions: "all",
  sandbox: true,
  depth: "off",
  retention: 50,
};

export interface Rule {
  /** Completes "must be …". */
  takes: string;
  accepts(value: Json): boolean;
}

const isText = (value: Json) => typeof value === "string" && value.trim() !== "";

function wholeNumber(least: number, most?: number): Rule {
  return {
    takes: most ? `a whole number from ${least} to ${most}` : `a whole number of ${least} or more`,
    accepts: (value) => Number.isSafeInteger(value) && Number(value) >= least && Number(value) <= (most ?? Infinity),
  };
}

const SLOTS = wholeNumber(1, 256);
const DURATION = /^(?:0|(?=.)(?:([\d.]+)h)?(?:([\d.]+)m)?(?:([\d.]+)s)?(?:([\d.]+)ms)?)$/;

/** In milliseconds, or NaN. A bare number is refused, since its unit would be a guess. */
export function parseDuration(text: string): number {
  const [whole, hours = 0, minutes = 0, seconds = 0, milliseconds = 0] = DURATION.exec(text) ?? [];
  if (whole === undefined) return Number.NaN;
  return ((Number(hours) * 60 + Number(minutes)) * 60 + Number(seconds)) * 1000 + Number(milliseconds);
}

/** The settings that one run can override. */
export const LIMIT_NAMES = ["concurrency", "maxAgents", "maxCost", "maxWait"] as const;
export type LimitOptions = Partial<Pick<Settings, (typeof LIMIT_NAMES)[number]>>;

/** A limit's value as typed after its option. Undefined if its rule refuses it. */
export function parseLimit(name: keyof LimitOptions, text: string): string | number | undefined {
  return [Number(text), text].find(SETTING_RULES[name].accepts);
}

/** The command line's limits obey these too. */
export const SETTING_RULES: Record<keyof Settings, Rule> = {
  concurrency: { takes: `"auto" or ${SLOTS.takes}`, accepts: (value) => value === "auto" || SLOTS.accepts(value) },
  maxAgents: wholeNumber(1),
  maxCost: { takes: "a number of US dollars above 0", accepts: (value) => Number.isFinite(value) && Number(value) > 0 },
  maxWait: {
    takes: 'a duration with a unit, such as "90s", "10m" or "2h"',
    accepts: (value) => typeof value === "string" && Number.isFinite(parseDuration(value)),
  },
  confirm: wholeNumber(0),
  maxRetries: wholeNumber(0),
  maxTurns: wholeNumber(1),
  models: {
    takes: `an object from a tier (${TIERS.join(", ")}) to a model, such as { "small": "provider/id" }`,
    accepts: (value) =>
      isJsonObject(value) && Object.entries(value).every(([tier, model]) => TIERS.includes(tier) && isText(model)),
  },
  extensions: {
    takes: '"all", "none" or a list of extensions',
    accepts: (value) => value === "all" || value === "none" || (Array.isArray(value) && value.every(isText)),
  },
  sandbox: { takes: "true or false", accepts: (value) => typeof value === "boolean" },
  depth: { takes: `one of ${DEPTHS.join(", ")}`, accepts: (value) => DEPTHS.some((depth) => depth === value) },
  effortModel: { takes: 'a model, such as "provider/id"', accepts: isText },
  retention: wholeNumber(1),
};

/** Merges the `ultra` key of Pi's settings files as Pi does: later files win, objects merge, lists are replaced. */
export function readSettings(files: string[]): Settings {
  const layers = files.map((file) => {
    const all = readPiJson(file);
    const ultra = all.ultra ?? {};
    return { ultra, faults: [...dottedKeys(all), ...faultsOf(ultra)].map((fault) => `${file}: ${fault}`) };
  });
  const faults = layers.flatMap((layer) => layer.faults);
  if (faults.length > 0) throw new Refusal(faults.join("\n"));
  const valid = layers.map(({ ultra }) => ultra as Partial<Settings>);
  return Object.assign({}, DEFAULT_SETTINGS, ...valid, {
    models: Object.assign({}, ...valid.map(({ models }) => models)),
  });
}

/** Refuses keys such as `"ultra.maxCost"`, in the style of VS Code. Pi would ignore them, and so the limit too. */
function dottedKeys(all: JsonObject): string[] {
  return Object.entries(all)
    .filter(([key]) => key.startsWith("ultra."))
    .map(([key, value]) => {
      const nested = key.split(".").reduceRight((inner, name) => `{ "${name}": ${inner} }`, JSON.stringify(value));
      return `"${key}" cannot be one key. Write ${nested}.`;
    });
}

function faultsOf(ultra: Json): string[] {
  if (!isJsonObject(ultra)) return [`"ultra" must be an object, not ${JSON.stringify(ultra)}.`];
  const rules = new Map(Object.entries(SETTING_RULES));
  return Object.entries(ultra).flatMap(([key, value]) => {
    const rule = rules.get(key);
    if (!rule) return [`ultra.${key} is not a setting. ${suggestion(key, [...rules.keys()], "The settings")}`];
    return rule.accepts(value) ? [] : [`ultra.${key} must be ${rule.takes}, not ${JSON.stringify(value)}.`];
  });
}

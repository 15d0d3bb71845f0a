import { isJsonObject, type Json, type JsonObject } from "../../ir/common/json.ts";
import { nearest } from "../../ir/common/suggest.ts";
import { bindArguments } from "../../ir/evaluation/arguments.ts";
import { validate } from "../../ir/evaluation/validate.ts";
import type { Param, Plan } from "../../ir/plan/plan.ts";
import { Refusal } from "../../runtime/contracts/job.ts";
import { reasonOf } from "./files.ts";
import { joinWords, splitWords, type Word } from "./words.ts";

export interface TypedArguments {
  /** A JSON object. */
  json?: string;
  /** Each is `NAME=VALUE`. A name that is repeated makes a list. */
  pairs?: string[];
  /** The first parameter's value: its elements if it takes a list, and otherwise one text. */
  words?: string[];
}

/**
 * Arguments as a person types them, each read as its parameter's schema asks. Pairs and words win over `json`.
 * What is unknown or does not fit is passed on, for `bindArguments` to name with every other fault.
 */
export function readArguments(params: Param[], { json, pairs = [], words = [] }: TypedArguments): JsonObject {
  const texts = new Map<string, string[]>();
  for (const pair of pairs) {
    const [, name, text] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
    if (name === undefined || text === undefined) throw new Refusal(`An argument is NAME=VALUE, not "${pair}".`);
    texts.set(name, texts.get(name) ?? []);
    texts.get(name)?.push(text);
  }
  const paramNamed = (name: string) => params.find((param) => param.name === name);
  const args = new Map([...texts].map(([name, given]) => [name, fromTexts(paramNamed(name), given)]));
  if (words.length > 0) {
    const [first] = params;
    if (!first) throw new Refusal(`This workflow takes no arguments, but was given "${words.join(" ")}".`);
    if (args.has(first.name)) {
      throw new Refusal(`The first parameter, ${first.name}, was given both by name and as "${words.join(" ")}".`);
    }
    args.set(first.name, fromWords(first, words));
  }
  return { ...(json === undefined ? {} : parseObject(json)), ...Object.fromEntries(args) };
}

/**
 * Among plain words, one that begins with a parameter's name and `=` is a pair. So is a near miss of a name, which
 * is then refused, where as a word it would go into the first parameter unnoticed.
 */
export function isPair(params: Param[], word: string): boolean {
  const names = params.map(({ name }) => name);
  if (names.some((name) => word.startsWith(`${name}=`))) return true;
  const typed = /^([\w-]+)=(?!=)/.exec(word)?.[1];
  return typed !== undefined && nearest(typed, names) !== undefined;
}

/** The arguments in one line of text: a JSON object, or pairs and plain words, where quotes hold a value together. */
export function argumentsFromLine(params: Param[], line: string): JsonObject {
  if (/^\s*\{\s*["}]/.test(line)) return parseObject(line);
  const { pairs = [], rest = [] } = Object.groupBy(splitWords(line), ({ typed }) =>
    isPair(params, typed) ? "pairs" : "rest",
  );
  const texts = (words: Word[]) => words.map(({ text }) => text);
  // A sentence keeps its own quotes and line breaks.
  const sentence = joinWords(rest);
  const words = rest.length > 1 && fits(params[0], sentence) ? [sentence] : texts(rest);
  return readArguments(params, { pairs: texts(pairs), words });
}

/** A plan can be shown without some of its arguments. */
export type Missing = "allowed" | "refused";

/** Refuses arguments that do not fit, and shows what the workflow takes, each after `flag`. */
export function checkArguments(plan: Plan, given: JsonObject, missing: Missing, flag = ""): JsonObject {
  const optional = plan.params.map((param) =>
    Object.hasOwn(given, param.name) ? param : { name: param.name, schema: true, default: null },
  );
  const { errors } = bindArguments(missing === "allowed" ? optional : plan.params, given);
  if (errors.length > 0) throw new Refusal([...errors, ...usage(plan, flag)].join("\n"));
  return given;
}

function usage({ name, params }: Plan, flag: string): string[] {
  if (params.length === 0) return [];
  const lines = params.map((param) => {
    const { description } = isJsonObject(param.schema) ? param.schema : {};
    const need = param.default === undefined ? "required" : `default: ${JSON.stringify(param.default)}`;
    return `  ${flag}${param.name}=…  ${typeof description === "string" ? `${description} ` : ""}(${need})`;
  });
  return ["", `${name} takes:`, ...lines];
}

function parseObject(json: string): JsonObject {
  let value: unknown;
  try {
    value = JSON.parse(json);
  } catch (error) {
    throw new Refusal(`The arguments are not valid JSON: ${reasonOf(error)}.`);
  }
  if (!isJsonObject(value)) throw new Refusal('The arguments must be a JSON object, such as {"name": "value"}.');
  return value;
}

function asJson(text: string): Json {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

function fits(param: Param | undefined, value: Json): boolean {
  return validate(param?.schema ?? true, value).length === 0;
}

/** Tries the texts as text, as JSON and as a list, and returns the first that fits the parameter's schema. */
function fromTexts(param: Param | undefined, texts: string[]): Json {
  const values = texts.map(asJson);
  const [text = ""] = texts;
  const [value = null] = values;
  // If the schema allows both, `false` is JSON (as text it would be truthy), and `1.10` is text (to keep its zero).
  const meantAsJson = typeof value === "number" ? String(value) === text : typeof value !== "string";
  const alone = meantAsJson ? [value, text] : [text, value];
  const lists = texts.length === 1 && Array.isArray(value) ? [values] : [texts, values];
  const readings = texts.length === 1 ? [...alone, ...lists] : lists;
  for (const reading of readings) if (fits(param, reading)) return reading;
  return texts.length === 1 ? value : texts;
}

function fromWords(param: Param, words: string[]): Json {
  const sentence = words.join(" ");
  return words.length > 1 && fits(param, sentence) ? sentence : fromTexts(param, words);
}

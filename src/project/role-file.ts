import { THINKING_LEVELS } from "../../grammar/vocabulary.ts";
import { isJsonObject, type Json } from "../../ir/common/json.ts";
import type { Role } from "../../ir/compile.ts";
import { stemOf } from "./discovery.ts";
import { readText, reasonOf } from "./files.ts";
import { toolsOf } from "./role-tools.ts";
import { parseYaml } from "./yaml.cjs";

export type RoleOrFault = Role | { name: string; broken: string };

/** Each key that Ultra reads, with the spellings of other Pi extensions, as `plainKey` gives them. */
const KEYS = {
  name: ["name"],
  model: ["model"],
  tools: ["tools"],
  excluded: ["excludetools", "disallowedtools"],
  permission: ["permission", "permissions"],
  mode: ["permissionmode"],
  readOnly: ["readonly"],
  hooks: ["hooks"],
  level: ["thinkinglevel", "thinking", "effort"],
};

type FrontMatter = (key: keyof typeof KEYS) => Json | undefined;

export function readRole(file: string): RoleOrFault {
  let name = stemOf(file);
  try {
    const { get, body } = split(readText(file));
    name = textOf(get, "name") ?? name;
    const model = textOf(get, "model");
    const tools = toolsOf(get);
    const thinkingLevel = levelOf(get("level"));
    return {
      name,
      file,
      instructions: body.trim(),
      ...(tools && { tools }),
      ...(model && model !== "inherit" && { model }),
      ...(thinkingLevel && { thinkingLevel }),
    };
  } catch (error) {
    return { name, broken: `${file}: ${reasonOf(error)}` };
  }
}

function split(content: string): { get: FrontMatter; body: string } {
  const text = content.replaceAll("\r\n", "\n").trimStart();
  if (!/^---[ \t]*\n/.test(text)) return { get: () => undefined, body: text };
  const [, header, body] = /^---[ \t]*\n(.*?)^---[ \t]*$(.*)/ms.exec(text) ?? [];
  if (header === undefined || body === undefined) throw new Error("its front matter has no closing ---");
  // Other extensions accept values that are not YAML, such as a description with a colon, so only our keys are parsed.
  const entries = unindented(header).split(/^(?=["']?\w[\w-]*["']?[ \t]*:)/m);
  const get: FrontMatter = (key) => {
    const ours = entries.filter((entry) => KEYS[key].includes(plainKey(keyOf(entry))));
    const [entry, repeat] = ours.filter((one) => valueIn(one) !== null);
    if (entry && repeat) throw new Error(`${keyOf(repeat)} repeats ${keyOf(entry)}; keep one of them`);
    return entry === undefined ? undefined : valueIn(entry);
  };
  return { get, body };
}

/** YAML lets a whole mapping be indented. */
function unindented(header: string): string {
  const margin = /^ *(?=[^\s#])/m.exec(header)?.[0] ?? "";
  return header.replace(new RegExp(`^${margin}`, "gm"), "");
}

function keyOf(entry: string): string {
  return /^["']?(\w[\w-]*)["']?[ \t]*:/.exec(entry)?.[1] ?? "";
}

/** Any spelling of a key counts, because ignoring one could give a role a tool or a model that it meant to exclude. */
function plainKey(key: string): string {
  return key.toLowerCase().replace(/[-_]/g, "");
}

function valueIn(entry: string): Json {
  const key = keyOf(entry);
  let parsed: unknown;
  try {
    parsed = parseYaml(entry);
  } catch (error) {
    const star = /:\s*\*\s*$/.test(entry);
    throw new Error(star ? `${key} cannot be *; name each one` : `${key} is not valid YAML: ${reasonOf(error)}`);
  }
  if (!isJsonObject(parsed)) throw new Error(`write "${key}: value", with a space after the colon`);
  return parsed[key] ?? null;
}

function textOf(get: FrontMatter, key: "name" | "model"): string | undefined {
  const value = get(key);
  if (value === undefined || typeof value === "string") return value || undefined;
  throw new Error(`${key} must be text, not ${JSON.stringify(value)}`);
}

function levelOf(value: Json | undefined): Role["thinkingLevel"] {
  if (value === undefined || value === "inherit") return undefined;
  const level = THINKING_LEVELS.find((known) => known === (value === false ? "off" : String(value).toLowerCase()));
  if (level) return level;
  throw new Error(`the thinking level must be one of ${THINKING_LEVELS.join(", ")}, not ${JSON.stringify(value)}`);
}

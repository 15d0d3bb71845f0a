// Works out a role's tools from the many ways in which agent files give and restrict them.
import { BUILT_IN_TOOLS, EDIT_TOOLS, READ_TOOLS } from "../../grammar/vocabulary.ts";
import { isJsonObject, type Json, type JsonObject } from "../../ir/common/json.ts";

type Get = (key: "tools" | "excluded" | "permission" | "mode" | "readOnly" | "hooks") => Json | undefined;

const ALIASES = new Map([
  ["none", []],
  ["all", [...READ_TOOLS, "bash", "edit", "write"]],
  ["glob", ["find"]],
  ["list", ["ls"]],
]);

/** Absent when the file says nothing about tools. Throws for a restriction that cannot be enforced. */
export function toolsOf(get: Get): string[] | undefined {
  const hooks = get("hooks");
  if (isJsonObject(hooks) && hooks.PreToolUse) throw unenforceable("a PreToolUse hook");
  const tools = get("tools");
  const switches = isJsonObject(tools) ? switchesIn(tools) : undefined;
  const given = switches?.on ?? (tools === undefined ? undefined : toolList(tools));
  const denied = [...(switches?.off ?? []), ...toolList(get("excluded") ?? []), ...deniedIn(get("permission"))];
  const onlyReads = get("mode") === "plan" || get("readOnly") === true;
  if (!given && denied.length === 0) return undefined;
  const isDenied = (tool: string) =>
    denied.some((name) => (name.endsWith("*") ? tool.startsWith(name.slice(0, -1)) : name === tool));
  return (given ?? READ_TOOLS).filter((tool) => !isDenied(tool) && (!onlyReads || READ_TOOLS.includes(tool)));
}

function unenforceable(what: string): Error {
  return new Error(
    `Ultra cannot enforce ${what}, as it gives a tool whole or not at all. Leave the tool out, or guard it with an extension`,
  );
}

/** A map switches tools on beside the read tools, or beside none after `"*": false`. */
function switchesIn({ "*": others, ...map }: JsonObject): { on: string[]; off: string[] } {
  const wrong = Object.entries(map).find(([, value]) => typeof value !== "boolean");
  if (wrong) throw new Error(`tools.${wrong[0]} must be true or false, not ${JSON.stringify(wrong[1])}`);
  const named = (value: boolean) => Object.keys(map).filter((name) => map[name] === value);
  const base = others === undefined ? READ_TOOLS : others ? ["all"] : [];
  return { on: toolList([...base, ...named(true)]), off: toolList(named(false)) };
}

/** A child has nobody to ask, so `ask` denies too. The permission `edit` covers every tool that changes files. */
function deniedIn(permission: Json | undefined): string[] {
  if (permission === undefined) return [];
  return Object.entries(isJsonObject(permission) ? permission : { "*": permission }).flatMap(([name, rule]) => {
    const verdicts = isJsonObject(rule) ? Object.entries(rule) : [["*", rule]];
    if (verdicts.every(([, verdict]) => verdict === "allow")) return [];
    if (verdicts.some(([scope, verdict]) => scope === "*" && verdict !== "allow"))
      return name === "edit" ? EDIT_TOOLS : toolList([name]);
    throw unenforceable(`the permission ${name}: ${JSON.stringify(rule)}`);
  });
}

function toolList(value: Json): string[] {
  const names = typeof value === "string" ? (value.match(/[^\s,(]*\([^)]*\)?|[^\s,]+/g) ?? []) : value;
  if (!Array.isArray(names) || !names.every((name) => typeof name === "string")) {
    throw new Error(`tools must be a list of names, not ${JSON.stringify(value)}`);
  }
  return [...new Set(names.flatMap(piTools))];
}

function piTools(written: string): string[] {
  const name = written.replace(/\(\*\)$/, "");
  if (name.includes("(")) throw unenforceable(written);
  const lower = name.toLowerCase();
  return ALIASES.get(lower) ?? [BUILT_IN_TOOLS.includes(lower) ? lower : name];
}

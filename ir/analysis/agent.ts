// Works out a prompt step's tools, model, level, role and fallback.

import { memberOf, type Node, type StringNode, stringsOf } from "../../grammar/tree.ts";
import { BUILT_IN_TOOLS, EDIT_TOOLS, READ_TOOLS, THINKING_LEVELS } from "../../grammar/vocabulary.ts";
import { distance, listed } from "../common/suggest.ts";
import type { Reporter } from "../diagnostics/reporter.ts";
import { levelNamed, mergeAgent } from "../evaluation/agents.ts";
import type { AgentSpec, Choice, ModelKeys, PromptStep, RoleSpec } from "../plan/plan.ts";
import type { CheckedObject } from "./checked-object.ts";
import { isReference, lowerChoice } from "./choices.ts";
import { onlyReads } from "./effects.ts";
import type { Library, Role } from "./library.ts";
import type { PhaseSymbol } from "./model.ts";
import type { Templates } from "./templates.ts";

/** The built-in tool that this name is probably a typo for. `ls` is so short that only its case or order may differ. */
export function misspeltTool(name: string): string | undefined {
  if (BUILT_IN_TOOLS.includes(name)) return undefined;
  const typed = name.toLowerCase().trim();
  return BUILT_IN_TOOLS.find((tool) => (tool === "ls" ? typed === tool || typed === "sl" : distance(typed, tool) <= 1));
}

export function isToolPattern(name: string): boolean {
  return /^[+-]|\*/.test(name);
}

export function lowerAgent(
  step: CheckedObject,
  phase: PhaseSymbol,
  templates: Templates,
  library: Library,
): Pick<PromptStep, "agent" | "chosen" | "fallback"> & { roles: Role[] } {
  const tools = step.has("tools") ? toolsNamed(stringsOf(step.get("tools")).map(({ value }) => value)) : undefined;
  const keys = modelKeys((key) => step.get(key), phase, templates);
  const named = step.string("role");
  const role = lowerChoice(named, { key: "role", phase }, templates);
  const roles = named && role ? rolesOf(role, named, tools, library, templates.scope.reporter) : [];
  const specs = roles.map(specOf);
  const fallback = step.has("fallback") && {
    fallback: modelKeys((key) => memberOf(step.get("fallback"), key), phase, templates),
  };
  const { model, thinkingLevel } = keys;
  if (typeof model !== "object" && typeof thinkingLevel !== "object" && typeof role !== "object") {
    return { agent: mergeAgent({ tools, model, thinkingLevel }, specs[0]), ...fallback, roles };
  }
  const mayLackRole = specs.length === 0 || (typeof role === "object" && role.optional);
  const all = [...specs, ...(mayLackRole ? [undefined] : [])].flatMap((spec) => mergeAgent({ tools }, spec).tools);
  const chosen = { ...keys, ...(tools && { tools }), ...(role && { role }), roles: specs };
  return { agent: { tools: [...new Set(all)] }, chosen, ...fallback, roles };
}

/** The agent for patches that clash. Whatever its role says, it has the tools to read and edit, and no others. */
export function lowerResolver(node: Node | undefined, library: Library, reporter: Reporter): AgentSpec | undefined {
  if (!node || (node.kind !== "object" && !(node.kind === "scalar" && node.value === true))) return undefined;
  const [model, level, named] = ["model", "thinkingLevel", "role"].map((key) => {
    const value = memberOf(node, key);
    if (value?.kind !== "string" || !isReference(value))
      return value?.kind === "string" && value.value ? value : undefined;
    if (key !== "thinkingLevel")
      reporter.report("invalid-delivery", value, `the resolver's \`${key}\` cannot be a reference`);
    reporter.incomplete = true;
    return undefined;
  });
  const role = named && resolveRole(named.value, named, library, reporter);
  if (named && role?.readOnly)
    reporter.report("read-only-role", named, `the role \`${role.name}\` cannot resolve a clash, as it may not write`);
  return mergeAgent({ tools: [...READ_TOOLS, ...EDIT_TOOLS], model: model?.value, thinkingLevel: level?.value }, role);
}

/** A tool that is reported as wrong must not also be reported as one that may write. */
function toolsNamed(names: string[]): string[] {
  return [...new Set(names.flatMap((tool) => (isToolPattern(tool) ? [] : (misspeltTool(tool) ?? tool))))];
}

function specOf({ name, instructions, tools, model, thinkingLevel }: Role): RoleSpec {
  return {
    name,
    instructions,
    ...(tools && { tools: toolsNamed(tools) }),
    ...(model && { model }),
    ...(thinkingLevel && { thinkingLevel }),
  };
}

function modelKeys(get: (key: string) => Node | undefined, phase: PhaseSymbol, templates: Templates): ModelKeys {
  const keys: ModelKeys = {};
  for (const key of ["model", "thinkingLevel"] as const) {
    const node = get(key);
    if (node?.kind !== "string") continue;
    const value = lowerChoice(node, { key, phase }, templates);
    if (value) keys[key] = value;
    const wrong =
      key === "thinkingLevel" && typeof value === "object" ? value.values.filter((level) => !levelNamed(level)) : [];
    if (wrong.length === 0) continue;
    templates.scope.reporter.report("invalid-level", node, `this can be \`${wrong[0]}\`, which is no thinking level`, {
      help: `the levels are ${listed(THINKING_LEVELS)}`,
    });
  }
  return keys;
}

/** An argument that may be any text can choose each role that suits the step, so all of those go into the plan. */
function rolesOf(
  role: string | Choice,
  at: StringNode,
  tools: string[] | undefined,
  library: Library,
  reporter: Reporter,
): Role[] {
  const names = typeof role === "string" ? [role] : role.values;
  const named = names.flatMap((name) => resolveRole(name, at, library, reporter) ?? []);
  if (typeof role === "string" || role.arguments.length === 0) return named;
  const suits = (other: Role) =>
    tools
      ? !other.readOnly || onlyReads(tools)
      : !other.tools?.some((tool) => isToolPattern(tool) || misspeltTool(tool));
  const others = library.roleNames().flatMap((name) => (names.includes(name) ? [] : (library.role(name) ?? [])));
  return [...named, ...others.filter((other): other is Role => !("broken" in other) && suits(other))];
}

function resolveRole(name: string, at: StringNode, library: Library, reporter: Reporter): Role | undefined {
  const role = library.role(name);
  if (role && !("broken" in role)) return role;
  if (role) reporter.report("broken-role", at, `the role \`${name}\` cannot be used: ${role.broken}`);
  else {
    const names = library.roleNames();
    const help = names.length > 0 ? `the roles are ${listed(names)}` : undefined;
    if (isReference(at)) reporter.report("unknown-role", at, `this can be \`${name}\`, which is no role`, { help });
    else reporter.report("unknown-role", at, `there is no role \`${name}\``, reporter.suggest(at, names, help));
  }
  return undefined;
}

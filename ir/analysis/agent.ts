import { levelNamed, splitModel } from "../evaluation/agents.ts";
// Works out a prompt step's tools, model, level and role.

import { type StringNode, stringsOf } from "../../grammar/tree.ts";
import { BUILT_IN_TOOLS, READ_TOOLS } from "../../grammar/vocabulary.ts";
import { distance, listed } from "../common/suggest.ts";
import type { Reporter } from "../diagnostics/reporter.ts";
import type { AgentSpec } from "../plan/plan.ts";
import type { CheckedObject } from "./checked-object.ts";
import type { Library, Role } from "./library.ts";

/** The built-in tool that this name is probably a typo for. `ls` is so short that only its case or order may differ. */
export function misspeltTool(name: string): string | undefined {
  if (BUILT_IN_TOOLS.includes(name)) return undefined;
  const typed = name.toLowerCase().trim();
  return BUILT_IN_TOOLS.find((tool) => (tool === "ls" ? typed === tool || typed === "sl" : distance(typed, tool) <= 1));
}

export function isToolPattern(name: string): boolean {
  return /^[+-]|\*/.test(name);
}

export function resolveRole(name: StringNode, library: Library, reporter: Reporter): Role | undefined {
  const role = library.role(name.value);
  if (role && !("broken" in role)) return role;
  if (role) reporter.report("broken-role", name, `the role \`${name.value}\` cannot be used: ${role.broken}`);
  else {
    const names = library.roleNames();
    const help = names.length > 0 ? `the roles are ${listed(names)}` : undefined;
    reporter.report("unknown-role", name, `there is no role \`${name.value}\``, reporter.suggest(name, names, help));
  }
  return undefined;
}

/** The step's own keys win over the role's, and `thinkingLevel` over a `:level` beside it. */
export function lowerAgent(step: CheckedObject, role: Role | undefined): AgentSpec {
  const named = step.has("tools") ? stringsOf(step.get("tools")).map(({ value }) => value) : role?.tools;
  // A tool that is reported as wrong must not also be reported as one that may write.
  const tools = named?.flatMap((tool) => (isToolPattern(tool) ? [] : (misspeltTool(tool) ?? tool)));
  const agent: AgentSpec = { tools: tools ? [...new Set(tools)] : [...READ_TOOLS] };
  const own = splitModel(step.string("model")?.value);
  const inherited = splitModel(role?.model);
  const model = own.model || inherited.model;
  const level = levelNamed(step.string("thinkingLevel")?.value) ?? own.level ?? role?.thinkingLevel ?? inherited.level;
  if (model) agent.model = model;
  if (level) agent.thinkingLevel = level;
  if (role) agent.role = { name: role.name, instructions: role.instructions };
  return agent;
}

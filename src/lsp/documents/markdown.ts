// The Markdown that hovers and completions show.
import { type MarkupContent, MarkupKind } from "vscode-languageserver";
import { memberOf, type Node } from "../../../grammar/tree.ts";
import { type PhaseModel, printType, type Type } from "../../../ir/analyse.ts";
import type { Library } from "../../../ir/analysis/library.ts";
import { escapeMarkdown, fenced } from "../../render/markdown.ts";
import type { Snapshot } from "./snapshot.ts";

const WIDEST_TYPE = 72;
const LONGEST_EXCERPT = 600;

const TOOLS: Record<string, string> = {
  read: "Reads a file.",
  grep: "Searches the contents of files.",
  find: "Finds files by a glob.",
  ls: "Lists a folder.",
  bash: "Runs shell commands. With a limited write set, they run in the sandbox.",
  powershell: "Runs PowerShell commands, which the sandbox cannot confine.",
  edit: "Changes a part of a file, within the step's write set.",
  write: "Creates or replaces a file, within the step's write set.",
};

export function paragraphs(...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join("\n\n");
}

/** An author's text, which must not turn into links, images or markup. */
export function prose(text: string | undefined): string | undefined {
  const cut = text && text.length > LONGEST_EXCERPT ? `${text.slice(0, LONGEST_EXCERPT).toWellFormed()}…` : text;
  return cut && escapeMarkdown(cut);
}

export function code(text: string): string {
  return fenced(text, "typescript");
}

/** `name: type`, with a long object's fields on lines of their own. */
export function typed(name: string, type: Type): string {
  const printed = printType(type, 3);
  if (printed.length <= WIDEST_TYPE) return `${name}: ${printed}`;
  let depth = 0;
  const line = (change: number) => {
    depth += change;
    return `\n${"  ".repeat(depth)}`;
  };
  const laidOut = printed.replace(/'(?:[^'\\]|\\.)*'|\{ … \}|\{ | \}|, /g, (token) =>
    token === "{ " ? `{${line(1)}` : token === " }" ? `${line(-1)}}` : token === ", " ? `,${line(0)}` : token,
  );
  return `${name}: ${laidOut}`;
}

export function descriptionOf(node: Node | undefined): string | undefined {
  const description = memberOf(node, "description");
  return description?.kind === "string" ? prose(description.value) : undefined;
}

export function aboutPhase({ symbol: { id, kind, item, result }, stepKeys }: PhaseModel): string {
  const head = `${{ single: "phase", fanout: "fan-out", repeat: "repeat" }[kind]} ${id}`;
  const lines = [head, ...(item ? [typed("item", item)] : []), typed("result", result)];
  return paragraphs(code(lines.join("\n")), prose(stepKeys.string("summary")?.value));
}

export function aboutTool(name: string): string {
  return (Object.hasOwn(TOOLS, name) && TOOLS[name]) || "An extension's tool, which no write set can confine.";
}

export function aboutTier(tier: string, { around }: Snapshot): string {
  try {
    const [, model] = Object.entries(around.settings().models).find(([name]) => name === tier) ?? [];
    return model
      ? `A tier, which the settings map to ${prose(model)}.`
      : `A tier. \`ultra.models.${tier}\` is not set in Pi's settings, so it means the default model.`;
  } catch (error) {
    return paragraphs("A tier. The settings that would map it cannot be used.", prose(String(error)));
  }
}

export function aboutRole(name: string, library: Library): string | undefined {
  const role = library.role(name);
  if (!role || "broken" in role) return prose(role?.broken);
  const facts = Object.entries({ tools: role.tools?.join(", "), model: role.model, thinking: role.thinkingLevel });
  const lines = facts.flatMap(([label, value]) => (value === undefined ? [] : `${label}: ${value}`));
  return paragraphs(code([`role ${name}`, ...lines].join("\n")), prose(role.instructions));
}

export function aboutWorkflow({ analysis: { workflow, root } }: Snapshot): string | undefined {
  if (!workflow) return undefined;
  const parameters = [...workflow.parameters.values()].map((parameter) =>
    typed(`args.${parameter.name}${parameter.default === undefined ? "" : "?"}`, parameter.type),
  );
  const head = `workflow ${workflow.keys.string("name")?.value ?? ""}`;
  const value = typed("result", workflow.typeOfValue(workflow.return));
  return paragraphs(code([head, ...parameters, value].join("\n")), descriptionOf(root));
}

export function aboutParameter(name: string, { analysis: { workflow } }: Snapshot): string | undefined {
  const parameter = workflow?.parameters.get(name);
  if (!parameter) return undefined;
  const { type, default: fallback } = parameter;
  return paragraphs(
    code(typed(`args.${name}`, type) + (fallback === undefined ? "" : ` = ${JSON.stringify(fallback)}`)),
    descriptionOf(memberOf(memberOf(workflow?.keys.get("args"), "params"), name)),
    fallback === undefined && "A required parameter.",
  );
}

/** For a client that has not asked for Markdown, the fences and the escapes are taken out. */
export function markup(value: string, formats: MarkupKind[] = []): MarkupContent {
  if (formats.includes(MarkupKind.Markdown)) return { kind: MarkupKind.Markdown, value };
  const plain = value.replace(/^(`{3,})typescript\n(.*?)\n\1$|\\([^\w\s]|_)/gms, "$2$3");
  return { kind: MarkupKind.PlainText, value: plain };
}

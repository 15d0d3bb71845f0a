// Quick fixes that declare a schema or parameter which is already in use.
import { type ArrayNode, memberOf, type ObjectNode } from "../../../grammar/tree.ts";
import type { Diagnostic, Edit, Fix } from "../../../ir/diagnostics/diagnostic.ts";
import { fix, insert } from "../../../ir/diagnostics/reporter.ts";
import { nodeAt } from "../documents/node-context.ts";
import { partsOf, useAt } from "../documents/parts.ts";
import type { Snapshot } from "../documents/snapshot.ts";

const NEW_SCHEMA = '{ "type": "object", "required": [], "properties": {} }';
const NEW_PARAMETER = '{ "type": "string" }';

/** For a name that is used before it is declared. These guess at a type, so only a person may choose them. */
export function declaringFixes({ code, span }: Diagnostic, snapshot: Snapshot): Fix[] {
  if (code === "unknown-schema") return declareSchema(span.start, snapshot);
  return code === "undeclared-argument" ? declareParameter(span.start, snapshot) : [];
}

function declareSchema(offset: number, { analysis, text }: Snapshot): Fix[] {
  const name = nodeAt(analysis, offset)?.node;
  const form = analysis.workflow?.keys;
  if (name?.kind !== "string" || !form) return [];
  const title = `Declare the schema \`${name.value}\``;
  const member = `${JSON.stringify(name.value)}: ${NEW_SCHEMA}`;
  const schemas = form.get("schemas");
  if (schemas) return schemas.kind === "object" ? [fix(title, append(member, schemas, text))] : [];
  const { start } = form.at("phases");
  return [fix(title, insert(start, `"schemas": { ${member} },${spaceBefore(start, text)}`))];
}

function declareParameter(offset: number, { analysis, text }: Snapshot): Fix[] {
  const use = useAt(analysis, offset);
  const part = use && partsOf(use, analysis).find(({ span }) => span.start === offset);
  const params = memberOf(analysis.workflow?.keys.get("args"), "params");
  if (part?.role !== "parameter" || (params?.kind !== "object" && params?.kind !== "array")) return [];
  const entry = JSON.stringify(part.name) + (params.kind === "object" ? `: ${NEW_PARAMETER}` : "");
  return [fix(`Declare the parameter \`${part.name}\``, append(entry, params, text))];
}

/** At the end, since the first parameter is the one that takes plain words. */
function append(entry: string, container: ObjectNode | ArrayNode, text: string): Edit {
  const last =
    container.kind === "array"
      ? container.elements.at(-1)
      : container.members.map(({ key, value = key }) => ({ start: key.start, end: value.end })).at(-1);
  return last ? insert(last.end, `,${spaceBefore(last.start, text)}${entry}`) : insert(container.start + 1, entry);
}

function spaceBefore(offset: number, text: string): string {
  return /\r?\n[ \t]*$/.exec(text.slice(text.slice(0, offset).trimEnd().length, offset))?.[0] ?? " ";
}

import type { Hover, MarkupKind } from "vscode-languageserver";
import type { Span } from "../../../grammar/tree.ts";
import { FILTERS, PHASE_FIELDS, TIERS } from "../../../grammar/vocabulary.ts";
import type { Use } from "../../../ir/analyse.ts";
import { splitModel } from "../../../ir/evaluation/agents.ts";
import { bundle } from "../../../ir/schemas/bundle.ts";
import { KEYWORDS } from "../../../ir/schemas/keywords.ts";
import { typeOfSchema } from "../../../ir/types/from-schema.ts";
import { type Field, fieldAt, propertiesOf } from "../documents/fields.ts";
import {
  aboutParameter,
  aboutPhase,
  aboutRole,
  aboutTier,
  aboutTool,
  aboutWorkflow,
  code,
  descriptionOf,
  markup,
  paragraphs,
  prose,
  typed,
} from "../documents/markdown.ts";
import { calleeOf, type Named, namedAt, promptFileAt } from "../documents/names.ts";
import { alternativesOf, isKey, type NodeContext, nodeAt, phaseAt } from "../documents/node-context.ts";
import { type Part, partsOf, useAt } from "../documents/parts.ts";
import type { Snapshot } from "../documents/snapshot.ts";

export function hover(snapshot: Snapshot, offset: number, formats?: MarkupKind[]): Hover | null {
  const [span, value] = explain(snapshot, offset) ?? [];
  return span && value ? { range: snapshot.range(span), contents: markup(value, formats) } : null;
}

function explain(snapshot: Snapshot, offset: number): [Span, string | undefined] | undefined {
  const { analysis } = snapshot;
  const named = namedAt(snapshot, offset);
  const use = useAt(analysis, offset);
  if (named && (!use || offset < named.at.end)) return [named.at, aboutNamed(named)];
  const part = use && partsOf(use, analysis).find(({ span }) => span.start <= offset && offset < span.end);
  if (part && part.role !== "operator" && part.role !== "literal") return [part.span, aboutPart(part, snapshot)];
  if (use) return [use.syntax, aboutUse(use)];
  const field = fieldAt(snapshot, offset);
  if (field) return [field.at, paragraphs(code(`field ${field.name}`), aboutField(field))];
  const context = nodeAt(analysis, offset);
  return context && [context.node, isKey(context) ? aboutKey(context) : aboutValue(context, snapshot)];
}

function aboutNamed({ owner, declared: { kind, name, declaration } }: Named): string | undefined {
  const { workflow } = owner.analysis;
  if (kind === "parameter") return aboutParameter(name, owner);
  if (kind === "variable") {
    const variable = workflow?.variables.find((each) => each.declaration === declaration);
    return variable && paragraphs(code(typed(name, variable.type)), "One element of the list in `each`.");
  }
  if (kind === "phase") {
    const phase = workflow?.phases.find(({ symbol }) => symbol.declaration === declaration);
    return phase && aboutPhase(phase);
  }
  const schema = workflow?.schemas.get(name);
  const json = schema && bundle(schema);
  if (json === undefined) return undefined;
  return paragraphs(code(typed(`schema ${name}`, typeOfSchema(json))), descriptionOf(schema?.node));
}

function aboutField({ name, groups }: Field): string {
  return paragraphs(...new Set(propertiesOf(groups, name).map(({ schema }) => descriptionOf(schema))));
}

function aboutPart(part: Part, snapshot: Snapshot): string | undefined {
  const written = snapshot.slice(part.span);
  const field = part.role === "field" ? fieldAt(snapshot, snapshot.nameIn(part.span).start) : undefined;
  if (part.role === "filter") {
    const { usage, description } = FILTERS[part.filter.name];
    return paragraphs(code(part.type ? typed(usage, part.type) : usage), description);
  }
  const notes: Partial<Record<Part["role"], string | undefined>> = {
    item: "The element of the nearest `over` that this step is working on.",
    field: field && aboutField(field),
    args: "The workflow's arguments.",
    index:
      written === "[]"
        ? "Applies the rest of the path to each element, and gives one flat list without nulls."
        : undefined,
    "phase-field": Object.entries(PHASE_FIELDS).find(([name]) => name === written)?.[1],
  };
  return part.type && paragraphs(code(typed(written, part.type)), notes[part.role]);
}

function aboutUse({ syntax, foreignSyntax, lowered, type }: Use): string | undefined {
  return syntax.fault || foreignSyntax ? undefined : code(typed(lowered.text, type));
}

function aboutKey({ shape, keyword, parent }: NodeContext): string | undefined {
  const wanted = parent?.isSchema && keyword && KEYWORDS.get(keyword.name)?.wanted;
  return wanted ? `A keyword of JSON Schema, which takes ${wanted}.` : shape?.description;
}

function aboutValue({ node, path, shape }: NodeContext, snapshot: Snapshot): string | undefined {
  if (node.kind !== "string") return undefined;
  switch (path) {
    case "name":
      return aboutWorkflow(snapshot);
    case "phases[].step.workflow": {
      const callee = calleeOf(phaseAt(snapshot.analysis, node.start), snapshot);
      return callee && aboutWorkflow(callee);
    }
    case "phases[].step.role":
      return aboutRole(node.value, snapshot.around.library);
    case "phases[].step.tools[]":
      return aboutTool(node.value);
    case "phases[].step.model":
    case "phases[].step.fallback.model": {
      const { model } = splitModel(node.value);
      return TIERS.includes(model) ? aboutTier(model, snapshot) : shape?.description;
    }
    default:
      return prose(promptFileAt(snapshot, node.start)?.text) ?? (alternativesOf(shape)[0]?.enum && shape?.description);
  }
}

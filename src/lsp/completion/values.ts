// Completions for string values, by the key that they belong to.
import { dirname, join } from "node:path";
import { CompletionItemKind as Kind } from "vscode-languageserver";
import { readJson } from "../../../grammar/reader.ts";
import { printSegments } from "../../../grammar/reference.ts";
import { LINE } from "../../../grammar/schema.ts";
import { memberOf, stringsOf } from "../../../grammar/tree.ts";
import { BUILT_IN_TOOLS, THINKING_LEVELS, TIERS } from "../../../grammar/vocabulary.ts";
import { type Analysis, type PhaseModel, printType, type ReferencePosition, type Type } from "../../../ir/analyse.ts";
import { ballotsOf } from "../../../ir/checks/votes.ts";
import { pointerTo } from "../../../ir/common/json-schema.ts";
import { LIMITS } from "../../../ir/common/limits.ts";
import { TYPE_NAMES } from "../../../ir/schemas/keywords.ts";
import { has } from "../../../ir/types/type.ts";
import { stemOf } from "../../project/discovery.ts";
import { entriesOf, isWithin, kindOf } from "../../project/files.ts";
import { aboutRole, aboutTier, aboutTool, descriptionOf, prose } from "../documents/markdown.ts";
import { alternativesOf, isKey, type NodeContext } from "../documents/node-context.ts";
import type { Snapshot } from "../documents/snapshot.ts";
import type { Offer } from "./offer.ts";
import { fieldsOf, phaseFields, visiblePhases } from "./references.ts";
import { LINES, memberTemplates, PHASES, SCHEMAS, type Template, workflowTemplate } from "./templates.ts";

export interface CompletionContext {
  context: NodeContext;
  phase: PhaseModel | undefined;
  /** Of the text with an empty string at the cursor. */
  analysis: Analysis;
  snapshot: Snapshot;
  /** What the string holds up to the cursor. */
  typed: string;
}

/** Whole references are offered for this many of the nearest phases, and this many fields deep. */
const NEAREST_PHASES = 12;
const DEEPEST = 3;

const CONDITIONS = ["when", "until", "require"] as const;

const offer = (kind: Kind, label: string, about?: string): Offer => ({ label, kind, about });

/** The strings that may be written at the cursor. */
export function stringOffers(target: CompletionContext): Offer[] {
  const { context, phase, analysis, snapshot } = target;
  const { library } = snapshot.around;
  switch (context.path) {
    case "name":
      return [offer(Kind.Value, nameFor(snapshot))];
    case "phases[].step.tools[]":
      return unlisted(BUILT_IN_TOOLS, context).map((tool) => offer(Kind.Function, tool, aboutTool(tool)));
    case "phases[].resolve.model":
    case "phases[].step.resolve.model":
    case "phases[].step.model":
    case "phases[].step.fallback.model":
      return modelOffers(target);
    case "phases[].resolve.role":
    case "phases[].step.resolve.role":
    case "phases[].step.role":
      return library.roleNames().map((name) => offer(Kind.Class, name, aboutRole(name, library)));
    case "phases[].step.schema":
      return schemaOffers(analysis, (name) => name);
    case "phases[].step.workflow":
      return workflowOffers(target);
    case "phases[].step.votes.on":
      return (phase ? ballotsOf(phase.symbol.result) : []).map((name) => offer(Kind.Field, name));
    case "phases[].max":
      return referenceOffers(analysis, { key: "max", phase: undefined }, (type) => has(type, "number")).filter(
        ({ label }) => label.startsWith("{args"),
      );
    case "phases[].over":
    case "phases[].over.*":
      return referenceOffers(analysis, { key: "over", phase: phase?.symbol }, (type) => has(type, "list"));
    case "phases[].when":
    case "phases[].until":
    case "phases[].require": {
      const site: ReferencePosition = {
        key: CONDITIONS.find((key) => context.path.endsWith(key)) ?? "when",
        phase: phase?.symbol,
      };
      return referenceOffers(analysis, site, (type, path) => has(type, "boolean") || path.at(-1) === "failures");
    }
    case "phases[].step.return":
    case "phases[].step.return.*":
      return referenceOffers(analysis, { key: "return", phase: phase?.symbol }, (_type, path) => path.length === 1);
    case "return":
    case "report":
    case "return.*":
    case "report.*":
      return referenceOffers(analysis, { key: "return", phase: undefined }, (_type, path) => path.length === 1);
    default:
      if (context.parent?.shape === LINE) return lineOffers(target);
      if (context.keyword) return keywordOffers(target);
      return (alternativesOf(context.shape)[0]?.enum ?? []).map((value) => offer(Kind.EnumMember, value));
  }
}

/** Snippets for the objects, or whole members, that may be written at the cursor. */
export function templatesFor({ context, snapshot }: CompletionContext): Template[] {
  if (!context.parent) return [workflowTemplate(nameFor(snapshot))];
  if (isKey(context)) return memberTemplates(context.parent);
  if (context.shape === LINE) return LINES;
  return context.path === "phases[]" ? PHASES : context.isSchema ? SCHEMAS : [];
}

function nameFor({ path }: Snapshot): string {
  return stemOf(path ?? "workflow");
}

function unlisted(names: readonly string[], { parent }: NodeContext): string[] {
  const listed = stringsOf(parent?.node).map(({ value }) => value);
  return names.filter((name) => !listed.includes(name));
}

function lineOffers({ context, phase, analysis, snapshot, typed }: CompletionContext): Offer[] {
  const key = context.member?.key.value;
  if (key === "file") return snapshot.path ? fileOffers(dirname(snapshot.path), typed) : [];
  if (key !== "each" && key !== "if") return [];
  const site: ReferencePosition = {
    key: phase && !context.path.includes("return") ? "prompt" : "return",
    phase: phase?.symbol,
  };
  return referenceOffers(analysis, site, (type) => has(type, "list") || (key === "if" && has(type, "boolean")));
}

/** The folders and the text files in the folder that has been typed so far. */
function fileOffers(top: string, typed: string): Offer[] {
  const prefix = typed.slice(0, typed.lastIndexOf("/") + 1);
  const folder = join(top, prefix);
  const names = isWithin(top, folder) && kindOf(folder) === "folder" ? entriesOf(folder) : [];
  return names.flatMap((name) => {
    if (kindOf(join(folder, name)) === "folder")
      return name.startsWith(".") ? [] : offer(Kind.Folder, `${prefix}${name}/`);
    return /\.(?:md|txt)$/i.test(name) ? offer(Kind.File, prefix + name) : [];
  });
}

function modelOffers({ typed, snapshot }: CompletionContext): Offer[] {
  const model = typed.slice(0, typed.lastIndexOf(":") + 1);
  if (model) return THINKING_LEVELS.map((level) => offer(Kind.EnumMember, model + level));
  return TIERS.map((tier) => offer(Kind.EnumMember, tier, aboutTier(tier, snapshot)));
}

function schemaOffers({ workflow }: Analysis, spelt: (name: string) => string): Offer[] {
  return [...(workflow?.schemas.values() ?? [])].map(({ name, node }) =>
    offer(Kind.Struct, spelt(name), descriptionOf(node)),
  );
}

function workflowOffers({ analysis, snapshot: { around } }: CompletionContext): Offer[] {
  const own = analysis.workflow?.keys.string("name")?.value;
  const others = around.library.workflowNames().filter((name) => name !== own);
  return others.map((name) => {
    const { file, text = "" } = around.library.workflow(name) ?? {};
    return offer(Kind.Module, name, descriptionOf(readJson(text, LIMITS.nesting).root) ?? prose(file));
  });
}

function keywordOffers({ context, analysis }: CompletionContext): Offer[] {
  const { name, schema } = context.keyword ?? {};
  if (name === "type") return unlisted(TYPE_NAMES, context).map((type) => offer(Kind.EnumMember, type));
  if (name === "$ref") return schemaOffers(analysis, (name) => pointerTo(["schemas", name]));
  const properties = name === "required" && !context.member ? memberOf(schema, "properties") : undefined;
  const names = properties?.kind === "object" ? properties.members.map(({ key }) => key.value) : [];
  return unlisted(names, context).map((property) => offer(Kind.Field, property));
}

type Path = (string | null)[];

function referenceOffers(
  analysis: Analysis,
  site: ReferencePosition,
  fits: (type: Type, path: Path) => boolean,
): Offer[] {
  const parameters = [...(analysis.workflow?.parameters.values() ?? [])];
  const roots = [
    ...visiblePhases(analysis, site)
      .slice(0, NEAREST_PHASES)
      .map(({ symbol }) => ({ root: symbol.id, fields: phaseFields(symbol, site) })),
    { root: "args", fields: parameters.map(({ name, type }): [string, Type] => [name, type]) },
  ];
  return roots.flatMap(({ root, fields }) =>
    fields
      .flatMap(([name, type]) => [...pathsFrom([name], type, site.key === "over")])
      .filter(([path, type]) => fits(type, path) || has(type, "unknown"))
      .map(([path, type]) => {
        const spread = path.includes(null) ? [...path, null] : path;
        const label = `{${root}${printSegments(spread.map((key) => ({ key })))}}`;
        return { label, kind: Kind.Reference, detail: printType(type, 0) };
      }),
  );
}

/** With `spreads`, it also goes through the results of a fan-out, for the lists inside them. */
function* pathsFrom(path: Path, type: Type, spreads: boolean): Generator<[Path, Type]> {
  const [list] = type.variants;
  yield [path, type];
  if (path.length > DEEPEST) return;
  const through = spreads && path.length === 1 && path[0] === "results" && list?.kind === "list";
  for (const [name, field] of fieldsOf(through ? list.element : type)) {
    yield* pathsFrom(through ? [...path, null, name] : [...path, name], field, spreads);
  }
}

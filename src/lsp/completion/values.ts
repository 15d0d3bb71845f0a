import { CompletionItemKind as Kind } from "vscode-languageserver";
import { readJson } from "../../../grammar/reader.ts";
import { printSegments } from "../../../grammar/reference.ts";
import { memberOf, stringsOf } from "../../../grammar/tree.ts";
import { BUILT_IN_TOOLS, THINKING_LEVELS, TIERS } from "../../../grammar/vocabulary.ts";
import { type Analysis, type PhaseModel, printType, type ReferencePosition, type Type } from "../../../ir/analyse.ts";
import { ballotsOf } from "../../../ir/checks/votes.ts";
import { pointerTo } from "../../../ir/common/json-schema.ts";
import { LIMITS } from "../../../ir/common/limits.ts";
import { TYPE_NAMES } from "../../../ir/schemas/keywords.ts";
import { has } from "../../../ir/types/type.ts";
import { stemOf } from "../../project/discovery.ts";
import { isKey, type Place } from "../documents/json-position.ts";
import { aboutRole, aboutTier, aboutTool, descriptionOf, prose } from "../documents/markdown.ts";
import type { Snapshot } from "../documents/snapshot.ts";
import { pathOf } from "../documents/workspace.ts";
import type { Offer } from "./offer.ts";
import { fieldsOf, phaseFields, visiblePhases } from "./references.ts";
import { memberTemplates, PHASES, SCHEMAS, type Template, workflowTemplate } from "./templates.ts";

export interface Slot {
  place: Place;
  phase: PhaseModel | undefined;
  /** Of the text with the slot filled. */
  analysis: Analysis;
  snapshot: Snapshot;
  /** What the string holds up to the cursor. */
  typed: string;
}

/** Whole references are offered for this many of the nearest phases, and this many fields deep. */
const NEAREST_PHASES = 12;
const DEEPEST = 3;

const offer = (kind: Kind, label: string, about?: string): Offer => ({ label, kind, about });

/** The strings that may stand in a slot. */
export function stringOffers(slot: Slot): Offer[] {
  const { place, phase, analysis, snapshot } = slot;
  const { library } = snapshot.around;
  switch (place.path) {
    case "name":
      return [offer(Kind.Value, nameFor(snapshot))];
    case "phases[].step.tools[]":
      return unlisted(BUILT_IN_TOOLS, place).map((tool) => offer(Kind.Function, tool, aboutTool(tool)));
    case "phases[].step.model":
      return modelOffers(slot);
    case "phases[].step.role":
      return library.roleNames().map((name) => offer(Kind.Class, name, aboutRole(name, library)));
    case "phases[].step.schema":
      return schemaOffers(analysis, (name) => name);
    case "phases[].step.workflow":
      return workflowOffers(slot);
    case "phases[].step.votes.on":
      return (phase ? ballotsOf(phase.symbol.result) : []).map((name) => offer(Kind.Field, name));
    case "phases[].over":
      return referenceOffers(analysis, { key: "over", phase: phase?.symbol }, (type) => has(type, "list"));
    case "phases[].when":
    case "phases[].require": {
      const site: ReferencePosition = {
        key: place.path === "phases[].when" ? "when" : "require",
        phase: phase?.symbol,
      };
      return referenceOffers(analysis, site, (type, path) => has(type, "boolean") || path.at(-1) === "failures");
    }
    case "return":
    case "report":
    case "return.*":
    case "report.*":
      return referenceOffers(analysis, { key: "return", phase: undefined }, (_type, path) => path.length === 1);
    default:
      return place.keyword
        ? keywordOffers(slot)
        : (place.shape?.enum ?? []).map((value) => offer(Kind.EnumMember, value));
  }
}

/** The other values, or the whole members, that may. */
export function templatesFor({ place, snapshot }: Slot): Template[] {
  if (!place.parent) return [workflowTemplate(nameFor(snapshot))];
  if (isKey(place)) return memberTemplates(place.parent);
  return place.path === "phases[]" ? PHASES : place.isSchema ? SCHEMAS : [];
}

function nameFor({ document }: Snapshot): string {
  return stemOf(pathOf(document.uri) ?? "workflow");
}

function unlisted(names: readonly string[], { parent }: Place): string[] {
  const listed = stringsOf(parent?.node).map(({ value }) => value);
  return names.filter((name) => !listed.includes(name));
}

function modelOffers({ typed, snapshot }: Slot): Offer[] {
  const model = typed.slice(0, typed.lastIndexOf(":") + 1);
  if (model) return THINKING_LEVELS.map((level) => offer(Kind.EnumMember, model + level));
  return TIERS.map((tier) => offer(Kind.EnumMember, tier, aboutTier(tier, snapshot)));
}

function schemaOffers({ workflow }: Analysis, spelt: (name: string) => string): Offer[] {
  return [...(workflow?.schemas.values() ?? [])].map(({ name, node }) =>
    offer(Kind.Struct, spelt(name), descriptionOf(node)),
  );
}

function workflowOffers({ analysis, snapshot: { around } }: Slot): Offer[] {
  const own = analysis.workflow?.keys.string("name")?.value;
  const others = around.library.workflowNames().filter((name) => name !== own);
  return others.map((name) => {
    const { file, text = "" } = around.library.workflow(name) ?? {};
    return offer(Kind.Module, name, descriptionOf(readJson(text, LIMITS.nesting).root) ?? prose(file));
  });
}

function keywordOffers({ place, analysis }: Slot): Offer[] {
  const { name, schema } = place.keyword ?? {};
  if (name === "type") return unlisted(TYPE_NAMES, place).map((type) => offer(Kind.EnumMember, type));
  if (name === "$ref") return schemaOffers(analysis, (name) => pointerTo(["schemas", name]));
  const properties = name === "required" && !place.member ? memberOf(schema, "properties") : undefined;
  const names = properties?.kind === "object" ? properties.members.map(({ key }) => key.value) : [];
  return unlisted(names, place).map((property) => offer(Kind.Field, property));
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
      .map(({ symbol }) => ({ root: symbol.id, fields: phaseFields(symbol) })),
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

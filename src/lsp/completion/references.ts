import { CompletionItemKind as Kind } from "vscode-languageserver";
import { isName, printLiteral, printSegments } from "../../../grammar/reference.ts";
import type { Span } from "../../../grammar/tree.ts";
import { FILTERS, PHASE_FIELDS } from "../../../grammar/vocabulary.ts";
import {
  type Analysis,
  fieldNames,
  isVisible,
  itemAt,
  type PhaseModel,
  type PhaseSymbol,
  phaseField,
  printType,
  type ReferencePosition,
  type Type,
  type Use,
} from "../../../ir/analyse.ts";
import { inString, insert, replace } from "../../../ir/diagnostics/reporter.ts";
import { fieldOf, isScalar, mayBeNull, UNKNOWN, union } from "../../../ir/types/type.ts";
import { aboutParameter, aboutPhase } from "../documents/markdown.ts";
import { type Part, partsOf, useAt } from "../documents/parts.ts";
import type { Snapshot } from "../documents/snapshot.ts";
import { type Cursor, needsComma } from "./cursor.ts";
import type { Completion, Offer } from "./offer.ts";

/** Replaces the unfinished word, so that the compiler says what it expects there. */
const PROBE = "_cursor_";

const OPERATORS = ["==", "!=", "<", "<=", ">", ">=", "in"];

/** Absent when the cursor is not in a reference. */
export function referenceCompletions(snapshot: Snapshot, cursor: Cursor): Completion[] | undefined {
  const { text } = snapshot;
  const { token, offset, quotes } = cursor;
  const typed = text.slice(token.start + 1, offset);
  const brace = typed.lastIndexOf("{");
  if (brace < 0 || /^[^']*\}/.test(typed.slice(brace))) return undefined;
  const word = wordAt(text, typed.slice(brace), cursor);
  const closing = quotes === "open" ? `"${needsComma(cursor) ? "," : ""}` : "";
  const analysis = snapshot.analysisAfter([replace(word, `${PROBE}}${closing}`)]);
  const use = useAt(analysis, word.start);
  if (!use) return undefined;
  const parts = partsOf(use, analysis);
  const at = (offer: Offer): Completion => ({ ...offer, span: word, text: inString(offer.label) });
  const part = parts.find(({ span }) => span.start === word.start);
  if (part?.role === "field") return fieldCompletions(part.before ?? UNKNOWN, word, text);
  if (part?.role === "parameter") return parameterOffers(analysis, snapshot).map((offer) => field(offer, word, text));
  if (part?.role === "phase-field") return phaseFieldOffers(part.phase).map(at);
  if (part) return rootOffers(analysis, use).map(at);
  return use.syntax.fault?.start === word.start ? expectedOffers(use, parts.at(-1)).map(at) : [];
}

/** The name or the quoted literal that the cursor is in. */
function wordAt(text: string, reference: string, { token, offset }: Cursor): Span {
  const rest = text.slice(offset, token.end);
  const inQuotes = reference.split("'").length % 2 === 0;
  const start = inQuotes ? reference.lastIndexOf("'") : reference.search(/(?<![\w-])[\w-]*$/);
  const tail = (inQuotes ? /^[\w-]*'?/ : /^[\w-]*/).exec(rest)?.[0] ?? "";
  return { start: offset - reference.length + start, end: offset + tail.length };
}

/** The nearest first. */
export function visiblePhases({ workflow }: Analysis, site: ReferencePosition): PhaseModel[] {
  return (workflow?.phases ?? []).filter(({ symbol }) => isName(symbol.id) && isVisible(symbol, site)).reverse();
}

export function phaseFields(phase: PhaseSymbol): [string, Type][] {
  const names = phase.kind === "single" ? ["result", "failures"] : ["results", "completed", "failures"];
  return names.map((name) => [name, phaseField(phase, name) ?? UNKNOWN]);
}

export function fieldsOf(type: Type): [string, Type][] {
  const typeOf = (name: string) =>
    union(type.variants.flatMap((variant) => (variant.kind === "object" && fieldOf(variant, name)) || []));
  return fieldNames(type).map((name) => [name, typeOf(name)]);
}

function value(kind: Kind, label: string, type: Type, about?: string): Offer {
  return { label, kind, detail: printType(type, 1), about };
}

function rootOffers(analysis: Analysis, use: Use): Offer[] {
  const item = itemAt(use);
  return [
    ...(item ? [value(Kind.Variable, "item", item)] : []),
    { label: "args", kind: Kind.Variable, detail: "the workflow's arguments" },
    ...visiblePhases(analysis, use).map((phase) => {
      return { label: phase.symbol.id, kind: Kind.Module, detail: phase.symbol.kind, about: aboutPhase(phase) };
    }),
  ];
}

function parameterOffers({ workflow }: Analysis, snapshot: Snapshot): Offer[] {
  const parameters = [...(workflow?.parameters.values() ?? [])].filter(({ name }) => name !== PROBE);
  return parameters.map(({ name, type }) => value(Kind.Variable, name, type, aboutParameter(name, snapshot)));
}

function phaseFieldOffers(phase: PhaseSymbol): Offer[] {
  const usual = phaseFields(phase).map(([name]) => name);
  const about = new Map(Object.entries(PHASE_FIELDS));
  const names = new Set([...usual, "results", "completed"]);
  return [...names].map((name) => value(Kind.Field, name, phaseField(phase, name) ?? UNKNOWN, about.get(name)));
}

/** After a list, the fields of its elements are offered, and `[]` goes in before the dot. */
function fieldCompletions(type: Type, word: Span, text: string): Completion[] {
  const own = fieldsOf(type).map(([name, type]) => field(value(Kind.Field, name, type), word, text));
  if (own.length > 0 || text[word.start - 1] !== ".") return own;
  const element = union(type.variants.flatMap((variant) => (variant.kind === "list" ? variant.element : [])));
  return fieldsOf(element)
    .filter(([name]) => isName(name))
    .map(([name, type]) => {
      const offer = value(Kind.Field, name, type, "A field of each element, so `[]` is added before the dot.");
      return { ...offer, span: word, text: name, also: insert(word.start - 1, "[]") };
    });
}

/** A name that cannot follow a dot goes in brackets instead. */
function field(offer: Offer, span: Span, text: string): Completion {
  if (isName(offer.label)) return { ...offer, span, text: offer.label };
  const dot = { start: span.start - 1, end: span.start };
  const bracketed = inString(printSegments([{ key: offer.label }]));
  return { ...offer, span, text: bracketed, also: text[dot.start] === "." ? replace(dot, "") : undefined };
}

/** For positions that take a keyword or a literal instead of a name. `last` is the part before the cursor. */
function expectedOffers({ syntax }: Use, last: Part | undefined): Offer[] {
  const keyword = (label: string, about?: string) => ({ label, kind: Kind.Operator, about });
  const filter = syntax.filters.at(-1);
  switch (syntax.fault?.wanted) {
    case "filter":
      return Object.entries(FILTERS).map(([label, { usage, description }]) => {
        return { label, kind: Kind.Function, detail: usage, about: description };
      });
    case "index":
      return fieldsOf(last?.type ?? UNKNOWN).map(([name, type]) => value(Kind.Field, printLiteral(name), type));
    case "literal":
      return literalOffers(last?.before ?? UNKNOWN);
    case "end": {
      const testable = filter ? ["where", "all", "any"].includes(filter.name) && !filter.test : !syntax.test;
      return [
        keyword("|", "Passes the value on to a filter."),
        ...(testable ? OPERATORS.map((operator) => keyword(operator)) : []),
        ...(filter?.name === "sort" && !filter.descending ? [keyword("desc", "The greatest first.")] : []),
      ];
    }
    default:
      return [];
  }
}

function literalOffers(type: Type): Offer[] {
  const scalars = type.variants.filter(isScalar);
  const literals = scalars.flatMap(({ kind, values }) => [...(values ?? (kind === "boolean" ? [true, false] : []))]);
  const all = new Set(mayBeNull(type) ? [...literals, null] : literals);
  return [...all].map((literal) => ({ label: printLiteral(literal), kind: Kind.EnumMember }));
}

import { CompletionItemKind as Kind } from "vscode-languageserver";
import { isName, printLiteral, printSegments } from "../../../grammar/reference.ts";
import type { Span } from "../../../grammar/tree.ts";
import { FILTERS, PHASE_FIELDS } from "../../../grammar/vocabulary.ts";
import {
  type Analysis,
  fieldNames,
  fieldsAt,
  isVisible,
  itemAt,
  type PhaseModel,
  type PhaseSymbol,
  printType,
  type ReferencePosition,
  type Type,
  type Use,
} from "../../../ir/analyse.ts";
import { insert, replace } from "../../../ir/diagnostics/reporter.ts";
import { fieldIn, has, INTEGER, isScalar, mayBeNull, UNKNOWN, union } from "../../../ir/types/type.ts";
import { aboutParameter, aboutPhase } from "../documents/markdown.ts";
import { type Part, partsOf, useAt } from "../documents/parts.ts";
import type { Snapshot } from "../documents/snapshot.ts";
import type { Completion, Offer } from "./offer.ts";

/** Replaces the unfinished word, so that the compiler says what it expects there. */
const PROBE = "_cursor_";

/** Filters that take a test, or that give one value for a test to follow. */
const TESTABLE = "where all any count first last sum mean min max join else".split(" ");
const OPERATORS = ["==", "!=", "<", "<=", ">", ">=", "in", "not in"];

/** The text that the cursor is in: a JSON string, or a line of a prompt file. */
export interface TypedText extends Span {
  offset: number;
  /** What the text lacks at its end, such as a quote. */
  closing: string;
  escape(text: string): string;
}

/** Absent when the cursor is not in a reference. */
export function referenceCompletions(snapshot: Snapshot, around: TypedText): Completion[] | undefined {
  const { start, offset, end, closing, escape: escaped } = around;
  const typed = snapshot.slice({ start, end: offset });
  const brace = typed.lastIndexOf("{");
  if (brace < 0 || /^[^']*\}/.test(typed.slice(brace))) return undefined;
  const word = wordAt(typed.slice(brace), snapshot.slice({ start: offset, end }), offset);
  const analysis = snapshot.analysisAfter([replace(word, `${PROBE}}${closing}`)]);
  const use = useAt(analysis, word.start);
  if (!use) return undefined;

  const parts = partsOf(use, analysis);
  const afterDot = snapshot.slice({ start: word.start - 1, end: word.start }) === ".";
  const at = (offer: Offer): Completion => ({ ...offer, span: word, text: escaped(offer.label) });
  const asField = (offer: Offer) => field(offer, word, afterDot, escaped);
  const part = parts.find(({ span }) => span.start === word.start);
  if (part?.role === "field") return fieldCompletions(part.before ?? UNKNOWN, afterDot, asField);
  if (part?.role === "parameter") return parameterOffers(analysis, snapshot).map(asField);
  if (part?.role === "phase-field") return phaseFieldOffers(part.phase, use).map(at);
  const roots = part && !snapshot.slice(word).startsWith("'") ? rootOffers(analysis, use) : [];
  if (part) return [...(part.before ? literalOffers(part.before) : []), ...roots].map(at);
  return use.syntax.fault?.start === word.start ? expectedOffers(use, parts.at(-1)).map(at) : [];
}

/** The name or the quoted literal that the cursor is in. */
function wordAt(reference: string, rest: string, offset: number): Span {
  const inQuotes = reference.split("'").length % 2 === 0;
  const start = inQuotes ? reference.lastIndexOf("'") : reference.search(/(?<![\w-])[\w-]*$/);
  const tail = (inQuotes ? /^[\w-]*'?/ : /^[\w-]*/).exec(rest)?.[0] ?? "";
  return { start: offset - reference.length + start, end: offset + tail.length };
}

/** The nearest first. */
export function visiblePhases({ workflow }: Analysis, site: ReferencePosition): PhaseModel[] {
  return (workflow?.phases ?? []).filter(({ symbol }) => isName(symbol.id) && isVisible(symbol, site)).reverse();
}

/** Those that are usually wanted: a single phase has one result, so its lists are left out. */
export function phaseFields(phase: PhaseSymbol, site: ReferencePosition): [string, Type][] {
  return [...fieldsAt(phase, site)].filter(
    ([name]) => phase.kind !== "single" || name === "result" || name === "failures",
  );
}

export function fieldsOf(type: Type): [string, Type][] {
  return fieldNames(type).map((name) => [name, fieldIn(type, name)]);
}

function value(kind: Kind, label: string, type: Type, about?: string): Offer {
  return { label, kind, detail: printType(type, 1), about };
}

function rootOffers(analysis: Analysis, use: Use): Offer[] {
  const item = itemAt(use);
  return [
    ...(use.variables ?? []).toReversed().map(({ name, type }) => value(Kind.Variable, name, type)),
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

function phaseFieldOffers(phase: PhaseSymbol, use: Use): Offer[] {
  const about = new Map(Object.entries(PHASE_FIELDS));
  const fields = new Map([...phaseFields(phase, use), ...fieldsAt(phase, use)]);
  return [...fields].map(([name, type]) => value(Kind.Field, name, type, about.get(name)));
}

/** After a list, the fields of its elements are offered, and `[]` goes in before the dot. */
function fieldCompletions(type: Type, afterDot: boolean, asField: (offer: Offer) => Completion): Completion[] {
  const own = fieldsOf(type).map(([name, type]) => asField(value(Kind.Field, name, type)));
  if (own.length > 0 || !afterDot) return own;
  const element = union(type.variants.flatMap((variant) => (variant.kind === "list" ? variant.element : [])));
  const ofElements = fieldsOf(element)
    .filter(([name]) => isName(name) && name !== "length")
    .map(([name, type]) => {
      const completion = asField(
        value(Kind.Field, name, type, "A field of each element, so `[]` is added before the dot."),
      );
      return { ...completion, also: insert(completion.span.start - 1, "[]") };
    });
  const hasLength = has(type, "list") || has(type, "string");
  return [...ofElements, ...(hasLength ? [asField(value(Kind.Field, "length", INTEGER))] : [])];
}

/** A name that cannot follow a dot goes in brackets instead. */
function field(offer: Offer, span: Span, afterDot: boolean, escaped: TypedText["escape"]): Completion {
  if (isName(offer.label)) return { ...offer, span, text: offer.label };
  const dot = { start: span.start - 1, end: span.start };
  const bracketed = escaped(printSegments([{ key: offer.label }]));
  return { ...offer, span, text: bracketed, also: afterDot ? replace(dot, "") : undefined };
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
    case "in":
      return [keyword("in")];
    case "end": {
      const testable = filter ? TESTABLE.includes(filter.name) && !filter.test && !filter.resultTest : !syntax.test;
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

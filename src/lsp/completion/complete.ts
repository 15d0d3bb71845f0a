import { type CompletionItem, CompletionItemKind, InsertTextFormat, MarkupKind } from "vscode-languageserver";
import { SEVERITIES } from "../../../ir/diagnostics/codes.ts";
import { inString, insert, replace } from "../../../ir/diagnostics/reporter.ts";
import { phaseAt, placeAt } from "../documents/json-position.ts";
import type { Snapshot } from "../documents/snapshot.ts";
import { type Cursor, cursorAt, needsComma } from "./cursor.ts";
import { type KeyOffer, keyOffers } from "./keys.ts";
import { type Completion, inSnippet, type Offer, withoutStops } from "./offer.ts";
import { referenceCompletions } from "./references.ts";
import { type Slot, stringOffers, templatesFor } from "./values.ts";

export const TRIGGERS = ['"', "{", ".", " ", "'", ":"];

interface CompletionOptions {
  snippets: boolean;
  /** The character whose typing asked for it. Absent when a person asked. */
  trigger?: string | undefined;
}

export function complete(snapshot: Snapshot, offset: number, options: CompletionOptions): CompletionItem[] {
  const cursor = cursorAt(snapshot.text, offset);
  // A list that opened on each `{` and space of the JSON itself would catch the Enter that follows.
  if (!cursor || (options.trigger && cursor.quotes === "none")) return [];
  return completionsAt(cursor, snapshot, options).map((completion, index): CompletionItem => {
    const { label, kind, detail, about, span, text, isSnippet, also } = completion;
    const asSnippet = isSnippet && options.snippets;
    return {
      label,
      kind,
      detail,
      documentation: about ? { kind: MarkupKind.Markdown, value: about } : undefined,
      sortText: String(index).padStart(5, "0"),
      insertTextFormat: asSnippet ? InsertTextFormat.Snippet : InsertTextFormat.PlainText,
      textEdit: snapshot.textEdit(replace(span, isSnippet && !asSnippet ? withoutStops(text) : text)),
      additionalTextEdits: also && [snapshot.textEdit(also)],
    };
  });
}

function completionsAt(cursor: Cursor, snapshot: Snapshot, { snippets, trigger }: CompletionOptions): Completion[] {
  if (cursor.slot === "comment") return warningCompletions(cursor, snapshot.text);
  const inReference = cursor.slot === "value" && cursor.quotes !== "none" && referenceCompletions(snapshot, cursor);
  if (inReference) return inReference;
  // An offer replaces the whole string, which must not cost anyone a sentence or a reference.
  if (cursor.slot === "value" && /[\s{]/.test(snapshot.text.slice(cursor.token.start, cursor.token.end))) return [];
  const slot = trigger && !'":'.includes(trigger) ? undefined : slotAt(cursor, snapshot);
  if (!slot) return [];
  const { place, phase } = slot;
  const comma = needsComma(cursor) ? "," : "";
  const templates = cursor.quotes === "none" && cursor.next !== ":" ? templatesFor(slot) : [];
  const completions =
    cursor.slot === "key"
      ? (place.parent ? keyOffers(place.parent, phase, snapshot) : []).map((key) => asKey(key, cursor, snippets))
      : stringOffers(slot).map((offer) => asString(offer, cursor, comma));
  const also = cursor.commaAt === undefined ? undefined : insert(cursor.commaAt, ",");
  return [
    ...completions,
    ...templates.map(({ label, about, snippet }) => {
      return {
        label,
        about,
        kind: CompletionItemKind.Snippet,
        span: cursor.token,
        text: snippet + comma,
        isSnippet: true,
      };
    }),
  ].map((completion) => ({ ...completion, also }));
}

/** Fills the slot with an empty string, so that the compiler's tree has a node there and keeps what follows. */
function slotAt(cursor: Cursor, snapshot: Snapshot): Slot | undefined {
  const { token, offset, slot, next } = cursor;
  const filler = slot === "key" && next !== ":" ? '"": 0' : '""';
  const analysis = snapshot.analysisAfter([replace(token, filler + (needsComma(cursor) ? "," : ""))]);
  const place = placeAt(analysis, token.start);
  const typed = snapshot.text.slice(token.start + 1, offset);
  if (place?.node.start !== token.start) return undefined;
  return { place, phase: phaseAt(analysis, token.start), analysis, snapshot, typed };
}

/** An opening quote that is already there is left out of the edit, since editors filter by the text that it replaces. */
function asString(offer: Offer, { token, quotes }: Cursor, after: string): Completion {
  const text = inString(offer.label);
  if (quotes === "none") return { ...offer, span: token, text: `"${text}"${after}` };
  if (quotes === "open")
    return { ...offer, span: { start: token.start + 1, end: token.end }, text: `${text}"${after}` };
  return { ...offer, span: { start: token.start + 1, end: token.end - 1 }, text };
}

function asKey({ value, ...offer }: KeyOffer, cursor: Cursor, snippets: boolean): Completion {
  if (cursor.next === ":") return asString(offer, cursor, "");
  if (!snippets) return asString(offer, cursor, ": ");
  const key = asString(offer, { ...cursor, quotes: cursor.quotes === "none" ? "none" : "open" }, ": ");
  return { ...key, text: inSnippet(key.text) + value + (needsComma(cursor) ? "," : ""), isSnippet: true };
}

function warningCompletions({ token, offset }: Cursor, text: string): Completion[] {
  const [, word] = /ultra-ignore\s+(?:[\w-]+\s*,\s*)*([\w-]*)$/.exec(text.slice(token.start, offset)) ?? [];
  if (word === undefined) return [];
  const span = { start: offset - word.length, end: offset };
  const warnings = Object.entries(SEVERITIES).filter(([, severity]) => severity === "warning");
  return warnings.map(([label]) => ({ label, kind: CompletionItemKind.Constant, span, text: label }));
}

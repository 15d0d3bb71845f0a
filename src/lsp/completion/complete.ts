import { type CompletionItem, CompletionItemKind, InsertTextFormat, type MarkupKind } from "vscode-languageserver";
import { SEVERITIES } from "../../../ir/diagnostics/codes.ts";
import { inString, insert, replace } from "../../../ir/diagnostics/reporter.ts";
import { markup } from "../documents/markdown.ts";
import { nodeAt, phaseAt } from "../documents/node-context.ts";
import type { Snapshot } from "../documents/snapshot.ts";
import { type Cursor, cursorAt, needsComma } from "./cursor.ts";
import { type KeyOffer, keyOffers } from "./keys.ts";
import { type Completion, inSnippet, type Offer, withoutStops } from "./offer.ts";
import { referenceCompletions, type TypedText } from "./references.ts";
import { type CompletionContext, stringOffers, templatesFor } from "./values.ts";

export const TRIGGERS = ['"', "{", ".", " ", "'", ":"];

interface CompletionOptions {
  snippets: boolean;
  formats?: MarkupKind[];
  /** The character whose typing asked for it. Absent when a person asked. */
  trigger?: string | undefined;
}

export function complete(snapshot: Snapshot, offset: number, options: CompletionOptions): CompletionItem[] {
  return completionsAround(snapshot, offset, options).map((completion, index): CompletionItem => {
    const { label, kind, detail, about, span, text, isSnippet, also } = completion;
    const asSnippet = isSnippet && options.snippets;
    return {
      label,
      kind,
      detail,
      documentation: about ? markup(about, options.formats) : undefined,
      sortText: String(index).padStart(5, "0"),
      insertTextFormat: asSnippet ? InsertTextFormat.Snippet : InsertTextFormat.PlainText,
      textEdit: snapshot.textEdit(replace(span, isSnippet && !asSnippet ? withoutStops(text) : text)),
      additionalTextEdits: also && [snapshot.textEdit(also)],
    };
  });
}

function completionsAround(snapshot: Snapshot, offset: number, options: CompletionOptions): Completion[] {
  if (offset > snapshot.text.length) {
    return (
      referenceCompletions(snapshot, { ...snapshot.lineAt(offset), offset, closing: "", escape: (text) => text }) ?? []
    );
  }
  const cursor = cursorAt(snapshot.text, offset);
  // Outside strings, a list that popped up on each `{` and space would swallow the Enter that follows.
  return !cursor || (options.trigger && cursor.quotes === "none") ? [] : completionsAt(cursor, snapshot, options);
}

function typedString(cursor: Cursor): TypedText {
  const { token, offset, quotes } = cursor;
  const closing = quotes === "open" ? `"${needsComma(cursor) ? "," : ""}` : "";
  return { start: token.start + 1, end: token.end, offset, closing, escape: inString };
}

function completionsAt(cursor: Cursor, snapshot: Snapshot, { snippets, trigger }: CompletionOptions): Completion[] {
  if (cursor.expects === "comment") return warningCompletions(cursor, snapshot.text);
  const inReference =
    cursor.expects === "value" && cursor.quotes !== "none" && referenceCompletions(snapshot, typedString(cursor));
  if (inReference) return inReference;
  // A completion replaces the whole string, so none is offered where that would erase prose or a reference.
  if (cursor.expects === "value" && /[\s{]/.test(snapshot.text.slice(cursor.token.start, cursor.token.end))) return [];
  const target = trigger && !'":'.includes(trigger) ? undefined : contextAt(cursor, snapshot);
  if (!target) return [];
  const { context, phase } = target;
  const comma = needsComma(cursor) ? "," : "";
  const templates = cursor.quotes === "none" && cursor.next !== ":" ? templatesFor(target) : [];
  const completions =
    cursor.expects === "key"
      ? (context.parent ? keyOffers(context.parent, phase, snapshot) : []).map((key) => asKey(key, cursor, snippets))
      : stringOffers(target).map((offer) => asString(offer, cursor, comma));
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

/** Analyses the text with an empty string at the cursor, so that the syntax tree has a node there. */
function contextAt(cursor: Cursor, snapshot: Snapshot): CompletionContext | undefined {
  const { token, offset, expects, next } = cursor;
  const filler = expects === "key" && next !== ":" ? '"": 0' : '""';
  const analysis = snapshot.analysisAfter([replace(token, filler + (needsComma(cursor) ? "," : ""))]);
  const context = nodeAt(analysis, token.start);
  const typed = snapshot.text.slice(token.start + 1, offset);
  if (context?.node.start !== token.start) return undefined;
  return { context, phase: phaseAt(analysis, token.start), analysis, snapshot, typed };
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

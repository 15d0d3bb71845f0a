import type { JsonDocument } from "../../grammar/reader.ts";
import type { Node, Span } from "../../grammar/tree.ts";
import { isCode, SEVERITIES } from "./codes.ts";
import type { Diagnostic } from "./diagnostic.ts";
import { didYouMean, type Reporter } from "./reporter.ts";

const DIRECTIVE = /^(\/[/*]\s*ultra-ignore)(?![\w-])[ \t:]*((?:[\w-]+(?:[ \t]*,[ \t]*[\w-]+)*)?)/d;

/** The diagnostics in source order, without the warnings that a comment `ultra-ignore CODE, CODE: reason` silences. */
export function applyIgnores({ root, comments }: JsonDocument, reporter: Reporter): Diagnostic[] {
  const reaches = comments.flatMap((comment) => {
    const codes = codesIn(comment, reporter);
    const span = root && codes.length > 0 ? reachOf(comment, root, reporter.text) : undefined;
    return span ? [{ codes, span }] : [];
  });
  const silentUntil = new Map<string, number>();
  const kept: Diagnostic[] = [];
  // A diagnostic in a prompt file counts as standing where the file is first named.
  const startOf = ({ span }: { span: Span }) => (reporter.fileAt(span.start)?.mentions[0] ?? span).start;
  const entries = [...reaches, ...withoutRepeats(reporter)];
  for (const entry of entries.sort((a, b) => startOf(a) - startOf(b) || a.span.start - b.span.start)) {
    if ("codes" in entry) {
      for (const code of entry.codes) silentUntil.set(code, Math.max(entry.span.end, silentUntil.get(code) ?? 0));
    } else if (startOf(entry) >= (silentUntil.get(entry.code) ?? 0)) kept.push(entry);
  }
  return kept;
}

/** A file that several steps use is checked for each of them. */
function withoutRepeats({ diagnostics, files, text }: Reporter): Diagnostic[] {
  if (files.length === 0) return diagnostics;
  const keyOf = ({ span, message }: Diagnostic, index: number) =>
    span.start > text.length ? `${span.start} ${message}` : index;
  return [...new Map(diagnostics.map((diagnostic, index) => [keyOf(diagnostic, index), diagnostic])).values()];
}

function codesIn(comment: Span, reporter: Reporter): string[] {
  const directive = DIRECTIVE.exec(reporter.source(comment));
  if (!directive) return [];
  const from = comment.start + (directive.indices?.[2]?.[0] ?? 0);
  const words = [...(directive[2] ?? "").matchAll(/[\w-]+/g)];
  if (words.length === 0) reporter.report("invalid-ignore", comment, "`ultra-ignore` needs the code of a warning");
  return words.flatMap(({ 0: code, index }) => {
    if (isCode(code) && SEVERITIES[code] === "warning") return [code];
    const at = { start: from + index, end: from + index + code.length };
    const meant = reporter.nearest(code, Object.keys(SEVERITIES));
    if (isCode(code))
      reporter.report("invalid-ignore", at, `\`${code}\` is an error, and only a warning can be silenced`);
    else reporter.report("invalid-ignore", at, `there is no warning \`${code}\``, meant ? didYouMean(meant, at) : {});
    return [];
  });
}

/** After other text on its line, that line. Otherwise the key or element that comes next, with all that is in it. */
function reachOf(comment: Span, root: Node, text: string): Span | undefined {
  const endsLine = /^[ \t]*(\r|\n|$)/.test(text.slice(comment.end, comment.end + 200));
  const lineStart = endsLine ? text.lastIndexOf("\n", comment.start) + 1 : comment.start;
  if (text.slice(lineStart, comment.start).trim()) return { start: lineStart, end: comment.start };
  return comment.end <= root.start ? root : following(comment, root);
}

function following(comment: Span, node: Node | undefined): Span | undefined {
  if (node?.kind === "array") {
    const next = firstWhere(node.elements, ({ end }) => end > comment.start);
    return next && next.start < comment.start ? following(comment, next) : next;
  }
  if (node?.kind !== "object") return undefined;
  const next = firstWhere(node.members, ({ key, value = key }) => value.end > comment.start);
  if (next?.value && next.value.start < comment.start) return following(comment, next.value);
  return next && { start: next.key.start, end: (next.value ?? next.key).end };
}

/** A binary search, for a test that goes on holding once it holds. */
function firstWhere<Element>(list: Element[], holds: (element: Element) => boolean): Element | undefined {
  let [low, high] = [0, list.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    const element = list[middle];
    if (element !== undefined && holds(element)) high = middle;
    else low = middle + 1;
  }
  return list[low];
}

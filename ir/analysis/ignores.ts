import type { JsonDocument } from "../../grammar/reader.ts";
import type { Node, Span } from "../../grammar/tree.ts";
import { isCode, SEVERITIES } from "../codes.ts";
import type { Diagnostic } from "../diagnostic.ts";
import { didYouMean, type Reporter } from "../reporter.ts";

const DIRECTIVE = /^(\/[/*]\s*ultra-ignore)(?![\w-])[ \t:]*((?:[\w-]+(?:[ \t]*,[ \t]*[\w-]+)*)?)/d;

/** The diagnostics without the warnings that a comment `ultra-ignore CODE, CODE: reason` silences. */
export function applyIgnores({ root, comments }: JsonDocument, reporter: Reporter): Diagnostic[] {
  const silenced = new Map<string, Span[]>();
  for (const comment of comments) {
    const codes = codesIn(comment, reporter);
    const reach = root && codes.length > 0 ? reachOf(comment, root, reporter.text) : undefined;
    for (const code of reach ? codes : []) {
      if (!silenced.has(code)) silenced.set(code, []);
      if (reach) silenced.get(code)?.push(reach);
    }
  }
  if (silenced.size === 0) return reporter.diagnostics;
  return reporter.diagnostics.filter(
    ({ code, span }) => !silenced.get(code)?.some(({ start, end }) => start <= span.start && span.start < end),
  );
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
  const lineStart = text.lastIndexOf("\n", comment.start) + 1;
  const endsLine = /^[ \t]*(\r|\n|$)/.test(text.slice(comment.end, comment.end + 200));
  if (endsLine && text.slice(lineStart, comment.start).trim()) return { start: lineStart, end: comment.start };
  return comment.end <= root.start ? root : following(comment, root);
}

function following(comment: Span, node: Node | undefined): Span | undefined {
  if (node?.kind === "array") {
    const next = node.elements.find(({ end }) => end > comment.start);
    return next && next.start < comment.start ? following(comment, next) : next;
  }
  const next =
    node?.kind === "object" ? node.members.find(({ key, value = key }) => value.end > comment.start) : undefined;
  if (next?.value && next.value.start < comment.start) return following(comment, next.value);
  return next && { start: next.key.start, end: (next.value ?? next.key).end };
}

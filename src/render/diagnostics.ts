import type { Diagnostic, Edit } from "../../ir/diagnostics/diagnostic.ts";
import { Lines, type Range, type Texts } from "./diagnostics-position.ts";
import { displayWidth, oneLine, type Paint, plain, plural, sanitize, type Tone, UNSAFE } from "./terminal.ts";

/** One file and what was found in it. */
export interface Checked extends Texts {
  diagnostics: Diagnostic[];
}

/** How much of a long line is shown, in code units: in all, and before the mark. */
const WINDOW = 100;
const LEAD = 40;
const FIXES_SHOWN = 3;

interface Mark {
  range: Range;
  label: string;
  primary: boolean;
}

interface Layout {
  lines: Lines;
  paint: Paint;
  /** The width of the line numbers. */
  gutter: number;
}

/** Each diagnostic under its source line, with an empty line between them and no final line break. */
export function prettyDiagnostics(checked: Checked, paint: Paint = plain): string {
  const lines = new Lines(checked);
  return checked.diagnostics
    .map((diagnostic) => block(diagnostic, lines, checked.text === "", paint).join("\n"))
    .join("\n\n");
}

/** `2 errors and 1 warning`, or empty. */
export function countDiagnostics(diagnostics: Diagnostic[]): string {
  const counted = (["error", "warning"] as const).map((severity) => {
    const count = diagnostics.filter((diagnostic) => diagnostic.severity === severity).length;
    return count > 0 ? plural(count, severity) : "";
  });
  return counted.filter(Boolean).join(" and ");
}

function block(diagnostic: Diagnostic, lines: Lines, isEmpty: boolean, paint: Paint): string[] {
  const { severity, code, message, help, related = [], fixes = [] } = diagnostic;
  const range = lines.range(diagnostic.span);
  const marks = [
    { range, label: "", primary: true },
    ...related.map(({ span, message }) => ({ range: lines.range(span), label: oneLine(message), primary: false })),
  ].sort((a, b) => a.range.line - b.range.line);
  const edited = fixes.flatMap(({ edits }) => edits.slice(0, 1).map((edit) => lines.range(edit).line));
  const gutter = String(Math.max(...marks.map(({ range }) => range.line), ...edited)).length;
  const layout = { lines, paint, gutter };
  const rows = [
    `${paint(severity, `${severity}[${code}]`)}: ${paint("bold", oneLine(message))}`,
    heading(layout, "-->", range),
  ];
  const byFile = Map.groupBy(marks, (mark) => mark.range.file);
  for (const file of isEmpty ? [] : new Set([range.file, ...byFile.keys()])) {
    const own = byFile.get(file) ?? [];
    if (own[0] && file !== range.file) rows.push(heading(layout, ":::", own[0].range));
    rows.push(...markedLines(layout, own, severity));
  }
  if (help) rows.push(note(layout, "help", help));
  for (const { title, edits } of fixes.slice(0, FIXES_SHOWN)) {
    rows.push(note(layout, "fix", title), ...preview(layout, edits));
  }
  return rows;
}

function heading({ paint, gutter }: Layout, arrow: string, { file, line, column }: Range): string {
  return `${" ".repeat(gutter)}${paint("muted", arrow)} ${oneLine(file)}:${line}:${column}`;
}

function markedLines(layout: Layout, marks: Mark[], severity: Tone): string[] {
  const { paint } = layout;
  const rows = [row(layout, "", "")];
  let previous: { line: number; source: string } | undefined;
  for (const mark of marks) {
    const { line } = mark.range;
    const [source, marker] = mark.primary
      ? excerpt(layout, mark.range, "^", severity)
      : excerpt(layout, mark.range, "-", "accent");
    if (previous && line > previous.line + 1) rows.push(paint("muted", "..."));
    if (previous?.source !== source) rows.push(source);
    rows.push(mark.label ? `${marker} ${paint("accent", mark.label)}` : marker);
    previous = { line, source };
  }
  return rows;
}

function row({ paint, gutter }: Layout, number: string, content: string): string {
  return `${paint("muted", `${number.padStart(gutter)} |`)} ${content}`.trimEnd();
}

function note({ paint, gutter }: Layout, kind: string, text: string): string {
  const lead = `${" ".repeat(gutter)} = `;
  const body = sanitize(text).replaceAll("\n", `\n${" ".repeat(lead.length + kind.length + 2)}`);
  return `${paint("muted", lead)}${paint("bold", kind)}: ${body}`;
}

/** The line as a fix would leave it, when the fix is one edit that adds text within one line. */
function preview(layout: Layout, [edit, another]: Edit[]): string[] {
  if (!edit || another || edit.text === "" || /[\r\n]/.test(edit.text)) return [];
  const range = layout.lines.range(edit);
  if (range.line !== range.endLine) return [];
  return excerpt(layout, range, edit.start === edit.end ? "+" : "~", "success", edit.text);
}

/** A source line and the marks under it. A span of several lines is marked on its first. */
function excerpt(layout: Layout, range: Range, symbol: string, tone: Tone, replacement?: string): [string, string] {
  const text = layout.lines.text(range);
  const start = range.column - 1;
  const end = range.endLine === range.line ? range.endColumn - 1 : text.length;
  const from = text.length > WINDOW ? Math.max(0, start - LEAD) : 0;
  const before = (from > 0 ? "…" : "") + visible(text.slice(from, start).replace(/^\p{Cs}/u, ""));
  const inside = replacement ?? text.slice(start, end);
  const room = WINDOW - (start - from);
  const marked = clip(inside, Math.max(room, LEAD));
  const after = inside.length > Math.max(room, LEAD) ? "" : clip(text.slice(end), Math.max(room - inside.length, 20));
  const marks = layout.paint(tone, symbol.repeat(Math.max(1, displayWidth(marked))));
  return [
    row(layout, String(range.line), before + marked + after),
    row(layout, "", " ".repeat(displayWidth(before)) + marks),
  ];
}

function clip(text: string, length: number): string {
  return text.length > length ? `${visible(text.slice(0, length).replace(/\p{Cs}$/u, ""))}…` : visible(text);
}

/** Unlike `sanitize`, this removes nothing, since the character at fault may be a control. */
function visible(text: string): string {
  return text.replaceAll("\t", "    ").replace(UNSAFE, "\uFFFD");
}

import { styleText } from "node:util";
import { withoutEscapes } from "../../runtime/contracts/plain-text.ts";
import { stringWidth } from "./width.cjs";

/** Control characters other than line feed and tab, and the marks that break a line or reorder it. */
export const UNSAFE = /[^\P{Cc}\n\t]|[\p{Bidi_Control}\p{Zl}\p{Zp}\p{Cs}]/gu;
/** Latin, punctuation, arrows and what progress is drawn with: one column for each code unit, with no need to segment. */
const NARROW = /^[ -~\u00A0-\u00AC\u00AE-\u02FF\u2010-\u2027\u2190-\u21FF\u2500-\u25FC\u2713\u2717\u2800-\u28FF]*$/;

/** Makes untrusted text safe for a terminal. Lines and tabs stay, escape sequences go, and other controls become U+FFFD. */
export function sanitize(text: string): string {
  return withoutEscapes(text).replaceAll("\r\n", "\n").replace(UNSAFE, "\uFFFD");
}

/** Untrusted text as one safe line, with each run of white space as one space. */
export function oneLine(text: string): string {
  return sanitize(text.replace(/\s+/g, " ")).trim();
}

/** JSON that is safe for a terminal and still parses to the same value. */
export function safeJson(value: unknown, indent = 2): string {
  return escapeUnsafe(JSON.stringify(value, null, indent));
}

/** JSON text, or a piece of it, with the same meaning and nothing that a terminal would act on. */
export function escapeUnsafe(json: string): string {
  const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return json.replace(UNSAFE, escaped);
}

let segmenter: Intl.Segmenter | undefined;

/** The characters that a person sees, in order. */
function* graphemes(text: string): Iterable<string> {
  if (NARROW.test(text)) return yield* text;
  segmenter ??= new Intl.Segmenter();
  for (const { segment } of segmenter.segment(text)) yield segment;
}

/** The columns that one line takes. Colours take none. */
export function displayWidth(line: string): number {
  const text = line.includes("\x1b") ? withoutEscapes(line) : line;
  return NARROW.test(text) ? text.length : stringWidth(text);
}

/** Cuts one line without colours to at most `width` columns, and marks the cut with an ellipsis. */
export function truncate(line: string, width: number): string {
  if (line.length <= width && NARROW.test(line)) return line;
  let kept = "";
  let used = 0;
  let beforeLastColumn = "";
  for (const grapheme of graphemes(line)) {
    used += displayWidth(grapheme);
    if (used > width) return width < 1 ? "" : `${beforeLastColumn}…`;
    kept += grapheme;
    if (used < width) beforeLastColumn = kept;
  }
  return line;
}

export function pad(line: string, width: number): string {
  return line + " ".repeat(Math.max(0, width - displayWidth(line)));
}

/** Lines up cells that are already safe, two spaces apart. */
export function table(rows: string[][]): string[] {
  const widths: number[] = [];
  for (const row of rows) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, displayWidth(cell));
  }
  const line = (row: string[]) => row.map((cell, column) => pad(cell, widths[column] ?? 0)).join("  ");
  return rows.map((row) => line(row).trimEnd());
}

/** `1 error`, `2 errors`. */
export function plural(count: number, noun: string, nouns = `${noun}s`): string {
  return `${count} ${count === 1 ? noun : nouns}`;
}

const COLOURS = {
  error: "red",
  warning: "yellow",
  success: "green",
  accent: "cyan",
  muted: "dim",
  bold: "bold",
} as const;

/** All but `bold` are also names of colours in Pi's themes. */
export type Tone = keyof typeof COLOURS;
export type Paint = (tone: Tone, text: string) => string;

export const plain: Paint = (_tone, text) => text;

/** Colours only where the stream shows them, as `NO_COLOR` and `FORCE_COLOR` direct. */
export function paintFor(stream: NodeJS.WritableStream): Paint {
  if (styleText("bold", "x", { stream }) === "x") return plain;
  return (tone, text) => styleText(COLOURS[tone], text, { validateStream: false });
}

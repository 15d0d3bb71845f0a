// Lays out coloured text within a terminal's width, and formats times and costs.

import type { Usage } from "../../runtime/contracts/job.ts";
import { tokensOf } from "../../runtime/contracts/job.ts";
import type { Counts } from "../../runtime/contracts/record.ts";
import { displayWidth, oneLine, type Paint, type Tone, truncate } from "./terminal.ts";

/** Text that is already safe for a terminal. It is painted last, so that a cut never splits a colour. */
export type Span = readonly [text: string, tone?: Tone];

export interface Canvas {
  width: number;
  paint: Paint;
  /** The time that elapsed and idle times count up to, and that turns the spinner. */
  now: number;
}

const SEPARATOR: Span = [" · ", "muted"];
const LONGEST_LABEL = 1000;

/** Untrusted text as one safe line. Long text is cut first, to keep this fast. */
export function label(text: string): string {
  return oneLine(text.slice(0, LONGEST_LABEL));
}

export function widthOf(spans: Span[]): number {
  return spans.reduce((sum, [text]) => sum + displayWidth(text), 0);
}

export function dotted(facts: Span[]): Span[] {
  return facts.flatMap((fact, index) => (index === 0 ? [fact] : [SEPARATOR, fact]));
}

export function draw(spans: Span[], { width, paint }: Pick<Canvas, "width" | "paint">): string {
  let line = "";
  let room = width;
  for (const [text, tone] of spans) {
    const needed = displayWidth(text);
    const shown = needed > room ? truncate(text, room) : text;
    line += tone && shown ? paint(tone, shown) : shown;
    room -= needed;
    if (room < 0) break;
  }
  return line;
}

/** As many of the facts, in order, as fit whole. */
export function fitting(facts: Span[], width: number): Span[] {
  let count = facts.length;
  while (count > 1 && widthOf(dotted(facts.slice(0, count))) > width) count--;
  return dotted(facts.slice(0, count));
}

/** All of the facts, on as many indented lines as they need. */
export function flow(facts: Span[], indent: number, canvas: Canvas): string[] {
  const rows: Span[][] = [];
  let used = 0;
  for (const fact of facts) {
    const row = rows.at(-1);
    const needed = widthOf([fact]);
    used += SEPARATOR[0].length + needed;
    if (row && used <= canvas.width) row.push(fact);
    else {
      rows.push([fact]);
      used = indent + needed;
    }
  }
  return rows.map((row) => draw([[" ".repeat(indent)], ...dotted(row)], canvas));
}

export function duration(milliseconds: number): string {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  const twoDigits = (value: number) => String(value % 60).padStart(2, "0");
  if (seconds < 60) return `${seconds}s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes}m${twoDigits(seconds)}s` : `${Math.floor(minutes / 60)}h${twoDigits(minutes)}m`;
}

/** Tokens and cost as one fact, or none when nothing was spent. */
export function spending(usage: Usage | undefined): string[] {
  if (!usage) return [];
  const tokens = tokensOf(usage);
  return tokens === 0 ? [] : [`${abbreviated(tokens)} tokens${usage.cost > 0 ? ` · ${dollars(usage.cost)}` : ""}`];
}

export function dollars(cost: number): string {
  return cost < 0.005 ? "<$0.01" : `$${cost.toFixed(2)}`;
}

export function abbreviated(count: number): string {
  if (count < 1000) return String(count);
  return count < 999_950 ? `${(count / 1000).toFixed(1)}k` : `${(count / 1_000_000).toFixed(1)}M`;
}

const COUNT_TONES = {
  completed: "success",
  dropped: "error",
  running: "accent",
  queued: "muted",
  reused: "muted",
} as const;

/** `3 running`, `2 queued`, for those of the statuses that have any. */
export function tally(counts: Counts, statuses: (keyof Counts)[]): Span[] {
  return statuses
    .filter((status) => counts[status] > 0)
    .map((status) => [`${counts[status]} ${status}`, COUNT_TONES[status]]);
}

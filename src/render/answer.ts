// The text that reports a run's outcome.

import type { Counts, RunRecord } from "../../runtime/contracts/record.ts";
import { caveats, clipped } from "./answer-caveats.ts";
import { dropsOf } from "./drops.ts";
import { unpricedNote } from "./progress-rows.ts";
import { duration, label, spending, tally } from "./progress-text.ts";
import { savingsLines } from "./savings.ts";
import { safeJson, sanitize } from "./terminal.ts";

export interface AnswerOptions {
  /** What the reader types to resume this run, before the options that it needs. Default: `ultra resume RUN`. */
  resume?: string;
  /** A bound on the UTF-8 bytes of the whole text, of at least 2,000. */
  maxBytes?: number;
}

const ANSWERS_HINTED = 3;
/** The share of a bound that the lists may take when the report needs the rest. */
const LISTS_SHARE = 0.4;

/** A run for a person or a model to read, safe for a terminal. What went wrong always comes before the report. */
export function renderAnswer(record: RunRecord, options: AnswerOptions = {}): string {
  const { resume, maxBytes = Number.POSITIVE_INFINITY } = options;
  const drops = dropsOf(record);
  const head = statusLines(record, drops.length).join("\n");
  const next = resumeCommand(record, resume)?.replace(/^/, "To resume: ") ?? "";
  const path = record.path ? `Full record: ${label(record.path)}` : "";
  const report = reportText(record);

  const room = maxBytes - Buffer.byteLength([head, "", next, "", path].join("\n\n"));
  const lists = bounded(
    caveats(record, drops),
    Math.max(room * LISTS_SHARE, room - Buffer.byteLength(report)),
    "these lists",
  );
  const body = bounded(report, room - Buffer.byteLength(lists), "the report");
  return [head, lists, next, body, path].filter(Boolean).join("\n\n");
}

/** Absent if a resume would do nothing. */
export function resumeCommand(
  { runId, resumeWith, questions = [] }: RunRecord,
  command = `ultra resume ${runId}`,
): string | undefined {
  const answers = questions
    .slice(0, ANSWERS_HINTED)
    .map(({ id, schema }) => `--answer ${id}=${schema === undefined ? "yes" : "@FILE"}`);
  return resumeWith && [command, ...resumeWith, ...answers].join(" ");
}

/** `dropped` is the length of the lists of drops, which also hold items that are not one agent: calls, blocks and votes. */
export function workFigures(counts: Counts, dropped: number): string[] {
  const others = tally(counts, ["running", "queued", "reused"]).map(([text]) => text);
  return [`${counts.completed} completed`, `${dropped} dropped`, ...others];
}

export function statusLines(record: RunRecord, dropped: number): string[] {
  const { counts, workflow, status, runId, reason, startedAt, endedAt } = record;
  const work = workFigures(counts, dropped);
  const spent = [...(endedAt === undefined ? [] : [duration(endedAt - startedAt)]), ...spending(record.usage)];
  return [
    `${clipped(workflow)}: ${status}${record.dryRun ? " (dry run)" : ` (run ${runId})`}`,
    `Agents and commands: ${work.join(", ")}${record.dryRun || spent.length === 0 ? "" : ` · ${spent.join(" · ")}`}`,
    ...(reason ? [`Reason: ${clipped(reason)}`] : []),
    ...(record.dryRun ? [] : savingsLines(record.savings)),
    ...unpricedNote(record).map(clipped),
    ...(record.dryRun ? ["No model was asked and nothing was run or written: every result is made up."] : []),
  ];
}

function reportText({ report, status, dryRun }: RunRecord): string {
  if (report === null && status !== "completed" && status !== "partial") return "";
  try {
    return `Report${dryRun ? " (made up)" : ""}:\n${typeof report === "string" ? sanitize(report) : safeJson(report)}`;
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    return "The report is too long to print.";
  }
}

/** The text within a number of UTF-8 bytes, ending in a note on how much of `what` was cut. */
export function bounded(text: string, maxBytes: number, what: string): string {
  const size = Buffer.byteLength(text);
  if (size <= maxBytes) return text;
  const note = (cut: number) => `\n[${cut} of the ${size} bytes of ${what} were cut here]`;
  const room = new Uint8Array(Math.max(0, Math.floor(maxBytes) - note(size).length));
  const { read, written } = new TextEncoder().encodeInto(text, room);
  return text.slice(0, read) + note(size - written);
}

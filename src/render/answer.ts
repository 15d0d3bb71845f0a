// The text that reports a run's outcome.

import { canonical, isJsonObject, type Json } from "../../ir/common/json.ts";
import type { Counts, RunRecord } from "../../runtime/contracts/record.ts";
import { type Drop, dropsOf, FATES } from "./drops.ts";
import { unpricedNote } from "./progress-rows.ts";
import { duration, label, spending, tally } from "./progress-text.ts";
import { savingsLines } from "./savings.ts";
import { phaseState } from "./states.ts";
import { plural, safeJson, sanitize, truncate } from "./terminal.ts";

export interface AnswerOptions {
  /** What the reader types to resume this run, before the options that it needs. Default: `ultra resume RUN`. */
  resume?: string;
  /** A bound on the UTF-8 bytes of the whole text, of at least 2,000. */
  maxBytes?: number;
}

const ENTRIES_LISTED = 20;
const ANSWERS_HINTED = 3;
const ENTRY_WIDTH = 240;
const LONGEST_PATH = 1000;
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
    `${entry(workflow)}: ${status}${record.dryRun ? " (dry run)" : ` (run ${runId})`}`,
    `Agents and commands: ${work.join(", ")}${record.dryRun || spent.length === 0 ? "" : ` · ${spent.join(" · ")}`}`,
    ...(reason ? [`Reason: ${entry(reason)}`] : []),
    ...(record.dryRun ? [] : savingsLines(record.savings)),
    ...unpricedNote(record).map(entry),
    ...(record.dryRun ? ["No model was asked and nothing was run or written: every result is made up."] : []),
  ];
}

function caveats(record: RunRecord, drops: Drop[]): string {
  const { phases, cuts, questions = [], otherCases, value: usual } = record;
  const agents = phases.flatMap((phase) => phase.agents);
  const summaries = new Map(agents.map(({ id, summary }) => [id, ` (${truncate(label(summary), 60)})`]));
  const dropList = (fate: Drop["fate"]) =>
    list(
      FATES[fate],
      drops.filter((drop) => drop.fate === fate),
      ({ id, about, code, message }) => `${id}${about && ` (${about})`}: ${code}: ${message}`,
    );
  const sections = [
    list("Questions that wait for an answer", questions, ({ id, text }) => `${id}: ${text}`),
    dropList("missing"),
    dropList("voter"),
    list(
      "Phases that did not complete",
      phases.filter(({ status }) => !["completed", "partial", "skipped"].includes(status)),
      ({ id, status, reason }) => `${id}: ${phaseState(status, record)}${reason ? `: ${reason}` : ""}`,
    ),
    list(
      "Phases skipped",
      phases.filter(({ status }) => status === "skipped"),
      ({ id, reason }) => `${id}${reason ? `: ${reason}` : ""}`,
    ),
    list(
      "Cut by take",
      cuts,
      ({ phase, reference, cut }) => `${plural(cut, "element")} from ${reference}${phase ? ` in ${phase}` : ""}`,
    ),
    list(
      "Writes refused",
      agents.flatMap(({ id, refused = [] }) => refused.map((write) => ({ id, ...write }))),
      ({ id, path, reason }) => `${id}: ${path}: ${reason}`,
    ),
    list(
      "Left changed by dropped work",
      agents.filter(({ status, changed }) => status === "dropped" && changed?.length),
      ({ id, changed = [] }) => `${id}: ${changed.join(", ")}`,
    ),
    list(
      "Accepted only after rejected submissions",
      agents.filter(({ status, rejections }) => status === "completed" && rejections),
      ({ id, rejections }) => `${id}${summaries.get(id)}: ${rejections} rejected`,
    ),
    list(
      "Compacted, so earlier turns were seen only as a summary",
      agents.filter(({ compactions }) => compactions),
      ({ id, compactions = 0 }) => `${id}${summaries.get(id)}: ${plural(compactions, "compaction")}`,
    ),
    dropList("retried"),
    dropList("redone"),
    list("Phases that no case reached", otherCases?.unreached ?? [], (path) => path),
    list(
      "Other cases, where the status or the shape of the value differs",
      otherCases?.cases ?? [],
      ({ what, status, value }) => `If ${what}: ${status}, ${partsChanged(value, usual)}`,
    ),
    otherCases?.untried ? `${plural(otherCases.untried, "further case")} of this large run went untried.` : "",
  ];
  return sections.filter(Boolean).join("\n\n");
}

/** Of an object, only the members that differ from the usual case's, since a line has room for little. */
function partsChanged(value: Json, usual: Json): string {
  if (!isJsonObject(value) || !isJsonObject(usual)) return safeJson(value, 0);
  const members = Object.entries(value).filter(([key, member]) => canonical(member) !== canonical(usual[key] ?? null));
  const texts = members.map(([key, member]) => `${key}: ${safeJson(member, 0)}`);
  return texts.sort((a, b) => a.length - b.length).join(", ") || "the same value";
}

function list<T>(title: string, entries: T[], describe: (entry: T) => string): string {
  if (entries.length === 0) return "";
  const lines = entries.slice(0, ENTRIES_LISTED).map((each) => `- ${entry(describe(each))}`);
  if (entries.length > lines.length) lines.push(`- and ${entries.length - lines.length} more`);
  return [`${title} (${entries.length}):`, ...lines].join("\n");
}

/** A long text loses its middle, since a message may end in the path of a patch that was kept. */
function entry(text: string): string {
  const shown = truncate(label(text), ENTRY_WIDTH);
  const path =
    shown.endsWith("…") && /\s(?:at|in) (?:\/|\w:\\)(?!.*\s(?:at|in) \/).*$/.exec(text.slice(-LONGEST_PATH))?.[0];
  return path ? `${truncate(label(text.slice(0, -path.length)), ENTRY_WIDTH)} ${label(path)}` : shown;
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

// The lists that come before a report: all that was dropped, skipped, cut or left open.
import { canonical, isJsonObject, type Json } from "../../ir/common/json.ts";
import type { PhaseRecord, Question, RunRecord } from "../../runtime/contracts/record.ts";
import { type Drop, FATES, withoutRepeats } from "./drops.ts";
import { label } from "./progress-text.ts";
import { phaseState } from "./states.ts";
import { plural, safeJson, sanitize, truncate } from "./terminal.ts";

const ENTRIES_LISTED = 20;

const PHASES_IN_A_LINE = 6;

const ENTRY_WIDTH = 240;

const LONGEST_PATH = 1000;

export function caveats(record: RunRecord, drops: Drop[]): string {
  const { phases, cuts, questions = [], otherCases, value: usual } = record;
  const agents = phases.flatMap((phase) => phase.agents);
  const summaries = new Map(agents.map(({ id, summary }) => [id, ` (${truncate(label(summary), 60)})`]));
  const told = withoutRepeats(drops);
  const dropList = (fate: Drop["fate"]) =>
    list(
      FATES[fate],
      told.filter((drop) => drop.fate === fate),
      ({ id, about, code, message }) => `${id}${about && ` (${about})`}: ${code}: ${message}`,
    );
  const sections = [
    questionList(questions),
    dropList("missing"),
    dropList("voter"),
    phaseList(
      "Phases that did not complete",
      phases.filter(({ status }) => !["completed", "partial", "skipped"].includes(status)),
      ({ status, reason }) =>
        `${phaseState(status, record)}${reason && !record.reason?.includes(reason) ? `: ${reason}` : ""}`,
    ),
    phaseList(
      "Phases skipped",
      phases.filter(({ status }) => status === "skipped"),
      ({ reason }) => reason ?? "",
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
    otherCases?.untried ? "This run is large, so further cases went untried." : "",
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

/** A question is given whole, since nobody should approve what they could not read. */
function questionList(questions: Question[]): string {
  return section("Questions that wait for an answer", questions, ({ id, text, draft }) => {
    const whole = draft === undefined ? text : `${text}\nDraft: ${safeJson(draft)}`;
    return `${label(id)}: ${sanitize(whole)
      .trim()
      .replace(/\n(?=.)/g, "\n  ")}`;
  });
}

/** Phases with the same fate share a line. */
function phaseList(title: string, phases: PhaseRecord[], fateOf: (phase: PhaseRecord) => string): string {
  const rows = [...Map.groupBy(phases, fateOf)].flatMap(([fate, same]) =>
    Array.from({ length: Math.ceil(same.length / PHASES_IN_A_LINE) }, (_, row) => {
      const ids = same.slice(row * PHASES_IN_A_LINE, (row + 1) * PHASES_IN_A_LINE).map(({ id }) => id);
      return `${ids.join(", ")}${fate && `: ${fate}`}`;
    }),
  );
  return section(title, rows, clipped, phases.length);
}

function list<T>(title: string, entries: T[], describe: (entry: T) => string): string {
  return section(title, entries, (entry) => clipped(describe(entry)));
}

function section<T>(title: string, entries: T[], describe: (entry: T) => string, count = entries.length): string {
  if (entries.length === 0) return "";
  const lines = entries.slice(0, ENTRIES_LISTED).map((each) => `- ${describe(each)}`);
  if (entries.length > lines.length) lines.push(`- and ${entries.length - lines.length} more`);
  return [`${title} (${count}):`, ...lines].join("\n");
}

/** A long text loses its middle, since a message may end in the path of a patch that was kept. */
export function clipped(text: string): string {
  const shown = truncate(label(text), ENTRY_WIDTH);
  const path =
    shown.endsWith("…") && /\s(?:at|in) (?:\/|\w:\\)(?!.*\s(?:at|in) \/).*$/.exec(text.slice(-LONGEST_PATH))?.[0];
  return path ? `${truncate(label(text.slice(0, -path.length)), ENTRY_WIDTH)} ${label(path)}` : shown;
}

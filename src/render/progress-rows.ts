import type { AgentView, PhaseView, RunView } from "../../runtime/contracts/record.ts";
import { delays } from "./progress-delays.ts";
import {
  type Canvas,
  dotted,
  draw,
  duration,
  fitting,
  flow,
  label,
  type Span,
  spending,
  tally,
  widthOf,
} from "./progress-text.ts";
import { pad, plural, type Tone, truncate } from "./terminal.ts";

type Status = RunView["status"] | PhaseView["status"] | AgentView["status"];

const MARKS: Record<Status, readonly [string, Tone]> = {
  planned: ["○", "muted"],
  conditional: ["◇", "muted"],
  queued: ["◌", "muted"],
  running: ["●", "accent"],
  completed: ["✓", "success"],
  partial: ["◐", "warning"],
  dropped: ["✗", "error"],
  failed: ["✗", "error"],
  skipped: ["–", "muted"],
  paused: ["‖", "warning"],
  cancelled: ["■", "warning"],
  interrupted: ["■", "warning"],
};
const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
/** How often a live display should be drawn. */
export const FRAME_MS = 100;
const LONGEST_PHASE_ID = 20;
const QUESTIONS_SHOWN = 2;
export function toneOf(status: Status): Tone {
  return MARKS[status][1];
}

export function mark(status: Status, now: number): Span {
  const [symbol, tone] = MARKS[status];
  return [`${status === "running" ? SPINNER.charAt(Math.floor(now / FRAME_MS) % SPINNER.length) : symbol} `, tone];
}

export function hasEnded(phase: PhaseView): boolean {
  return !["planned", "conditional", "queued", "running"].includes(phase.status);
}

/** Brand, workflow, status, elapsed time, phases, counts and spending. */
export function headerLines(view: RunView, canvas: Canvas): string[] {
  const state = dotted([
    [view.status, toneOf(view.status)],
    [duration((view.endedAt ?? canvas.now) - view.startedAt), "muted"],
    [`${view.phases.filter(hasEnded).length}/${plural(view.phases.length, "phase")}`, "muted"],
  ]);
  const name = truncate(label(view.workflow), Math.max(8, canvas.width - widthOf(state) - 8));
  const totals = [
    ...tally(view.counts, ["completed", "dropped", "running", "queued", "reused"]),
    ...spending(view.usage).map((text): Span => [text, "muted"]),
  ];
  const waits = delays(view, canvas.now).flatMap(({ text, hasEnd }) => (hasEnd ? text : []));
  return [
    draw([["ultra ", "accent"], [name, "bold"], ["  "], ...state], canvas),
    ...(view.dryRun ? [draw([["dry run: the results are made up", "warning"]], canvas)] : []),
    ...flow(totals, 0, canvas),
    ...[...questionNotes(view, QUESTIONS_SHOWN), ...waits, ...unpricedNote(view)].map((text) =>
      draw([[label(text), "warning"]], canvas),
    ),
    ...(view.reason ? [draw([[label(view.reason), toneOf(view.status)]], canvas)] : []),
  ];
}

export function questionNotes({ questions = [] }: RunView, most = questions.length): string[] {
  const notes = questions.slice(0, most).map(({ id, summary }) => `${id}: waits for your answer: ${summary}`);
  return questions.length > most ? [...notes, `and ${plural(questions.length - most, "more question")}`] : notes;
}

/** Empty unless the run has a `maxCost` that some of its work escapes. */
export function unpricedNote({ phases }: RunView): string[] {
  const models = new Set(
    phases.flatMap(({ agents }) => agents.flatMap(({ unpriced, model }) => (unpriced ? model : []))),
  );
  return models.size > 0 ? [`maxCost does not limit ${[...models].join(", ")}: Pi has no price for it.`] : [];
}

/** The columns that the ids and the fractions of these phases need in order to line up. */
interface PhaseColumns {
  id: number;
  fraction: number;
}

export function phaseColumns(phases: PhaseView[]): PhaseColumns {
  const widest = (text: (phase: PhaseView) => string) =>
    phases.reduce((most, phase) => Math.max(most, text(phase).length), 0);
  return {
    id: Math.min(
      LONGEST_PHASE_ID,
      widest((phase) => phase.id),
    ),
    fraction: widest(fraction),
  };
}

function fraction({ items, rounds }: PhaseView): string {
  if (rounds) return `${items.total}/${rounds.max}`;
  return `${items.completed}/${items.total}${items.known ? "" : "+"}`;
}

/** For a repeat that has begun. */
export function roundsNote(phase: PhaseView): Span[] {
  const { rounds, items } = phase;
  if (!rounds) return [];
  if (!hasEnded(phase)) return [[`round ${items.total} of ${rounds.max}`, "accent"]];
  return [
    rounds.done === false
      ? [`not done after ${plural(items.total, "round")}`, "warning"]
      : [plural(items.total, "round"), "muted"],
  ];
}

function bar({ items, rounds }: PhaseView, cells: number): Span[] {
  const share = (count: number) => Math.floor((count / (rounds && !rounds.done ? rounds.max : items.total)) * cells);
  const dropped = items.dropped > 0 ? Math.max(1, share(items.dropped)) : 0;
  const completed = Math.max(0, share(items.completed + items.dropped) - dropped);
  return [
    ["━".repeat(completed), "success"],
    ["╍".repeat(dropped), "error"],
    ["─".repeat(cells - completed - dropped), "muted"],
  ];
}

function waitingNote(phase: PhaseView): string {
  if (hasEnded(phase) || phase.kind !== "fanout") return phase.status === "completed" ? "no items" : phase.status;
  return `${phase.status} · ${phase.items.known ? plural(phase.items.total, "item") : "items not known yet"}`;
}

export function phaseLine(phase: PhaseView, columns: PhaseColumns, canvas: Canvas): string {
  const waiting = ["planned", "conditional", "skipped"].includes(phase.status);
  const id = pad(truncate(label(phase.id), columns.id), columns.id + 2);
  const head: Span[] = [["  "], mark(phase.status, canvas.now), [id, waiting ? "muted" : "bold"]];
  const reason: Span[] = phase.reason ? [[label(phase.reason), toneOf(phase.status)]] : [];
  if (waiting || phase.items.total === 0) {
    return draw([...head, ...dotted([[waitingNote(phase), toneOf(phase.status)], ...reason])], canvas);
  }
  head.push(...bar(phase, canvas.width < 72 ? 8 : 16), [` ${fraction(phase).padStart(columns.fraction)}`]);
  const facts = [...reason, ...roundsNote(phase), ...tally(phase.counts, ["dropped", "running", "queued", "reused"])];
  if (facts.length > 0) head.push(["  "]);
  return draw([...head, ...fitting(facts, canvas.width - widthOf(head))], canvas);
}

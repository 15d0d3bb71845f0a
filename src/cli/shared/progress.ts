import type { PhaseView, RunRecord, RunView } from "../../../runtime/contracts/record.ts";
import type { LiveRun } from "../../project/live-run.ts";
import { renderProgress } from "../../render/progress.ts";
import { delays } from "../../render/progress-delays.ts";
import { questionNotes, roundsNote, unpricedNote } from "../../render/progress-rows.ts";
import { label } from "../../render/progress-text.ts";
import { paintFor } from "../../render/terminal.ts";
import { tell } from "./output.ts";

const LIVE_HEIGHT = 30;
/** In a log, a phase whose counts are all that changed gets a line no more often than this. */
const COUNT_INTERVAL_MS = 5000;
/** In a log, a delay of unknown length gets a line at this age, and again each time that its age has doubled. */
const FIRST_DELAY_LINE_MS = 5000;

/** Draws on standard error until the run ends: a live picture on a terminal, and otherwise plain lines. */
export function showProgress(run: LiveRun, isHeld = () => false): Promise<RunRecord> {
  const start = process.stderr.isTTY && process.env.TERM !== "dumb" ? livePicture : plainLines;
  let current: ((view: RunView) => void) | undefined;
  const draw = (view: RunView) => {
    // While it is held, a question is written below it, so it begins anew afterwards.
    current = isHeld() ? undefined : (current ?? start());
    current?.(view);
  };
  run.watch(true, draw);
  return run.done.finally(() => {
    draw(run.view());
    if (process.stderr.isTTY) process.stderr.write("\n");
  });
}

function livePicture(): (view: RunView) => void {
  const paint = paintFor(process.stderr);
  let drawn = 0;
  return (view) => {
    const { columns, rows } = process.stderr;
    // What scrolls off the screen cannot be redrawn.
    const height = Math.max(4, Math.min(LIVE_HEIGHT, (rows || 24) - 2));
    const lines = renderProgress(view, { width: (columns || 80) - 1, height, paint });
    const up = drawn > 0 ? `\x1b[${drawn}A` : "";
    process.stderr.write(`\r${up}${lines.map((line) => `${line}\x1b[K\n`).join("")}\x1b[J`);
    drawn = lines.length;
  };
}

function plainLines(): (view: RunView) => void {
  const phases = new Map<string, { status: string; line: string; at: number }>();
  const said = new Set<string>();
  const isNew = (line: string) => !said.has(line) && Boolean(said.add(line));
  const phaseNews = (phase: PhaseView): string[] => {
    if (phase.status === "planned" || phase.status === "conditional") return [];
    const now = { status: phase.status, line: phaseLine(phase), at: performance.now() };
    const last = phases.get(phase.id);
    if (
      last?.line === now.line ||
      (last?.status === now.status && !phase.rounds && now.at - last.at < COUNT_INTERVAL_MS)
    )
      return [];
    phases.set(phase.id, now);
    return [now.line];
  };
  let dueAt = new Map<string, number>();
  const delayNews = (view: RunView): string[] => {
    const current = delays(view, Date.now()).map((delay) => {
      const due = dueAt.get(delay.key) ?? (delay.hasEnd ? 0 : FIRST_DELAY_LINE_MS);
      return { ...delay, due, isDue: delay.age >= due };
    });
    dueAt = new Map(
      current.map(({ key, age, due, isDue }) => [key, isDue ? 2 * Math.max(age, FIRST_DELAY_LINE_MS) : due]),
    );
    return current.filter(({ isDue }) => isDue).map(({ text }) => text);
  };
  return (view) => {
    const lines = [
      ...[`${view.workflow}: run ${view.runId}`].filter(isNew),
      ...view.phases.flatMap((phase) => [...dropLines(phase).filter(isNew), ...phaseNews(phase)]),
      ...delayNews(view),
      ...[...questionNotes(view), ...unpricedNote(view)].filter(isNew),
      ...(view.reason ? [view.reason].filter(isNew) : []),
    ];
    tell(lines.map(label).join("\n"));
  };
}

function phaseLine(phase: PhaseView): string {
  const { id, kind, status, reason, items } = phase;
  const rounds = roundsNote(phase).map(([text]) => `, ${text}`);
  const counted = kind === "fanout" && items.total > 0;
  const done = counted ? `, ${items.completed}/${items.total}${items.known ? "" : "+"} done` : "";
  const dropped = counted && items.dropped > 0 ? `, ${items.dropped} dropped` : "";
  return `${id}: ${status}${rounds}${done}${dropped}${reason ? ` (${reason})` : ""}`;
}

function dropLines({ agents }: PhaseView): string[] {
  return agents.flatMap(({ id, problem, fallback }) =>
    problem
      ? [`${id}: ${fallback === "first" ? "passed to the fallback" : "dropped"}, ${problem.code}: ${problem.message}`]
      : [],
  );
}

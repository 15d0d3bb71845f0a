import type { AgentView, PhaseView, RunView } from "../../runtime/contracts/record.ts";
import { agentBlock, agentLine } from "./progress-agents.ts";
import { hasEnded, headerLines, phaseColumns, phaseLine } from "./progress-rows.ts";
import { type Canvas, draw } from "./progress-text.ts";
import { type Paint, plain, plural } from "./terminal.ts";

export { FRAME_MS } from "./progress-rows.ts";

/** After a view is built, this many times that duration passes before the next, so a large run is drawn less often. */
export const REST_PER_DRAW = 20;

export interface ProgressOptions {
  width: number;
  /** The most lines to return. */
  height: number;
  /** Compact shows the running and the dropped agents, a line each. Expanded shows all, with their evidence. */
  expanded?: boolean;
  paint?: Paint;
  now?: number;
}

/** The order in which agents get the room that there is. */
const COMPACT: AgentView["status"][] = ["running", "dropped"];
const EXPANDED: AgentView["status"][] = ["running", "dropped", "completed", "queued"];

/** A run, phase first, in lines that fit the width. Only what is shown is formatted. */
export function renderProgress(view: RunView, options: ProgressOptions): string[] {
  const { width, height, expanded = false, paint = plain, now = Date.now() } = options;
  const canvas = { width, paint, now };
  const header = headerLines(view, canvas);
  const room = height - header.length;
  const body =
    view.phases.length > room
      ? phaseWindow(view.phases, room, canvas)
      : phasesWithAgents(view.phases, room, expanded, canvas);
  return [...header, ...body].slice(0, height);
}

/** The phases around the first that has not ended, or the first that went wrong. */
function phaseWindow(phases: PhaseView[], room: number, canvas: Canvas): string[] {
  const size = Math.max(1, room - 1);
  const open = phases.findIndex((phase) => !hasEnded(phase));
  const focus = open >= 0 ? open : phases.findIndex(({ status }) => status !== "completed" && status !== "skipped");
  const start = Math.max(0, Math.min((focus >= 0 ? focus : phases.length) - (size > 2 ? 1 : 0), phases.length - size));
  const shown = phases.slice(start, start + size);
  const columns = phaseColumns(shown);
  const hidden = `  … ${plural(start, "earlier phase")}, ${phases.length - start - shown.length} later`;
  return [...shown.map((phase) => phaseLine(phase, columns, canvas)), draw([[hidden, "muted"]], canvas)];
}

function phasesWithAgents(phases: PhaseView[], room: number, expanded: boolean, canvas: Canvas): string[] {
  const statuses = expanded ? EXPANDED : COMPACT;
  const wanted = (phase: PhaseView) => statuses.reduce((sum, status) => sum + phase.counts[status], 0);
  const format = (agent: AgentView) => (expanded ? agentBlock(agent, canvas) : [agentLine(agent, canvas)]);
  const total = phases.reduce((sum, phase) => sum + wanted(phase), 0);
  const spare = room - phases.length;
  let blocks = allot(phases, statuses, spare, format);
  if (blocks.size < total) blocks = allot(phases, statuses, spare - 1, format);

  const columns = phaseColumns(phases);
  const lines = phases.flatMap((phase) => [
    phaseLine(phase, columns, canvas),
    ...phase.agents.flatMap((agent) => blocks.get(agent) ?? []),
  ]);
  const hidden = total - blocks.size;
  if (hidden > 0 && spare > 0) lines.push(draw([[`  … ${plural(hidden, "more agent")}`, "muted"]], canvas));
  return lines;
}

function allot(
  phases: PhaseView[],
  statuses: AgentView["status"][],
  room: number,
  format: (agent: AgentView) => string[],
): Map<AgentView, string[]> {
  const blocks = new Map<AgentView, string[]>();
  let left = room;
  for (const agent of byUrgency(phases, statuses)) {
    const block = format(agent);
    left -= block.length;
    if (left < 0) break;
    blocks.set(agent, block);
  }
  return blocks;
}

/** Phases take turns, so that a large one does not hide those that run beside it. */
function* byUrgency(phases: PhaseView[], statuses: AgentView["status"][]): Generator<AgentView> {
  for (const status of statuses) {
    let queues = phases
      .filter((phase) => phase.counts[status] > 0)
      .map((phase) => phase.agents.filter((agent) => agent.status === status));
    for (let turn = 0; queues.length > 0; turn++) {
      queues = queues.filter((queue) => turn < queue.length);
      for (const queue of queues) yield* queue.slice(turn, turn + 1);
    }
  }
}

/** A copy that is small enough to send or keep: its counts are complete, but it lists only the most urgent agents. */
export function abridge(view: RunView, agents: number): RunView {
  const kept = new Set<AgentView>();
  for (const agent of byUrgency(view.phases, EXPANDED)) {
    if (kept.size === agents) break;
    kept.add(agent);
  }
  const { runId, workflow, status, reason, dryRun, startedAt, endedAt, counts, usage } = view;
  const questions = view.questions
    ?.slice(0, agents)
    .map(({ id, summary, text }) => ({ id, summary: summary.slice(0, 200), text: text.slice(0, 200) }));
  const phases = view.phases.map(({ id, kind, status, reason, items, rounds, counts, agents }) => ({
    ...{ id, kind, status, reason, items, rounds, counts },
    agents: agents.filter((agent) => kept.has(agent)).map(withoutBulk),
  }));
  return {
    runId,
    workflow,
    status,
    reason,
    dryRun,
    startedAt,
    endedAt,
    counts,
    usage,
    phases,
    ...(questions && { questions }),
  };
}

function withoutBulk(agent: AgentView): AgentView {
  const { summary, problem } = agent;
  return {
    ...agent,
    summary: summary.slice(0, 200),
    problem: problem && { code: problem.code, message: problem.message.slice(0, 200), retryable: problem.retryable },
  };
}

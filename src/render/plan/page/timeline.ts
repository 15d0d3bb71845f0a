import type { AgentView, PhaseRecord, RunRecord } from "../../../../runtime/contracts/record.ts";
import { agentState } from "../../states.ts";
import { keyOf } from "./inner-records.ts";
import { html, type Markup } from "./markup.ts";
import { elapsed } from "./run.ts";
import { agentFigures } from "./work.ts";

interface Bar {
  phase: PhaseRecord;
  agent: AgentView;
  start: number;
  end: number;
}

const MOST_BARS = 5000;
/** A longer gap with nothing running is the wait for a resume. It is cut out, or it would squeeze the bars to nothing. */
const LONGEST_IDLE_MS = 10_000;
const TICKS = [0, 0.25, 0.5, 0.75, 1];

/** An agent that has not ended has been at work until now or, in a run that was killed, until its last sign of life. */
export function endsIn({ phases, status, endedAt: runEnd }: RunRecord): (agent: AgentView) => number {
  const agents = phases.flatMap((phase) => phase.agents);
  const latest = agents.reduce((most, { startedAt = 0, endedAt = startedAt }) => Math.max(most, endedAt), 0);
  const end = runEnd ?? (status === "running" ? Date.now() : latest);
  return ({ endedAt }) => endedAt ?? end;
}

export function timeline(record: RunRecord, endOf: (agent: AgentView) => number): Markup | false {
  const { bars, length, idle } = barsOf(record, endOf);
  if (bars.length === 0) return false;
  const drawn = bars.filter(({ agent }, index) => index < MOST_BARS || agent.status !== "completed");
  const rows = [...Map.groupBy(drawn, ({ phase }) => phase)].map(([phase, own]) => row(phase, own, length, record));
  const ticks = TICKS.map((share) => html`<span>${elapsed(share * length)}</span>`);
  return html`<section id="timeline"><h2>Timeline</h2>
    ${idle > 0 && html`<p class="hint">It leaves out ${elapsed(idle)} in which nothing ran.</p>`}
    ${drawn.length < bars.length && html`<p class="hint">Of ${bars.length} agents and commands, the first ${MOST_BARS} and all that did not complete are drawn.</p>`}
    <div class="timeline"><span></span><div class="ticks">${ticks}</div>${rows}</div></section>`;
}

/** In order of their start, with times counted from the first. */
function barsOf(
  { phases }: RunRecord,
  endOf: (agent: AgentView) => number,
): { bars: Bar[]; length: number; idle: number } {
  const timed = phases
    .flatMap((phase) =>
      phase.agents.flatMap((agent) => {
        const { startedAt: start } = agent;
        return start === undefined ? [] : [{ phase, agent, start, end: endOf(agent) }];
      }),
    )
    .sort((a, b) => a.start - b.start);
  const first = timed[0]?.start ?? 0;
  let latest = first;
  let idle = 0;
  const bars = timed.map((bar) => {
    if (bar.start - latest > LONGEST_IDLE_MS) idle += bar.start - latest;
    latest = Math.max(latest, bar.end);
    return { ...bar, start: bar.start - first - idle, end: bar.end - first - idle };
  });
  return { bars, length: Math.max(1, latest - first - idle), idle };
}

function row(phase: PhaseRecord, bars: Bar[], length: number, record: RunRecord): Markup {
  const laneEnds: number[] = [];
  const percent = (time: number) => ((100 * time) / length).toFixed(2);
  const drawn = bars.map(({ agent, start, end }, index) => {
    const free = laneEnds.findIndex((laneEnd) => laneEnd <= start);
    const lane = free < 0 ? laneEnds.length : free;
    laneEnds[lane] = end;
    const state = agentState(agent, record);
    const title = [
      `${agent.id}: ${agent.summary}`,
      `${state} · ${agentFigures(agent, end - start)}`,
      agent.problem?.message,
    ].filter(Boolean);
    return html`<button data-agent="${agent.id}" tabindex="${index === 0 ? 0 : -1}" class="bar ${state}${agent.reused && " reused"}" title="${title.join("\n")}"
      style="left:${percent(start)}%;width:${percent(end - start)}%;--lane:${lane}"></button>`;
  });
  return html`<button class="link" data-go="${keyOf(0, phase.id)}">${phase.id}</button>
    <div class="lanes" style="--lanes:${laneEnds.length}">${drawn}</div>`;
}

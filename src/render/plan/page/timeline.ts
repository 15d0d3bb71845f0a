import type { AgentView, PhaseRecord, RunRecord } from "../../../../runtime/contracts/record.ts";
import { keyOf } from "./graph.ts";
import { html, type Markup } from "./markup.ts";
import { agentFigures, elapsed, phaseSpending } from "./run.ts";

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

export function timeline(record: RunRecord): Markup | false {
  const { bars, length, idle } = barsOf(record);
  if (bars.length === 0) return false;
  const drawn = bars.filter(({ agent }, index) => index < MOST_BARS || agent.status === "dropped");
  const rows = [...Map.groupBy(drawn, ({ phase }) => phase)].map(([phase, own]) => row(phase, own, length));
  const ticks = TICKS.map((share) => html`<span>${elapsed(share * length)}</span>`);
  return html`<section id="timeline"><h2>Timeline</h2>
    ${idle > 0 && html`<p class="hint">It leaves out ${elapsed(idle)} in which nothing ran.</p>`}
    ${drawn.length < bars.length && html`<p class="hint">Of ${bars.length} agents and commands, the first ${MOST_BARS} and all dropped ones are drawn.</p>`}
    <div class="timeline"><span></span><div class="ticks">${ticks}</div><span></span>${rows}</div></section>`;
}

/** In order of their start, with times counted from the first. */
function barsOf({ phases, endedAt: runEnd }: RunRecord): { bars: Bar[]; length: number; idle: number } {
  const timed = phases
    .flatMap((phase) =>
      phase.agents.flatMap((agent) => {
        const { startedAt: start, endedAt, activeAt } = agent;
        return start === undefined ? [] : [{ phase, agent, start, end: endedAt ?? activeAt ?? runEnd ?? start }];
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

function row(phase: PhaseRecord, bars: Bar[], length: number): Markup {
  const laneEnds: number[] = [];
  const percent = (time: number) => ((100 * time) / length).toFixed(2);
  const drawn = bars.map(({ agent, start, end }) => {
    const free = laneEnds.findIndex((laneEnd) => laneEnd <= start);
    const lane = free < 0 ? laneEnds.length : free;
    laneEnds[lane] = end;
    const title = [`${agent.id}: ${agent.summary}`, agentFigures(agent), agent.problem?.message].filter(Boolean);
    return html`<i class="bar ${agent.status}${agent.reused && " reused"}" title="${title.join("\n")}"
      style="left:${percent(start)}%;width:${percent(end - start)}%;--lane:${lane}"></i>`;
  });
  return html`<button class="link" data-go="${keyOf(0, phase.id)}">${phase.id}</button>
    <div class="lanes" style="--lanes:${laneEnds.length}">${drawn}</div><span class="hint">${phaseSpending(phase)}</span>`;
}

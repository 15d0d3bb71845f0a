import type { EdgeKind, LevelDescription, PhaseDescription } from "../description.ts";
import { marksOf, sizeOf } from "../facts.ts";
import { keyOf, type PhaseRun } from "./inner-records.ts";
import type { Layout } from "./layout.ts";
import { html, type Markup } from "./markup.ts";
import { outcomeOf } from "./run.ts";

export const EDGE_NAMES: Record<EdgeKind, string> = {
  data: "results",
  stream: "streamed results",
  failures: "failures",
  condition: "condition",
  order: "order only",
};

const ICONS = {
  prompt: "M8 1.5l1.7 4.8 4.8 1.7-4.8 1.7L8 14.5l-1.7-4.8L1.5 8l4.8-1.7z",
  command: "M2.5 4l4 4-4 4M8.5 12.5h5",
  call: "M2 2h5v5H2zM9 9h5v5H9zM4.5 7v4.5H9",
  block: "M2 2h12v12H2zM5 6h6M5 10h6",
  apply: "M8 2v8M5 7l3 3 3-3M3 13h10",
  ask: "M5.5 5.5a2.5 2.5 0 1 1 2.5 3v2M8 13v.5",
  value: "M3 6h10M3 10h10",
};

export function arrowheads(): Markup {
  const markers = Object.keys(EDGE_NAMES).map(
    (kind) => html`<marker id="arrow-${kind}" class="${kind}" viewBox="0 0 10 10" refX="8" refY="5" markerWidth="9"
      markerHeight="9" markerUnits="userSpaceOnUse" orient="auto"><path d="M0 0L10 5L0 10z"/></marker>`,
  );
  return html`<svg class="defs" aria-hidden="true"><defs>${markers}</defs></svg>`;
}

export function legend(workflows: LevelDescription[]): Markup {
  const used = new Set<string>(workflows.flatMap(({ edges }) => edges.map(({ kind }) => kind)));
  const entries = Object.entries(EDGE_NAMES)
    .filter(([kind]) => used.has(kind))
    .map(
      ([kind, name]) =>
        html`<li><svg width="30" height="10" aria-hidden="true"><path class="line ${kind}" d="M1 5H29"/></svg>${name}</li>`,
    );
  return html`<ul class="legend">${entries}</ul>`;
}

/** Cards come in blocks, so that the browser can leave those far out of view without layout. */
const BLOCK_CARDS = 60;

export function graph(
  workflow: LevelDescription,
  name: string,
  index: number,
  layout: Layout | undefined,
  ran: Map<string, PhaseRun>,
): Markup {
  const card = (phase: PhaseDescription) => {
    const record = ran.get(keyOf(index, phase.id));
    const corner = layout?.cards.get(phase.id);
    return html`<button class="card ${phase.form} ${phase.kind} ${record?.status ?? `runs-${phase.runs}`}"
      ${corner && html`style="left:${Math.round(corner.x)}px;top:${Math.round(corner.y)}px"`}
      data-key="${keyOf(index, phase.id)}" tabindex="${phase === workflow.phases[0] ? 0 : -1}">${face(phase, record)}</button>`;
  };
  const group = html`role="group" aria-label="Phases of ${name}"`;
  if (!layout) {
    return html`<p class="hint">It is too large for a graph, so it is shown by stage. Select a phase to mark its neighbours.</p>
      <div class="canvas"><div class="phases by-stage" ${group}>${byStage(workflow.phases, card)}</div></div>`;
  }
  const edges = layout.paths.map(
    ({ edge, path }) =>
      html`<path class="line edge ${edge.kind}" d="${path}" data-from="${keyOf(index, edge.from)}" data-to="${keyOf(index, edge.to)}"/>`,
  );
  return html`<div class="canvas" tabindex="-1">
    <div class="phases by-graph" ${group} style="width:${Math.ceil(layout.width)}px;height:${Math.ceil(layout.height)}px">
    <svg aria-hidden="true">${edges}</svg>${workflow.phases.map(card)}</div></div>`;
}

function byStage(phases: PhaseDescription[], card: (phase: PhaseDescription) => Markup): Markup[] {
  const blocks: Markup[][] = [];
  let cards = BLOCK_CARDS;
  for (const [stage, members] of Map.groupBy(phases, (phase) => phase.stage)) {
    for (let start = 0; start < members.length; start += BLOCK_CARDS) {
      if (cards >= BLOCK_CARDS) {
        blocks.push([]);
        cards = 0;
      }
      const rows = members.slice(start, start + BLOCK_CARDS);
      blocks.at(-1)?.push(html`${start === 0 && html`<div class="band">Stage ${stage}</div>`}${rows.map(card)}`);
      cards += rows.length;
    }
  }
  return blocks.map((block) => html`<div class="cards">${block}</div>`);
}

function face(phase: PhaseDescription, record: PhaseRun | undefined): Markup {
  const size = record ? outcomeOf(record) : sizeOf(phase);
  const marks = marksOf(phase).map((mark) => html`<span class="mark" data-mark="${mark}">${mark}</span>`);
  return html`<span class="title"><svg viewBox="0 0 16 16" aria-hidden="true"><path d="${ICONS[phase.form]}"/></svg>
    <b>${phase.id}</b><span class="size">${size}</span></span>
    <span class="summary">${phase.step.summary.slice(0, 200)}</span>
    <span class="marks">${marks}</span>`;
}

import type { PhaseRecord } from "../../../../runtime/record.ts";
import type { EdgeKind, PhaseDescription, WorkflowDescription } from "../description.ts";
import { marksOf, sizeOf } from "../facts.ts";
import type { Layout } from "./layout.ts";
import { html, type Markup } from "./markup.ts";
import { outcomeOf } from "./run.ts";

export const EDGE_NAMES: Record<EdgeKind, string> = {
  data: "reads results",
  stream: "streams results",
  failures: "reads failures",
  condition: "decided by",
  order: "waits for",
};

const ICONS = {
  prompt: "M8 1.5l1.7 4.8 4.8 1.7-4.8 1.7L8 14.5l-1.7-4.8L1.5 8l4.8-1.7z",
  command: "M2.5 4l4 4-4 4M8.5 12.5h5",
  call: "M2 2h5v5H2zM9 9h5v5H9zM4.5 7v4.5H9",
};

/** Names a phase within the page. A phase's id holds no slash. */
export function keyOf(workflow: number, id: string): string {
  return `${workflow}/${id}`;
}

export function arrowheads(): Markup {
  const markers = Object.keys(EDGE_NAMES).map(
    (kind) => html`<marker id="arrow-${kind}" class="${kind}" viewBox="0 0 10 10" refX="8" refY="5" markerWidth="9"
      markerHeight="9" markerUnits="userSpaceOnUse" orient="auto"><path d="M0 0L10 5L0 10z"/></marker>`,
  );
  return html`<svg class="defs" aria-hidden="true"><defs>${markers}</defs></svg>`;
}

export function legend(workflows: WorkflowDescription[]): Markup {
  const used = new Set<string>(workflows.flatMap(({ edges }) => edges.map(({ kind }) => kind)));
  const entries = Object.entries(EDGE_NAMES)
    .filter(([kind]) => used.has(kind))
    .map(
      ([kind, name]) =>
        html`<li><svg width="30" height="10" aria-hidden="true"><path class="line ${kind}" d="M1 5H29"/></svg>${name}</li>`,
    );
  return html`<ul class="legend">${entries}</ul>`;
}

export function graph(
  workflow: WorkflowDescription,
  index: number,
  layout: Layout,
  ran: Map<string, PhaseRecord>,
): Markup {
  const edges = layout.paths.map(
    ({ edge, path }) =>
      html`<path class="line edge ${edge.kind}" d="${path}" data-from="${keyOf(index, edge.from)}" data-to="${keyOf(index, edge.to)}"/>`,
  );
  const cards = workflow.phases.map((phase, at) => {
    const { x, y } = layout.cards.get(phase.id) ?? { x: 0, y: 0 };
    const record = ran.get(phase.id);
    return html`<button class="card ${phase.form} ${phase.kind} ${record?.status ?? `runs-${phase.runs}`}"
      style="left:${Math.round(x)}px;top:${Math.round(y)}px" data-key="${keyOf(index, phase.id)}"
      tabindex="${at === 0 ? 0 : -1}" aria-controls="panel">${face(phase, record)}</button>`;
  });
  const bands = layout.bands.map(({ stage, y }) => html`<div class="band" style="top:${y}px">Stage ${stage}</div>`);
  return html`${layout.style === "stages" && html`<p class="hint">Shown by stage, because of its size. Select a phase to see its edges.</p>`}
    <div class="scroller" tabindex="-1"><div class="graph by-${layout.style}" role="group" aria-label="Phases of ${workflow.name}"
      style="width:${Math.ceil(layout.width)}px;height:${Math.ceil(layout.height)}px">
      ${bands}<svg aria-hidden="true">${edges}</svg>${cards}
    </div></div>`;
}

function face(phase: PhaseDescription, record: PhaseRecord | undefined): Markup {
  const size = record ? outcomeOf(record) : sizeOf(phase);
  const marks = marksOf(phase).map((mark) => html`<span class="mark" data-mark="${mark}">${mark}</span>`);
  return html`<span class="title"><svg viewBox="0 0 16 16" aria-hidden="true"><path d="${ICONS[phase.form]}"/></svg>
    <b>${phase.id}</b><span class="size">${size}</span></span>
    <span class="summary">${phase.step.summary.slice(0, 200)}</span>
    <span class="marks">${marks.length > 0 ? marks : html`<span class="mark">read-only</span>`}</span>`;
}

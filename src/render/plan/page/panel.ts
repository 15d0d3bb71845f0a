import type { Json } from "../../../../ir/common/json.ts";
import type { PhaseRecord } from "../../../../runtime/contracts/record.ts";
import { plural } from "../../terminal.ts";
import type { Assignment, Edge, PhaseDescription, WorkflowDescription } from "../description.ts";
import { bodyOf, type Fact, factsOf, shapeOf } from "../facts.ts";
import { block, fold } from "./blocks.ts";
import { EDGE_NAMES, keyOf } from "./graph.ts";
import { html, type Markup } from "./markup.ts";
import { phaseOutcome } from "./run.ts";

/** What the panel shows while no phase is selected. */
export function overview({ params, return: value, report }: WorkflowDescription): Markup {
  const args = params.map(({ name, value, required }): Fact => {
    if (value !== undefined) return { label: name, code: JSON.stringify(value) };
    return { label: name, text: required ? "Required, and not given." : "Not given." };
  });
  return html`<h2>Overview</h2>
    <p class="hint">Select a phase for its details. Arrow keys move between phases, and Escape comes back here.</p>
    ${args.length > 0 && html`<h3>Arguments</h3>${facts(args)}`}
    <h3>Returns</h3>${block(value)}
    ${report !== undefined && html`<h3>Reports</h3>${block(report)}`}`;
}

/** Each phase's panel, kept as text so that the browser parses it only when the phase is selected. */
export function details(workflow: WorkflowDescription, index: number, ran: Map<string, PhaseRecord>): Markup[] {
  const incoming = Map.groupBy(workflow.edges, ({ to }) => to);
  const outgoing = Map.groupBy(workflow.edges, ({ from }) => from);
  return workflow.phases.map((phase) => {
    const record = ran.get(phase.id);
    const { agent, known, step } = phase;
    return html`<script type="text/html" id="${keyOf(index, phase.id)}">
      <h2>${phase.id}</h2>
      <p class="kind">${shapeOf(phase)}</p>
      <p>${step.summary}</p>
      ${record && phaseOutcome(record)}
      ${facts(factsOf(phase))}
      ${links("Depends on", incoming.get(phase.id), "from", index)}
      ${links("Leads to", outgoing.get(phase.id), "to", index)}
      ${body(step)}
      ${agent?.schema !== undefined && fold(html`Schema of its result`, block(agent.schema))}
      ${known !== undefined && known.length > 0 && knownItems(known, phase)}
    </script>`;
  });
}

function facts(all: Fact[]): Markup {
  const rows = all.map(
    ({ label, code, text }) => html`<dt>${label}</dt><dd>${code && html`<code>${code}</code> `}${text}</dd>`,
  );
  return html`<dl>${rows}</dl>`;
}

function links(title: string, edges: Edge[] | undefined, end: "from" | "to", workflow: number): Markup | undefined {
  const entries = edges?.map(
    ({ [end]: id, kind }) =>
      html`<li><button class="link" data-go="${keyOf(workflow, id)}">${id}</button> (${EDGE_NAMES[kind]})</li>`,
  );
  return entries && html`<h3>${title}</h3><ul class="links">${entries}</ul>`;
}

function body(assignment: Assignment): Markup {
  const { label, text } = bodyOf(assignment);
  return html`<h3>${label}</h3><pre>${highlighted(text, assignment.awaits)}</pre>`;
}

/** Marks the references that only a run fills in. */
function highlighted(text: string, references: string[]): (Markup | string)[] {
  if (references.length === 0) return [text];
  const pattern = new RegExp(`(${references.map((reference) => reference.replace(/[^\w ]/g, "\\$&")).join("|")})`);
  return text.split(pattern).map((part, index) => (index % 2 === 1 ? html`<mark>${part}</mark>` : part));
}

function knownItems(known: (Assignment & { item: Json })[], { items }: PhaseDescription): Markup {
  const entries = known.map((assignment) => {
    const writes = assignment.writes && facts([{ label: "writes", code: assignment.writes.join(", ") }]);
    return fold(html`${assignment.summary}`, html`${writes}${body(assignment)}`);
  });
  const more = items.min - known.length;
  return html`<h3>Known items</h3>${entries}${more > 0 && html`<p class="hint">And ${plural(more, "more item")}.</p>`}`;
}

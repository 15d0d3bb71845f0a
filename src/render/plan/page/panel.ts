import type { Json } from "../../../../ir/common/json.ts";
import { plural } from "../../terminal.ts";
import type { Assignment, Edge, LevelDescription, PhaseDescription, WorkflowDescription } from "../description.ts";
import { bodyOf, type Fact, factsOf, shapeOf } from "../facts.ts";
import { names } from "../words.ts";
import { block, fold } from "./blocks.ts";
import { EDGE_NAMES } from "./graph.ts";
import { keyOf, type PhaseRun } from "./inner-records.ts";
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
export function details(workflow: LevelDescription, index: number, ran: Map<string, PhaseRun>): Markup[] {
  const incoming = Map.groupBy(workflow.edges, ({ to }) => to);
  const outgoing = Map.groupBy(workflow.edges, ({ from }) => from);
  return workflow.phases.flatMap((phase) => {
    const record = ran.get(keyOf(index, phase.id));
    const { agent, known, step, block: inner, schema = agent?.schema } = phase;
    const panel = html`<script type="text/html" id="${keyOf(index, phase.id)}">
      <h2>${phase.id}</h2>
      <p class="kind">${shapeOf(phase)}</p>
      <p>${step.summary}</p>
      ${record && phaseOutcome(record)}
      ${facts(factsOf(phase))}
      ${links("Depends on", incoming.get(phase.id), "from", index)}
      ${links("Leads to", outgoing.get(phase.id), "to", index)}
      ${body(step)}
      ${inner && inside(inner, index)}
      ${agent?.roles.map(({ name, instructions }) => fold(html`Instructions of the role ${name}`, block(instructions)))}
      ${schema !== undefined && fold(html`Schema of its result`, block(schema))}
      ${known !== undefined && known.length > 0 && knownItems(known, phase)}
    </script>`;
    return [panel, ...(inner ? details(inner, index, ran) : [])];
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

function inside({ phases, return: value }: LevelDescription, workflow: number): Markup {
  const entries = phases.map(
    (phase) =>
      html`<li><button class="link" data-go="${keyOf(workflow, phase.id)}">${phase.id}</button> (${shapeOf(phase)})</li>`,
  );
  return html`<h3>Inside</h3><ul class="links">${entries}</ul><h3>Returns</h3>${block(value)}`;
}

function body(assignment: Assignment): Markup | undefined {
  const shown = bodyOf(assignment);
  return shown && html`<h3>${shown.label}</h3><pre>${highlighted(shown.text, assignment.awaits)}</pre>`;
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
    const chosen = assignment.chosen?.length
      ? facts([{ label: "agent", text: assignment.chosen.join(", ") }])
      : undefined;
    return fold(html`${assignment.summary}`, html`${chosen}${writes}${body(assignment)}`);
  });
  const more = items.min - known.length;
  return html`<h3>Known items</h3>${entries}${more > 0 && html`<p class="hint">And ${plural(more, "more item")}.</p>`}`;
}

/** Every phase that may change files, at any depth, so that nobody has to open each to find out. */
export function changes(workflows: WorkflowDescription[]): Markup {
  const entries = workflows.flatMap((workflow, index) =>
    reachingProject(workflow)
      .filter(
        ({ runs, writes, agent, calls }) =>
          runs !== "no" && !calls && (writes.kind !== "nothing" || agent?.unconfined.length),
      )
      .map(({ id, step, known }) => {
        const paths = [...new Set((known?.length ? known : [step]).flatMap(({ writes = [] }) => writes))];
        const what = paths.length > 0 ? html`<code>${names(paths)}</code>` : "anything";
        return html`<li><button class="link" data-go="${keyOf(index, id)}">${id}</button> ${what}</li>`;
      }),
  );
  const list =
    entries.length > 0 ? html`<ul>${entries}</ul>` : html`<p>Nothing. No phase changes the project's files.</p>`;
  return html`<section id="changes"><h2>What it may change</h2>${list}</section>`;
}

/** What is held back or put on a branch changes nothing by itself, whatever the phases inside it do. */
function reachingProject({ phases }: LevelDescription): PhaseDescription[] {
  return phases.flatMap((phase) => (phase.delivery ? [] : phase.block ? reachingProject(phase.block) : phase));
}

import { hash } from "node:crypto";
import type { PhaseRecord, RunRecord } from "../../../../runtime/contracts/record.ts";
import { plural } from "../../terminal.ts";
import type { PlanDescription } from "../description.ts";
import { headline } from "../facts.ts";
import { range } from "../words.ts";
import { arrowheads, graph, legend } from "./graph.ts";
import { Layouts } from "./layout.ts";
import { html, Markup } from "./markup.ts";
import { details, overview } from "./panel.ts";
import { droppedWork, runFigures, runNotes, runOverview } from "./run.ts";
import { SCRIPT } from "./script.ts";
import { STYLE } from "./style.ts";
import { timeline } from "./timeline.ts";

/** Nothing may be fetched, and only our own script may run. */
const POLICY = `default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-${hash("sha256", SCRIPT, "base64")}'`;

/** One self-contained page. With a record, that run is drawn on the plan. */
export function planHtml(plan: PlanDescription, record?: RunRecord): string {
  const layouts = new Layouts();
  const ran = new Map(record?.phases.map((phase) => [phase.id, phase]));
  const unrun = new Map<string, PhaseRecord>();
  const top = graph(plan, 0, layouts.of(plan), ran);
  const callees = plan.callees.map(
    (callee, index) => html`<section><h2>Called workflow: ${callee.name}</h2>
      <p class="about">${headline(callee)} for each call. ${callee.description}</p>
      ${graph(callee, index + 1, layouts.of(callee), unrun)}</section>`,
  );
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${plan.name}: Ultra ${record ? "run" : "plan"}</title>
<style>${new Markup(STYLE)}</style>
</head>
<body>
<main>
${arrowheads()}
${header(plan, record)}
${record && [droppedWork(record), timeline(record)]}
<section>${record && html`<h2>Phases</h2>`}${legend([plan, ...plan.callees])}${top}</section>
${callees}
</main>
<aside id="panel" tabindex="0" aria-label="Details">${record && runOverview(record)}${overview(plan)}</aside>
${details(plan, 0, ran)}
${plan.callees.map((callee, index) => details(callee, index + 1, unrun))}
<script>${new Markup(SCRIPT)}</script>
</body>
</html>
`.source;
}

function header(plan: PlanDescription, record: RunRecord | undefined): Markup {
  const figures = record
    ? runFigures(record)
    : html`<li>${plural(plan.phases.length, "phase")}</li><li>${range(plan.agents, "agent")}</li>`;
  const notes = record ? runNotes(record) : plan.notes;
  return html`<header>
    <div class="eyebrow">Ultra ${record ? "run" : "plan"}</div>
    <h1>${plan.name}</h1>
    <button id="theme">Light / dark</button>
    ${plan.description && html`<p class="about">${plan.description}</p>`}
    <ul class="figures">${figures}</ul>
    <ul class="notes">${notes.map((note) => html`<li>${note}</li>`)}</ul>
  </header>`;
}

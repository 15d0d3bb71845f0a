import { hash } from "node:crypto";
import type { RunRecord } from "../../../../runtime/contracts/record.ts";
import type { RunDetails } from "../../../../runtime/run.ts";
import { dropsOf } from "../../drops.ts";
import { plural } from "../../terminal.ts";
import type { PlanDescription, WorkflowDescription } from "../description.ts";
import { blockHeadline, blocksIn, headline } from "../facts.ts";
import { range } from "../words.ts";
import { costs } from "./costs.ts";
import { arrowheads, graph, legend } from "./graph.ts";
import { keyOf, type PhaseRun, phaseRecords } from "./inner-records.ts";
import { Layouts } from "./layout.ts";
import { html, Markup } from "./markup.ts";
import { changes, details, overview } from "./panel.ts";
import {
  droppedWork,
  heldPatches,
  nextStep,
  openQuestions,
  reportSection,
  runFigures,
  runNotes,
  runOverview,
} from "./run.ts";
import { SCRIPT } from "./script.ts";
import { LIVE_SCRIPT } from "./script-live.ts";
import { WORK_SCRIPT } from "./script-run.ts";
import { STYLE } from "./style.ts";
import { endsIn, timeline } from "./timeline.ts";
import { workData, workSection } from "./work.ts";

interface RunOptions {
  details?: RunDetails;
  /** The page fetches its own address again and again, and updates in place. */
  live?: boolean;
}

/** One self-contained page. With a record, that run is drawn on the plan. */
export function planHtml(plan: PlanDescription, record?: RunRecord, options: RunOptions = {}): string {
  const ran = phaseRecords(plan, record, options.details);
  const workflows = [plan, ...plan.callees];
  const script = SCRIPT + (record ? WORK_SCRIPT : "") + (options.live ? LIVE_SCRIPT : "");
  // Only our own script may run, and only a live page may fetch anything.
  const policy = `default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-${hash("sha256", script, "base64")}'${options.live ? "; connect-src 'self'" : ""}`;
  const run = record && runParts(plan, record, ran, options.details);
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${plan.name}: Ultra ${record ? "run" : "plan"}</title>
<style>${new Markup(STYLE)}</style>
</head>
<body>
<main>
${arrowheads()}
<div class="part">${run?.above ?? [planHeader(plan), changes(workflows)]}</div>
${record && workSection()}
<div class="part">${run?.below}${graphs(plan, ran)}</div>
</main>
<aside id="side" aria-label="Details"><button id="close" hidden>Close</button><div id="panel" tabindex="0"></div></aside>
<div class="part" hidden>
<script type="text/html" id="overview">${record && runOverview(record)}${overview(plan)}</script>
${workflows.map((workflow, index) => details(workflow, index, ran))}${run?.data}
</div>
<script>${new Markup(script)}</script>
</body>
</html>
`.source;
}

/** What to do next comes first, then what went wrong, and only then the report. */
function runParts(plan: PlanDescription, record: RunRecord, ran: Map<string, PhaseRun>, details?: RunDetails) {
  const drops = dropsOf(record);
  const endOf = endsIn(record);
  const head = header(plan, "run", runFigures(record, drops.length), runNotes(record));
  return {
    above: [
      head,
      openQuestions(record),
      nextStep(record),
      droppedWork(drops),
      reportSection(record),
      heldPatches(record),
    ],
    below: [timeline(record, endOf), costs(record, endOf, details), html`<h2>Phases</h2>`],
    data: workData(record, ran, endOf, details),
  };
}

function graphs(plan: PlanDescription, ran: Map<string, PhaseRun>): Markup {
  const layouts = new Layouts();
  const workflows = [plan, ...plan.callees];
  const drawn = (workflow: WorkflowDescription, index: number) => [
    graph(workflow, workflow.name, index, layouts.of(workflow), ran),
    blocksIn(workflow).map(({ phase, block }) => {
      const link = html`<button class="link" data-go="${keyOf(index, phase.id)}">${phase.id}</button>`;
      return html`<section><h2>Inside ${link}</h2><p class="about">${blockHeadline(phase, block)}.</p>
        ${graph(block, phase.id, index, layouts.of(block), ran)}</section>`;
    }),
  ];
  const levels = workflows.flatMap((workflow) => [workflow, ...blocksIn(workflow).map(({ block }) => block)]);
  const top = drawn(plan, 0);
  const callees = plan.callees.map(
    (callee, index) => html`<section><h2>Called workflow: ${callee.name}</h2>
      <p class="about">${headline(callee)} for each call. ${callee.description}</p>${drawn(callee, index + 1)}</section>`,
  );
  return html`<section>${legend(levels)}${top}</section>${callees}`;
}

function planHeader(plan: PlanDescription): Markup {
  const figures = html`<li>${plural(plan.phases.length, "phase")}</li><li>${range(plan.agents, "agent")}</li>`;
  return header(plan, "plan", figures, [...(plan.estimate ? [`Estimate: ${plan.estimate.text}`] : []), ...plan.notes]);
}

function header({ name, description }: PlanDescription, kind: string, figures: Markup, notes: string[]): Markup {
  return html`<header>
    <div class="eyebrow">Ultra ${kind}</div>
    <h1>${name}</h1>
    <button id="theme">Light / dark</button>
    ${description && html`<p class="about">${description}</p>`}
    <ul class="figures">${figures}</ul>
    <ul class="notes">${notes.map((note) => html`<li>${note}</li>`)}</ul>
  </header>`;
}

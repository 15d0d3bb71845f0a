// The parts of the page that show a run's record.

import { sumUsage, type Usage } from "../../../../runtime/contracts/job.ts";
import type { AgentView, RunRecord } from "../../../../runtime/contracts/record.ts";
import { resumeCommand, workFigures } from "../../answer.ts";
import { type Drop, FATES } from "../../drops.ts";
import { unpricedNote } from "../../progress-rows.ts";
import { duration, spending } from "../../progress-text.ts";
import { savingsLines } from "../../savings.ts";
import { plural } from "../../terminal.ts";
import { block, fold } from "./blocks.ts";
import type { PhaseRun } from "./inner-records.ts";
import { html, type Markup } from "./markup.ts";
import { reportOf } from "./report.ts";

/** The table of agents has them all. */
const MOST_LISTED = 200;

/** For the phase's card. */
export function outcomeOf({ status, items, kind, executions }: PhaseRun): string {
  if (!["completed", "partial", "running"].includes(status)) return status;
  if (executions && executions.total > 1) return `${executions.completed} of ${executions.total} times`;
  if (!items || kind === "single") return status;
  if (kind === "repeat") return plural(items.completed + items.dropped, "round");
  return items.total === 0 ? "no items" : `${items.completed} of ${items.total} done`;
}

export function elapsed(milliseconds: number): string {
  if (milliseconds < 1000) return `${Math.round(milliseconds)}ms`;
  return milliseconds < 10_000 ? `${(milliseconds / 1000).toFixed(1)}s` : duration(milliseconds);
}

export function runFigures({ status, counts, usage, startedAt, endedAt, savings }: RunRecord, dropped: number): Markup {
  const figures = [
    ...workFigures(counts, dropped),
    ...(endedAt === undefined ? [] : [elapsed(endedAt - startedAt)]),
    ...spending(usage),
    ...savingsLines(savings),
  ];
  return html`<li class="status ${status}">${status}</li>${figures.map((figure) => html`<li>${figure}</li>`)}`;
}

export function runNotes(record: RunRecord): string[] {
  const { reason, dryRun, cuts } = record;
  return [
    ...unpricedNote(record),
    ...(dryRun ? ["This is a dry run. No model was asked, and every result is made up."] : []),
    ...(reason ? [reason] : []),
    ...cuts.map(({ reference, cut }) => `${reference} left out ${plural(cut, "element")}.`),
  ];
}

export function runOverview({ runId, path, startedAt }: RunRecord): Markup {
  return html`<h2>Run</h2><p class="kind">${runId} · ${new Date(startedAt).toISOString()}</p>
    ${path !== null && html`<p class="hint">Full record: <code>${path}</code></p>`}`;
}

export function nextStep(record: RunRecord): Markup | undefined {
  const command = resumeCommand(record);
  return command === undefined
    ? undefined
    : html`<section id="next"><h2>To resume</h2><p class="command-line"><code>${command}</code> <button class="copy">Copy</button></p></section>`;
}

export function openQuestions({ questions = [] }: RunRecord): Markup | false {
  const entries = questions.slice(0, MOST_LISTED).map(
    ({ id, summary, text, schema, draft }) => html`<h3>${id}: ${summary}</h3>${block(text)}
      ${draft !== undefined && fold(html`Draft for ${id}`, block(draft))}
      ${schema !== undefined && fold(html`Schema of the answer to ${id}`, block(schema))}`,
  );
  const more = questions.length - entries.length;
  return (
    entries.length > 0 &&
    html`<section id="questions"><h2>Waiting for your answer</h2>${entries}${more > 0 && html`<p class="hint">And ${more} more.</p>`}</section>`
  );
}

export function reportSection({ report }: RunRecord): Markup | false {
  return report !== null && html`<section id="report"><h2>Report</h2>${reportOf(report)}</section>`;
}

export function droppedWork(drops: Drop[]): Markup | false {
  const rows = drops.slice(0, MOST_LISTED).map(
    ({ id, about, code, message, fate }) =>
      html`<tr><td><button class="link" data-agent="${id}">${id}</button><p>${about}</p></td>
        <td><span class="${fate === "missing" ? "dropped" : "skipped"} toned">${code}</span>
        ${fate !== "missing" && html`<span class="mark">${FATES[fate]}</span>`}<p>${message}</p></td></tr>`,
  );
  const more = drops.length - rows.length;
  return (
    drops.length > 0 &&
    html`<section id="dropped"><h2>Dropped work</h2>
      <table><thead><tr><th>Item</th><th>Cause</th></tr></thead><tbody>${rows}</tbody></table>
      ${more > 0 && html`<p class="hint">And ${more} more. <button class="link" data-find="dropped">List the dropped agents</button></p>`}</section>`
  );
}

/** Patches that were held back or put on branches, which only this page lets a person read. */
export function heldPatches({ phases }: RunRecord): Markup | false {
  const folds = phases
    .flatMap(({ completed }) => completed)
    .flatMap(({ agentId, patch, branch }) =>
      patch
        ? fold(
            html`${agentId}: ${plural(patch.files.length, "file")}${branch ? `, on ${branch}` : ""}`,
            diffOf(patch.diff),
          )
        : [],
    );
  return folds.length > 0 && html`<section id="patches"><h2>Patches</h2>${folds}</section>`;
}

function diffOf(diff: string): Markup {
  const classOf = (line: string) =>
    /^(?:diff |@@|\+\+\+ |--- )/.test(line) ? "heading" : { "+": "added", "-": "removed" }[line.charAt(0)];
  return block(diff, (text) =>
    text.split(/(?<=\n)/).map((line) => (classOf(line) ? html`<span class="${classOf(line)}">${line}</span>` : line)),
  );
}

export function phaseOutcome(phase: PhaseRun): Markup {
  const { status, reason, agents, results = [] } = phase;
  const models = [...new Set(agents.flatMap(({ model }) => model ?? []))];
  const facts = [reason, ...spending(usageOf(agents)), models.length > 0 && `ran on ${models.join(", ")}`];
  return html`<p><span class="status ${status}">${status}</span> ${facts.filter(Boolean).join(" · ")}</p>
    ${agents.length > 0 && html`<p><button class="link" data-find="phase">List its agents and commands (${agents.length})</button></p>`}
    ${results.length > 0 && fold(html`Results`, block(results))}`;
}

export function usageOf(agents: AgentView[]): Usage {
  return sumUsage(agents.map(({ usage }) => usage));
}

// The parts of the page that show a run's record.
import { sumUsage } from "../../../../runtime/contracts/job.ts";
import type { AgentView, PhaseRecord, RunRecord } from "../../../../runtime/contracts/record.ts";
import { duration, spending, tally } from "../../progress-text.ts";
import { plural } from "../../terminal.ts";
import { block, fold } from "./blocks.ts";
import { html, type Markup } from "./markup.ts";

const MOST_LISTED = 200;

/** For the phase's card. */
export function outcomeOf({ status, items, kind }: PhaseRecord): string {
  if (kind === "single" || !["completed", "partial", "running"].includes(status)) return status;
  return items.total === 0 ? "no items" : `${items.completed} of ${items.total} done`;
}

export function elapsed(milliseconds: number): string {
  if (milliseconds < 1000) return `${Math.round(milliseconds)}ms`;
  return milliseconds < 10_000 ? `${(milliseconds / 1000).toFixed(1)}s` : duration(milliseconds);
}

export function runFigures({ status, counts, usage, startedAt, endedAt }: RunRecord): Markup {
  const figures = [
    `${counts.completed} completed`,
    `${counts.dropped} dropped`,
    ...tally(counts, ["running", "queued", "reused"]).map(([text]) => text),
    ...(endedAt === undefined ? [] : [elapsed(endedAt - startedAt)]),
    ...spending(usage),
  ];
  return html`<li class="status ${status}">${status}</li>${figures.map((figure) => html`<li>${figure}</li>`)}`;
}

export function runNotes({ reason, dryRun, cuts }: RunRecord): string[] {
  return [
    ...(dryRun ? ["This is a dry run. No model was asked, and every result is made up."] : []),
    ...(reason ? [reason] : []),
    ...cuts
      .filter(({ cut }) => cut > 0)
      .map(({ reference, cut }) => `${reference} left out ${plural(cut, "element")}.`),
  ];
}

export function runOverview({ runId, report, path, startedAt }: RunRecord): Markup {
  return html`<h2>Run</h2><p class="kind">${runId} · ${new Date(startedAt).toISOString()}</p>
    ${report !== null && html`<h3>Report</h3>${block(report)}`}
    ${path !== null && html`<p class="hint">Full record: <code>${path}</code></p>`}`;
}

export function droppedWork({ dropped }: RunRecord): Markup | false {
  const rows = dropped.slice(0, MOST_LISTED).map(
    ({ agentId, code, message, redone }) =>
      html`<tr><td><code>${agentId}</code></td><td class="${redone ? "skipped" : "dropped"} toned">${code}</td>
        <td>${message}${redone && html` <span class="mark">redone by a recovery</span>`}</td></tr>`,
  );
  return (
    dropped.length > 0 &&
    html`<section id="dropped"><h2>Dropped work</h2>
      <table><thead><tr><th>Agent</th><th>Cause</th><th>Message</th></tr></thead><tbody>${rows}</tbody></table>
      ${unlisted(dropped.length)}</section>`
  );
}

export function phaseOutcome(phase: PhaseRecord): Markup {
  const { status, reason, agents, results } = phase;
  const dropped = agents.filter((agent) => agent.status === "dropped");
  const listed = [...dropped, ...agents.filter((agent) => agent.status !== "dropped")].slice(0, MOST_LISTED);
  return html`<p><span class="status ${status}">${status}</span> ${[reason, ...phaseSpending(phase)].filter(Boolean).join(" · ")}</p>
    ${listed.map(agentEntry)}${unlisted(agents.length)}
    ${results.length > 0 && fold(html`Results`, block(results))}`;
}

export function phaseSpending({ agents }: PhaseRecord): string[] {
  return spending(sumUsage(agents.map(({ usage }) => usage)));
}

export function agentFigures({ status, reused, startedAt, endedAt, model, thinkingLevel, usage }: AgentView): string {
  const took = startedAt !== undefined && endedAt !== undefined && elapsed(endedAt - startedAt);
  const route = model && (thinkingLevel ? `${model}:${thinkingLevel}` : model);
  return [status, reused && "reused", took, route, ...spending(usage)].filter(Boolean).join(" · ");
}

function agentEntry(agent: AgentView): Markup {
  const { id, summary, status, problem, changed = [], refused = [] } = agent;
  return fold(
    html`<span class="dot ${status}" role="img" aria-label="${status}"></span>${summary}`,
    html`<p class="hint"><code>${id}</code> ${agentFigures(agent)}</p>
      ${problem && html`<p><b>${problem.code}</b>: ${problem.message}</p>`}
      ${problem?.transcriptTail && block(problem.transcriptTail)}
      ${changed.length > 0 && html`<p>Changed: <code>${changed.join(", ")}</code></p>`}
      ${refused.map(({ path, reason }) => html`<p>Refused: <code>${path}</code> ${reason}</p>`)}`,
  );
}

function unlisted(total: number): Markup | false {
  return total > MOST_LISTED && html`<p class="hint">${total - MOST_LISTED} more are in the run's record.</p>`;
}

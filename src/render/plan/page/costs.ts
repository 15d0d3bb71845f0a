// Where a run's time and money went, phase by phase. The rows add up to the run's total.
import { sumUsage, tokensOf, type Usage } from "../../../../runtime/contracts/job.ts";
import type { AgentView, RunRecord } from "../../../../runtime/contracts/record.ts";
import type { RunDetails } from "../../../../runtime/run.ts";
import { keyOf } from "./inner-records.ts";
import { html, type Markup } from "./markup.ts";
import { elapsed, usageOf } from "./run.ts";

export function costs(record: RunRecord, endOf: (agent: AgentView) => number, details?: RunDetails): Markup | false {
  const phases = record.phases.filter(({ id, agents }) => agents.length > 0 || details?.spent.has(id));
  const rows = phases.map(({ id, agents }) => {
    const spent = details?.spent.get(id) ?? usageOf(agents);
    const replaced = tokensOf(spent) > tokensOf(usageOf(agents));
    const busy = agents.reduce(
      (sum, agent) => sum + (agent.startedAt === undefined ? 0 : endOf(agent) - agent.startedAt),
      0,
    );
    const name = html`<button class="link" data-go="${keyOf(0, id)}">${id}</button>${replaced && html` <span class="mark">with earlier attempts</span>`}`;
    return row(name, spent, busy);
  });
  const known = new Set(record.phases.map(({ id }) => id));
  const removed = [...(details?.spent ?? [])].filter(([id]) => !known.has(id));
  if (removed.length > 0) rows.push(row(html`Phases since removed`, sumUsage(removed.map(([, usage]) => usage))));
  if (details?.effort) rows.push(row(html`Choosing thinking levels`, details.effort));
  const heads = ["Phase", "Work time", "Tokens", "Cost"].map(
    (name, index) => html`<th><button data-column="${index}">${name}</button></th>`,
  );
  return (
    rows.length > 0 &&
    html`<section id="costs"><h2>Time and cost</h2><table><thead><tr>${heads}</tr></thead><tbody>${rows}</tbody>
      <tfoot>${row(html`Total`, record.usage)}</tfoot></table></section>`
  );
}

function row(name: Markup, usage: Usage, busy?: number): Markup {
  const cell = (value: number, text: string) => html`<td data-value="${value}">${text}</td>`;
  const tokens = tokensOf(usage);
  return html`<tr><td>${name}</td>${cell(busy ?? 0, busy === undefined ? "" : elapsed(busy))}
    ${cell(tokens, tokens.toLocaleString("en"))}${cell(usage.cost, `$${usage.cost.toFixed(4)}`)}</tr>`;
}

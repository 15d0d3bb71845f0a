// The searchable table of a run's agents. The page holds them as data, and its script draws the rows in view.

import type { Json } from "../../../../ir/common/json.ts";
import { tokensOf } from "../../../../runtime/contracts/job.ts";
import type { AgentView, RunRecord } from "../../../../runtime/contracts/record.ts";
import type { RunDetails } from "../../../../runtime/run.ts";
import { spending } from "../../progress-text.ts";
import { agentState } from "../../states.ts";
import { commandLine } from "../words.ts";
import type { PhaseRun } from "./inner-records.ts";
import { html, jsonScript, type Markup, printable } from "./markup.ts";
import { elapsed } from "./run.ts";

/** Past this much text in all, a browser is slow to open the page, so each later text keeps only its beginning. */
const MOST_CHARACTERS = 64_000_000;
const KEPT_PAST_THAT = 500;

export function workSection(): Markup {
  const columns = Object.entries({ id: "Agent", state: "State", took: "Time", tokens: "Tokens", cost: "Cost" });
  return html`<section id="work"><h2>Agents and commands</h2>
    <input id="search" type="search" placeholder="Search ids, items, results and errors" aria-label="Search the agents">
    <p class="hint"><span id="found" role="status"></span> <button id="all" class="link" hidden>Show all</button></p>
    <table><thead><tr>${columns.map(([key, name]) => html`<th><button data-sort="${key}">${name}</button></th>`)}</tr></thead><tbody></tbody></table>
    <p><button id="more" class="link">Show more</button></p></section>`;
}

export function workData(
  record: RunRecord,
  ran: Map<string, PhaseRun>,
  endOf: (agent: AgentView) => number,
  details?: RunDetails,
): Markup {
  const phasesOf = new Map<AgentView, string[]>();
  for (const [key, { agents }] of ran)
    for (const agent of agents) phasesOf.set(agent, [...(phasesOf.get(agent) ?? []), key]);
  const fit = withinRoom();
  /** The first prompt of each phase. The others mostly repeat it, so only what differs is kept of them. */
  const firstPrompts = new Map<string, string>();

  const rows = record.phases
    .flatMap(({ agents }) => agents)
    .map((agent) => {
      const { id, summary, problem, usage, startedAt, changed, refused } = agent;
      const { item, prompt, argv, result } = details?.of(id) ?? {};
      const phases = phasesOf.get(agent) ?? [];
      const phase = phases.at(-1) ?? "";
      if (prompt !== undefined && !firstPrompts.has(phase)) firstPrompts.set(phase, fit(printable(prompt)));
      const [before, own, after] =
        prompt === undefined ? [] : difference(printable(prompt), firstPrompts.get(phase) ?? "");
      const took = startedAt === undefined ? undefined : endOf(agent) - startedAt;
      const texts = Object.entries({
        Item: textOf(item),
        [agent.voter ? "Vote" : "Result"]: textOf(result),
        Error: problem && `${problem.code}: ${problem.message}`,
        "Last words": problem?.transcriptTail,
        Changed: changed?.join("\n"),
        "Writes refused": refused?.map(({ path, reason }) => `${path}: ${reason}`).join("\n"),
        Command: argv && commandLine(argv),
      });
      return {
        ...{ id, phases, summary: summary.slice(0, 1000), state: agentState(agent, record), took },
        ...{ time: took === undefined ? "" : elapsed(took), tokens: usage && tokensOf(usage), cost: usage?.cost },
        figures: agentFigures(agent, took),
        texts: texts.flatMap(([label, text]) => (text ? [[label, fit(text)]] : [])),
        prompt: own === undefined ? undefined : [before, fit(own), after],
      };
    });
  return jsonScript("agents", { rows, firstPrompts: [...firstPrompts] });
}

export function agentFigures(
  { reused, cached, model, thinkingLevel, usage, round, fallback }: AgentView,
  took?: number,
): string {
  const route = model && (thinkingLevel ? `${model}:${thinkingLevel}` : model);
  const attempt = [
    round && `round ${round.number} of ${round.max}`,
    fallback === "second" && "fallback",
    cached ? `reused from the run ${cached.runId}` : reused && "reused",
  ];
  return [...attempt, took !== undefined && elapsed(took), route, ...spending(usage)].filter(Boolean).join(" · ");
}

function textOf(value: Json | undefined): string | undefined {
  return typeof value === "string" ? value : JSON.stringify(value, null, 2);
}

/** The lengths that a text shares with another at its beginning and its end, and what lies between. */
function difference(text: string, other: string): [before: number, own: string, after: number] {
  const most = Math.min(text.length, other.length);
  let [before, after] = [0, 0];
  while (before < most && text.charCodeAt(before) === other.charCodeAt(before)) before++;
  while (
    before + after < most &&
    text.charCodeAt(text.length - after - 1) === other.charCodeAt(other.length - after - 1)
  )
    after++;
  // Half of a surrogate pair is not printable.
  if (/[\uD800-\uDBFF]/.test(text.charAt(before - 1))) before--;
  if (/[\uDC00-\uDFFF]/.test(text.charAt(text.length - after))) after--;
  return [before, text.slice(before, text.length - after), after];
}

function withinRoom(): (text: string) => string {
  let room = MOST_CHARACTERS;
  return (text) => {
    const kept = Math.max(room, KEPT_PAST_THAT);
    room -= text.length;
    return text.length <= kept
      ? text
      : `${text.slice(0, kept)}\n[${text.length - kept} more characters do not fit in the page]`;
  };
}

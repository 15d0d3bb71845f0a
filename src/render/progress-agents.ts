// Draws one agent or command in a progress display, on a line or in full.

import type { AgentView } from "../../runtime/contracts/record.ts";
import { HAS_SESSION, idleTime, waitText } from "./progress-delays.ts";
import { mark } from "./progress-rows.ts";
import { type Canvas, draw, duration, fitting, flow, label, type Span, spending, widthOf } from "./progress-text.ts";
import { displayWidth, plural, truncate } from "./terminal.ts";

const IDLE_WORTH_SHOWING_MS = 5000;

const IDLE_WORTH_A_WARNING_MS = 60_000;

const AGENT_INDENT = 4;

const MARK_WIDTH = 2;

function elapsed({ startedAt, endedAt, status }: AgentView, now: number): string[] {
  const end = status === "running" ? now : endedAt;
  return startedAt === undefined || end === undefined ? [] : [duration(end - startedAt)];
}

/** Signs of trouble in an agent, which are shown before anything else about it. */
function alarms(agent: AgentView, now: number): Span[] {
  const idle = idleTime(agent, now);
  const spans: Span[] = [];
  if (agent.waiting)
    spans.push([label(`waiting ${waitText(agent.waiting, now)}`), agent.waiting.until ? "warning" : "muted"]);
  else if (idle >= IDLE_WORTH_SHOWING_MS) {
    spans.push([`idle ${duration(idle)}`, idle >= IDLE_WORTH_A_WARNING_MS ? "warning" : "muted"]);
  }
  if (agent.exitCode) spans.push([`exit code ${agent.exitCode}`, "warning"]);
  if (agent.retries) spans.push([plural(agent.retries, "retry", "retries"), "warning"]);
  if (agent.rejections) spans.push([`${agent.rejections} rejected`, "warning"]);
  if (agent.compactions) spans.push([plural(agent.compactions, "compaction"), "warning"]);
  return spans;
}

function activity(agent: AgentView): string | undefined {
  if (agent.status !== "running") return undefined;
  // A command's detail is the last line that it printed.
  if (!HAS_SESSION[agent.form]) return agent.toolDetail && label(agent.toolDetail);
  if (!agent.tool) return undefined;
  return label(`${agent.tool} ${agent.toolDetail ?? ""}`);
}

/** A first attempt that a fallback follows is no loss yet. */
function problemSpan({ fallback }: AgentView, { code, message }: NonNullable<AgentView["problem"]>): Span {
  return fallback === "first"
    ? [label(`passed to the fallback, ${code}: ${message}`), "warning"]
    : [label(`${code}: ${message}`), "error"];
}

function effort(agent: AgentView, now: number): Span[] {
  if (agent.cached) return [[label(`reused from run ${agent.cached.runId}`), "muted"]];
  if (agent.reused) return [["reused", "muted"]];
  const facts = [...(agent.turns ? [plural(agent.turns, "turn")] : []), ...elapsed(agent, now)];
  return facts.map((text) => [text, "muted"]);
}

function agentHead(agent: AgentView, now: number, width: number, indent = AGENT_INDENT): Span[] {
  const { voter, round, fallback } = agent;
  const marks = [
    voter && `#${voter}`,
    round && `round ${round.number}/${round.max}`,
    fallback === "second" && "fallback",
  ];
  const suffix = marks.map((text) => (text ? ` ${text}` : "")).join("");
  const summary = truncate(label(agent.summary), width - suffix.length);
  return [
    [" ".repeat(indent)],
    mark(agent.status, now),
    [summary, agent.status === "queued" ? "muted" : undefined],
    [suffix, "muted"],
  ];
}

/** An agent on one line: its summary, and beside it as much of what it is doing as fits. */
export function agentLine(agent: AgentView, canvas: Canvas): string {
  const room = canvas.width - AGENT_INDENT - MARK_WIDTH;
  const column = Math.min(48, Math.floor(room * 0.48));
  const doing = activity(agent);
  const model: Span[] = agent.model ? [[label(agent.model.slice(agent.model.lastIndexOf("/") + 1)), "muted"]] : [];
  const facts: Span[] = agent.problem
    ? [problemSpan(agent, agent.problem)]
    : [
        ...alarms(agent, canvas.now),
        ...(doing ? [[doing, "accent"] as const] : []),
        ...effort(agent, canvas.now),
        ...model,
      ];
  if (facts.length === 0) return draw(agentHead(agent, canvas.now, room), canvas);
  const head = agentHead(agent, canvas.now, column);
  const start = AGENT_INDENT + MARK_WIDTH + column + 2;
  return draw(
    [...head, [" ".repeat(Math.max(1, start - widthOf(head)))], ...fitting(facts, canvas.width - start)],
    canvas,
  );
}

/** Model, level, turns, times, retries, tokens and cost. */
function agentFacts(agent: AgentView, now: number): Span[] {
  const route = [agent.model, agent.thinkingLevel].filter((part) => part !== undefined).join(":");
  const muted = (texts: string[]) => texts.map((text): Span => [label(text), "muted"]);
  return [
    ...muted(route ? [route] : []),
    ...effort(agent, now),
    ...alarms(agent, now),
    ...muted(spending(agent.usage)),
  ];
}

/** What an agent is doing, why it was dropped, and what it wrote or was not allowed to. */
function agentEvidence(agent: AgentView): Span[] {
  const { problem, changed = [], refused = [] } = agent;
  const doing = activity(agent);
  const files = (paths: string[]) => `${plural(paths.length, "file")}: ${paths.slice(0, 20).join(", ")}`;
  const spans: (Span | undefined)[] = [
    doing ? [doing, "accent"] : undefined,
    problem && problemSpan(agent, problem),
    changed.length > 0 ? [label(`changed ${files(changed)}`)] : undefined,
    refused.length > 0 ? [label(`was refused ${files(refused.map(({ path }) => path))}`), "warning"] : undefined,
  ];
  return spans.filter((span) => span !== undefined);
}

/** An agent in full. */
export function agentBlock(agent: AgentView, canvas: Canvas, indent = AGENT_INDENT): string[] {
  const id = `  ${label(agent.id)}`;
  const room = canvas.width - indent - MARK_WIDTH;
  return [
    draw([...agentHead(agent, canvas.now, Math.max(room - displayWidth(id), room / 2), indent), [id, "muted"]], canvas),
    ...flow(agentFacts(agent, canvas.now), indent + MARK_WIDTH, canvas),
    ...agentEvidence(agent).flatMap((span) => flow([span], indent + MARK_WIDTH, canvas)),
  ];
}

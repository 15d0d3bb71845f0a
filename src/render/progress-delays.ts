// The running agents that are getting nowhere: those that wait for a provider, and those that have gone quiet.
import type { AgentView, RunView } from "../../runtime/contracts/record.ts";
import { duration } from "./progress-text.ts";
import { plural } from "./terminal.ts";

/** Agents that have been quiet for less than this are taken to be working. */
const QUIET_MS = 4000;
const IDS_SHOWN = 3;

/** Work with a Pi session has a transcript, can be steered and can be idle. */
export const HAS_SESSION: Record<AgentView["form"], boolean> = { prompt: true, command: false };

export interface Delay {
  /** The same for as long as the cause is. */
  key: string;
  text: string;
  /** How long it has lasted, in milliseconds. */
  age: number;
  /** It is known when it will end. */
  hasEnd: boolean;
}

export function idleTime({ status, form, activeAt, startedAt }: AgentView, now: number): number {
  return status === "running" && HAS_SESSION[form] ? now - (activeAt ?? startedAt ?? now) : 0;
}

/** Follows the word "waiting". */
export function waitText({ reason, until }: NonNullable<AgentView["waiting"]>, now: number): string {
  return `for ${reason}${until === undefined ? "" : `, ${duration(until - now + 999)} left`}`;
}

/** One for each reason to wait, and one for all idle agents. */
export function delays({ phases }: RunView, now: number): Delay[] {
  const delayed = phases
    .filter(({ counts }) => counts.running > 0)
    .flatMap(({ agents }) => agents.filter((agent) => agent.waiting || idleTime(agent, now) >= QUIET_MS))
    .sort((a, b) => idleTime(b, now) - idleTime(a, now));
  return [...Map.groupBy(delayed, ({ waiting }) => waiting?.reason ?? "")].map(([key, agents]) => {
    const [longest] = agents as [AgentView];
    const { waiting } = longest;
    const age = idleTime(longest, now);
    const named = agents
      .slice(0, IDS_SHOWN)
      .map((agent) => `${agent.id} for ${duration(idleTime(agent, now))}${agent.tool ? ` in ${agent.tool}` : ""}`);
    const what = waiting
      ? `waiting ${waitText(waiting, now)}`
      : `idle: ${named.join(", ")}${agents.length > IDS_SHOWN ? ", …" : ""}`;
    return { key, age, text: `${plural(agents.length, "agent")} ${what}`, hasEnd: waiting?.until !== undefined };
  });
}

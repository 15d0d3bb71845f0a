// Everything that a run dropped, as one list, so that a count and the rows under it always agree.
import type { Json } from "../../ir/common/json.ts";
import type { AgentView, RunRecord } from "../../runtime/contracts/record.ts";
import { label } from "./progress-text.ts";
import { truncate } from "./terminal.ts";

export interface Drop {
  id: string;
  /** Its summary, and its item where the summary does not show that. */
  about: string;
  code: string;
  message: string;
  fate: keyof typeof FATES;
}

export const FATES = {
  missing: "Dropped, so missing from the report",
  voter: "Voters dropped, so not counted",
  retried: "Dropped, then tried again by a fallback",
  redone: "Dropped, then redone by a recovery",
};

const ABOUT_WIDTH = 60;

export function dropsOf({ phases, dropped }: RunRecord): Drop[] {
  const agents = phases.flatMap((phase) => phase.agents);
  const summaries = new Map(agents.map(({ id, summary }) => [id, summary]));
  const attempt = ({ id, summary, problem, fallback }: AgentView): Drop[] =>
    problem
      ? [
          {
            id,
            about: aboutOf(summary),
            code: problem.code,
            message: problem.message,
            fate: fallback === "first" ? "retried" : "voter",
          },
        ]
      : [];
  return [
    ...dropped.map(({ agentId: id, item, code, message, redone, summary }): Drop => {
      return {
        id,
        about: aboutOf(summary ?? summaries.get(id) ?? summaries.get(`${id}#1`), item),
        code,
        message,
        fate: redone ? "redone" : "missing",
      };
    }),
    ...agents.filter(({ voter, fallback }) => voter || fallback === "first").flatMap(attempt),
  ];
}

/** A block's or call's message quotes that of the drop inside it which failed it. This names that drop instead. */
export function withoutRepeats(drops: Drop[]): Drop[] {
  const lastInside = new Map<string, Drop>();
  return drops.map((drop) => {
    const inner = lastInside.get(drop.id);
    for (const { index } of drop.id.matchAll(/\//g)) lastInside.set(drop.id.slice(0, index), drop);
    const quoted = inner && `(${inner.code}: ${inner.message})`;
    const at = quoted ? drop.message.indexOf(quoted) : -1;
    if (!quoted || at < 0) return drop;
    return { ...drop, message: `It could not go on without ${inner.id}.${drop.message.slice(at + quoted.length)}` };
  });
}

function aboutOf(summary = "", item?: Json): string {
  const parts = typeof item === "object" && item !== null ? Object.values(item) : [item];
  const isShown = parts.some((part) => typeof part !== "object" && summary.includes(String(part)));
  const text = item === undefined || isShown ? "" : typeof item === "string" ? item : JSON.stringify(item);
  return [summary, text].flatMap((part) => (part ? truncate(label(part), ABOUT_WIDTH) : [])).join(", ");
}

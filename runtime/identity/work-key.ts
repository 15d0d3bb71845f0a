// A work key says what makes two jobs the same work. Position, phase id, summary and limits are no part of it.
// Journals store keys, so how one is made is part of the journal's format.

import { canonical, digest } from "../../ir/common/json.ts";
import type { AgentSpec } from "../../ir/plan/plan.ts";
import type { Job } from "../contracts/job.ts";
import { type Routes, routeOf } from "./routes.ts";

/** A key is these parts joined by dots, so that a resume can say which of them changed. */
const PARTS = ["assignment", "write set", "earlier writers", "schema, role or tools", "model or thinking level"];

export function keyMaker(routes: Routes): (job: Job) => string {
  const agentKeys = new Map<AgentSpec, string>();
  const agentKey = (agent: AgentSpec): string => {
    const { model, thinkingLevel } = routeOf(routes, agent);
    const setup = canonical([agent.schema ?? null, agent.role?.instructions ?? null, agent.tools.toSorted()]);
    const key = `${short(setup)}.${short(`${model}:${agent.thinkingLevel === "auto" ? "auto" : thinkingLevel}`)}`;
    agentKeys.set(agent, key);
    return key;
  };
  return (job) => {
    const { trees, voter = 1, rounds, writes, priorWritesHash } = job;
    const folder = job.cwd === undefined ? "" : `@${JSON.stringify(job.cwd)}`;
    const assignment = digest(`${trees.at(-1)?.id ?? ""}#${voter}${rounds}${folder}${assignmentOf(job)}`);
    const writeSet =
      writes.kind === "paths" ? short(JSON.stringify(writes.patterns.map(({ glob }) => glob).sort())) : writes.kind;
    const agent = "agent" in job ? (agentKeys.get(job.agent) ?? agentKey(job.agent)) : ".";
    return `${assignment}.${writeSet}.${priorWritesHash.slice(0, 16)}.${agent}`;
  };
}

function assignmentOf(job: Job): string {
  switch (job.form) {
    case "prompt":
      return `${JSON.stringify(job.writeIsolation ?? "")}${job.prompt}`;
    case "command": {
      const { argv, env, stdin, tail, schema } = job;
      const isPlain = env === undefined && stdin === undefined && schema === undefined;
      const input = isPlain ? "" : canonical([env ?? null, stdin ?? null, schema ?? null]);
      return `${JSON.stringify(argv)}${input}${tail ?? ""}`;
    }
  }
}

function short(text: string): string {
  return digest(text).slice(0, 12);
}

/** The names of the parts in which two keys differ. */
export function differences(before: string, after: string): string[] {
  const [old, now] = [before.split("."), after.split(".")];
  return PARTS.filter((_, part) => old[part] !== now[part]);
}

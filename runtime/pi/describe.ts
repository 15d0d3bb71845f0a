// Digests of all that a child is shown before it calls a tool, for the cache's keys.

import { statSync } from "node:fs";
import { canonical, digest } from "../../ir/common/json.ts";
import type { AgentSpec } from "../../ir/plan/plan.ts";
import type { AgentJob } from "../contracts/job.ts";
import { contextFilesFor } from "./folder-context.ts";
import { assignmentFor, instructionsFor } from "./prompts.ts";
import type { Shared } from "./shared.ts";

export function describer(shared: Shared): (jobs: AgentJob[]) => Promise<string[]> {
  const agents = new WeakMap<AgentSpec, string>();
  let surroundings: string | undefined;
  const describeAgent = (agent: AgentSpec): string => {
    const text = agents.get(agent) ?? digest(canonical([instructionsFor(agent), agent.tools, agent.schema ?? null]));
    agents.set(agent, text);
    return text;
  };
  return async (jobs) => {
    const folders = new Map<string, string>();
    const describeFolder = (folder = ""): string => {
      if (folder && !folders.has(folder))
        folders.set(folder, digest(JSON.stringify([folder, contextFilesFor(shared, folder)])));
      return folders.get(folder) ?? "";
    };
    surroundings ??= describeSurroundings(shared);
    return jobs.map((job) =>
      digest(`${surroundings} ${describeAgent(job.agent)} ${assignmentFor(job).text}${describeFolder(job.cwd)}`),
    );
  };
}

function describeSurroundings({ host, cwd, resources, extensions }: Shared): string {
  const skills = resources.getSkills().skills.map(({ name, description, filePath }) => [name, description, filePath]);
  const prompt = [resources.getSystemPrompt(), resources.getAppendSystemPrompt(), resources.getAgentsFiles(), skills];
  // An extension may rewrite requests and results, so another one, or another version, makes for other answers.
  const versions = extensions.chosen.map(({ path }) => [path, statSync(path, { throwIfNoEntry: false })?.mtimeMs]);
  return digest(JSON.stringify([host.agent.VERSION, cwd, prompt, versions]));
}

// Opens and closes a child's Pi session and its transcript file.
import { existsSync, renameSync } from "node:fs";
import { join } from "node:path";
import type { AgentSession, SessionManager } from "@earendil-works/pi-coding-agent";
import type { ChildRequest } from "../contracts/children.ts";
import type { Fence } from "../contracts/workspace.ts";
import { loaderFor, stopExtensions } from "./extensions.ts";
import { fencedTools } from "./fenced-tools.ts";
import type { Model, PiHost } from "./host.ts";
import { instructionsFor } from "./prompts.ts";
import type { Shared } from "./shared.ts";
import { SUBMIT, submitTool } from "./submit.ts";

/** Reopens the job's transcript on a resume. Otherwise starts a new one, and renames any old file out of the way. */
export function openSaved(host: PiHost, { cwd, session: { dir, id, name, resume } }: ChildRequest): SessionManager {
  const file = join(dir, `${id}.jsonl`);
  const open = () => host.agent.SessionManager.open(file, dir, cwd);
  if (existsSync(file)) {
    const earlier = resume ? reopen(open) : undefined;
    if (earlier) return earlier;
    renameSync(file, join(dir, `${id}.${Date.now()}.jsonl`));
  }
  const saved = open();
  saved.appendSessionInfo(name);
  return saved;
}

function reopen(open: () => SessionManager): SessionManager | undefined {
  try {
    const saved = open();
    const wasAnswered = saved
      .getBranch()
      .some(
        (entry) =>
          entry.type === "message" &&
          entry.message.role === "assistant" &&
          !["error", "aborted"].includes(entry.message.stopReason),
      );
    return wasAnswered ? saved : undefined;
  } catch {
    // Its first line was only partly written, so it holds no work.
    return undefined;
  }
}

export function toolsOf({ job: { agent } }: ChildRequest): string[] {
  return agent.schema === undefined ? agent.tools : [...agent.tools, SUBMIT];
}

export async function openChild(
  shared: Shared,
  request: ChildRequest,
  { model, fence, saved }: { model: Model; fence: Fence; saved: SessionManager },
): Promise<AgentSession> {
  const { job, cwd, route } = request;
  const { schema } = job.agent;
  const tools = toolsOf(request);
  const resourceLoader = await loaderFor(shared, { cwd, tools, instructions: instructionsFor(job.agent) });
  const fenced = fencedTools(shared, job, fence, resourceLoader.getExtensions().extensions);
  const { session } = await shared.host.agent.createAgentSession({
    ...common(shared),
    cwd,
    model,
    thinkingLevel: route.thinkingLevel,
    sessionManager: saved,
    resourceLoader,
    tools,
    customTools: schema === undefined ? fenced : [...fenced, submitTool(schema)],
  });
  return session;
}

/** A session that is never prompted or saved, used to check which tools a child would have. */
export async function openProbe(shared: Shared, tools: string[], model?: Model): Promise<AgentSession> {
  const { host, cwd } = shared;
  const { session } = await host.agent.createAgentSession({
    ...common(shared),
    cwd,
    model,
    sessionManager: host.agent.SessionManager.inMemory(cwd),
    resourceLoader: await loaderFor(shared, { cwd, tools, instructions: [] }),
    tools,
  });
  return session;
}

export async function closeSession(session: AgentSession): Promise<void> {
  await stopExtensions(session);
  session.dispose();
}

function common({ agentDir, runtime, piSettings }: Shared) {
  return { agentDir, modelRuntime: runtime, settingsManager: piSettings };
}

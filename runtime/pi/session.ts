// Opens and closes a child's Pi session and its transcript file.
import { existsSync, renameSync } from "node:fs";
import { join } from "node:path";
import type {
  AgentSession,
  CreateAgentSessionOptions,
  Extension,
  ResourceLoader,
  SessionManager,
  ToolDefinition,
} from "@earendil-works/pi-coding-agent";
import { BUILT_IN_TOOLS } from "../../ir/common/vocabulary.ts";
import type { ChildRequest } from "../contracts/children.ts";
import type { Fence } from "../contracts/workspace.ts";
import { ChildExtensions, whyOff } from "./extensions/child-extensions.ts";
import { ExtensionFailure } from "./extensions/scope.ts";
import { fencedTools } from "./fenced-tools.ts";
import { contextFilesFor } from "./folder-context.ts";
import type { Model, PiHost } from "./host.ts";
import { Opening } from "./opening.ts";
import { instructionsFor } from "./prompts.ts";
import type { Shared } from "./shared.ts";
import { SUBMIT, submitTool } from "./submit.ts";
import { showCwdAs } from "./worktree-paths.ts";

const partsOf = new WeakMap<AgentSession, { extensions: ChildExtensions; opening: Opening }>();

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

function toolsOf({ job: { agent } }: ChildRequest): string[] {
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
  const options = { cwd, model, thinkingLevel: route.thinkingLevel, sessionManager: saved, tools };
  const session = await openSession(shared, options, {
    name: job.id,
    folder: job.cwd,
    instructions: instructionsFor(job.agent),
    customToolsBeside(extensions) {
      const fenced = fencedTools(shared, job, fence, extensions);
      return schema === undefined ? fenced : [...fenced, submitTool(schema)];
    },
  });
  if (fence.apparentCwd) showCwdAs(session, cwd, fence.apparentCwd);
  return session;
}

/** Throws an `ExtensionFailure` unless the child now has all of its tools. */
export async function startExtensions(session: AgentSession): Promise<void> {
  const parts = partsOf.get(session);
  await parts?.extensions.start(session);
  parts?.opening.applyTo(session);
}

export async function closeSession(session: AgentSession): Promise<void> {
  await partsOf.get(session)?.extensions.stop(session);
  session.dispose();
}

/** Extensions may register and disable tools as they start, so only a started session can tell that it has theirs. */
export async function requireTools(shared: Shared, tools: string[], model?: Model): Promise<void> {
  const { host, cwd, extensions } = shared;
  const off = tools.flatMap((tool) => whyOff(extensions, tool) ?? []);
  if (off.length > 0) throw new ExtensionFailure(off.join(" "));
  if (tools.every((tool) => BUILT_IN_TOOLS.includes(tool))) return;
  const options = { cwd, model, sessionManager: host.agent.SessionManager.inMemory(cwd), tools };
  const probe = await openSession(shared, options, { name: "a check", instructions: [], customToolsBeside: () => [] });
  await startExtensions(probe).finally(() => closeSession(probe));
}

interface Own {
  name: string;
  /** Where it works, below the run's working directory. */
  folder?: string;
  instructions: string[];
  customToolsBeside(extensions: Extension[]): ToolDefinition[];
}

/** Every session has the run's context files and skills, with extensions and instructions of its own. */
async function openSession(
  shared: Shared,
  options: CreateAgentSessionOptions & { cwd: string; tools: string[] },
  { name, folder, instructions, customToolsBeside }: Own,
): Promise<AgentSession> {
  const { host, agentDir, runtime: modelRuntime, piSettings: settingsManager, resources } = shared;
  const { cwd, tools } = options;
  const extensions = new ChildExtensions(shared.extensions, { name, cwd, tools });
  try {
    const loaded = await extensions.load();
    const customTools = customToolsBeside(loaded.extensions);
    const opening = new Opening(shared.openings, tools, customTools);
    const agentsFiles = contextFilesFor(shared, folder);
    const resourceLoader: ResourceLoader = {
      getExtensions: () => loaded,
      getSkills: () => resources.getSkills(),
      getPrompts: () => resources.getPrompts(),
      getThemes: () => resources.getThemes(),
      getAgentsFiles: () => ({ agentsFiles }),
      getSystemPrompt: () => resources.getSystemPrompt() || opening.text,
      getSystemPromptSource: () => resources.getSystemPromptSource(),
      getAppendSystemPrompt: () => [...resources.getAppendSystemPrompt(), ...instructions],
      getAppendSystemPromptSources: () => resources.getAppendSystemPromptSources(),
      extendResources: () => {},
      reload: async () => {},
    };
    const common = { agentDir, modelRuntime, settingsManager, resourceLoader, customTools };
    const { session } = await host.agent.createAgentSession({ ...options, ...common });
    partsOf.set(session, { extensions, opening });
    return session;
  } catch (error) {
    await extensions.stop();
    throw error;
  }
}

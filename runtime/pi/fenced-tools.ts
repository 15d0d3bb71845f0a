// Pi's own file and shell tools, with each read noted by the job's fence and each change made through it.

import { createReadStream } from "node:fs";
import { access, constants, readFile } from "node:fs/promises";
import { resolve } from "node:path";
import type { Extension, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { EDIT_TOOLS, READ_TOOLS, SHELL_TOOLS } from "../../ir/common/vocabulary.ts";
import type { AgentJob } from "../contracts/job.ts";
import type { Fence } from "../contracts/workspace.ts";
import { fencedShell } from "./fenced-shell.ts";
import { madeOnce, type Receipt } from "./receipts.ts";
import type { Shared } from "./shared.ts";
import { builtInReader, inWorktree } from "./worktree-paths.ts";

const WRITING_TOOLS = [...EDIT_TOOLS, ...SHELL_TOOLS];
/** They change nothing themselves, or only through other tools. */
const HARMLESS_TOOLS = [...READ_TOOLS, "codemode"];

/** Given as custom tools, they replace the built-in ones and any extension's of the same name. */
export function fencedTools(shared: Shared, job: AgentJob, fence: Fence, extensions: Extension[]): ToolDefinition[] {
  const { tools } = job.agent;
  const replacementOf = (name: string) => extensions.find((each) => each.tools.has(name))?.tools.get(name)?.definition;
  // With nothing to enforce, an extension's replacement stays: it may be the person's own sandbox.
  const isFree = job.writes.kind === "anything" && job.shares.length === 0 && job.trees.length === 0;
  const guarded = tools.filter((name) => WRITING_TOOLS.includes(name) && !(isFree && replacementOf(name)));
  if (tools.some((name) => !guarded.includes(name) && !HARMLESS_TOOLS.includes(name))) fence.noteUnguardedTools();
  const earlier = new Set(fence.receipts as Receipt[]);
  const definitions = guarded.map((name) =>
    madeOnce((receipt) => writingTool(name, shared, fence, receipt), earlier, fence),
  );
  if (job.writes.kind !== "nothing" && tools.includes("read"))
    definitions.push(readingTool(shared, fence, replacementOf("read")));
  if (job.trees.length === 0) return definitions;
  const others = tools.filter((name) => READ_TOOLS.includes(name) && !definitions.some((tool) => tool.name === name));
  const all = [...definitions, ...others.map((name) => replacementOf(name) ?? builtInReader(name, shared, fence.cwd))];
  return all.map((tool) => inWorktree(tool, fence));
}

function readingTool(
  { host: { agent }, piSettings }: Shared,
  fence: Fence,
  replacement?: ToolDefinition,
): ToolDefinition {
  if (replacement) {
    return {
      ...replacement,
      async execute(id, args, ...rest) {
        const { path } = args as { path?: unknown };
        if (typeof path === "string") await fence.noteRead(resolve(fence.cwd, path));
        return replacement.execute(id, args, ...rest);
      },
    };
  }
  const operations = {
    // Also for a missing file, since the agent learns that it is gone.
    access: (path: string) => fence.noteRead(path).then(() => access(path, constants.R_OK)),
    readFile: (path: string) => readFile(path),
    createReadStream: (path: string) => createReadStream(path),
    detectImageMimeType: agent.detectSupportedImageMimeTypeFromFile,
  };
  const autoResizeImages = piSettings.getImageAutoResize();
  return agent.defineTool(agent.createReadToolDefinition(fence.cwd, { operations, autoResizeImages }));
}

function writingTool(name: string, { host, piSettings }: Shared, fence: Fence, receipt?: Receipt): ToolDefinition {
  const { agent } = host;
  let basedOn: Buffer | undefined;
  const writeFile = (path: string, content: string) => fence.write(path, content, { basedOn, receipt });
  if (name === "write") {
    // Pi would make the folders first, and a refused write would leave them behind.
    const operations = { writeFile, mkdir: async () => {} };
    return agent.defineTool(agent.createWriteToolDefinition(fence.cwd, { operations }));
  }
  if (name === "edit") {
    const operations = {
      writeFile,
      readFile: async (path: string) => (basedOn = await readFile(path)),
      access: (path: string) => access(path, constants.R_OK | constants.W_OK),
    };
    return agent.defineTool(agent.createEditToolDefinition(fence.cwd, { operations }));
  }
  if (name === "powershell") {
    const operations = fencedShell(host, fence, agent.getPowerShellConfig, receipt);
    return agent.defineTool(agent.createPowerShellToolDefinition(fence.cwd, { operations }));
  }
  const operations = fencedShell(host, fence, () => agent.getShellConfig(piSettings.getShellPath()), receipt);
  const commandPrefix = piSettings.getShellCommandPrefix();
  return agent.defineTool(agent.createBashToolDefinition(fence.cwd, { commandPrefix, operations }));
}

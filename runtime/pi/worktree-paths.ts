// A child in a worktree knows it by the project's own path, as its shell does. So siblings have one system prompt, and
// a path that a test prints, or that the assignment gives, leads to the child's own copy of the file.
import { homedir } from "node:os";
import { relative, resolve } from "node:path";
import type { AgentSession, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { READ_TOOLS } from "../../ir/common/vocabulary.ts";
import type { Fence } from "../contracts/workspace.ts";
import type { Shared } from "./shared.ts";

/** The session keeps the real folder, against which its tools and the user's extensions resolve paths. */
export function showCwdAs({ agent }: AgentSession, real: string, apparent: string): void {
  const { transformContext } = agent;
  agent.transformContext = async (given, signal) => {
    const messages = (await transformContext?.(given, signal)) ?? given;
    return messages.map((message) => {
      const cwd = message.role === "system" && message.sections?.cwd;
      return cwd ? { ...message, sections: { ...message.sections, cwd: cwd.replace(real, () => apparent) } } : message;
    });
  };
}

/** Sends a tool's `path` to the file that it stands for. */
export function inWorktree(tool: ToolDefinition, fence: Fence): ToolDefinition {
  const purpose = READ_TOOLS.includes(tool.name) ? "read" : "write";
  return {
    ...tool,
    // Before the user's guards see the call, so that they judge the file that it will reach.
    prepareArguments(given) {
      const args = (tool.prepareArguments?.(given) ?? given) as { path?: unknown } | undefined;
      const own = typeof args?.path === "string" && args.path.startsWith("/") && fence.inTree(resolve(args.path));
      return own ? { ...args, path: own } : (args as object);
    },
    async execute(id, args, ...rest) {
      const { path } = args as { path?: unknown };
      if (typeof path !== "string") return tool.execute(id, args, ...rest);
      const given = resolve(fence.apparentCwd ?? fence.cwd, path.replace(/^@/, "").replace(/^~(?=\/|$)/, homedir));
      const found = await fence.locate(given, purpose);
      if (path.startsWith("file:") || (!path.startsWith("/") && found === resolve(fence.cwd, path)))
        return tool.execute(id, args, ...rest);
      // Relative where possible, since the tool's answer repeats it.
      const inner = relative(fence.cwd, found);
      return tool.execute(id, { ...(args as object), path: inner.startsWith("..") ? found : `./${inner}` }, ...rest);
    },
  };
}

export function builtInReader(name: string, { host: { agent }, piSettings }: Shared, cwd: string): ToolDefinition {
  if (name === "grep") return agent.defineTool(agent.createGrepToolDefinition(cwd));
  if (name === "find") return agent.defineTool(agent.createFindToolDefinition(cwd));
  if (name === "ls") return agent.defineTool(agent.createLsToolDefinition(cwd));
  return agent.defineTool(agent.createReadToolDefinition(cwd, { autoResizeImages: piSettings.getImageAutoResize() }));
}

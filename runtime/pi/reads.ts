// Records what a child's tools read, and makes the same calls again later to see whether they would give the same.

import { realpathSync } from "node:fs";
import { relative, resolve } from "node:path";
import type { AgentSessionEvent } from "@earendil-works/pi-coding-agent";
import { digest, type JsonObject } from "../../ir/common/json.ts";
import { READ_TOOLS } from "../../ir/common/vocabulary.ts";
import type { Activity, ToolRead } from "../contracts/children.ts";
import type { PiHost } from "./host.ts";
import { SUBMIT } from "./submit.ts";

/** Their results tell the model nothing of a file's content. */
const NO_READS = ["edit", "write", SUBMIT];
const REPLAYS_AT_ONCE = 8;

type Content = { type: string; text?: string; data?: string }[];

/** The child works in `folder`, below the working directory `root`. */
export function readReporter(
  root: string,
  folder: string | undefined,
  report: (activity: Activity) => void,
): (event: AgentSessionEvent) => void {
  const running = new Map<string, JsonObject>();
  const opaque = new Set(NO_READS);
  return (event) => {
    if (event.type === "tool_execution_start") {
      const { toolName: tool } = event;
      if (READ_TOOLS.includes(tool)) running.set(event.toolCallId, event.args ?? {});
      else if (!opaque.has(tool)) {
        opaque.add(tool);
        report({ type: "read", read: { tool } });
      }
    } else if (event.type === "tool_execution_end") {
      const { toolName: tool, toolCallId, result } = event;
      const args = running.get(toolCallId);
      running.delete(toolCallId);
      // A call that was invalid or blocked did not run, and has no duration.
      if (!args || event.durationMs === undefined) return;
      report({
        type: "read",
        read: { tool, args, cwd: folder, paths: pathsOf(root, folder, args), digest: digestOf(tool, result.content) },
      });
    }
  };
}

/** Undefined for the forms that Pi expands itself, so that such a call is always made again. */
function pathsOf(cwd: string, folder = "", { path = "." }: JsonObject): string[] | undefined {
  if (typeof path !== "string" || /^(~|file:)/.test(path)) return undefined;
  const given = relative(cwd, resolve(cwd, folder, path));
  try {
    return [...new Set([given, relative(realpathSync.native(cwd), realpathSync.native(resolve(cwd, folder, path)))])];
  } catch {
    return [given];
  }
}

/** `grep` and `find` search on several threads, so the order of their lines means nothing. */
function digestOf(tool: string, content: Content = []): string {
  const text = content.map((part) => part.text ?? part.data).join("\n");
  return digest(tool === "grep" || tool === "find" ? text.split("\n").sort().join("\n") : text);
}

/** The digest that each call gives now. */
export async function replayReads({ agent, ai }: PiHost, root: string, reads: ToolRead[]): Promise<string[]> {
  const toolsIn = new Map<string, ReturnType<typeof agent.createReadOnlyTools>>();
  async function replay({ tool: name, cwd = "", args = {} }: ToolRead): Promise<Content | undefined> {
    const tools = toolsIn.get(cwd) ?? agent.createReadOnlyTools(resolve(root, cwd));
    toolsIn.set(cwd, tools);
    const tool = tools.find((each) => each.name === name);
    if (!tool) return undefined;
    // Pi converts arguments, such as a number sent as text, before it runs a tool.
    const call = { type: "toolCall", id: "replay", name, arguments: tool.prepareArguments?.(args) ?? args } as const;
    return (await tool.execute(call.id, ai.validateToolArguments(tool, call))).content;
  }
  const digests: string[] = [];
  const queue = reads.entries();
  const replayRest = async () => {
    for (const [index, read] of queue) {
      const content = await replay(read).catch(({ message }: Error) => [{ type: "text", text: message }]);
      digests[index] = digestOf(read.tool, content);
    }
  };
  await Promise.all(Array.from({ length: REPLAYS_AT_ONCE }, replayRest));
  return digests;
}

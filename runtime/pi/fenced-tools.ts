// Pi's own file and shell tools, with each read noted by the job's fence and each change made through it.

import { createReadStream } from "node:fs";
import { access, constants, readFile } from "node:fs/promises";
import { resolve } from "node:path";
import { StringDecoder } from "node:string_decoder";
import type { BashOperations, Extension, SessionEntry, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { canonical, digest, type Json } from "../../ir/common/json.ts";
import { EDIT_TOOLS, READ_TOOLS, SHELL_TOOLS } from "../../ir/common/vocabulary.ts";
import type { AgentJob } from "../contracts/job.ts";
import { plainText } from "../contracts/plain-text.ts";
import type { Fence } from "../contracts/workspace.ts";
import { LONGEST_TIMER_MS } from "./gate/gate.ts";
import type { PiHost } from "./host.ts";
import type { Shared } from "./shared.ts";
import { builtInReader, inWorktree } from "./worktree-paths.ts";

const LONGEST_HELD = 65_536;
const WRITING_TOOLS = [...EDIT_TOOLS, ...SHELL_TOOLS];
/** They change nothing themselves, or only through other tools. */
const HARMLESS_TOOLS = [...READ_TOOLS, "codemode"];

/** Names the tool call that made a commit: its id, and a digest of the tool and its arguments. */
type Receipt = { id: string; call: string };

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

/**
 * A crash can come between a call's commit and its result in the transcript. The agent then repeats the call, and is
 * given the missing answer instead of making the change twice.
 */
function madeOnce(toolFor: (receipt?: Receipt) => ToolDefinition, earlier: Set<Receipt>, fence: Fence): ToolDefinition {
  const tool = toolFor();
  return {
    ...tool,
    async execute(id, args, signal, onUpdate, context) {
      const call = digest(canonical([tool.name, args as Json]));
      const isLost = (receipt: Receipt) =>
        receipt.call === call && !isAnswered(receipt, context.sessionManager.getBranch());
      const lost = [...earlier].find(isLost);
      if (lost) {
        earlier.delete(lost);
        throw new Error(`${notRepeated(lost)} Check that its work is complete before you call it again.`);
      }
      return toolFor({ id, call })
        .execute(id, args, signal, onUpdate, context)
        .catch((error: Error) => {
          // After a full disk, a resume may yet finish the call's commit, so this must not read as its answer.
          throw fence.conflict.aborted ? new Error(`${error.message} Operation aborted`) : error;
        });
    },
  };
}

const notRepeated = ({ id }: Receipt) =>
  `The same call (${id}) may have already made its changes before you were interrupted, so it was not repeated.`;

function isAnswered(receipt: Receipt, transcript: SessionEntry[]): boolean {
  return transcript.some((entry) => {
    if (entry.type !== "message" || entry.message.role !== "toolResult") return false;
    const { toolCallId, isError, content } = entry.message;
    const text = content.map((part) => (part.type === "text" ? part.text : "")).join("");
    // A call that a script makes has the script's id before a slash.
    const isOwn = `${receipt.id}/`.startsWith(`${toolCallId}/`);
    return text.includes(notRepeated(receipt)) || (isOwn && !(isError && text.endsWith("aborted")));
  });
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
    const operations = shell(host, fence, agent.getPowerShellConfig, receipt);
    return agent.defineTool(agent.createPowerShellToolDefinition(fence.cwd, { operations }));
  }
  const operations = shell(host, fence, () => agent.getShellConfig(piSettings.getShellPath()), receipt);
  const commandPrefix = piSettings.getShellCommandPrefix();
  return agent.defineTool(agent.createBashToolDefinition(fence.cwd, { commandPrefix, operations }));
}

function shell(
  host: PiHost,
  fence: Fence,
  find: () => ReturnType<PiHost["agent"]["getShellConfig"]>,
  receipt?: Receipt,
): BashOperations {
  return {
    async exec(command, _cwd, { onData, signal, timeout, env }) {
      const { shell: program, args, commandTransport } = find();
      const viaEnv = commandTransport === "env";
      const argv = viaEnv ? [program, ...args] : [program, ...(commandTransport === "stdin" ? ["-c"] : args), command];
      if (timeout !== undefined && !(timeout > 0))
        throw new Error("Invalid timeout: it must be a positive number of seconds");
      const expiry = new AbortController();
      let timer: NodeJS.Timeout | undefined;
      const output = withoutControlCodes(onData);
      const running = fence.exec(argv, {
        signal: AbortSignal.any([signal, expiry.signal].filter((one) => one !== undefined)),
        env: viaEnv ? { ...env, [host.agent.SHELL_COMMAND_ENV_VAR]: command } : env,
        // The time that it waits for its turn does not count.
        onStart() {
          if (timeout) timer ??= setTimeout(() => expiry.abort(), Math.min(timeout * 1000, LONGEST_TIMER_MS));
        },
        receipt: () => receipt ?? null,
        onExit: () => clearTimeout(timer),
        onOutput: (_stream, data) => output.add(data),
      });
      // Pi's shell tool knows these two messages, and adds the output so far.
      return running.finally(() => {
        clearTimeout(timer);
        output.end();
        if (signal?.aborted) throw new Error("aborted");
        if (expiry.signal.aborted) throw new Error(`timeout:${timeout}`);
      });
    },
  };
}

/** A code may be split between two chunks, so a line that has one is held until it is whole. */
function withoutControlCodes(onData: (data: Buffer) => void) {
  const decoder = new StringDecoder();
  let held = "";
  const pass = (text: string) => text && onData(Buffer.from(plainText(text)));
  return {
    add(data: Buffer) {
      const text = held + decoder.write(data);
      const start = text.indexOf("\x1b", text.lastIndexOf("\n") + 1);
      held = start >= 0 && text.length - start < LONGEST_HELD ? text.slice(start) : "";
      pass(text.slice(0, text.length - held.length));
    },
    end: () => pass(held + decoder.end()),
  };
}

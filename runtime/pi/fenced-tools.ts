import { access, constants, mkdir, readFile, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import type { BashOperations, Extension, ToolDefinition } from "@earendil-works/pi-coding-agent";
import type { AgentJob } from "../contracts/job.ts";
import type { Fence } from "../contracts/workspace.ts";
import type { PiHost } from "./host.ts";
import type { Shared } from "./shared.ts";

const LONGEST_TIMER_MS = 2 ** 31 - 1;

/**
 * Pi's own writing tools, with each change passed through the fence. Given as custom tools, they replace the
 * built-in ones and any extension's of the same name.
 */
export function fencedTools(shared: Shared, job: AgentJob, fence: Fence, extensions: Extension[]): ToolDefinition[] {
  // With nothing to enforce, an extension's replacement stays: it may be the person's own sandbox.
  const isFree = job.writes.kind === "anything" && job.shares.length === 0 && job.trees.length === 0;
  const isReplaced = (name: string) => isFree && extensions.some(({ tools }) => tools.has(name));
  return job.agent.tools.flatMap((name) => (isReplaced(name) ? [] : (fenced(name, shared, fence) ?? [])));
}

function fenced(name: string, { host, piSettings }: Shared, fence: Fence): ToolDefinition | undefined {
  const { agent } = host;
  const write = async (path: string, content: string) => {
    await fence.beforeWrite(path);
    // Pi would make the folders first, and a refused write would leave them behind.
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, content);
  };
  switch (name) {
    case "write":
      return agent.defineTool(
        agent.createWriteToolDefinition(fence.cwd, { operations: { writeFile: write, mkdir: async () => {} } }),
      );
    case "edit":
      return agent.defineTool(
        agent.createEditToolDefinition(fence.cwd, {
          operations: { writeFile: write, readFile, access: (path) => access(path, constants.R_OK | constants.W_OK) },
        }),
      );
    case "bash":
      return agent.defineTool(
        agent.createBashToolDefinition(fence.cwd, {
          commandPrefix: piSettings.getShellCommandPrefix(),
          operations: shell(host, fence, () => agent.getShellConfig(piSettings.getShellPath())),
        }),
      );
    case "powershell":
      return agent.defineTool(
        agent.createPowerShellToolDefinition(fence.cwd, { operations: shell(host, fence, agent.getPowerShellConfig) }),
      );
    default:
      return undefined;
  }
}

function shell(host: PiHost, fence: Fence, find: () => ReturnType<PiHost["agent"]["getShellConfig"]>): BashOperations {
  return {
    async exec(command, _cwd, { onData, signal, timeout, env }) {
      const { shell: program, args, commandTransport } = find();
      const viaEnv = commandTransport === "env";
      const argv = viaEnv ? [program, ...args] : [program, ...(commandTransport === "stdin" ? ["-c"] : args), command];
      const expiry = timeout === undefined ? undefined : expiresAfter(timeout);
      const running = fence.exec(argv, {
        signal: AbortSignal.any([signal, expiry].filter((one) => one !== undefined)),
        env: viaEnv ? { ...env, [host.agent.SHELL_COMMAND_ENV_VAR]: command } : env,
        onOutput: (_stream, data) => onData(data),
      });
      // Pi's shell tool knows these two messages, and adds the output so far.
      return running.finally(() => {
        if (signal?.aborted) throw new Error("aborted");
        if (expiry?.aborted) throw new Error(`timeout:${timeout}`);
      });
    },
  };
}

function expiresAfter(seconds: number): AbortSignal {
  if (!(seconds > 0)) throw new Error("Invalid timeout: it must be a positive number of seconds");
  return AbortSignal.timeout(Math.min(Math.ceil(seconds * 1000), LONGEST_TIMER_MS));
}

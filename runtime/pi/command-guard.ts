import { randomUUID } from "node:crypto";
import type { AgentSession } from "@earendil-works/pi-coding-agent";
import { startExtensions } from "./extensions.ts";
import type { PiHost } from "./host.ts";
import { borrowFromParent, type ParentOptions } from "./parent.ts";
import { closeSession, openProbe } from "./session.ts";

export interface CommandGuard {
  /** Gives the reason when an extension would not let `bash` run this. Never rejects: a guard that fails, refuses. */
  vet(argv: string[], cwd: string): Promise<string | undefined>;
  dispose(): Promise<void>;
}

/** Shows a run's commands to the extensions that would see a child's `bash` calls. They start with the first command. */
export function guardCommands(host: PiHost, options: ParentOptions): CommandGuard {
  let started: Promise<{ session: AgentSession; close(): Promise<void> }> | undefined;

  async function start() {
    const { model } = options.ctx;
    const { shared, release } = await borrowFromParent(host, options);
    const session = await openProbe(shared, ["bash"], model);
    const close = () => closeSession(session).finally(release);
    await startExtensions(session, ["bash"]).catch(async (error) => {
      await close();
      throw error;
    });
    return { session, close };
  }

  return {
    async vet(argv) {
      const command = argv.map(quote).join(" ");
      const input = { command };
      try {
        started ??= start();
        const { extensionRunner } = (await started).session;
        const call = { type: "tool_call", toolName: "bash", toolCallId: randomUUID(), input } as const;
        const verdict = await extensionRunner.emitToolCall(call);
        return verdict?.block ? verdict.reason || "An extension blocked the command." : undefined;
      } catch (error) {
        return `An extension failed, so the command was blocked: ${error instanceof Error ? error.message : error}`;
      }
    },
    async dispose() {
      await (await started?.catch(() => undefined))?.close();
    },
  };
}

function quote(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

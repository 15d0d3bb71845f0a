// Runs the commands of Pi's shell tools through a job's fence.

import { StringDecoder } from "node:string_decoder";
import type { BashOperations } from "@earendil-works/pi-coding-agent";
import { plainText } from "../contracts/plain-text.ts";
import type { Fence } from "../contracts/workspace.ts";
import { LONGEST_TIMER_MS } from "./gate/gate.ts";
import type { PiHost } from "./host.ts";
import type { Receipt } from "./receipts.ts";

const LONGEST_HELD = 65_536;

export function fencedShell(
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

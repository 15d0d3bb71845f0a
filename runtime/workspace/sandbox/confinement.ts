// The interface that each system's sandbox implements.

import type { Processes, SpawnOptions } from "../system/process.ts";
import type { WriteScope } from "../tree/write-scope.ts";

/** What a sandbox holds a program to, and how it reports back. Paths are real and absolute. */
export interface Confinement {
  cwd: string;
  scope: WriteScope;
  network: boolean;
  /** Paths that must stay readable even if they are under /tmp, which the sandbox replaces with a private folder. */
  readable: string[];
  /** Records a change that is about to be made, or returns why it must not be. */
  permit(path: string): string | undefined;
  refuse(path: string, reason: string): string;
  /** Runs a program and asks git what it changed, for a sandbox that cannot tell. */
  observeChanges(run: () => Promise<number>): Promise<number>;
}

/** One job's sandbox. Its private temporary folder lasts from one program to the next. */
export interface SandboxSession {
  /** Gives the exit code, and rejects if the program could not start. */
  run(argv: string[], options: SpawnOptions, processes: Processes, confinement: Confinement): Promise<number>;
  close(): Promise<void>;
}

/** Opens a session for one job. */
export type Sandbox = () => Promise<SandboxSession>;

const START_ERROR_BYTES = 2000;

/** Keeps the start of standard error, which is where a sandbox says why it could not start a program. */
export function captureStartError(options: SpawnOptions): Pick<SpawnOptions, "onOutput"> & { startError(): string } {
  let text = "";
  return {
    onOutput(stream, data) {
      if (stream === "stderr" && text.length < START_ERROR_BYTES) text += data.subarray(0, START_ERROR_BYTES);
      options.onOutput(stream, data);
    },
    startError: () => text.trim(),
  };
}

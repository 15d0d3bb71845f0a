// The interface that each system's sandbox implements.

import type { Processes, SpawnOptions } from "../system/process.ts";
import type { WorktreeMounts } from "../tree/worktree.ts";
import type { WriteScope } from "../tree/write-scope.ts";
import type { Layer, Mounter } from "./layer.ts";

/** What a sandbox holds a program to. Paths are real and absolute. */
export interface Confinement {
  /** The folder to which the write set is relative. */
  root: string;
  cwd: string;
  scope: WriteScope;
  network: boolean;
  /** Paths that must stay readable even if they are under /tmp, which the sandbox replaces with a private folder. */
  readable: string[];
  /** The overlays that collect its changes. */
  layers: Layer[];
  /** For a worktree that the program sees at the project's path. */
  mounts?: WorktreeMounts;
  /** It is not confined at all, and only works in the overlays. */
  unconfined?: boolean;
}

export interface Sandbox {
  /** Where it keeps temporary files. */
  scratch: string;
  /** Absent where there are no overlays, so that programs write straight to the tree. */
  mount?: Mounter;
  /** `temporary` is the job's own temporary folder. Gives the exit code, and rejects if the program could not start. */
  run(
    argv: string[],
    options: SpawnOptions,
    processes: Processes,
    within: Confinement,
    temporary: string,
  ): Promise<number>;
}

/** The sandbox itself failed, before it came to the program. */
export class SandboxFailure extends Error {}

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

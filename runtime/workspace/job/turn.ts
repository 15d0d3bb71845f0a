// Runs a job's programs straight in the tree. They hold the tree's lock meanwhile, so that none overwrites another
// writer's changes and each change can be attributed.
import { resolve } from "node:path";
import type { ExecOptions } from "../../contracts/workspace.ts";
import { UNKNOWN_VERSION } from "../../contracts/workspace-log.ts";
import { isWithin, realPath } from "../system/paths.ts";
import type { Processes } from "../system/process.ts";
import type { Semaphore } from "../system/semaphore.ts";
import { versionsOf } from "../tree/fingerprint.ts";
import { beginUnconfined, type FinishObserving } from "./unconfined.ts";
import type { JobWriter } from "./writer.ts";

const MAX_WORDS = 200;

export class Turn {
  readonly #writer: JobWriter;
  readonly #processes: Processes;
  readonly #queue: Semaphore;
  #observing: FinishObserving | undefined;

  constructor(writer: JobWriter, processes: Processes, queue: Semaphore) {
    this.#writer = writer;
    this.#processes = processes;
    this.#queue = queue;
  }

  /** The turn lasts as long as anything that the program leaves in the background, which could write at any time. */
  async run(
    argv: string[],
    { isCommand, signal, receipt }: ExecOptions,
    start: () => Promise<number>,
  ): Promise<number> {
    const writer = this.#writer;
    const processes = this.#processes;
    writer.heldLock ??= await writer.lock(signal);
    try {
      await writer.workDir.worktree?.unlink();
      await this.#record();
      const known = isCommand ? [] : await this.#knownAmong(argv.at(-1) ?? "");
      this.#observing = await beginUnconfined(writer, argv, isCommand ? undefined : receipt?.());
      const exitCode = await start();
      if (isCommand) processes.end();
      const changed = new Map(Object.entries((await this.#record()) ?? {}));
      for (const name of known) {
        const version = changed.get(name);
        if (version !== undefined && version !== UNKNOWN_VERSION) writer.noteSeen(name, version);
      }
      if (processes.active) this.#observing = await beginUnconfined(writer, argv);
      return exitCode;
    } finally {
      if (processes.active) void processes.idle.then(() => this.#endIfIdle());
      else await this.end();
    }
  }

  async end(): Promise<void> {
    try {
      await this.#record();
    } finally {
      this.#writer.heldLock?.release();
      this.#writer.heldLock = undefined;
    }
  }

  /** Only the journal can fail here, and the job meets that failure again when it next writes to it. */
  #endIfIdle(): Promise<void> {
    return this.#queue.run(() => (this.#processes.active ? undefined : this.end())).catch(() => {});
  }

  #record() {
    const finish = this.#observing;
    this.#observing = undefined;
    return finish?.();
  }

  /**
   * The files that a shell command names and whose present version the agent knows. What happens to those while it runs
   * is taken as the agent's own doing. Any other change may be a person's, so the agent must read that file again.
   */
  async #knownAmong(command: string): Promise<string[]> {
    const writer = this.#writer;
    const { real } = writer.workDir;
    const folder = realPath(writer.cwd);
    const words = [...new Set(command.match(/[^\s"'`;|&<>()=$\0]+/g))].slice(0, MAX_WORDS);
    const paths = words.filter((word) => Buffer.byteLength(word) < 256).map((word) => resolve(folder, word));
    const known: string[] = [];
    for (const path of paths.filter((each) => isWithin(real, each))) {
      const name = writer.nameOf(path);
      const [version = null] = writer.attempt.seen.has(name) ? await versionsOf([path]) : [UNKNOWN_VERSION];
      if (tryKnows(writer, path, version)) known.push(name);
    }
    return known;
  }
}

/** A word need not be a path that can be looked up. */
function tryKnows(writer: JobWriter, path: string, version: string | null): boolean {
  try {
    return writer.knows(path, version);
  } catch {
    return false;
  }
}

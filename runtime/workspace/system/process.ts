import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { setImmediate } from "node:timers/promises";
import type { ExecOptions } from "../../contracts/workspace.ts";
import type { Watchdog } from "./watchdog.ts";

export interface SpawnOptions extends ExecOptions {
  cwd: string;
  /** Receives what the program writes to file descriptor 3. */
  onStatus?(text: string): void;
}

/** Time for a cancelled program to remove its lock files. */
const GRACE_MS = 1000;
/** Time for output to arrive, when something left in the background keeps the pipes open. */
const DRAIN_MS = 100;

/** One job's programs, each the leader of a process group so that all it starts can be ended with it. */
export class Processes {
  readonly #groups = new Set<number>();
  readonly #watchdog: Watchdog;
  #idle = Promise.withResolvers<void>();

  constructor(watchdog: Watchdog) {
    this.#watchdog = watchdog;
  }

  /** Resolves when the program has exited. What it left in the background goes on until `end`. */
  async run(
    [program = "", ...args]: string[],
    { cwd, env, stdin, signal, onOutput, onStatus }: SpawnOptions,
  ): Promise<number> {
    signal?.throwIfAborted();
    const child = spawn(program, args, {
      cwd,
      env,
      detached: true,
      stdio: [stdin === undefined ? "ignore" : "pipe", "pipe", "pipe", onStatus ? "pipe" : "ignore"],
    });
    if (child.pid === undefined) throw cannotStart(program, (await once(child, "error"))[0]);
    const group = child.pid;
    this.#adopt(group);
    // A program need not read all of its input.
    child.stdin?.on("error", () => {}).end(stdin);
    child.stdout?.on("data", (data) => onOutput("stdout", data));
    child.stderr?.on("data", (data) => onOutput("stderr", data));
    child.stdio[3]?.on("data", (data) => onStatus?.(String(data)));
    let force: NodeJS.Timeout | undefined;
    const cancel = () => {
      signalGroup(group, "SIGTERM");
      force = setTimeout(signalGroup, GRACE_MS, group, "SIGKILL");
    };
    signal?.addEventListener("abort", cancel);
    const exitCode = await exitOf(child);
    signal?.removeEventListener("abort", cancel);
    clearTimeout(force);
    if (signal?.aborted) this.#kill(group);
    else this.#forgetWhenEmpty(group);
    return exitCode;
  }

  get active(): boolean {
    return this.#groups.size > 0;
  }

  /** Resolves when all that runs now has ended. */
  get idle(): Promise<void> {
    return this.#idle.promise;
  }

  end(): void {
    for (const group of this.#groups) this.#kill(group);
  }

  #adopt(group: number): void {
    if (!this.active) this.#idle = Promise.withResolvers();
    this.#watchdog.watchGroup(group, true);
    this.#groups.add(group);
  }

  #kill(group: number): void {
    signalGroup(group, "SIGKILL");
    this.#forget(group);
  }

  /** Once a group is empty its id may be reused by an unrelated process, which must not be signalled. */
  #forgetWhenEmpty(group: number): void {
    if (!this.#groups.has(group)) return;
    if (signalGroup(group, 0)) setTimeout(() => this.#forgetWhenEmpty(group), DRAIN_MS).unref();
    else this.#forget(group);
  }

  #forget(group: number): void {
    this.#groups.delete(group);
    this.#watchdog.watchGroup(group, false);
    if (!this.active) this.#idle.resolve();
  }
}

const signalGroup = (group: number, signal: NodeJS.Signals | 0) => signalProcess(-group, signal);

/** False if there is no such process. */
export function signalProcess(pid: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, signal);
  } catch {
    return false;
  }
}

async function exitOf(child: ChildProcess): Promise<number> {
  let drain: NodeJS.Timeout | undefined;
  await new Promise((resolve) => {
    child.once("close", resolve);
    // A timer can fire before waiting output is read; an immediate cannot.
    child.once("exit", () => (drain = setTimeout(() => resolve(setImmediate()), DRAIN_MS)));
  });
  clearTimeout(drain);
  for (const stream of child.stdio) {
    stream?.removeAllListeners("data");
    if (stream && "unref" in stream && typeof stream.unref === "function") stream.unref();
  }
  return child.exitCode ?? 128 + (child.signalCode ? constants.signals[child.signalCode] : 0);
}

const START_ERRORS: Record<string, string> = { ENOENT: "No such file or directory", EACCES: "Permission denied" };

/** Worded the same in the sandbox and out of it. */
export function cannotStart(program: string, cause: string | NodeJS.ErrnoException): Error {
  const reason = typeof cause === "string" ? cause : (START_ERRORS[cause.code ?? ""] ?? cause.message);
  return new Error(
    reason === START_ERRORS.ENOENT
      ? `The program ${JSON.stringify(program)} was not found`
      : `The program ${JSON.stringify(program)} could not start: ${reason}`,
  );
}

export interface Captured {
  exitCode: number;
  stdout: Buffer;
  stderr: string;
}

/** Runs one of the programs that Ultra itself relies on. Ctrl-C at the terminal does not reach it: the run decides when to stop. */
export async function capture(
  [program = "", ...args]: string[],
  { input, ...options }: { cwd?: string; env?: NodeJS.ProcessEnv; input?: Buffer } = {},
): Promise<Captured> {
  const child = spawn(program, args, { ...options, detached: true });
  if (child.pid === undefined) throw cannotStart(program, (await once(child, "error"))[0]);
  // A program that stops reading says why in its exit status.
  child.stdin.on("error", () => {}).end(input);
  const [stdout, stderr] = await Promise.all([child.stdout.toArray(), child.stderr.toArray(), once(child, "close")]);
  return { exitCode: child.exitCode ?? -1, stdout: Buffer.concat(stdout), stderr: Buffer.concat(stderr).toString() };
}

import { basename, dirname, join, relative } from "node:path";
import type { Evidence, Placement } from "../contracts/job.ts";
import type { ExecOptions, Fence } from "../contracts/workspace.ts";
import { Bounds } from "./bounds.ts";
import { install, toBytes } from "./files.ts";
import { withoutGitLocation } from "./git.ts";
import { isWithin, realPath, statOf } from "./paths.ts";
import { type Launch, Processes } from "./process.ts";
import { Queue } from "./queue.ts";
import type { Cell, Confinement } from "./sandbox/confinement.ts";
import type { Occupant, Site } from "./site.ts";

export interface Surroundings {
  site: Site;
  /** The project's own working directory, also for a job in a worktree. */
  project: Site;
  /** The real path of the run's folder. */
  runFolder(): string;
  /** Absent when the sandbox is off. */
  openCell?(): Promise<Cell>;
  /** Hears of each real path before its first change, or just after if only git could tell. */
  onWrite(path: string): void;
}

/** A build that strays can be refused thousands of times, and each refusal is journalled. */
const MAX_REFUSED = 100;

export class JobFence implements Fence, Occupant {
  readonly cwd: string;
  readonly changed = new Set<string>();
  readonly #job: Placement;
  readonly #around: Surroundings;
  readonly #refused = new Map<string, string>();
  // Most jobs only read, and pay for none of these.
  #bounds: Bounds | undefined;
  #conflict: AbortController | undefined;
  #running: { processes: Processes; queue: Queue; execs: Set<Promise<unknown>> } | undefined;
  #cell: Promise<Cell> | undefined;
  #release: (() => void) | undefined;
  #left = false;

  constructor(job: Placement, around: Surroundings) {
    this.cwd = around.site.cwd;
    this.#job = job;
    this.#around = around;
  }

  get bounds(): Bounds {
    this.#bounds ??= new Bounds(this.#job.writes, this.#around.site, this.#around.runFolder);
    return this.#bounds;
  }

  get conflict(): AbortSignal {
    this.#conflict ??= new AbortController();
    return this.#conflict.signal;
  }

  async admit(signal: AbortSignal): Promise<void> {
    const { site } = this.#around;
    if (this.#job.writes.kind === "paths") this.#release = await site.hold(this.bounds.patterns, signal);
    site.arrive(this);
  }

  unwatched(): boolean {
    return this.#job.writes.kind === "anything" && this.#running?.processes.active === true;
  }

  async beforeWrite(path: string): Promise<void> {
    const real = realPath(path);
    const refusal = this.#permit(real);
    if (refusal) throw new Error(`${refusal}.`);
    const stats = this.#job.writes.kind === "paths" ? statOf(real) : undefined;
    // A write in place would reach the file's other names, which are not in the set.
    if (stats?.isFile() && stats.nlink > 1) await install(real, dirname(real), toBytes(basename(real)));
  }

  async exec(argv: string[], options: ExecOptions): Promise<{ exitCode: number }> {
    if (this.#left) throw new Error("The step has ended");
    this.#running ??= { processes: new Processes(), queue: new Queue(), execs: new Set() };
    const { processes, queue, execs } = this.#running;
    const inherited = options.env ?? process.env;
    const env = { ...(this.#around.site.worktree ? withoutGitLocation(inherited) : inherited), PWD: this.cwd };
    const launch = { ...options, cwd: this.cwd, env };
    const start = () => this.#start(argv, launch, processes);
    // Each sandboxed program writes to a layer of its own, so two at once could undo each other.
    const exec = this.#job.writes.kind === "paths" ? queue.run(start) : start();
    execs.add(exec);
    return { exitCode: await exec.finally(() => execs.delete(exec)) };
  }

  async leave(): Promise<Pick<Evidence, "changed" | "refused">> {
    if (this.#running) {
      this.#running.processes.end();
      await Promise.allSettled(this.#running.execs);
      await this.#cell?.then((cell) => cell.close()).catch(() => {});
    }
    this.#left = true;
    this.#release?.();
    this.#around.site.depart(this);
    const evidence: Pick<Evidence, "changed" | "refused"> = {};
    if (this.changed.size > 0) evidence.changed = [...this.changed].map((path) => this.#name(path)).sort();
    if (this.#refused.size > 0) evidence.refused = [...this.#refused].map(([path, reason]) => ({ path, reason }));
    return evidence;
  }

  async #start(argv: string[], launch: Launch, processes: Processes): Promise<number> {
    const { openCell } = this.#around;
    if (!openCell || this.#job.writes.kind === "anything") return this.#witness(() => processes.run(argv, launch));
    this.#cell ??= openCell();
    const [cell, confinement] = await Promise.all([this.#cell, this.#confinement()]);
    return cell.run(argv, launch, processes, confinement);
  }

  async #confinement(): Promise<Confinement> {
    const { site, project, runFolder } = this.#around;
    const { writes } = this.#job;
    const repository = await project.repository();
    return {
      cwd: site.real,
      bounds: this.bounds,
      network: !(writes.kind === "nothing" && writes.declared),
      readable: [site.real, project.real, ...(site.worktree ? [runFolder()] : []), repository?.common ?? site.real],
      permit: (path) => this.#permit(path),
      refuse: (path, reason) => this.#refuse(path, reason),
      witness: (run) => this.#witness(run),
    };
  }

  async #witness(run: () => Promise<number>): Promise<number> {
    const { site, runFolder } = this.#around;
    const { result, changed } = await site.witness(this, run);
    for (const path of changed) {
      if (!site.worktree && isWithin(runFolder(), path)) continue;
      const rival = this.#rival(path);
      if (rival) this.#lose(`${this.#name(path)} ${rival}, and a program of this step changed it too`);
      this.#record(path);
    }
    return result;
  }

  /** Records the change, or records and returns the refusal. Nothing is awaited between the look and the claim. */
  #permit(path: string): string | undefined {
    const reason = this.#ended() ?? this.bounds.refusal(path);
    if (reason) return this.#refuse(path, reason);
    const rival = this.#rival(path);
    if (rival) return this.#lose(this.#refuse(path, rival));
    this.#record(path);
    return undefined;
  }

  #ended(): string | undefined {
    return this.#left || this.#conflict?.signal.aborted ? "may not be written: this step has ended" : undefined;
  }

  #rival(path: string): string | undefined {
    const { site } = this.#around;
    const share = site.claim(this.#job.shares, claimKeys(site, this.#name(path)));
    return share && `belongs to ${share.owner}, which wrote it first`;
  }

  #lose(message: string): string {
    this.#conflict ??= new AbortController();
    this.#conflict.abort(message);
    return message;
  }

  #record(path: string): void {
    if (this.changed.has(path)) return;
    this.#around.onWrite(path);
    this.changed.add(path);
  }

  #refuse(path: string, reason: string): string {
    const name = this.#name(path);
    if (this.#refused.size < MAX_REFUSED) this.#refused.set(name, `${name} ${reason}`);
    return `${name} ${reason}`;
  }

  #name(path: string): string {
    return relative(this.#around.site.real, path) || ".";
  }
}

/** A file with several names is also known by its number. */
export function claimKeys(site: Site, name: string): string[] {
  const stats = statOf(join(site.real, name));
  return stats?.isFile() && stats.nlink > 1 ? [name, `\0${stats.dev}:${stats.ino}`] : [name];
}

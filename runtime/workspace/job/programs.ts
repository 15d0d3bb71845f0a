// Runs one job's shells or its command, each in the way that its write set and this machine allow.
//
// | Step                              | Runs                                                          |
// | read-only                         | confined, with the tree read-only                             |
// | with a write set                  | confined, in a private view                                   |
// | without one, beside other writers | unconfined, in a private view                                 |
// | any other, or with no overlays    | straight in the tree, while it holds the tree's lock          |
import { mkdirSync, mkdtempSync } from "node:fs";
import { basename, join, relative, resolve } from "node:path";
import type { ExecOptions } from "../../contracts/workspace.ts";
import { type Confinement, type Sandbox, SandboxFailure } from "../sandbox/confinement.ts";
import { canOverlay, layerFolders, MAX_LAYERS, type Mounter } from "../sandbox/layer.ts";
import { PrivateView, type ViewPlan } from "../sandbox/view.ts";
import { removeSmallFolder } from "../system/files.ts";
import { withGitSettings, withoutGitLocation } from "../system/git.ts";
import { realPath, statOf } from "../system/paths.ts";
import { diskFull, freeSpace, NO_SPACE } from "../system/pause.ts";
import { Processes, type SpawnOptions, signalProcess } from "../system/process.ts";
import type { Semaphore } from "../system/semaphore.ts";
import { markedProcesses } from "../system/watchdog.ts";
import { versionsOf } from "../tree/fingerprint.ts";
import type { WorktreeMounts } from "../tree/worktree.ts";
import { commitView } from "./commit-view.ts";
import { Turn } from "./turn.ts";
import { runTrusted, whileUnconfinedInView } from "./unconfined.ts";
import type { JobWriter } from "./writer.ts";

/** A program that complains of a full disk is believed when less than this is free. */
const NEARLY_FULL = 64 * 1024 * 1024;
const FULL = 16 * 1024;
/** Git would otherwise print `é.md` as `"\303\251.md"`, which names no file. */
const UNESCAPED_NAMES = { "core.quotePath": "false" };

interface Program {
  argv: string[];
  options: ExecOptions;
  mark: Record<string, string>;
  /** It must run in the sandbox, confined or not, to see its worktree at the project's path. */
  isMounted: boolean;
  /** Starts it, in the sandbox if one is given. */
  start(sandbox?: Sandbox, within?: Partial<Confinement>): Promise<number>;
}

export class JobPrograms {
  readonly #writer: JobWriter;
  readonly #turn: Turn;
  readonly #processes: Processes;
  /** The views in which a shell has left something running. */
  readonly #background = new Map<PrivateView, Program["mark"]>();
  /** For each shell command whose changes met a conflict, those files. Running it again settles them. */
  readonly #conflicts = new Map<string, string[]>();
  #notices = "";
  #folder: string | undefined;

  constructor(writer: JobWriter, queue: Semaphore) {
    this.#writer = writer;
    this.#processes = new Processes(writer.run.watchdog);
    this.#turn = new Turn(writer, this.#processes, queue);
  }

  async run(argv: string[], options: ExecOptions): Promise<number> {
    const { job, run } = this.#writer;
    const { worktree } = this.#writer.workDir;
    // A borrowed folder is a mount point, which cannot be removed or renamed.
    if (job.writes.kind !== "nothing")
      await worktree?.copyIn(worktree.borrowed.filter((entry) => removes(argv, entry)));
    const program = this.#program(argv, options, await worktree?.prepare());
    if (job.writes.kind === "nothing") return this.#runReadOnly(program, job.writes.declared);
    await this.collect();
    await this.#noteLooks(argv);
    if (job.writes.kind === "anything") return (await this.#runBesideOthers(program)) ?? this.#runInTurn(program);
    const sandbox = await run.findSandbox?.(true);
    if (!sandbox?.mount) return this.#runInTurn(program, sandbox);
    const { workDir, scope } = this.#writer;
    const root = await workDir.root();
    // Over the whole tree, so that tools can write their caches in ignored folders.
    const covered = canOverlay(root, sandbox.scratch) ? [root] : layerFolders(workDir.real, scope);
    const expected = scope.patterns.map(({ base }) => resolve(workDir.real, base));
    return this.#runInView(program, sandbox, { covered, expected });
  }

  /** Commits what background processes have changed in their views since the last time. */
  async collect(): Promise<void> {
    for (const [view, mark] of this.#background) {
      const isOver = markedProcesses(mark).length === 0;
      const { notice, stale } = await commitView(this.#writer, view, { isCommand: false });
      this.#notices += notice && `ultra: A background process has changed files.\n${notice}`;
      if (stale.length > 0) this.#writer.noteStale(stale);
      if (isOver) this.#background.delete(view);
    }
  }

  get hasBackground(): boolean {
    return this.#background.size > 0;
  }

  /** Call when no program runs any more. It ends what they left in the background. */
  async close(): Promise<void> {
    try {
      this.#processes.end();
      for (const mark of this.#background.values()) killMarked(mark);
      await this.#turn.end();
      if (!this.#writer.signal.aborted && !this.#writer.problem) await this.collect();
    } finally {
      if (this.#folder) await removeSmallFolder(this.#folder);
    }
  }

  #program(given: string[], options: ExecOptions, mounts: WorktreeMounts | undefined): Program {
    const writer = this.#writer;
    const { workDir, run } = writer;
    const mark = run.watchdog.mark();
    // Without a mount, a path into the project must be turned into one into the worktree.
    const moved = (text: string) => (mounts || !text.startsWith("/") ? text : workDir.inTree(text));
    const argv = given.map(moved);
    const cwd = mounts ? join(mounts.project, relative(mounts.root, writer.cwd)) : writer.cwd;
    const start: Program["start"] = async (sandbox, within) => {
      const inherited = options.env ?? process.env;
      const base = workDir.worktree ? withPaths(withoutGitLocation(inherited), moved) : inherited;
      const env = { ...withGitSettings(base, UNESCAPED_NAMES), ...mark, ...writer.heldLock?.env, PWD: cwd };
      let complaint: string | undefined;
      const onOutput: ExecOptions["onOutput"] = (stream, data) => {
        complaint ??= NO_SPACE.exec(data.toString("latin1"))?.[0];
        options.onOutput(stream, data);
      };
      const spawn: SpawnOptions = { signal: options.signal, cwd: writer.cwd, env, stdin: options.stdin, onOutput };
      const confinement = sandbox && { ...(await this.#confinement()), mounts, ...within };
      // Bubblewrap ends all that a confined program started.
      if (!confinement || confinement.unconfined || process.platform !== "linux") run.watchdog.expectOrphans();
      const exitCode = await run.programs.run(() => {
        options.onStart?.();
        if (!sandbox || !confinement) return this.#processes.run(argv, spawn);
        return sandbox.run(argv, spawn, this.#processes, confinement, join(this.#scratch(sandbox), "tmp"));
      }, options.signal);
      options.onExit?.();
      // Also what has left its process group.
      if (options.signal?.aborted && process.platform === "linux") killMarked(mark);
      // A view whose disk is full may hold cut-off files, even if the program did not notice.
      const cutOff = sandbox && within?.layers && freeSpace(sandbox.scratch) < FULL;
      const folders = complaint ? [workDir.real, sandbox?.scratch ?? []].flat() : [];
      if (cutOff || folders.some((folder) => freeSpace(folder) < (exitCode === 0 ? FULL : NEARLY_FULL)))
        throw diskFull(`${argv[0]} had no room to write in ${cutOff ? sandbox.scratch : folders.join(" or ")}`);
      return exitCode;
    };
    return { argv, options, mark, isMounted: mounts !== undefined, start };
  }

  async #runReadOnly(program: Program, isDeclared: boolean): Promise<number> {
    const { run, workDir } = this.#writer;
    if (!run.findSandbox) return runTrusted(this.#writer, program.start);
    // A command may be a test run, which fails if it cannot write its cache.
    const ignored = isDeclared && program.options.isCommand ? await workDir.ignoredFolders() : [];
    const sandbox = ignored.length > 0 ? await this.#sandboxWithOverlays() : undefined;
    const usable = (folder: string) => statOf(folder)?.isDirectory() && sandbox && canOverlay(folder, sandbox.scratch);
    const covered = ignored.slice(0, MAX_LAYERS).filter(usable);
    const exitCode =
      sandbox && covered.length > 0 ? await this.#tryView(program, sandbox, { covered, expected: [] }) : undefined;
    return exitCode ?? program.start(await run.findSandbox(false));
  }

  /** Undefined if the job has the tree to itself, or no view can be made. */
  async #runBesideOthers(program: Program): Promise<number | undefined> {
    const { job, workDir, heldLock } = this.#writer;
    const sandbox = job.shares.length > 0 && !heldLock ? await this.#sandboxWithOverlays() : undefined;
    const root = await workDir.root();
    if (!sandbox || !canOverlay(root, sandbox.scratch)) return undefined;
    return whileUnconfinedInView(this.#writer, () =>
      this.#tryView(program, sandbox, { covered: [root], expected: [root] }),
    );
  }

  async #sandboxWithOverlays(): Promise<Sandbox | undefined> {
    const sandbox = await this.#writer.run.findSandbox?.(true).catch(() => undefined);
    return sandbox?.mount && sandbox;
  }

  /** Undefined if the tree's file system takes no overlay. */
  #tryView(program: Program, sandbox: Sandbox, plan: ViewPlan): Promise<number | undefined> {
    return this.#runInView(program, sandbox, plan).catch((error: unknown) => {
      if (error instanceof SandboxFailure) return undefined;
      throw error;
    });
  }

  async #runInView(program: Program, sandbox: Sandbox, plan: ViewPlan): Promise<number> {
    const writer = this.#writer;
    const { isCommand = false, signal, receipt, onOutput } = program.options;
    const unconfined = writer.job.writes.kind === "anything";
    const view = await PrivateView.open(writer.workDir, plan, this.#scratch(sandbox), sandbox.mount as Mounter);
    try {
      const exitCode = await program.start(sandbox, { layers: view.layers, unconfined });
      // A shell that only timed out keeps its changes, as it would anywhere else.
      const isStopped = isCommand ? signal?.aborted : writer.signal.aborted;
      if (unconfined && isCommand) {
        this.#processes.end();
        killMarked(program.mark);
      } else if (unconfined && markedProcesses(program.mark).length > 0) this.#background.set(view, program.mark);
      if (isStopped) return exitCode;
      const { notice, stale } = await commitView(writer, view, { isCommand, receipt: receipt?.(exitCode) });
      if (isCommand) return exitCode;
      if (stale.length > 0) writer.noteStale(stale);
      this.#conflicts.set(program.argv.join(" "), stale);
      if (this.#notices + notice) onOutput("stderr", Buffer.from(this.#notices + notice));
      this.#notices = "";
      return notice ? exitCode || 1 : exitCode;
    } finally {
      if (!this.#background.has(view) && !isCommand) await removeSmallFolder(view.home);
    }
  }

  async #runInTurn({ argv, options, isMounted, start }: Program, sandbox?: Sandbox): Promise<number> {
    const mounter = isMounted ? await this.#sandboxWithOverlays() : undefined;
    return this.#turn.run(argv, options, () => (mounter ? start(mounter, { unconfined: true }) : start(sandbox)));
  }

  /** An agent without the `read` tool looks at a file with its shell, so naming a stale file counts as reading it. */
  async #noteLooks(argv: string[]): Promise<void> {
    const writer = this.#writer;
    const command = argv.join(" ");
    const retried = this.#conflicts.get(command) ?? [];
    const names = [...writer.attempt.stale].filter(
      (name) => command.includes(basename(name)) || retried.includes(name),
    );
    const versions = await versionsOf(names.map((name) => resolve(writer.workDir.real, name)));
    for (const [at, name] of names.entries()) writer.noteSeen(name, versions[at] ?? null);
  }

  async #confinement(): Promise<Confinement> {
    const { workDir, run, scope, job } = this.#writer;
    const { project, runFolder } = run;
    const repository = await project.repository();
    return {
      root: workDir.real,
      cwd: realPath(this.#writer.cwd),
      scope,
      network: !(job.writes.kind === "nothing" && job.writes.declared),
      readable: [
        workDir.real,
        workDir.worktree?.project ?? project.real,
        ...(workDir.worktree ? [runFolder] : []),
        repository?.common ?? workDir.real,
      ],
      layers: [],
    };
  }

  /** The job's folder for its views and its private temporary files, which last from one program to the next. */
  #scratch(sandbox: Sandbox): string {
    if (this.#folder) return this.#folder;
    this.#folder = mkdtempSync(join(sandbox.scratch, this.#writer.run.watchdog.prefix));
    mkdirSync(join(this.#folder, "tmp"));
    return this.#folder;
  }
}

function removes(argv: string[], entry: string): boolean {
  const words = argv.join(" ").split(/[\s"';&|()]+/);
  const isEntry = (word: string) => basename(word) === basename(entry);
  return words.some((word) => /^(rm|rimraf|mv)$/.test(word)) && words.some(isEntry);
}

/** Applies `move` to each path in each variable, such as those of an activated virtual environment. */
function withPaths(env: NodeJS.ProcessEnv, move: (path: string) => string): NodeJS.ProcessEnv {
  const entries = Object.entries(env).map(([name, value]) => [name, value?.split(":").map(move).join(":")]);
  return Object.fromEntries(entries);
}

function killMarked(mark: Program["mark"]): void {
  for (const pid of markedProcesses(mark)) signalProcess(pid, "SIGKILL");
}

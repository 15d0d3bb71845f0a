// One process of a run: the real journal, workspace and worker, with a place for a fault at each point of the write path.
import * as fs from "node:fs";
import { join } from "node:path";
import { journalPath } from "../../runtime/journal/journal.ts";
import { LOCAL } from "../../runtime/run.ts";
import { fileOperations } from "../../runtime/workspace/commit/operations.ts";
import { scriptedChildren } from "./agents.ts";
import { scriptOf } from "./workflows.ts";

/** The others make room or need none. */
const NEED_ROOM = ["stage", "backUp", "makeFolder"];

const pointOf = ({ type, event }) => `journal ${event ?? (type === "read" ? "tool result" : type)}`;

export class Process {
  /** After a crash, nothing that this process does reaches the disk. */
  isDead = false;
  /** How many operations have failed for lack of room. */
  failures = 0;
  #run;
  #faults;
  #staysFull = false;
  #journalFailure;

  constructor(run, faults) {
    this.#run = run;
    this.#faults = faults;
  }

  /** A commit can be neither finished nor undone without a journal, or if undoing it fails too. */
  get mayHaveOpenCommit() {
    return this.isDead || this.#journalFailure !== undefined || this.failures > 1;
  }

  get environment() {
    const { cwd, store, sandbox } = this.#run;
    return { cwd, store, sandbox, retention: 50, connect: async () => scriptedChildren(this.#run, this) };
  }

  backend = {
    openJournal: async (dir, header) => this.#journal(dir, await LOCAL.openJournal(dir, header)),
    openWorkspace: (options) => this.#workspace(options.dir, LOCAL.openWorkspace(options, this.#disk())),
    createWorker: (...given) => this.#worker(LOCAL.createWorker(...given)),
  };

  #checkAlive() {
    if (this.isDead) throw new Error("The process is dead.");
  }

  #noSpace() {
    this.failures++;
    return Object.assign(new Error("ENOSPC: no space left on device"), { code: "ENOSPC" });
  }

  /** Returns the error that the operation must fail with, or something to wait for. */
  #inject(fault, place = {}) {
    const { kind } = fault;
    if (kind === "edit") return this.#faults.edit(place);
    if (kind === "second run") return this.#faults.secondRun(place);
    if (kind === "full disk") {
      this.#staysFull ||= fault.lasts;
      return this.#noSpace();
    }
    this.isDead = kind === "crash";
    queueMicrotask(() => this.#run.handle?.cancel());
    return this.isDead ? new Error("The process is dead.") : undefined;
  }

  #disk() {
    const wrap =
      (name) =>
      async (...given) => {
        this.#checkAlive();
        if (this.#staysFull && NEED_ROOM.includes(name)) throw this.#noSpace();
        const fault = this.#faults.at([name]);
        await (fault ? this.#operateWith(fault, name, given) : fileOperations[name](...given));
      };
    return Object.fromEntries(Object.keys(fileOperations).map((name) => [name, wrap(name)]));
  }

  async #operateWith(fault, name, given) {
    const isAfter = fault.timing === "after" && fault.kind !== "full disk";
    if (isAfter) await fileOperations[name](...given);
    const target = String({ stage: given[2], place: given[1] }[name] ?? given[0]);
    // No program can see an edit that comes between its last look at a file and the rename.
    const isTooLate = !isAfter && ["place", "remove", "restore"].includes(name);
    const error = await this.#inject(fault, isTooLate ? { avoid: given.map(String) } : { near: target });
    if (error && name === "stage" && fault.timing === "during") fs.writeFileSync(given[1], "[half a li");
    if (error) throw error;
    if (!isAfter) await fileOperations[name](...given);
  }

  #journal(dir, journal) {
    const path = journalPath(dir);
    let pending = [];
    const write = () => {
      journal.flush();
      this.#run.noteEntries(pending.splice(0));
    };
    const writeSome = () => {
      const before = fs.existsSync(path) ? fs.readFileSync(path).lastIndexOf("\n") + 1 : 0;
      journal.flush();
      fs.truncateSync(path, before + this.#faults.random.below(fs.statSync(path).size - before));
    };
    return {
      history: journal.history,
      close: () => journal.close(),
      add(entry, durable) {
        journal.add(entry, durable);
        pending.push(entry);
      },
      flush: () => {
        this.#checkAlive();
        if (this.#journalFailure) throw this.#journalFailure;
        const fault = this.#faults.at(pending.map(pointOf));
        if (!fault) return write();
        const { attempt } = pending.find((entry) => pointOf(entry) === fault.point);
        const stopsWriting = fault.kind === "full disk" || (fault.kind === "crash" && fault.timing !== "after");
        if (!stopsWriting) write();
        else if (fault.timing === "during") writeSome();
        pending = [];
        const error = this.#inject(fault, { idle: attempt });
        if (!(error instanceof Error)) return;
        this.#journalFailure = new Error(`The run's journal cannot be written (${error.message}).`);
        throw this.#journalFailure;
      },
    };
  }

  #workspace(dir, workspace) {
    const [worktrees, aside] = [join(dir, "worktrees"), join(dir, "worktrees-aside")];
    return {
      ...workspace,
      enter: async (job, control) => this.#fence(job, await workspace.enter(job, control)),
      runCommand: (job, fence, signal) => {
        const { job: script, isFirst, number } = this.#run.attempts.get(job.attempt);
        const ending = { fails: "exit 1", strays: `echo '[stray ${script.id}#${number}]' >> stray.txt` };
        const text = `${scriptOf(script.actions, number)}\n${(isFirst && ending[script.fate]) || ""}`;
        return workspace.runCommand({ ...job, argv: ["sh", "-c", text] }, fence, signal);
      },
      // After a crash only the watchdog acts, so the worktrees are put out of reach.
      close: async (options) => {
        const hides = this.isDead && fs.existsSync(worktrees);
        if (hides) fs.renameSync(worktrees, aside);
        await workspace.close(hides ? { keepWorktrees: true } : options).finally(() => {
          if (hides) fs.renameSync(aside, worktrees);
        });
      },
    };
  }

  /** The point `program` is in the middle of a shell or command. */
  #fence(job, fence) {
    const exec = fence.exec.bind(fence);
    fence.exec = (argv, options) => {
      const fault = !this.isDead && this.#faults.upcoming("program");
      if (!fault) return exec(argv, options);
      const gate = join(this.#run.root, `go-${this.#faults.hit.length}-${this.#faults.random.below(1e9)}`);
      const onOutput = async (stream, data) => {
        if (String(data) !== "holding\n") return options.onOutput(stream, data);
        if (!this.isDead && this.#faults.fire(fault)) await this.#inject(fault, { idle: job.attempt });
        if (!this.isDead) fs.writeFileSync(gate, "");
      };
      return exec(argv, { ...options, onOutput, env: { ...(options.env ?? process.env), HOLD: gate } });
    };
    return fence;
  }

  #worker(worker) {
    return {
      ...worker,
      run: async (job, signal, onActivity) => {
        if (this.isDead) return { status: "interrupted" };
        this.#run.noteStart(job);
        return worker.run(job, signal, onActivity);
      },
    };
  }
}

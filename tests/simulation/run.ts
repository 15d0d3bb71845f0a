// One run in a case, from its start through every resume, as a person would drive it.
import { join } from "node:path";
import { Refusal } from "../../runtime/contracts/job.ts";
import { resumeRun } from "../../runtime/driver/resume.ts";
import { startRun } from "../../runtime/driver/start.ts";
import { readRun } from "../../runtime/run.ts";
import { Process } from "./process.ts";

const MAX_PROCESSES = 16;
const redoIn = (text) => [...text.matchAll(/--redo ([\w/-]+)/g)].map(([, phase]) => phase);
const isLockedOut = ({ status, dropped }) =>
  ["partial", "failed"].includes(status) && dropped.some(({ message }) => /belongs? to/.test(message));

export class Run {
  /** By their numbers in the journal. */
  attempts = new Map();
  /** Each `--redo` that the person gave, and how many attempts had begun by then. */
  permissions = [];
  /** What the person was shown, each time that the run stopped. */
  records = [];
  /** Errors that a tool gave an agent for no good reason. */
  complaints = [];
  /** That of its latest process. */
  handle;
  #trace;

  constructor({ root, cwd, sandbox, trace }, name, workflow) {
    Object.assign(this, { root, cwd, sandbox, name, workflow, store: join(root, `runs-${name}`) });
    this.#trace = (line) => trace.push(`${name}: ${line}`);
  }

  get record() {
    return this.records.at(-1);
  }

  noteStart({ id, attempt: number }) {
    if (this.attempts.has(number)) return;
    const job = this.workflow.jobs.find((each) => each.id === id);
    const isFirst = this.attemptsAt(job).length === 0;
    this.attempts.set(number, { number, job, isFirst, order: this.attempts.size, acknowledged: [] });
  }

  noteEntries(entries) {
    for (const { type, event, attemptId, attempt: number = attemptId, outcome } of entries) {
      const attempt = this.attempts.get(number);
      if (!attempt) continue;
      if (type === "ended") attempt.outcome = outcome;
      if (event === "unconfined") Object.assign(attempt, { unconfined: true, isWriting: true });
      if (event === "observed") attempt.isWriting = false;
    }
  }

  attemptsAt(job) {
    return [...this.attempts.values()].filter((attempt) => attempt.job === job);
  }

  /** Goes on while the record says that a resume would do something. `atStop` is called after each process. */
  async drive(faults, random, atStop = async () => {}) {
    const limits = { concurrency: random.pick([1, 8, 8, 8]), maxAgents: 1000, maxWait: 600_000 };
    let request = { plan: this.workflow.compile(), args: this.workflow.args, limits };
    for (let count = 0; request; count++) {
      if (count === MAX_PROCESSES) throw new Error("Following the advice does not bring the run to an end.");
      const process = new Process(this, faults);
      const ended = await this.#runIn(process, request).catch((error) => error);
      for (const attempt of this.attempts.values()) attempt.isWriting = false;
      // A run that crashed before it began is started again.
      if (ended instanceof Error && !(process.isDead && request.run)) {
        this.#trace(`refused: ${ended.message}`);
        if (!process.isDead && process.failures === 0) request = this.#following(ended, request, random);
        continue;
      }
      this.#show(process.isDead ? (await readRun(this.store, "last")).record : ended);
      await atStop(process);
      request = this.#nextRequest(random);
    }
  }

  async #runIn(process, request) {
    this.#trace(request.run ? `resume ${JSON.stringify(request)}` : `run ${JSON.stringify(request.limits)}`);
    for (const phase of request.redo ?? []) this.permissions.push({ phase, after: this.attempts.size });
    this.handle = await (request.run ? resumeRun : startRun)(process.backend, request, process.environment);
    return this.handle.done;
  }

  #show(record) {
    const { status, reason = "", resumeWith = "(no resume)", dropped } = record;
    this.records.push(record);
    const drops = dropped.map(({ agentId, code, message }) => `\n    ${agentId} ${code}: ${message}`);
    this.#trace(`${status} ${reason} ${resumeWith}${drops.join("")}`);
  }

  #nextRequest(random) {
    const { status, resumeWith } = this.record;
    // Some people leave dropped work as it is.
    if (!resumeWith || (["partial", "failed"].includes(status) && random.chance(0.2))) return undefined;
    // A scripted agent goes for the same file each time, so trying again cannot help if a sibling owns it.
    if (this.records.length > 2 && this.records.slice(-3).every(isLockedOut)) return undefined;
    // And some forget the options.
    return { run: "last", redo: random.chance(0.15) ? [] : redoIn(resumeWith.join(" ")) };
  }

  #following(refusal, request, random) {
    if (!(refusal instanceof Refusal) || !request.run) throw refusal;
    const redo = [...new Set([...request.redo, ...redoIn(refusal.message)])];
    const choice = /--force/.test(refusal.message) && { [random.pick(["force", "refresh"])]: true };
    if (!choice && redo.length === request.redo.length) throw refusal;
    return { ...request, redo, ...choice };
  }
}

import type { Json } from "../../ir/common/json.ts";
import type { AnswerCache } from "../cache/answer-cache.ts";
import type { AgentJob } from "../contracts/job.ts";
import type { AgentView } from "../contracts/record.ts";
import type { Environment } from "../contracts/requests.ts";
import { printAgentId } from "../identity/agent-id.ts";
import type { Effect, EndedJob, Event } from "../interpreter/events.ts";
import { initialState, interpret } from "../interpreter/interpret.ts";
import { hasBackup, hasBegun, placementOf, taskAt } from "../interpreter/queries.ts";
import type { State, Stop } from "../interpreter/state.ts";
import { type Attempt, writeOf } from "../journal/attempt.ts";
import { noteAttempt } from "../report/record.ts";
import { AttemptMatcher, redoAdvice } from "../resume/attempt-matcher.ts";
import { forget } from "../resume/repeats.ts";
import { AccountFaults } from "./account-faults.ts";
import { openCache, reuseCached } from "./cached-jobs.ts";
import { Deliveries } from "./deliveries.ts";
import { Questions } from "./questions.ts";
import { RunningJobs } from "./running-jobs.ts";
import type { RunServices } from "./services.ts";
import { type JobStart, StartRecorder } from "./start-recorder.ts";

/** Feeds the interpreter and carries out its effects. Nothing is acted on before the journal holds it. */
export class Driver {
  state: State;
  /** Some jobs that the state has as dropped have since been reopened in the journal. */
  hasReopened = false;
  /** The phases in which a job has met a write that it may not repeat. */
  readonly blocked: string[] = [];
  readonly jobs: RunningJobs;
  readonly cache: AnswerCache | undefined;
  readonly #accountFaults = new AccountFaults();
  readonly #services: RunServices;
  readonly #recorder: StartRecorder;
  readonly #matcher: AttemptMatcher;
  readonly #deliveries: Deliveries;
  readonly #questions: Questions;
  readonly #onChange: () => void;
  /** By task. */
  readonly #attempts: (Attempt | undefined)[] = [];
  readonly #idle = Promise.withResolvers<void>();
  #ended: EndedJob[] = [];
  #busy = 0;
  #tickIsDue = false;
  #isOver = false;

  constructor(services: RunServices, environment: Environment, redo: string[], onChange: () => void) {
    const { history } = services.journal;
    this.#services = services;
    this.#onChange = onChange;
    this.#recorder = new StartRecorder(services, redo);
    this.#matcher = new AttemptMatcher(history, redo);
    this.#deliveries = new Deliveries(services, redo, environment);
    this.#questions = new Questions(services.journal, environment.attended);
    this.jobs = new RunningJobs(services, () => this.#scheduleTick());
    this.cache = openCache(services);
    const resuming = history.attempts.length > 0 || this.cache !== undefined;
    this.state = initialState({ ...history.current.options, resuming }, history);
  }

  /** Resolves once nothing is in progress and nothing more can start. */
  run(): Promise<void> {
    const { args } = this.#services.journal.history.current;
    this.#guard(() => this.#send({ type: "begin", args }));
    this.#scheduleTick();
    return this.#idle.promise;
  }

  /** Interrupts all that runs. */
  stop(stop: Stop): void {
    this.#send({ type: "stop", stop });
    this.jobs.stopAll();
    this.#scheduleTick();
  }

  /** Gives the reason if the answer is refused. */
  answer(id: string, value: Json): string | undefined {
    if (this.#isOver) return "The run has stopped. Give the answer to `ultra resume` with --answer.";
    let refusal: string | undefined = "The answer could not be recorded, so the run has paused.";
    this.#guard(() => {
      const event = this.#questions.answer(this.state, id, value);
      refusal = typeof event === "string" ? event : undefined;
      if (typeof event !== "string") this.#send(event);
    });
    this.#scheduleTick();
    return refusal;
  }

  defer(id: string): void {
    this.#questions.defer(id);
    if (!this.#isOver) this.#scheduleTick();
  }

  readonly attemptOf = (task: number): Attempt | undefined => this.#attempts[task];

  readonly annotate = (task: number, agent: AgentView): void => {
    noteAttempt(agent, this.#attempts[task], this.#services.journal.history);
    if (agent.status === "running") Object.assign(agent, this.jobs.progressOf(agent.id));
  };

  #send(event: Event): void {
    const [state, effects] = interpret(this.#services.journal.history.current.plan, this.state, event);
    this.state = state;
    for (const effect of effects) {
      if (effect.type === "start") this.#start(effect.jobs);
      else if (effect.type === "decide-reuse") this.#track(this.#decideReuse(effect.tasks));
      else if (effect.type === "seal") this.#track(this.#services.workspace.seal(effect.trees));
      else if (effect.type === "ask") this.#track(this.#ask(effect.tasks));
      else this.#track(this.#deliver(effect));
    }
  }

  /** Jobs that end together are recorded with one write and interpreted in one step. */
  #scheduleTick(): void {
    if (this.#tickIsDue) return;
    this.#tickIsDue = true;
    setImmediate(() => {
      const { journal } = this.#services;
      this.#tickIsDue = false;
      const recorded = this.#guard(() => journal.flush());
      const jobs = this.#ended.splice(0);
      if (!recorded) for (const job of jobs) job.outcome = { status: "interrupted" };
      if (jobs.length > 0) this.#guard(() => this.#send({ type: "ended", jobs, cost: journal.history.cost }));
      if (this.#busy === 0 && (this.state.stop || !this.#questions.areAwaited)) this.#end();
      this.#onChange();
    });
  }

  #end(): void {
    const { reason } = this.#questions;
    if (reason) this.#send({ type: "stop", stop: { status: "paused", reason } });
    this.#isOver = true;
    this.#idle.resolve();
  }

  /** A fault around the interpreter, such as a full disk, pauses the run so that a resume can go on from the journal. */
  #guard(action: () => void): boolean {
    try {
      action();
      return true;
    } catch (error) {
      this.#halt(error);
      return false;
    }
  }

  #halt(error: unknown): void {
    if (!hasBegun(this.state)) this.#idle.reject(error);
    else this.#send({ type: "stop", stop: { status: "paused", reason: (error as Error).message } });
    this.jobs.stopAll();
  }

  #track(work: Promise<unknown>): void {
    this.#busy++;
    const done = (): void => {
      this.#busy--;
      this.#scheduleTick();
    };
    work.then(done, (error) => {
      this.#halt(error);
      done();
    });
  }

  #start(jobs: JobStart[]): void {
    const [decided, undecided]: [JobStart[], JobStart[]] = [[], []];
    for (const { task, job } of jobs)
      (this.#recorder.needsEffort(job) ? undecided : decided).push({ task, job, earlier: this.#attempts[task] });
    if (decided.length > 0) this.#launch(decided);
    if (undecided.length === 0) return;
    const batch = undecided.map(({ job }) => job as AgentJob);
    this.#track(this.#recorder.chooseEffort(batch, this.jobs).then(() => this.#launch(undecided)));
  }

  #launch(starts: JobStart[]): void {
    for (const start of starts) this.#attempts[start.task] = this.#recorder.record(this.state, start);
    this.#guard(() => this.#services.journal.flush());
    for (const start of starts) this.#track(this.#execute(start));
  }

  async #execute({ task, job, earlier }: JobStart): Promise<void> {
    const { journal, worker } = this.#services;
    const attempt = this.#attempts[task] as Attempt;
    const { attemptId, writer } = attempt.started;
    const reported = await this.jobs.run(job, attempt, earlier !== undefined);
    const isPlanned = () => hasBackup(this.state, taskAt(this.state, task));
    const outcome = this.#accountFaults.judge(attemptId, reported, "agent" in job, isPlanned);
    journal.add({ type: "ended", attemptId, at: Date.now(), outcome }, writer !== undefined);
    this.cache?.keep(attempt);
    const { reason, streak } = this.#accountFaults;
    if (reason && !this.hasReopened) {
      this.hasReopened = true;
      journal.add({ type: "reopened", attemptIds: streak });
      worker.pause(reason);
    }
    this.#ended.push({ task, outcome, ...writeOf(attempt) });
  }

  async #decideReuse(tasks: number[]): Promise<void> {
    const { journal, workspace } = this.#services;
    const matches = this.#matcher.match(this.state, tasks);
    if (this.cache) await reuseCached(this.cache, matches, this.state, { journal, recorder: this.#recorder });
    for (const { decision, attempt, id, phase } of matches) {
      this.#attempts[decision.task] = attempt;
      if (decision.action === "block") this.blocked.push(phase);
      if (!attempt) continue;
      if (attempt.id !== id) journal.add({ type: "moved", attemptId: attempt.started.attemptId, id, phase });
      if (attempt.changed) workspace.restore(placementOf(taskAt(this.state, decision.task)), attempt.changed);
    }
    const replaced = matches.flatMap(({ replaces }) => replaces ?? []);
    const entries = forget(
      journal.history,
      replaced.map((attempt) => ["other work took its place", attempt]),
    );
    // Also lets the effects that came with this one go first, and keeps a long replay off the stack.
    await Promise.all(entries.flatMap(({ trees }) => trees).map((tree) => workspace.reset(tree)));
    for (const entry of entries) journal.add(entry);
    this.#send({ type: "decided", decisions: matches.map(({ decision }) => decision) });
  }

  async #ask(tasks: number[]): Promise<void> {
    const event = this.#questions.ask(this.state, tasks);
    // Lets the effects that came with this one go first.
    await Promise.resolve();
    this.#send(event);
  }

  async #deliver(effect: Extract<Effect, { type: "deliver" }>): Promise<void> {
    const phase = this.#deliveries.repeatsWriteIn(this.state, effect);
    if (phase === undefined) {
      const delivery = await this.#deliveries.deliver(this.state, effect, this.jobs.stopped);
      this.#send({ type: "delivered", task: effect.task, delivery });
      return;
    }
    this.blocked.push(phase);
    const id = printAgentId(taskAt(this.state, effect.task).facts.id);
    const reason = redoAdvice({ id, why: "its patches or the writes before it changed" }, [phase]);
    this.#send({ type: "stop", stop: { status: "paused", reason } });
  }
}

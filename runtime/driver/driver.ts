import type { Plan } from "../../ir/plan/plan.ts";
import type { Outcome } from "../contracts/job.ts";
import type { AgentView } from "../contracts/record.ts";
import { placementOf } from "../interpreter/assignment.ts";
import { initialState, interpret } from "../interpreter/interpret.ts";
import type { Delivered, Effect, Event, State, Stop } from "../interpreter/state.ts";
import { at } from "../interpreter/table.ts";
import type { Attempt } from "../journal/history.ts";
import { noteAttempt } from "../report/aggregate.ts";
import { Memory } from "../resume/memory.ts";
import { forgetting } from "../resume/retries.ts";
import { Executor, type Parts } from "./executor.ts";
import { type Launch, Registrar } from "./registrar.ts";

/** Feeds the interpreter and carries out its effects. Nothing is acted on before the journal holds it. */
export class Driver {
  state: State;
  readonly executor: Executor;
  readonly #plan: Plan;
  readonly #parts: Parts;
  readonly #registrar: Registrar;
  readonly #memory: Memory;
  readonly #onChange: () => void;
  readonly #attempts: (Attempt | undefined)[] = [];
  readonly #idle = Promise.withResolvers<void>();
  #ended: { task: number; outcome: Outcome; stamp: string }[] = [];
  #busy = 0;
  #tickIsDue = false;

  constructor(parts: Parts, redo: string[], onChange: () => void) {
    const { history } = parts.journal;
    const { session } = history;
    const routes = new Map(session.routes);
    this.#plan = session.plan;
    this.#parts = parts;
    this.#onChange = onChange;
    this.#registrar = new Registrar(parts.journal, routes);
    this.#memory = new Memory(history, routes, redo);
    this.executor = new Executor(parts, () => this.#scheduleTick());
    this.state = initialState({ ...session.options, recall: history.attempts.length > 0 }, history);
  }

  /** Resolves once nothing is in progress and nothing more can start. */
  run(): Promise<void> {
    const { args } = this.#parts.journal.history.session;
    this.#guard(() => this.#send({ type: "begin", args }));
    this.#scheduleTick();
    return this.#idle.promise;
  }

  /** Interrupts all that runs. */
  stop(stop: Stop): void {
    this.#send({ type: "stop", stop });
    this.executor.stopAll();
    this.#scheduleTick();
  }

  readonly annotate = (task: number, agent: AgentView): void => {
    noteAttempt(agent, this.#attempts[task], this.#parts.journal.history);
    if (agent.status === "running") Object.assign(agent, this.executor.pulseOf(agent.id));
  };

  #send(event: Event): void {
    const [state, effects] = interpret(this.#plan, this.state, event);
    this.state = state;
    for (const effect of effects) {
      if (effect.type === "start") this.#start(effect.jobs);
      else this.#track(this.#perform(effect));
    }
  }

  async #perform(effect: Exclude<Effect, { type: "start" }>): Promise<void> {
    if (effect.type === "recall") await this.#recall(effect.tasks);
    else if (effect.type === "seal") await this.#parts.workspace.seal(effect.trees);
    else await this.#deliver(effect);
  }

  /** Jobs that end together are recorded with one write and interpreted in one step. */
  #scheduleTick(): void {
    if (this.#tickIsDue) return;
    this.#tickIsDue = true;
    setImmediate(() => {
      this.#tickIsDue = false;
      const recorded = this.#guard(() => this.#parts.journal.flush());
      const jobs = recorded
        ? this.#ended
        : this.#ended.map((job) => ({ ...job, outcome: { status: "interrupted" } as const }));
      this.#ended = [];
      if (jobs.length > 0)
        this.#guard(() => this.#send({ type: "ended", jobs, cost: this.#parts.journal.history.cost }));
      if (this.#busy === 0) this.#idle.resolve();
      this.#onChange();
    });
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
    if (this.state.frames.length === 0) this.#idle.reject(error);
    else this.#send({ type: "stop", stop: { status: "paused", reason: (error as Error).message } });
    this.executor.stopAll();
  }

  #track(work: Promise<void>): void {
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

  #start(jobs: Launch[]): void {
    const launches = jobs.map(({ task, job }) => ({ task, job, earlier: this.#attempts[task] }));
    const { true: undecided, false: decided } = Object.groupBy(
      launches,
      (launch) => `${this.#registrar.needsEffort(launch)}` as const,
    );
    if (decided) this.#launch(decided);
    if (undecided)
      this.#track(this.#registrar.chooseEffort(undecided, this.executor).then(() => this.#launch(undecided)));
  }

  #launch(launches: Launch[]): void {
    for (const launch of launches) this.#attempts[launch.task] = this.#registrar.record(this.state, launch);
    this.#guard(() => this.#parts.journal.flush());
    for (const launch of launches) this.#track(this.#execute(launch));
  }

  async #execute({ task, job, earlier }: Launch): Promise<void> {
    const attempt = this.#attempts[task] as Attempt;
    const outcome = await this.executor.run(job, attempt, earlier !== undefined);
    const { stamp, writer } = attempt.started;
    this.#parts.journal.add({ type: "ended", stamp, at: Date.now(), outcome }, writer !== undefined);
    this.#ended.push({ task, outcome, stamp: String(stamp) });
  }

  async #recall(tasks: number[]): Promise<void> {
    const { journal, workspace } = this.#parts;
    const matches = this.#memory.match(this.state, tasks);
    for (const { answer, attempt, id, phase } of matches) {
      if (!attempt) continue;
      this.#attempts[answer.task] = attempt;
      if (attempt.id !== id) journal.add({ type: "moved", stamp: attempt.started.stamp, id, phase });
      if (attempt.changed)
        workspace.restore(placementOf(this.state, at(this.state.tasks, answer.task)), attempt.changed);
    }
    const superseded = matches.flatMap(({ replaces }) => replaces ?? []);
    const entries = forgetting(journal.history, superseded, "other work took its place");
    // Also lets the effects that came with this one go first, and keeps a long replay off the stack.
    await Promise.all(entries.flatMap(({ trees }) => trees).map((tree) => workspace.reset(tree)));
    for (const entry of entries) journal.add(entry);
    this.#send({ type: "recalled", answers: matches.map(({ answer }) => answer) });
  }

  async #deliver({ task, trees, shares, apply }: Extract<Effect, { type: "deliver" }>): Promise<void> {
    const { journal, workspace } = this.#parts;
    const tree = trees.at(-1)?.id ?? "";
    const onIntent = (paths: string[]): void => {
      journal.add({ type: "delivering", tree, paths: trees.length === 1 ? paths : [] }, true);
      journal.flush();
    };
    const delivery: Delivered = apply
      ? await workspace.deliver(trees, onIntent, shares)
      : { status: "kept", patch: await workspace.seal(trees) };
    if (journal.history.deliveries.get(tree)?.status !== delivery.status)
      journal.add({ type: "delivered", tree, delivery }, true);
    journal.flush();
    this.#send({ type: "delivered", task, delivery });
  }
}

import { relative, resolve } from "node:path";
import type { AgentSession, AgentSessionEvent, SessionManager } from "@earendil-works/pi-coding-agent";
import type { ChildControl, ChildRequest, TranscriptEntry } from "../contracts/children.ts";
import type { Outcome, Verdict } from "../contracts/job.ts";
import { dropped, thrownFailure } from "./failure.ts";
import { contextReads } from "./folder-context.ts";
import type { Gates } from "./gates.ts";
import { type Message, type Model, nameOf } from "./host.ts";
import { Meter, savedByCache } from "./meter.ts";
import { assignmentFor, RESUME_PROMPT, reminderFor, WHOLE_RESULT_PROMPT } from "./prompts.ts";
import { readReporter } from "./reads.ts";
import { shapeRequests } from "./request-context.ts";
import { Requests } from "./requests.ts";
import { modelNamed } from "./routes.ts";
import { closeSession, openChild, openSaved, startExtensions } from "./session.ts";
import type { Shared } from "./shared.ts";
import { SubmissionState } from "./submission-state.ts";
import { SUBMIT } from "./submit.ts";
import { TimeLimit } from "./time-limit.ts";
import { entriesOf, messagesIn, tailOf } from "./transcript.ts";
import { finalVerdict, giveUp, isAtLimit, promptTooLong, rejectedWork } from "./verdicts.ts";

/** How long a stopped child may take to wind down. An extension that ignores the abort is left behind after that. */
const GRACE_MS = 5000;
const INTERRUPTED: Verdict = { status: "interrupted" };

/** Runs one agent job on its own Pi session, from the first prompt to the outcome. */
export class Child {
  readonly #shared: Shared;
  readonly #gates: Gates;
  readonly #request: ChildRequest;
  readonly #control: ChildControl;
  readonly #state: SubmissionState;
  readonly #meter: Meter;
  readonly #timeLimit: TimeLimit;
  readonly #abandoned = Promise.withResolvers<undefined>();
  /** Steering messages that are queued and that the model has not seen yet. */
  readonly #steering = new Set<Message>();
  #verdict?: Verdict;
  #saved?: SessionManager;
  #session?: AgentSession;
  #requests?: Requests;
  #grace?: NodeJS.Timeout;
  #attempts = 0;

  constructor(shared: Shared, gates: Gates, request: ChildRequest, control: ChildControl) {
    this.#shared = shared;
    this.#gates = gates;
    this.#request = request;
    this.#control = control;
    this.#state = new SubmissionState(request.job.agent.schema);
    this.#timeLimit = new TimeLimit(request.job.timeout, () => this.#verdict ?? this.stop());
    this.#meter = new Meter((activity) => {
      if (activity.type === "waiting" && activity.reason) this.#timeLimit.pause();
      else if (activity.type === "waiting") this.#timeLimit.run();
      control.onActivity(activity);
    });
  }

  async run(): Promise<Outcome> {
    const signals = [this.#control.signal, this.#control.fence.conflict];
    for (const signal of signals) signal.addEventListener("abort", this.stop);
    this.#timeLimit.run();
    const verdict = await Promise.race([this.#work().catch(thrownFailure), this.#abandoned.promise]);
    for (const signal of signals) signal.removeEventListener("abort", this.stop);
    clearTimeout(this.#grace);
    this.#timeLimit.pause();
    this.#requests?.release();
    if (!verdict && this.#session) await closeSession(this.#session);
    return this.#outcome(verdict ?? INTERRUPTED);
  }

  readonly stop = (): void => {
    this.#grace ??= setTimeout(() => this.#abandoned.resolve(undefined), GRACE_MS);
    void this.#session?.abort();
  };

  /** The queue is used directly: `session.steer` expands templates, and `session.prompt` could start a second run. */
  steer(text: string): boolean {
    const session = this.#session;
    if (!session || this.#verdict || this.#isStopped || !(session.isStreaming || this.#attempts === 0)) return false;
    const message: Message = { role: "user", content: [{ type: "text", text }], timestamp: Date.now() };
    this.#steering.add(message);
    session.agent.steer(message);
    return true;
  }

  transcript(): TranscriptEntry[] {
    const streaming = this.#session?.state.streamingMessage;
    return [...this.#messages(), ...(streaming?.role === "assistant" ? [streaming] : [])].flatMap(entriesOf);
  }

  get #isStopped(): boolean {
    return this.#grace !== undefined || this.#control.signal.aborted || this.#control.fence.conflict.aborted;
  }

  #messages(): Message[] {
    return messagesIn(this.#saved?.getBranch() ?? []);
  }

  async #work(): Promise<Verdict | undefined> {
    if (this.#isStopped) return undefined;
    const saved = openSaved(this.#shared.host, this.#request);
    this.#saved = saved;
    for (const message of this.#messages()) this.#state.add(message);
    this.#state.acceptUnanswered();
    const settled = finalVerdict(this.#shared, this.#state);
    if (settled) return settled;
    if (this.#gates.pausing.aborted) return this.#gates.pausing.reason;

    const { cwd: folder } = this.#request.job;
    for (const read of folder ? await contextReads(this.#shared, folder) : [])
      this.#control.onActivity({ type: "read", read });
    const model = modelNamed(this.#shared, this.#request.route.model);
    const session = await openChild(this.#shared, this.#request, { model, saved, fence: this.#control.fence });
    this.#session = session;
    try {
      this.#watch(session);
      await startExtensions(session);
      // An extension may have switched the model or the thinking level as it started.
      if (session.model && nameOf(session.model) !== nameOf(model)) await session.setModel(model);
      session.setThinkingLevel(this.#request.route.thinkingLevel);
      return await this.#converse(session, model);
    } finally {
      await closeSession(session);
    }
  }

  #watch(session: AgentSession): void {
    this.#requests = new Requests(this.#shared, this.#gates, session, this.#meter, assignmentFor(this.#request.job));
    shapeRequests(session, this.#request.job.agent.schema);
    session.subscribe((event) => this.#observe(session, event));
    const { cwd, job } = this.#request;
    const root = resolve(cwd, relative(job.cwd || ".", "."));
    session.subscribe(readReporter(root, job.cwd || undefined, this.#control.onActivity));
    const { finishTurn } = session.agent;
    session.agent.finishTurn = async (turn, signal) => {
      const decision = await finishTurn?.(turn, signal);
      const owesTurn = this.#steering.size > 0 && !isAtLimit(this.#shared, this.#state);
      if (!owesTurn) this.#verdict ??= finalVerdict(this.#shared, this.#state);
      // Pi would retry a cut-off submission forever. Ending the turn sends a reminder instead, and those are limited.
      const lostResult = this.#state.wasCutOff && turn.toolResults.some(({ toolName }) => toolName === SUBMIT);
      return this.#verdict || lostResult ? { action: "end" } : (decision ?? undefined);
    };
  }

  #observe(session: AgentSession, event: AgentSessionEvent): void {
    this.#meter.observe(event);
    if (event.type === "message_end") {
      if (event.message.role === "assistant") this.#requests?.release();
      this.#state.add(event.message);
      this.#steering.delete(event.message);
    }
    // Abort again here, because Pi loses an abort that arrives while it prepares a prompt. This also stops it from
    // paying, after the last turn, for a compaction or for an extension's follow-up message.
    const isStartingWork = event.type === "agent_start" || event.type === "compaction_start";
    const hasWorkQueued = event.type === "agent_end" && session.agent.hasQueuedMessages();
    if ((isStartingWork || hasWorkQueued) && (this.#verdict || this.#isStopped)) void session.abort();
  }

  async #converse(session: AgentSession, model: Model): Promise<Verdict | undefined> {
    const { job } = this.#request;
    const state = this.#state;
    const isNew = state.turns === 0;
    let text = isNew ? assignmentFor(job).text : RESUME_PROMPT;
    const tooLong = isNew && promptTooLong(model, session.systemPrompt.length + text.length);
    if (tooLong) return tooLong;

    while (!this.#isStopped) {
      const before = state.last;
      this.#attempts++;
      await session.prompt(text, { expandPromptTemplates: false, source: "extension" });
      if (state.last === before)
        return dropped("session", "An extension intercepted the prompt, so no model saw it.", false);
      const verdict = this.#verdict ?? this.#requests?.verdict ?? giveUp(this.#shared, state, this.#attempts - 1);
      if (verdict) return verdict;
      text = state.answer ? WHOLE_RESULT_PROMPT : reminderFor(job.agent, state.wasCutOff);
    }
    return undefined;
  }

  #whyStopped(): Verdict {
    const { signal, fence } = this.#control;
    if (signal.aborted) return INTERRUPTED;
    if (fence.conflict.aborted) return dropped("conflict", String(fence.conflict.reason), true);
    if (!this.#timeLimit.hasExpired) return INTERRUPTED;
    return dropped("timeout", `It was stopped at its timeout of ${(this.#request.job.timeout ?? 0) / 1000} s.`, true);
  }

  #outcome(reached: Verdict): Outcome {
    const { host, runtime } = this.#shared;
    const { route } = this.#request;
    const { turns, rejections } = this.#state;
    const compactions = this.#saved?.getBranch().filter(({ type }) => type === "compaction").length ?? 0;
    const messages = this.#messages();
    const saved = savedByCache(
      host,
      messages,
      ({ provider, model }) => this.#shared.models.get(`${provider}/${model}`) ?? runtime.getModel(provider, model),
    );
    let verdict = this.#isStopped ? this.#whyStopped() : reached;
    const wasPrompted = this.#attempts > 0 || turns > 0;
    if (verdict.status === "dropped" && wasPrompted) {
      const evidence = { transcriptTail: tailOf(messages), ...rejectedWork(this.#state) };
      verdict = { ...verdict, problem: { ...verdict.problem, ...evidence } };
    }
    const model = this.#session?.model;
    return {
      ...verdict,
      attempts: wasPrompted ? Math.max(1, this.#attempts) : 0,
      turns,
      model: model ? nameOf(model) : route.model,
      thinkingLevel: this.#session?.thinkingLevel ?? route.thinkingLevel,
      usage: this.#meter.usage,
      ...(saved !== 0 && { saved }),
      ...(rejections > 0 && { rejections }),
      ...(compactions > 0 && { compactions }),
      ...(messages.length > 0 && { sessionFile: this.#saved?.getSessionFile() }),
    };
  }
}

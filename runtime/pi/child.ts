import type { AgentSession, AgentSessionEvent, SessionManager } from "@earendil-works/pi-coding-agent";
import type { ChildControl, ChildRequest, TranscriptEntry } from "../contracts/children.ts";
import type { Outcome, Verdict } from "../contracts/job.ts";
import { assignmentFor, GO_ON, reminderFor } from "./envelope.ts";
import { startExtensions } from "./extensions.ts";
import { dropped, thrownFailure } from "./failure.ts";
import { type Message, type Model, nameOf } from "./host.ts";
import { Meter } from "./meter.ts";
import { modelNamed } from "./routes.ts";
import { closeSession, openChild, openSaved, toolsOf } from "./session.ts";
import type { Shared } from "./shared.ts";
import { Standing } from "./standing.ts";
import { SUBMIT } from "./submit.ts";
import { entriesOf, messagesIn, tailOf } from "./transcript.ts";
import { breakdown, conclusion, isAtLimit, overflow, rejectedWork } from "./verdicts.ts";

/** How long a stopped child may take to wind down. An extension that ignores the abort is left behind after that. */
const GRACE_MS = 5000;
const INTERRUPTED: Verdict = { status: "interrupted" };

/** One assignment on one Pi session, from its first prompt to its outcome. */
export class Child {
  readonly #shared: Shared;
  readonly #request: ChildRequest;
  readonly #control: ChildControl;
  readonly #standing: Standing;
  readonly #meter: Meter;
  readonly #abandoned = Promise.withResolvers<undefined>();
  /** What a person has said that the model has yet to see. */
  readonly #steering = new Set<Message>();
  #reached?: Verdict;
  #saved?: SessionManager;
  #session?: AgentSession;
  #grace?: NodeJS.Timeout;
  #attempts = 0;

  constructor(shared: Shared, request: ChildRequest, control: ChildControl) {
    this.#shared = shared;
    this.#request = request;
    this.#control = control;
    this.#standing = new Standing(request.job.agent.schema);
    this.#meter = new Meter(control.onActivity);
  }

  async run(): Promise<Outcome> {
    const signals = [this.#control.signal, this.#control.fence.conflict];
    for (const signal of signals) signal.addEventListener("abort", this.stop);
    const verdict = await Promise.race([this.#work().catch(thrownFailure), this.#abandoned.promise]);
    for (const signal of signals) signal.removeEventListener("abort", this.stop);
    clearTimeout(this.#grace);
    if (!verdict) this.#session?.dispose();
    return this.#outcome(verdict ?? INTERRUPTED);
  }

  readonly stop = (): void => {
    this.#grace ??= setTimeout(() => this.#abandoned.resolve(undefined), GRACE_MS);
    void this.#session?.abort();
  };

  /** The queue is used directly: `session.steer` expands templates, and `session.prompt` could start a second run. */
  steer(text: string): boolean {
    const session = this.#session;
    if (!session || this.#reached || this.#isStopped || !(session.isStreaming || this.#attempts === 0)) return false;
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
    for (const message of this.#messages()) this.#standing.add(message);
    this.#standing.acceptUnanswered();
    const settled = conclusion(this.#shared, this.#standing);
    if (settled) return settled;

    const model = modelNamed(this.#shared, this.#request.route.model);
    const session = await openChild(this.#shared, this.#request, { model, saved, fence: this.#control.fence });
    this.#session = session;
    try {
      this.#watch(session);
      await startExtensions(session, toolsOf(this.#request));
      // An extension may have chosen its own favourites as it started.
      if (session.model && nameOf(session.model) !== nameOf(model)) await session.setModel(model);
      session.setThinkingLevel(this.#request.route.thinkingLevel);
      return await this.#converse(session, model);
    } finally {
      await closeSession(session);
    }
  }

  #watch(session: AgentSession): void {
    session.subscribe((event) => this.#observe(session, event));
    const { finishTurn } = session.agent;
    session.agent.finishTurn = async (turn, signal) => {
      const decision = await finishTurn?.(turn, signal);
      const owesTurn = this.#steering.size > 0 && !isAtLimit(this.#shared, this.#standing);
      if (!owesTurn) this.#reached ??= conclusion(this.#shared, this.#standing);
      // Pi would ask again without end for a submission that is always cut off. Reminders are counted.
      const lostResult = this.#standing.wasCutOff && turn.toolResults.some(({ toolName }) => toolName === SUBMIT);
      return this.#reached || lostResult ? { action: "end" } : (decision ?? undefined);
    };
  }

  #observe(session: AgentSession, event: AgentSessionEvent): void {
    this.#meter.observe(event);
    if (event.type === "message_end") {
      this.#standing.add(event.message);
      this.#steering.delete(event.message);
    }
    // Pi forgets an abort that comes while a prompt is being prepared. And after the last turn it would pay for a
    // summary that nobody reads, or for an extension's follow-up, whose reply is not the result.
    const isStartingWork = event.type === "agent_start" || event.type === "compaction_start";
    const hasWorkQueued = event.type === "agent_end" && session.agent.hasQueuedMessages();
    if ((isStartingWork || hasWorkQueued) && (this.#reached || this.#isStopped)) void session.abort();
  }

  async #converse(session: AgentSession, model: Model): Promise<Verdict | undefined> {
    const { job } = this.#request;
    const standing = this.#standing;
    const isNew = standing.turns === 0;
    let text = isNew ? assignmentFor(job) : GO_ON;
    const tooLong = isNew && overflow(model, session.systemPrompt.length + text.length);
    if (tooLong) return tooLong;

    while (!this.#isStopped) {
      const before = standing.last;
      this.#attempts++;
      await session.prompt(text, { expandPromptTemplates: false, source: "extension" });
      if (standing.last === before)
        return dropped("session", "An extension took the prompt, so no model saw it.", false);
      const verdict = this.#reached ?? breakdown(this.#shared, standing, this.#attempts - 1);
      if (verdict) return verdict;
      text = reminderFor(job.agent, standing.wasCutOff);
    }
    return undefined;
  }

  #outcome(reached: Verdict): Outcome {
    const { signal, fence } = this.#control;
    const { route } = this.#request;
    const { turns } = this.#standing;
    const messages = this.#messages();
    let verdict = this.#isStopped ? INTERRUPTED : reached;
    if (fence.conflict.aborted && !signal.aborted) verdict = dropped("conflict", String(fence.conflict.reason), true);
    const hasSpoken = this.#attempts > 0 || turns > 0;
    if (verdict.status === "dropped" && hasSpoken) {
      const evidence = { transcriptTail: tailOf(messages), ...rejectedWork(this.#standing) };
      verdict = { ...verdict, problem: { ...verdict.problem, ...evidence } };
    }
    const model = this.#session?.model;
    return {
      ...verdict,
      attempts: hasSpoken ? Math.max(1, this.#attempts) : 0,
      turns,
      model: model ? nameOf(model) : route.model,
      thinkingLevel: this.#session?.thinkingLevel ?? route.thinkingLevel,
      usage: this.#meter.usage,
      ...(messages.length > 0 && { sessionFile: this.#saved?.getSessionFile() }),
    };
  }
}

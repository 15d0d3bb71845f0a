import type { AgentSession, AgentSessionEvent, SessionManager } from "@earendil-works/pi-coding-agent";
import type { Json } from "../../ir/json.ts";
import { LIMITS } from "../../ir/limits.ts";
import type { ChildControl, ChildRequest, TranscriptEntry } from "../children.ts";
import type { Outcome, Verdict } from "../job.ts";
import { assignmentFor, GO_ON, reminderFor } from "./envelope.ts";
import { startExtensions } from "./extensions.ts";
import { CHUNK_HINT, dropped, providerFailure, thrownFailure } from "./failure.ts";
import { type Message, type Model, nameOf } from "./host.ts";
import { Meter } from "./meter.ts";
import { modelNamed } from "./routes.ts";
import { closeSession, openChild, openSaved, toolsOf } from "./session.ts";
import type { Shared } from "./shared.ts";
import { Standing } from "./standing.ts";
import { SUBMIT } from "./submit.ts";
import { entriesOf, messagesIn, tailOf } from "./transcript.ts";

const MAX_REJECTIONS = 5;
/** How long a stopped child may take to wind down. An extension that ignores the abort is left behind after that. */
const GRACE_MS = 5000;
/** Pi's own estimate. */
const CHARACTERS_PER_TOKEN = 4;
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
    const settled = this.#conclusion();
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
      if (this.#steering.size === 0 || this.#limitReached()) this.#reached ??= this.#conclusion();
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
    const isBetweenRuns = event.type === "agent_start" || event.type === "agent_end";
    if (isBetweenRuns && (this.#reached || this.#isStopped)) void session.abort();
  }

  async #converse(session: AgentSession, model: Model): Promise<Verdict | undefined> {
    const { job } = this.#request;
    const standing = this.#standing;
    const isNew = standing.turns === 0;
    let text = isNew ? assignmentFor(job) : GO_ON;
    const tooLong = isNew && overflow(session, model, text);
    if (tooLong) return tooLong;

    while (!this.#isStopped) {
      const before = standing.last;
      this.#attempts++;
      await session.prompt(text, { expandPromptTemplates: false, source: "extension" });
      const verdict = this.#reached ?? this.#conclusion() ?? this.#breakdown(before);
      if (verdict) return verdict;
      text = reminderFor(job.agent, standing.wasCutOff);
    }
    return undefined;
  }

  #limitReached(): boolean {
    return this.#standing.rejections >= MAX_REJECTIONS || this.#standing.turns >= this.#shared.settings.maxTurns;
  }

  /** What the transcript settles by itself. */
  #conclusion(): Verdict | undefined {
    const { answer, rejections, rejected, turns } = this.#standing;
    if (answer) {
      if (fitsLimit(answer.value)) return { status: "completed", result: answer.value };
      return dropped("session", `The result is larger than the limit of ${LIMITS.resultBytes / 2 ** 20} MiB.`, false);
    }
    if (rejections >= MAX_REJECTIONS) {
      return dropped(
        "schema",
        `${rejections} submissions were rejected. The last: ${rejected?.errors.join("; ")}`,
        true,
      );
    }
    if (!this.#limitReached()) return undefined;
    return dropped("session", `There was no result after ${turns} turns, the limit that ultra.maxTurns sets.`, true);
  }

  /** Why a reminder would be of no use. */
  #breakdown(before: Standing["last"]): Verdict | undefined {
    const { last, rejections, rejected, wasCutOff } = this.#standing;
    if (!last || last === before) return dropped("session", "An extension took the prompt, so no model saw it.", false);
    if (last.stopReason === "error") return providerFailure(this.#shared.host, last);
    if (last.stopReason === "aborted") return dropped("session", "An extension stopped the agent.", true);
    const reminders = this.#attempts - 1;
    if (reminders < this.#shared.settings.maxRetries) return undefined;
    const after = `after ${reminders} ${reminders === 1 ? "reminder" : "reminders"}`;
    if (wasCutOff) return dropped("missing-output", `The answer was cut off at the output limit, ${after}.`, true);
    if (rejections === 0) return dropped("missing-output", `The agent ended without a result, ${after}.`, true);
    return dropped("schema", `The agent gave up on a rejected submission: ${rejected?.errors.join("; ")}`, true);
  }

  #outcome(reached: Verdict): Outcome {
    const { signal, fence } = this.#control;
    const { route } = this.#request;
    const { rejected, turns } = this.#standing;
    let verdict = this.#isStopped ? INTERRUPTED : reached;
    if (fence.conflict.aborted && !signal.aborted) verdict = dropped("conflict", reasonOf(fence.conflict), true);
    const hasSpoken = this.#attempts > 0 || turns > 0;
    if (verdict.status === "dropped") {
      if (hasSpoken) verdict.problem.transcriptTail = tailOf(this.#messages());
      if (rejected) {
        verdict.problem.rejected = {
          payload: fitsLimit(rejected.value) ? rejected.value : null,
          errors: rejected.errors,
        };
      }
    }
    const model = this.#session?.model;
    return {
      ...verdict,
      attempts: hasSpoken ? Math.max(1, this.#attempts) : 0,
      turns,
      model: model ? nameOf(model) : route.model,
      thinkingLevel: this.#session?.thinkingLevel ?? route.thinkingLevel,
      usage: this.#meter.usage,
      ...(this.#messages().length > 0 && { sessionFile: this.#saved?.getSessionFile() }),
    };
  }
}

function reasonOf({ reason }: AbortSignal): string {
  return reason instanceof Error ? reason.message : String(reason);
}

function fitsLimit(value: Json): boolean {
  return Buffer.byteLength(typeof value === "string" ? value : JSON.stringify(value)) <= LIMITS.resultBytes;
}

function overflow(session: AgentSession, model: Model, prompt: string): Verdict | undefined {
  const tokens = Math.ceil((session.systemPrompt.length + prompt.length) / CHARACTERS_PER_TOKEN);
  if (model.contextWindow <= 0 || tokens < model.contextWindow) return undefined;
  const sizes = `about ${tokens} tokens, and ${nameOf(model)} takes ${model.contextWindow}`;
  return dropped("session", `The prompt was not sent: it has ${sizes}. ${CHUNK_HINT}`, false);
}

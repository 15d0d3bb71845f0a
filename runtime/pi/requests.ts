import { setTimeout as sleep } from "node:timers/promises";
import type { AssistantMessage } from "@earendil-works/pi-ai";
import type { AgentSession, VirtualModelStateData } from "@earendil-works/pi-coding-agent";
import type { Verdict } from "../contracts/job.ts";
import type { Classified } from "./error-classes.ts";
import { providerFailure } from "./failure.ts";
import { LONGEST_TIMER_MS } from "./gate/gate.ts";
import type { Gates } from "./gates.ts";
import { type Model, nameOf } from "./host.ts";
import type { Meter } from "./meter.ts";
import { cacheRules } from "./prefixes/providers.ts";
import { PrefixSharing, type SharedText } from "./prefixes/sharing.ts";
import { type Call, sendOnce } from "./send-once.ts";
import type { Shared } from "./shared.ts";

const RETRIED: Classified["kind"][] = ["limit", "overloaded", "outage", "malformed"];

interface GatedCall extends Call {
  /** False for a compaction's summary. */
  isTurn: boolean;
  /** Those that count against its own retries, and not the gate's. */
  failures: number;
  /** After a backoff it goes first, having kept its slot, so that an outage is not met by every agent in turn. */
  place: "first" | "last";
  /** Frees its slot. */
  leave(): void;
}

/** Sends each request of one child's session, compaction included, through the run's gates, and retries it. */
export class Requests {
  /** Why the latest turn got no response, if it was for a provider's failure or a pause. */
  verdict?: Verdict;
  readonly #shared: Shared;
  readonly #gates: Gates;
  readonly #session: AgentSession;
  readonly #meter: Meter;
  readonly #assignment: SharedText;
  /** By model, since a virtual one may route to several. */
  readonly #sharing = new Map<string, PrefixSharing | undefined>();
  #turn?: GatedCall;

  constructor(shared: Shared, gates: Gates, session: AgentSession, meter: Meter, assignment: SharedText) {
    this.#assignment = assignment;
    this.#shared = shared;
    this.#gates = gates;
    this.#session = session;
    this.#meter = meter;
    const send = session.agent.streamFunction;
    // Longer than Pi's idle timeout, since keep-alives are there to let a model think in silence.
    const silenceLimit = 2 * shared.piSettings.getHttpIdleTimeoutMs() || Number.POSITIVE_INFINITY;
    session.agent.streamFunction = (model, context, given = {}) => {
      // For a summary, Pi resolves credentials ahead of a stream function that is not its own. The runtime would take
      // a login's token for an API key, and the token could expire during a wait.
      const { apiKey: _key, headers: _headers, env: _env, ...options } = given;
      const output = shared.host.ai.createAssistantMessageEventStream();
      const progress = { hasStarted: false, silence: 0, failures: 0, place: "last", leave() {} } as const;
      void this.#serve({
        send,
        model,
        context,
        options,
        output,
        silenceLimit,
        isTurn: !session.isCompacting,
        ...progress,
      });
      return output;
    };
  }

  /** Frees the slot of the last turn. Call it once that has been metered, so that `maxCost` can stop the next request. */
  release(): void {
    this.#turn?.leave();
  }

  async #serve(call: GatedCall): Promise<void> {
    if (call.isTurn) [this.#turn, this.verdict] = [call, undefined];
    let response: AssistantMessage | undefined;
    try {
      while (!response) {
        const sharing = this.#sharingFor(call);
        response = await this.#tryOnce(call, sharing).finally(() => sharing?.ended());
      }
    } catch (error) {
      response = { ...blank(call.model), stopReason: "error", errorMessage: String(error) };
    }
    if (!call.isTurn) call.leave();
    call.output.end(response);
  }

  #sharingFor({ isTurn, model, context, options }: GatedCall): PrefixSharing | undefined {
    const { withItems, withVoters } = this.#assignment;
    if (!isTurn || (withItems === undefined && !withVoters)) return undefined;
    const name = nameOf(model);
    if (!this.#sharing.has(name)) {
      const rules = cacheRules(model, this.#shared.runtime.isUsingOAuth(model.provider));
      const { cacheEntries } = this.#gates;
      this.#sharing.set(
        name,
        rules && new PrefixSharing(cacheEntries, rules, model, context, this.#assignment, options.reasoning),
      );
    }
    return this.#sharing.get(name);
  }

  /** Gives the response, or undefined to be called again. */
  async #tryOnce(call: GatedCall, sharing: PrefixSharing | undefined): Promise<AssistantMessage | undefined> {
    const { model, isTurn, options } = call;
    const gate = this.#gates.of(model);
    await sharing?.hold(this.#interruption(call), () =>
      this.#meter.waiting({ reason: "another agent to fill the prompt cache" }),
    );
    const entering = gate.enter(options.signal, this.#meter.waiting, call.place);
    call.leave();
    const ticket = await entering;
    this.#meter.waiting(undefined);
    if (!("sentAt" in ticket)) {
      if (!options.signal?.aborted) this.verdict = ticket;
      return blank(model);
    }
    call.leave = () => gate.leave(ticket);
    const { response, failure, hadOutput } = await sendOnce(this.#shared.host, call, {
      shape: (payload) => sharing?.shape(payload),
      onStart: () => sharing?.responding(),
      onFirstOutput: () => gate.answering(),
    });
    if (failure && sharing?.dropsBreakpointFor(failure.text)) return undefined;
    // Pi reports a turn's response itself, after extensions have had the chance to correct its cost.
    if (failure || !isTurn) this.#meter.spend(response.usage);
    if (!failure) {
      if (response.stopReason !== "aborted") gate.succeeded(ticket);
      return response;
    }
    // Output counts as a success at the gate, so a limit that always comes after some would never use up its retries.
    const isUpToGate = !(hadOutput && failure.kind === "limit") && this.#gates.report(model, ticket, failure);
    sharing?.ended();
    if (!(await this.#prepareRetry(call, failure, isUpToGate))) {
      // A failed summary matters only when it was to rescue a turn that overflowed.
      if (isTurn || this.verdict) this.verdict = providerFailure(model.provider, failure);
      return { ...response, usage: blank(model).usage };
    }
    await this.#reroute(call, response);
    return undefined;
  }

  /** False if the request is not to be tried again. */
  async #prepareRetry(call: GatedCall, { kind, text, wait = 0 }: Classified, isUpToGate: boolean): Promise<boolean> {
    call.place = isUpToGate ? "last" : "first";
    if (isUpToGate) {
      if (!this.#gates.of(call.model).isClosed) this.#meter.retrying(text);
      return true;
    }
    const { backoff, maxWait } = this.#gates.policy;
    const delay = backoff(++call.failures);
    if (delay === undefined || !RETRIED.includes(kind) || wait > maxWait || call.silence >= call.silenceLimit)
      return false;
    this.#meter.retrying(text);
    await this.#backOff(call, Math.max(delay, wait));
    return true;
  }

  async #backOff(call: Call, delay: number): Promise<void> {
    this.#meter.waiting({ reason: `another try at ${call.model.provider}`, until: Date.now() + delay });
    await sleep(Math.min(delay, LONGEST_TIMER_MS), undefined, { signal: this.#interruption(call) }).catch(() => {});
  }

  /** Ends any wait, after which the gate gives the verdict. */
  #interruption({ options }: Call): AbortSignal {
    return AbortSignal.any([this.#gates.pausing, options.signal].filter((one) => one !== undefined));
  }

  /** As with Pi's own retries, the router behind a virtual model may send the next try to another model. */
  async #reroute(call: GatedCall, failed: AssistantMessage): Promise<void> {
    const { host, runtime } = this.#shared;
    const { model: selected, thinkingLevel, sessionManager } = this.#session;
    if (!call.isTurn || selected?.api !== "pi-virtual" || call.options.signal?.aborted) return;
    const type = host.agent.VIRTUAL_MODEL_STATE_ENTRY;
    const states = sessionManager
      .getBranch()
      .flatMap((entry) =>
        entry.type === "custom" && entry.customType === type ? [entry.data as VirtualModelStateData] : [],
      );
    const { state } = states.at(-1) ?? {};
    const request = { reason: "retry", thinkingLevel, signal: call.options.signal, failed, state } as const;
    const route = await runtime.resolveModel(selected, call.context.messages, request);
    if (route.state !== undefined && route.state !== state) {
      sessionManager.appendCustomEntry(type, { provider: selected.provider, modelId: selected.id, state: route.state });
    }
    call.model = route.model;
    call.options = { ...call.options, reasoning: route.thinkingLevel === "off" ? undefined : route.thinkingLevel };
  }
}

/** The response to a request that was not sent. Pi neither retries nor compacts after an aborted one. */
function blank({ api, provider, id }: Model): AssistantMessage {
  const none = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  const usage = { ...none, totalTokens: 0, cost: { ...none, total: 0 } };
  return {
    role: "assistant",
    content: [],
    api,
    provider,
    model: id,
    usage,
    stopReason: "aborted",
    timestamp: Date.now(),
  };
}

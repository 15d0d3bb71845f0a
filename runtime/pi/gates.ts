import type { Verdict } from "../contracts/job.ts";
import type { Limits } from "../contracts/requests.ts";
import type { Classified } from "./error-classes.ts";
import { providerFailure } from "./failure.ts";
import { Gate, type GatePolicy, type Ticket } from "./gate/gate.ts";
import { nameOf } from "./host.ts";
import type { CacheEntries } from "./prefixes/sharing.ts";
import type { Shared } from "./shared.ts";

type Named = Parameters<typeof nameOf>[0];

/** A run's gates, one for each provider and model, and what each class of error does to one. */
export class Gates {
  readonly policy: GatePolicy;
  readonly cacheEntries: CacheEntries = new Map();
  readonly #gates = new Map<string, Gate>();
  readonly #pause = new AbortController();

  /** Takes the retries over from Pi, which would count them for each child and ignore the times that providers name. */
  constructor({ host, piSettings }: Shared, { concurrency, maxWait }: Limits) {
    const retry = piSettings.getRetrySettings();
    piSettings.setRetryEnabled(false);
    const backoff = (failures: number) =>
      retry.enabled && failures <= retry.maxRetries ? host.ai.retryDelayMs(retry, failures) : undefined;
    this.policy = { concurrency, maxWait, backoff };
  }

  /** Aborts, with the verdict as its reason, when the run pauses. */
  get pausing(): AbortSignal {
    return this.#pause.signal;
  }

  of(model: Named): Gate {
    const name = nameOf(model);
    const gate = this.#gates.get(name) ?? new Gate(name, this.policy);
    this.#gates.set(name, gate);
    if (this.pausing.aborted) gate.close(this.pausing.reason);
    return gate;
  }

  pause(reason: string): void {
    this.#pause.abort({ status: "interrupted", pause: reason } satisfies Verdict);
    for (const gate of this.#gates.values()) gate.close(this.pausing.reason);
  }

  /** Tells the model's gate of a failure. True if the gate now decides when, and whether, the request goes again. */
  report(model: Named, ticket: Ticket, failure: Classified): boolean {
    const gate = this.of(model);
    const { kind, wait } = failure;
    if (kind === "limit" || kind === "login-outage") {
      const reason = kind === "limit" ? `the rate limit at ${nameOf(model)}` : `the login server of ${model.provider}`;
      if (gate.limited(ticket, reason, wait)) return true;
    } else if (kind !== "quota" && kind !== "login") {
      gate.failed(ticket, kind === "overloaded");
      return false;
    }
    gate.close(providerFailure(model.provider, failure));
    return true;
  }
}

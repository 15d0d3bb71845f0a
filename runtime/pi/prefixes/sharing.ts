import { createHash } from "node:crypto";
import type { Api, Model, TranscriptContext } from "@earendil-works/pi-ai";
import { isJsonObject } from "../../../ir/common/json.ts";
import { markPrefix, splitPoint } from "./breakpoints.ts";
import { CacheEntry, LONGEST_HOLD_MS } from "./entry.ts";
import type { CacheRules } from "./providers.ts";

/** Pi's own estimate. */
export const CHARACTERS_PER_TOKEN = 4;
/** What is booked on a routing key for an agent that takes several turns. */
const TURNS_A_MINUTE = 5;
/** Voters wait a second time, for the first of their own item, only if that saves each of them so many tokens. */
const LEAST_WORTH_WAITING = 200;

/** An agent's first message, and how much of it others have too. */
export interface SharedText {
  text: string;
  /** The length that the phase's other items share. Undefined if there are none. */
  withItems?: number;
  /** Other voters have all of it. */
  withVoters: boolean;
}

/** A run's cache entries, by a hash of their prefix. A prefix has several where one routing key is not enough. */
export type CacheEntries = Map<string, CacheEntry[]>;

interface Prefix {
  entries: CacheEntry[];
  /** Those that it adds to the prefix before it. */
  tokens: number;
}

/** Lets one agent's requests to one model read from the provider's cache what its siblings have written there. */
export class PrefixSharing {
  readonly #rules: CacheRules;
  readonly #head?: string;
  readonly #prefixes: Prefix[] = [];
  /** Its own part of the message is so long that sending it to a second key would cost more than sharing saves. */
  readonly #mustStay: boolean;
  #entries: CacheEntry[] = [];
  #hasBegun = false;
  #booked = 0;
  #isMarking = true;

  constructor(
    all: CacheEntries,
    rules: CacheRules,
    model: Model<Api>,
    context: TranscriptContext,
    shared: SharedText,
    level?: string,
  ) {
    const { text, withItems, withVoters } = shared;
    const opening = context.messages.slice(0, 1).map((message) => ({ ...message, timestamp: 0 }));
    const before = JSON.stringify([model.provider, model.id, level, opening]);
    const tokensOf = ({ length }: string) => (before.length + length) / CHARACTERS_PER_TOKEN;
    const add = (start: string, tokens: number) => {
      if (tokensOf(start) < rules.leastTokens) return;
      const hash = createHash("sha256").update(before).update(start).digest("base64");
      const entries = all.get(hash) ?? [];
      all.set(hash, entries);
      this.#prefixes.push({ entries, tokens });
    };
    this.#rules = rules;
    if (withItems !== undefined && (rules.breakpoint !== "unavailable" || withItems >= text.length)) {
      this.#head = text.slice(0, withItems >= text.length ? withItems : splitPoint(text, withItems));
      add(this.#head, tokensOf(this.#head));
    }
    const own = tokensOf(text) - (this.#prefixes[0]?.tokens ?? 0);
    if (withVoters && own >= LEAST_WORTH_WAITING) add(text, own);
    // A request has one routing key, so it joins those with whom it shares the most.
    if (rules.requestsPerKey) this.#prefixes.sort((a, b) => b.tokens - a.tokens).splice(1);
    this.#mustStay = 2 * own > (this.#prefixes[0]?.tokens ?? 0);
  }

  /** Call it before each request. It waits, for a few seconds at most, while a sibling writes what this one can read. */
  async hold(signal: AbortSignal, onHeld: () => void): Promise<void> {
    const earlier = this.#entries;
    this.#entries = this.#prefixes.map(({ entries }, index) => this.#choose(entries, earlier[index]));
    const expiry = new AbortController();
    const timer = setTimeout(() => expiry.abort(), LONGEST_HOLD_MS);
    const until = AbortSignal.any([signal, expiry.signal]);
    for (const entry of this.#entries) {
      if (!earlier.includes(entry)) await entry.hold(this, until, onHeld);
    }
    clearTimeout(timer);
  }

  shape(payload: unknown): void {
    if (!isJsonObject(payload)) return;
    const [entry] = this.#entries;
    if (entry && this.#rules.requestsPerKey && payload.prompt_cache_key) payload.prompt_cache_key = entry.key;
    if (this.#head && this.#isMarking) markPrefix(payload, this.#head, this.#rules.breakpoint);
  }

  responding(): void {
    this.#hasBegun = true;
    for (const entry of this.#entries) entry.used();
  }

  /** Call it when a try is over, or was never made. */
  ended(): void {
    for (const entry of this.#entries) entry.abandoned(this);
  }

  /** For a gateway that does not know the field. True if the request is worth sending again without it. */
  dropsBreakpointFor(error: string): boolean {
    if (!this.#isMarking || !this.#head || !error.includes("prompt_cache_breakpoint")) return false;
    this.#isMarking = false;
    return true;
  }

  /**
   * Past its limit, a key's requests spill to machines that have neither the prefix nor the agent's own earlier turns.
   * So first requests fill a key, and an agent that goes on moves, once, to a key that has room for its turns.
   */
  #choose(entries: CacheEntry[], current: CacheEntry | undefined): CacheEntry {
    const { requestsPerKey } = this.#rules;
    if (!requestsPerKey) {
      entries[0] ??= new CacheEntry();
      return entries[0];
    }
    const requests = this.#hasBegun || this.#mustStay ? TURNS_A_MINUTE : 1;
    const isSettled = this.#booked === requests;
    this.#booked = requests;
    if (current?.book(this, requests, isSettled ? undefined : requestsPerKey)) return current;
    const roomy = entries.find((entry) => entry.book(this, requests, requestsPerKey));
    if (roomy) return roomy;
    const fresh = new CacheEntry();
    fresh.book(this, requests);
    entries.push(fresh);
    return fresh;
  }
}

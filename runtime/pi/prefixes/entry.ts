import { randomUUID } from "node:crypto";

/** No request is held for longer than this, however slow the first one is. */
export const LONGEST_HOLD_MS = 5000;
/** The shortest time for which a provider keeps an unused entry. */
const LIFETIME_MS = 300_000;
const MINUTE_MS = 60_000;

/**
 * One entry in a provider's prompt cache, as far as Ultra can tell. The first request writes it, and it can be read once
 * that response has begun. Requests that are sent before then each pay to write it again.
 */
export class CacheEntry {
  /** Sends requests to the machine that holds the entry, where the provider routes by key. */
  readonly key = `ultra-${randomUUID()}`;
  readonly #users = new Map<object, { at: number; requests: number }>();
  readonly #held = new Set<() => void>();
  #writer?: object;
  #usedAt = Number.NEGATIVE_INFINITY;

  /** Books this many requests a minute for the user, unless that would make more than `most`. */
  book(user: object, requests: number, most = Number.POSITIVE_INFINITY): boolean {
    const now = Date.now();
    let booked = 0;
    for (const [other, booking] of this.#users) {
      if (booking.at <= now - MINUTE_MS) this.#users.delete(other);
      else if (other !== user) booked += booking.requests;
    }
    if (booked + requests > most) return false;
    this.#users.set(user, { at: now, requests });
    return true;
  }

  /** Resolves when the entry can be read, when the user is to write it, or when the signal aborts. */
  async hold(user: object, signal: AbortSignal, onHeld: () => void): Promise<void> {
    while (Date.now() - this.#usedAt > LIFETIME_MS && !signal.aborted) {
      this.#writer ??= user;
      if (this.#writer === user) return;
      onHeld();
      const { promise, resolve } = Promise.withResolvers<void>();
      const wake = () => resolve();
      this.#held.add(wake);
      signal.addEventListener("abort", wake);
      await promise;
      signal.removeEventListener("abort", wake);
      this.#held.delete(wake);
    }
  }

  /** A response to a request with this prefix has begun. */
  used(): void {
    this.#usedAt = Date.now();
    this.#release();
  }

  /** The user's request got no response. If it was to write the entry, the next in line does. */
  abandoned(user: object): void {
    if (this.#writer === user) this.#release();
  }

  #release(): void {
    this.#writer = undefined;
    for (const wake of this.#held) wake();
  }
}

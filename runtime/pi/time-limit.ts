import { LONGEST_TIMER_MS } from "./gate/gate.ts";

/** An agent's `timeout`. It stands still while a request is held back, so a busy provider or sibling does not use it up. */
export class TimeLimit {
  hasExpired = false;
  readonly #onExpiry: () => void;
  #left: number;
  #running?: { since: number; timer: NodeJS.Timeout };

  constructor(milliseconds: number | undefined, onExpiry: () => void) {
    this.#left = milliseconds ?? Number.POSITIVE_INFINITY;
    this.#onExpiry = onExpiry;
  }

  run(): void {
    if (this.#running || this.#left > LONGEST_TIMER_MS) return;
    const expire = () => {
      this.hasExpired = true;
      this.#onExpiry();
    };
    this.#running = { since: performance.now(), timer: setTimeout(expire, Math.max(0, this.#left)) };
  }

  pause(): void {
    if (!this.#running) return;
    clearTimeout(this.#running.timer);
    this.#left -= performance.now() - this.#running.since;
    this.#running = undefined;
  }
}

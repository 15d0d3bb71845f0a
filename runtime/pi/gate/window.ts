const AUTO_START = 8;
const AUTO_MOST = 32;
/** Successes before the window grows again after it fell. Each refused attempt to grow multiplies it. */
const FIRST_PATIENCE = 16;
const MOST_PATIENCE = 256;

/** How many requests one model may have in flight. It grows with successes, and falls to what the provider admits. */
export class Window {
  size: number;
  readonly #most: number;
  /** Successes needed for one more slot. At 1, the window doubles with each round of requests. */
  #patience = 1;
  #successes = 0;
  #hasGrown = false;

  constructor(concurrency: number | "auto") {
    this.#most = concurrency === "auto" ? AUTO_MOST : concurrency;
    this.size = concurrency === "auto" ? AUTO_START : concurrency;
  }

  /** Call it only for a success that came while the window was full: an unused window says nothing of the provider. */
  grow(): void {
    if (this.size >= this.#most || ++this.#successes < this.#patience) return;
    this.size++;
    this.#successes = 0;
    this.#patience = Math.ceil(this.#patience / 2);
    this.#hasGrown = true;
  }

  /** The provider refused a request while it was serving `admitted` others. */
  fallTo(admitted: number): void {
    if (admitted === 0) {
      // It admits nothing, so the number of requests is not the cause.
      this.size = Math.min(AUTO_START, this.#most);
      this.#patience = 1;
    } else if (admitted < this.size) {
      const wasRefusedGrowth = this.#hasGrown && admitted === this.size - 1;
      const patience = wasRefusedGrowth ? Math.min(MOST_PATIENCE, this.#patience * 8) : 0;
      this.#patience = Math.max(FIRST_PATIENCE, patience);
      this.size = admitted;
    }
    this.#successes = 0;
    this.#hasGrown = false;
  }
}

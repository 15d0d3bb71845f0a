/** With one refusal after this many requests, about 6% are refused. */
const REPEATED = 16;
const LONGEST_GAP_MS = 100;
/** A window that doubles is filled this slowly, so that a first refusal does not meet a whole burst. */
const GROWTH_GAP_MS = 25;

/**
 * Spaces requests out after a provider has named a wait. A cycle runs from the end of one wait to the end of the next.
 * Providers count in fixed windows, sliding windows or token buckets, and do not say which. All three admit again what
 * they admitted in the last cycle, so the first requests of a cycle repeat its timing, or keep to the average rate
 * if that is faster. Later ones look for more room,
 * far enough apart for a refusal to arrive before the next is sent.
 */
export class Pace {
  #cycleStart?: number;
  /** When the admitted requests of this cycle were sent. Only the first few are needed. */
  #admitted: number[] = [];
  #admittedCount = 0;
  #sent = 0;
  #lastSent = 0;
  #last?: { offsets: number[]; length: number; count: number };
  /** Over all cycles that can be repeated. */
  readonly #total = { length: 0, count: 0 };
  #longestWait = 0;
  #refusalTime = LONGEST_GAP_MS;
  #peak: { inFlight: number; at: number };

  constructor(firstWindow: number) {
    this.#peak = { inFlight: firstWindow, at: 0 };
  }

  /** The earliest time for the next request. */
  next(inFlight: number): number {
    return Math.max(this.#afterWait(), inFlight >= this.#peak.inFlight ? this.#peak.at + GROWTH_GAP_MS : 0);
  }

  #afterWait(): number {
    if (!this.#last || this.#cycleStart === undefined) return 0;
    const { offsets, length, count } = this.#last;
    const isUnlimited = this.#sent > 2 * count + REPEATED;
    const spaced = this.#lastSent + (isUnlimited ? 0 : Math.min(this.#refusalTime, length / (2 * count + 1)));
    const offset = offsets[this.#sent % offsets.length];
    if (offset === undefined || this.#sent >= REPEATED) return spaced;
    const asBefore = Math.floor(this.#sent / offsets.length) * length + offset;
    const repeated = this.#cycleStart + Math.min(asBefore, (this.#sent * this.#total.length) / this.#total.count);
    // A longer gap in the last cycle was a time when the run had nothing to send.
    return Math.max(spaced, Math.min(repeated, this.#lastSent + 2 * this.#longestWait));
  }

  sent(now: number, inFlight: number): void {
    if (inFlight > this.#peak.inFlight) this.#peak = { inFlight, at: now };
    this.#sent++;
    this.#admittedCount++;
    this.#lastSent = now;
    if (this.#admitted.length < REPEATED) this.#admitted.push(now);
  }

  refused(sentAt: number, now: number, wait = 0): void {
    const index = this.#admitted.indexOf(sentAt);
    if (index >= 0) this.#admitted.splice(index, 1);
    this.#admittedCount = Math.max(0, this.#admittedCount - 1);
    this.#refusalTime = Math.min(this.#refusalTime, 2 * (now - sentAt));
    this.#longestWait = Math.max(this.#longestWait, wait);
  }

  /** A wait has ended. The cycle before the first wait is not repeated: it began with the provider's limit unused. */
  beginCycle(now: number): void {
    const start = this.#cycleStart;
    const offsets = start === undefined ? [] : this.#admitted.map((time) => time - start);
    this.#last = { offsets, length: now - (start ?? this.#admitted[0] ?? now), count: this.#admittedCount };
    if (start !== undefined) {
      this.#total.length += this.#last.length;
      this.#total.count += this.#last.count;
    }
    this.#cycleStart = now;
    this.#admitted = [];
    this.#admittedCount = 0;
    this.#sent = 0;
  }
}

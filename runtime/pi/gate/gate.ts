// Decides when each request to one model may be sent. It knows nothing of Pi, HTTP or error texts.
import type { Verdict } from "../../contracts/job.ts";
import { Pace } from "./pace.ts";
import { Window } from "./window.ts";

/** Added to a named wait, since the provider's clock is not ours. It doubles while the waits bring no success. */
const MARGIN_MS = 50;
const LONGEST_MARGIN_MS = 60_000;
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

export interface GatePolicy {
  concurrency: number | "auto";
  /** In milliseconds. It bounds the named waits since the last success, taken together. */
  maxWait: number;
  /** How long to wait after this many failures in a row, or undefined if that many are not retried. */
  backoff(failures: number): number | undefined;
}

/** Why a request is held, and until when if that is known. */
export interface Wait {
  reason: string;
  until?: number;
}

/** A request that was let through. It holds a slot until `leave`. */
export interface Ticket {
  readonly sentAt: number;
  /** The gate's round when it was sent. Requests that were sent together and refused together count as one failure. */
  readonly round: number;
  /** The most requests that the provider was known to serve at once. */
  readonly proven: number;
  /** Those that were in flight when it was sent. */
  peers: Ticket[];
  status: "sent" | "succeeded" | "failed";
}

interface Waiter {
  resolve(entry: Ticket | Verdict): void;
  onWait(wait: Wait): void;
  told?: Wait;
}

interface Hold extends Required<Wait> {
  /** The provider named the time, so a success does not end it early. */
  isNamed: boolean;
}

export class Gate {
  readonly #policy: GatePolicy;
  readonly #window: Window;
  readonly #pace: Pace;
  readonly #slots = new Set<Ticket>();
  readonly #forSlot: Wait;
  #queue: Waiter[] = [];
  #hold?: Hold;
  #closed?: Verdict;
  #timer?: NodeJS.Timeout;
  #round = 0;
  #proven = 0;
  /** Since the last success: the rounds that were refused, those among them that named no time, and when they began. */
  #streak?: { rounds: number; unnamed: number; since: number };

  constructor(name: string, policy: GatePolicy) {
    this.#policy = policy;
    this.#window = new Window(policy.concurrency);
    this.#pace = new Pace(this.#window.size);
    this.#forSlot = { reason: `a free slot at ${name}` };
  }

  get isClosed(): boolean {
    return this.#closed !== undefined;
  }

  /** Waits for a slot. Gives a verdict instead if the gate is closed or the signal aborts. */
  enter(signal: AbortSignal | undefined, onWait: Waiter["onWait"], place: "first" | "last"): Promise<Ticket | Verdict> {
    const { promise, resolve } = Promise.withResolvers<Ticket | Verdict>();
    const waiter = { resolve, onWait };
    const abandon = () => {
      this.#queue = this.#queue.filter((other) => other !== waiter);
      resolve({ status: "interrupted" });
      this.#admit();
    };
    if (signal?.aborted) return Promise.resolve({ status: "interrupted" });
    signal?.addEventListener("abort", abandon);
    if (place === "first") this.#queue.unshift(waiter);
    else this.#queue.push(waiter);
    this.#admit();
    return promise.finally(() => signal?.removeEventListener("abort", abandon));
  }

  /** The provider has begun to answer, which shows that it admits requests. */
  answering(): void {
    if (!this.#streak) return;
    this.#streak = undefined;
    if (!this.#hold?.isNamed) this.#hold = undefined;
    this.#admit();
  }

  succeeded(ticket: Ticket): void {
    ticket.status = "succeeded";
    this.#proven = Math.max(this.#proven, 1 + ticket.peers.filter(({ status }) => status === "succeeded").length);
    if (this.#slots.size + this.#queue.length >= this.#window.size) this.#window.grow();
    this.answering();
  }

  /** A failure that holds up no other request. If the provider had no room, the window falls to what it is serving. */
  failed(ticket: Ticket, wasOverloaded: boolean): void {
    ticket.status = "failed";
    if (wasOverloaded) this.#window.fallTo(this.#admittedBeside(ticket));
  }

  /**
   * The provider refused the request for a while, and every request is held. Returns false if the wait is past
   * `maxWait` or the retries are used up; the caller then closes the gate.
   */
  limited(ticket: Ticket, reason: string, wait: number | undefined): boolean {
    const now = Date.now();
    ticket.status = "failed";
    const admitted = this.#admittedBeside(ticket);
    // A named wait below a concurrency that has worked is a limit on the rate, which the pace deals with.
    if (wait === undefined || (admitted > 0 && admitted >= ticket.proven)) this.#window.fallTo(admitted);
    else this.#proven = admitted;
    this.#pace.refused(ticket.sentAt, now, wait);

    const isNewRound = ticket.round === this.#round;
    if (!isNewRound && wait === undefined) return true;
    this.#streak ??= { rounds: 0, unnamed: 0, since: now };
    const streak = this.#streak;
    if (isNewRound) {
      this.#round++;
      streak.rounds++;
    }
    if (wait !== undefined && now + wait - streak.since > this.#policy.maxWait) return false;
    const margin = Math.min(LONGEST_MARGIN_MS, MARGIN_MS * 2 ** Math.max(0, streak.rounds - 1));
    const delay = wait === undefined ? this.#policy.backoff(++streak.unnamed) : wait + margin;
    if (delay === undefined) return false;
    const isNamed = wait !== undefined;
    const hold = this.#hold;
    const isCovered = hold && (hold.isNamed === isNamed ? hold.until >= now + delay : hold.isNamed);
    if (!isCovered) this.#hold = { reason, until: now + delay, isNamed };
    return true;
  }

  leave(ticket: Ticket): void {
    ticket.peers = [];
    if (this.#slots.delete(ticket)) this.#admit();
  }

  /** No more requests are sent. Each that waits, or comes later, gets the verdict. */
  close(verdict: Verdict): void {
    this.#closed ??= verdict;
    this.#admit();
  }

  #admittedBeside({ peers }: Ticket): number {
    const served = (tickets: Ticket[]) => tickets.filter(({ status }) => status !== "failed").length;
    return Math.max(served(peers), served([...this.#slots]));
  }

  #admit(): void {
    clearTimeout(this.#timer);
    for (let [first] = this.#queue; first; [first] = this.#queue) {
      const now = Date.now();
      const wait = this.#closed ? undefined : this.#waitAt(now);
      if (wait) return void this.#announce(wait, now);
      this.#queue.shift();
      first.resolve(this.#closed ?? this.#issue(now));
    }
  }

  #waitAt(now: number): Wait | undefined {
    if (this.#hold && now < this.#hold.until) return this.#hold;
    if (this.#hold?.isNamed) this.#pace.beginCycle(now);
    this.#hold = undefined;
    // While a limit with no known end lasts, one request at a time finds out whether it is over.
    const isProbing = this.#streak?.unnamed && [...this.#slots].some(({ round }) => round === this.#round);
    if (isProbing || this.#slots.size >= this.#window.size) return this.#forSlot;
    return now < this.#pace.next(this.#slots.size) ? this.#forSlot : undefined;
  }

  #announce(wait: Wait, now: number): void {
    const until = wait.until ?? this.#pace.next(this.#slots.size);
    if (until > now) this.#timer = setTimeout(() => this.#admit(), Math.min(Math.ceil(until - now), LONGEST_TIMER_MS));
    for (const waiter of this.#queue) {
      if (waiter.told === wait) continue;
      waiter.told = wait;
      waiter.onWait({ reason: wait.reason, until: wait.until });
    }
  }

  #issue(now: number): Ticket {
    const peers = [...this.#slots].filter(({ status }) => status === "sent");
    const ticket: Ticket = { sentAt: now, round: this.#round, proven: this.#proven, peers, status: "sent" };
    this.#slots.add(ticket);
    this.#pace.sent(now, this.#slots.size);
    return ticket;
  }
}

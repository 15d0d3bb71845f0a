import type { Outcome } from "../contracts/job.ts";

/** So many agents in a row are no coincidence. */
const STREAK = 5;

/** Watches for agents that fail one after another for the account's or the provider's sake. */
export class AccountFaults {
  /** Why the run pauses, once it does. */
  reason: string | undefined;
  /** The attempts of the current streak. */
  readonly streak: number[] = [];

  /** Gives the outcome to go on with: from the pause on, such a failure only interrupts its agent. */
  judge(attemptId: number, outcome: Outcome, isAgent: boolean, hasBackup: () => boolean): Outcome {
    // Work that came after a change cannot simply be taken up again, so a command's change ends a streak too.
    if (outcome.status === "completed" && (isAgent || outcome.changed?.length) && !this.reason) this.streak.length = 0;
    if (outcome.status !== "dropped" || !outcome.problem.accountWide || hasBackup()) return outcome;
    if (this.streak.length < STREAK - 1) {
      this.streak.push(attemptId);
      return outcome;
    }
    const { problem, ...evidence } = outcome;
    this.reason ??= `${STREAK} agents in a row failed for the account's or the provider's sake: ${problem.message}`;
    return { ...evidence, status: "interrupted", pause: this.reason };
  }
}

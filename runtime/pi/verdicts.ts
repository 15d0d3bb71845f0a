// Decides when a child is finished, and whether it completed or is dropped.

import type { Json } from "../../ir/common/json.ts";
import { LIMITS } from "../../ir/common/limits.ts";
import type { Problem, Verdict } from "../contracts/job.ts";
import { CHUNK_HINT, dropped, thrownFailure } from "./failure.ts";
import { type Model, nameOf } from "./host.ts";
import { CHARACTERS_PER_TOKEN } from "./prefixes/sharing.ts";
import type { Shared } from "./shared.ts";
import type { SubmissionState } from "./submission-state.ts";

const MAX_REJECTIONS = 5;

export function promptTooLong(model: Model, characters: number): Verdict | undefined {
  const tokens = Math.ceil(characters / CHARACTERS_PER_TOKEN);
  if (model.contextWindow <= 0 || tokens < model.contextWindow) return undefined;
  const sizes = `about ${tokens} tokens, and ${nameOf(model)} takes ${model.contextWindow}`;
  return dropped("session", `The prompt was not sent: it has ${sizes}. ${CHUNK_HINT}`, false);
}

export function isAtLimit({ settings }: Shared, { rejections, turns }: SubmissionState): boolean {
  return rejections >= MAX_REJECTIONS || turns >= settings.maxTurns;
}

/** The verdict if the child has a result or has reached a limit. Undefined while it can go on. */
export function finalVerdict(shared: Shared, state: SubmissionState): Verdict | undefined {
  const { answer, rejections, rejected, turns } = state;
  if (answer && (!state.mayBePartial || isAtLimit(shared, state))) return accept(answer.value);
  if (!isAtLimit(shared, state)) return undefined;
  if (rejections < MAX_REJECTIONS) {
    return dropped("session", `There was no result after ${turns} turns, the limit that ultra.maxTurns sets.`, true);
  }
  return dropped("schema", `${rejections} submissions were rejected. The last: ${rejected?.errors.join("; ")}`, true);
}

/** For a child that stopped without a result: the verdict, or undefined if it should get another reminder. */
export function giveUp({ settings }: Shared, state: SubmissionState, reminders: number): Verdict | undefined {
  const { answer, last, rejected, wasCutOff } = state;
  if (last?.stopReason === "error") return thrownFailure(last.errorMessage);
  if (last?.stopReason === "aborted") return dropped("session", "An extension stopped the agent.", true);
  if (reminders < settings.maxRetries) return undefined;
  if (answer) return accept(answer.value);
  const after = `after ${reminders} ${reminders === 1 ? "reminder" : "reminders"}`;
  if (wasCutOff) return dropped("missing-output", `The answer was cut off at the output limit, ${after}.`, true);
  if (!rejected) return dropped("missing-output", `The agent ended without a result, ${after}.`, true);
  return dropped("schema", `The agent gave up on a rejected submission: ${rejected.errors.join("; ")}`, true);
}

function accept(result: Json): Verdict {
  if (fitsLimit(result)) return { status: "completed", result };
  return dropped("session", `The result is larger than the limit of ${LIMITS.resultBytes / 2 ** 20} MiB.`, false);
}

export function rejectedWork({ rejected }: SubmissionState): Pick<Problem, "rejected"> {
  if (!rejected) return {};
  return { rejected: { payload: fitsLimit(rejected.value) ? rejected.value : null, errors: rejected.errors } };
}

function fitsLimit(value: Json): boolean {
  return Buffer.byteLength(typeof value === "string" ? value : JSON.stringify(value)) <= LIMITS.resultBytes;
}

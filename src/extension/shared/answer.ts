// The size-limited answer that the model reads when a run ends.
import type { RunRecord } from "../../../runtime/contracts/record.ts";
import { bounded, renderAnswer } from "../../render/answer.ts";
import { abridge } from "../../render/progress.ts";
import type { Details } from "./output.ts";

/** The size limit of the answer that the model gets about a run. */
export const ANSWER_BYTES = 16_000;
const NOTES_BYTES = 2000;
/** Enough to fill an expanded card. The overlay has them all. */
export const AGENTS_IN_A_CARD = 48;

export function resumeHint({ runId }: RunRecord): string {
  return `/ultra resume ${runId}`;
}

/** What the model reads about a run, and what the person's card is drawn from. Notes, such as warnings, go last. */
export function answerOf(record: RunRecord, notes: string): { text: string; details: Details } {
  const tail = notes && `\n\n${bounded(notes, NOTES_BYTES, "these notes")}`;
  const answer = renderAnswer(record, { resume: resumeHint(record), maxBytes: ANSWER_BYTES - Buffer.byteLength(tail) });
  return { text: answer + tail, details: { view: abridge(record, AGENTS_IN_A_CARD) } };
}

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

export function resumeHint({ runId }: Pick<RunRecord, "runId">): string {
  return `/ultra resume ${runId}`;
}

/** What the model reads about a run, and what the person's card is drawn from. Notes, such as warnings, go last. */
export function answerOf(record: RunRecord, notes: string): { text: string; details: Details } {
  const tail = notes && `\n\n${bounded(notes, NOTES_BYTES, "these notes")}`;
  const answer = renderAnswer(record, { resume: resumeHint(record), maxBytes: ANSWER_BYTES - Buffer.byteLength(tail) });
  const markdown = typeof record.report === "string" ? placeOfReport(answer) : undefined;
  return { text: answer + tail, details: { view: abridge(record, AGENTS_IN_A_CARD), markdown } };
}

/** All that comes before the report is in single lines, so the first paragraph with that heading is the real one. */
function placeOfReport(answer: string): Details["markdown"] {
  const heading = /\n\nReport(?: \(made up\))?:\n/.exec(answer);
  const path = /\n\nFull record: .*$/.exec(answer);
  return heading ? { start: heading.index + heading[0].length, end: path?.index ?? answer.length } : undefined;
}

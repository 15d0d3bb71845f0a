// The text that Ultra itself sends to a child: its system instructions, its assignment and reminders.
import type { AgentSpec } from "../../ir/plan/plan.ts";
import type { AgentJob } from "../contracts/job.ts";
import type { SharedText } from "./prefixes/sharing.ts";
import { SUBMIT } from "./submit.ts";

const SITUATION = `You are one agent in an automated workflow, with one assignment. Nobody can answer questions, so decide \
for yourself and do only that assignment. If some of it cannot be done, say so in your result instead of guessing.`;

const SUBMIT_RULE = `When the work is done, call ${SUBMIT} once, by itself. Only what you submit is passed on.`;
const TEXT_RULE = "Only your last message is passed on, so make it the whole result, complete in itself.";

/** Added to the system prompt. It is the same for all of a step's children, so that providers can cache it. */
export function instructionsFor({ schema, role }: AgentSpec): string[] {
  const workflow = `<workflow>\n${SITUATION}\n${schema === undefined ? TEXT_RULE : SUBMIT_RULE}\n</workflow>`;
  return role?.instructions ? [workflow, `<role>\n${role.instructions}\n</role>`] : [workflow];
}

/** The first user message. It uses only fields of the job's identity, so it is still right when the job is resumed. */
export function assignmentFor(job: AgentJob): SharedText {
  const { prompt, shared, writes, writeIsolation } = job;
  const common = [
    writeIsolation && `Who owns what: ${writeIsolation}`,
    sharingRule(job),
    writes.kind === "nothing" && "Change no files.",
  ];
  const opening = [...common.filter(Boolean), "Your assignment:\n"].join("\n\n");
  // A rule about one item comes last, so that all before the item is the same for its siblings.
  const text = [opening + prompt, ...writeRule(job)].join("\n\n");
  const withItems = shared && shared.siblings !== 1 ? opening.length + shared.length : undefined;
  return { text, withItems, withVoters: (shared?.voters ?? 1) > 1 };
}

function sharingRule({ trees, shares, writes }: AgentJob): string | undefined {
  if (shares.some(({ rule }) => rule === "first-writer")) {
    return "Other agents are changing this folder too. Writing a file that one of them has written ends your work.";
  }
  if (shares.length > 0) return "Other agents are changing other files in this folder. Leave their changes alone.";
  if (trees.length > 0 && writes.kind !== "nothing")
    return "The working directory is your own copy of the project. Make your changes there.";
  return undefined;
}

function writeRule({ writes, cwd }: AgentJob): string[] {
  if (writes.kind === "anything" || writes.kind === "nothing") return [];
  const origin = cwd ? ` They begin at the project's folder, and you work in its ${JSON.stringify(cwd)}.` : "";
  const entries = writes.patterns.map(({ literal, base, glob }) => `- ${JSON.stringify(literal ? base : glob)}`);
  return [
    `You may change only these paths, and what is below them.${origin} Other writes are refused.\n${entries.join("\n")}`,
  ];
}

export const RESUME_PROMPT = `You were interrupted, by a pause or a failed request, and may now go on with the same \
assignment from where you stopped. A tool call that has no result, or was aborted, may have had its effect: look before you repeat it.`;

export const WHOLE_RESULT_PROMPT = `Only your last message is passed on, and what you wrote earlier is not. Reply now with \
the whole result. If your last message was the whole result, repeat it.`;

export function reminderFor({ schema }: AgentSpec, wasCutOff: boolean): string {
  const cause = wasCutOff
    ? "Your answer was cut off at the output limit, and is lost."
    : "You have given no result yet.";
  const whole = wasCutOff ? "the whole result, more briefly" : "your result";
  return `${cause} ${schema === undefined ? `Reply now with ${whole}.` : `Call ${SUBMIT} now with ${whole}.`}`;
}

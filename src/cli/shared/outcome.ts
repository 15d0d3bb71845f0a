// Prints how a run ended, for a person or as JSON.
import type { RunRecord } from "../../../runtime/contracts/record.ts";
import { renderAnswer } from "../../render/answer.ts";
import { EXIT, type Exit, print, printJson } from "./output.ts";

export interface OutcomeFlags {
  json?: boolean;
  approve?: boolean;
  unsandboxed?: boolean;
}

export function printOutcome(record: RunRecord, flags: OutcomeFlags): Exit {
  if (flags.json) printJson(outcomeOf(record));
  else print(renderAnswer(record, { resume: resumeHint(record.runId, flags) }));
  return record.status === "completed" ? EXIT.ok : EXIT.faults;
}

/** What to type to resume the run, before the options that the run itself needs. */
export function resumeHint(runId: string, { approve, unsandboxed }: OutcomeFlags): string {
  return `ultra resume ${runId}${approve ? " --approve" : ""}${unsandboxed ? " --unsandboxed" : ""}`;
}

function outcomeOf(record: RunRecord): object {
  const { runId, status, reason, dryRun, value, report, phases, cuts, questions, usage, resumeWith, path } = record;
  return {
    runId,
    status,
    reason,
    ...(dryRun && { dryRun }),
    value,
    report,
    phases: phases.map(({ id, status, results, failures }) => ({ id, status, results, failures })),
    ...(cuts.length > 0 && { cuts }),
    otherCases: record.otherCases,
    ...(questions?.length && {
      questions: questions.map(({ id, text, schema, draft }) => ({ id, text, schema, draft })),
    }),
    usage,
    resumeWith,
    path,
  };
}

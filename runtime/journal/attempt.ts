// What the journal knows of one attempt, and what follows from that about its changes.

import type { Route, ToolRead } from "../contracts/children.ts";
import type { Outcome, Usage } from "../contracts/job.ts";
import type { Ending } from "../interpreter/state.ts";
import type { Started } from "./entries.ts";

/** One execution of one job, over however many processes it took. */
export interface Attempt {
  started: Started;
  id: string;
  phase: string;
  /** The last process that worked on it, counted from 1. */
  process: number;
  /** When it last started or went on, by the history's clock. */
  tick: number;
  /** How often it went on after it had been dropped. */
  reopenings?: number;
  route?: Route;
  usage?: Usage;
  reads?: ToolRead[];
  changed?: string[];
  /** It ran a program that could act beyond what Ultra sees: on ignored files, or outside the project. */
  unconfined?: boolean;
  /** It may have changed more of the project than `changed` says. */
  changesUnknown?: boolean;
  /** What the earlier attempts with its id changed in the project, other than through a worktree. */
  replaced?: Ending["replaced"];
  /** The worktrees from which its changes have been applied to the tree around. */
  deliveredFrom?: string[];
  outcome?: Outcome;
  endedAt?: number;
  /** Why it may no longer be reused. */
  forgotten?: string;
}

export const isCompleted = ({ outcome }: Attempt): boolean => outcome?.status === "completed";
export const isInterrupted = ({ outcome }: Attempt): boolean => !outcome || outcome.status === "interrupted";

/** Whether it changed, or may have changed, the tree that it worked in. */
export function hasChanged(attempt: Attempt): boolean {
  const { changed, changesUnknown, started } = attempt;
  if (!started.writer) return false;
  return Boolean(changed?.length || changesUnknown || (started.untracked && isCompleted(attempt)));
}

/** Nobody can tell what such a command has done outside the project, and it cannot go on from where it stopped. */
export function isHalfDone(attempt: Attempt): boolean {
  return Boolean(attempt.unconfined) && attempt.started.form === "command" && !isCompleted(attempt);
}

/** What this attempt, and those that it replaced, leave to the next one with its id. */
export function changesLeftBy({ changed = [], changesUnknown, replaced }: Attempt): Ending["replaced"] {
  if (changesUnknown || replaced?.changesUnknown) return { changesUnknown: true };
  return changed.length > 0 ? { changed: [...(replaced?.changed ?? []), ...changed] } : replaced;
}

/** What the interpreter needs to know of an attempt's writes. */
export function writeOf(attempt: Attempt): Pick<Ending, "writeId" | "lastWrite" | "replaced"> {
  return attempt.replaced ? { ...writeIdOf(attempt), replaced: attempt.replaced } : writeIdOf(attempt);
}

/** What an attempt adds to the prior-writes hash of later work. Work that changed nothing outdates nothing. */
function writeIdOf(attempt: Attempt): Pick<Ending, "writeId" | "lastWrite"> {
  const { started, unconfined, reopenings, tick } = attempt;
  if (hasChanged(attempt) || started.untracked || (unconfined && started.redo))
    return { writeId: `${started.attemptId}${reopenings ? `+${reopenings}` : ""}`, lastWrite: started.writer && tick };
  // A build may change only ignored files, so later work depends on what the program was, if not on when it ran.
  return unconfined ? { writeId: started.key.split(".")[0] } : {};
}

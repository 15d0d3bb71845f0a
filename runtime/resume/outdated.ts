// Finds recorded work that a person may no longer want: it read a file that has changed since, or its model was switched.

import { basename, dirname, isAbsolute, relative } from "node:path";
import { canonical } from "../../ir/common/json.ts";
import type { ToolRead } from "../contracts/children.ts";
import type { Worker } from "../contracts/worker.ts";
import { type Attempt, isCompleted } from "../journal/attempt.ts";
import type { Begin } from "../journal/entries.ts";

export interface Outdated {
  attempt: Attempt;
  why: string;
}

/** Pi puts these in the system prompt of every agent that works at or below their folder. */
const CONTEXT_FILES = ["AGENTS.md", "AGENTS.override.md", "CLAUDE.md"];
/** These decide what `grep` and `find` see at or below their folder. */
const IGNORE_FILES = [".gitignore", ".ignore", ".rgignore", ".fdignore"];

/** `changed` are relative to the working directory. */
export async function outdatedByEdits(attempts: Attempt[], changed: string[], worker: Worker): Promise<Outdated[]> {
  if (changed.length === 0) return [];
  const context = changed.find((path) => CONTEXT_FILES.includes(basename(path)) && holds(dirname(path), "."));
  const reaches = reachOf(changed);
  const suspects = new Map(attempts.map((attempt) => [attempt, (attempt.reads ?? []).filter(reaches)]));
  const isTrue = await stillTrue(worker, [...suspects.values()].flat());

  const whyOutdated = ({ started }: Attempt, reads: ToolRead[]): string | undefined => {
    if (started.form === "command") return "a command may have read any file";
    if (context) return `its instructions in ${context} have changed`;
    if (started.untracked) return "what it read was not recorded";
    const read = reads.find((each) => !isTrue(each));
    if (!read?.digest) return read && `its tool ${read.tool} may have read any file`;
    return `its ${read.tool} of ${read.paths?.[0] || "."} would now give something else`;
  };
  return [...suspects].flatMap(([attempt, reads]) => {
    const why = whyOutdated(attempt, reads);
    return why ? [{ attempt, why }] : [];
  });
}

/** Whether a change could reach a call. One that it cannot is left alone, although the run's own writes may have. */
function reachOf(changed: string[]): (read: ToolRead) => boolean {
  const withFolders = new Set<string>();
  for (let path of changed) for (; !withFolders.has(path); path = dirname(path)) withFolders.add(path);
  const filtered = changed.filter((path) => IGNORE_FILES.includes(basename(path))).map(dirname);
  const isReached = (path: string) =>
    withFolders.has(path || ".") || holds(path, ".") || filtered.some((folder) => holds(folder, path));
  return ({ paths }) => paths?.some(isReached) ?? true;
}

function holds(folder: string, path: string): boolean {
  const below = relative(folder, path);
  return !isAbsolute(below) && below.split("/")[0] !== "..";
}

/** Makes each distinct call once more, and gives a test of whether a read would have the same result now. */
export async function stillTrue(worker: Worker, reads: ToolRead[]): Promise<(read: ToolRead) => boolean> {
  const callOf = ({ tool, cwd = "", args = {} }: ToolRead) => canonical([tool, cwd, args]);
  const calls = new Map(reads.flatMap((read) => (read.digest ? [[callOf(read), read]] : [])));
  const digests = await worker.replayReads([...calls.values()]);
  const now = new Map([...calls.keys()].map((call, index) => [call, digests[index]]));
  return (read) => read.digest !== undefined && read.digest === now.get(callOf(read));
}

/** Finished agents whose step, unchanged, now resolves to another model or level, as when the default was switched. */
export function outdatedByRoutes(attempts: Attempt[], before: Begin["routes"], now: Begin["routes"]): Outdated[] {
  const current = new Map(now);
  return before.flatMap(([request, old]) => {
    const route = current.get(request);
    if (!route || (route.model === old.model && route.thinkingLevel === old.thinkingLevel)) return [];
    const [was, is] = route.model === old.model ? [old.thinkingLevel, route.thinkingLevel] : [old.model, route.model];
    const why = `it ran with ${was}, and its step now gets ${is}`;
    // Format 1 did not record the request, so there the model alone must tell.
    const usedIt = ({ started, route }: Attempt) =>
      (started.request ?? request) === request && route?.model === old.model;
    return attempts.filter((attempt) => isCompleted(attempt) && usedIt(attempt)).map((attempt) => ({ attempt, why }));
  });
}

// Reads the entries of journal format 1 as those of today's format.

import { UNKNOWN_VERSION } from "../contracts/workspace-log.ts";
import type { Entry } from "./entries.ts";
import type { History } from "./history.ts";

type Format1 = { type: string; stamp?: number; stamps?: number[]; writer?: { slot: string }; options?: object };

const DEFAULT_MAX_WAIT_MS = 600_000;

export function fromFormat1(old: Format1 & { path?: string; paths?: string[] }, history: History): Entry[] {
  const { type, stamp: attempt, path = "", paths = [path] } = old;
  if (type === "wrote" || type === "delivering") {
    const tree = attempt === undefined ? undefined : history.attempt(attempt).started.trees?.at(-1);
    const files = Object.fromEntries(paths.map((name) => [name, UNKNOWN_VERSION]));
    return [{ type: "workspace", event: "changed", attempt, tree, files }];
  }
  const entry = renamed(old);
  // Format 1 does not say which commands were confined, nor whether all of a confined one's changes arrived.
  const isWritingCommand = entry.type === "started" && entry.writer && entry.form === "command";
  return isWritingCommand ? [entry, { type: "workspace", event: "unconfined", attempt: entry.attemptId }] : [entry];
}

function renamed({ stamp, stamps, writer, options, ...entry }: Format1): Entry {
  const { slot, ...rest } = writer ?? {};
  return {
    ...entry,
    attemptId: stamp,
    attemptIds: stamps,
    untracked: entry.type === "started" || undefined,
    writer: writer && { ...rest, itemIdentity: slot },
    options: options && { maxWait: DEFAULT_MAX_WAIT_MS, ...options },
  } as Entry;
}

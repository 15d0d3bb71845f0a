// Reads the entries of journal format 1 as those of today's format.

import type { Entry } from "./entries.ts";

type Format1 = { type: string; stamp?: number; stamps?: number[]; writer?: { slot: string }; options?: object };

const DEFAULT_MAX_WAIT_MS = 600_000;

export function fromFormat1({ stamp, stamps, writer, options, ...entry }: Format1): Entry {
  const { slot, ...rest } = writer ?? {};
  return {
    ...entry,
    attemptId: stamp,
    attemptIds: stamps,
    writer: writer && { ...rest, itemIdentity: slot },
    options: options && { maxWait: DEFAULT_MAX_WAIT_MS, ...options },
  } as Entry;
}

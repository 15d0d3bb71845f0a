import type { RunRecord } from "../contracts/record.ts";

/** It has a tool's arguments or result, or begins in the middle of an entry that may be one. */
const OLD_TAIL = /^(?!(?:user|assistant|tool): )|\n(?:call|result): /;

/**
 * In runs that an earlier version stored, an agent's `transcriptTail` holds what its tools returned. Those tails are
 * left out of what is shown. The journal keeps them, since a later prompt may have been made from one.
 */
export function withoutOldTails(record: RunRecord): RunRecord {
  const agents = record.phases.flatMap((phase) => phase.agents).filter(({ model }) => model !== undefined);
  const old = new Set(
    agents.flatMap(({ problem }) => problem?.transcriptTail ?? []).filter((tail) => OLD_TAIL.test(tail)),
  );
  if (old.size === 0) return record;
  return JSON.parse(
    JSON.stringify(record, (key, value) => (key === "transcriptTail" && old.has(value) ? undefined : value)),
  );
}

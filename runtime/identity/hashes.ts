// Hashes that name parts of a run in the same way in every process. Journals store them, so how each is made is part
// of the journal's format.

import { canonical, digest, type Json } from "../../ir/common/json.ts";

/** Extends a prior-writes hash with the writes of one phase, in whatever order they ended. */
export function withWrites(priorWritesHash: string, writeIds: string[]): string {
  return writeIds.length === 0 ? priorWritesHash : digest(`${priorWritesHash}:${writeIds.toSorted()}`);
}

/** Names a phase's worktrees by their items' values and not their positions, so that reordering a list keeps them. */
export function treeIdsOf(callerTreeId: string, priorWritesHash: string, items: Json[]): string[] {
  const occurrences = new Map<string, number>();
  return items.map(canonical).map((text) => {
    const occurrence = occurrences.get(text) ?? 0;
    occurrences.set(text, occurrence + 1);
    return digest(`${callerTreeId}${priorWritesHash}${occurrence}:${text}`);
  });
}

/** Names the snapshot that all of a phase's worktrees start from. */
export function treeGroupOf(callerTreeId: string, priorWritesHash: string): string {
  return digest(`${callerTreeId}${priorWritesHash}`);
}

/** Names the worktree through which an `apply` item delivers the patch at this index in its list. */
export function patchTreeIdOf(itemTreeId: string, index: number, diff: string): string {
  return digest(`${itemTreeId}patch${index}:${diff}`);
}

/** Names a resolver's worktree. `writeId` is that of the work which made the clashing changes. */
export function resolverTreeIdOf(clashingTreeId: string, writeId = ""): string {
  return digest(`${clashingTreeId}resolver${writeId}`);
}

/** Which step and item a job is, even when its position or prompt has changed. `items` go from its own outwards. */
export function itemIdentityOf(phasePath: string, items: Json[]): string {
  return digest(phasePath + canonical(items));
}

import type { Entry } from "./evaluate.ts";

/** A normalised pattern relative to the working directory, with `/` between names. It covers what it matches and all below. */
export interface WritePattern {
  /** A glob, in which characters that came from an inserted value are escaped. */
  glob: string;
  /** The leading names that hold no wildcard, unescaped. The whole path when `literal`. */
  base: string;
  literal: boolean;
}

export type WriteSet =
  | { kind: "nothing" /** The author wrote `writes: []`, which also cuts off the network. */; declared: boolean }
  | { kind: "paths"; patterns: WritePattern[] }
  | { kind: "anything" };

/** Refuses an entry that is empty, null, the working directory, outside it, or under `.git` or `.pi`. */
export declare function toPattern(entry: Entry): WritePattern | { refused: string };

/** Whether the pattern covers this normalised relative path. */
export declare function covers(pattern: WritePattern, path: string): boolean;

/** Whether some path is covered by both. */
export declare function overlaps(a: WritePattern, b: WritePattern): boolean;

/**
 * For each set, the indices of earlier sets that overlap it: enough of them that waiting for these, in
 * turn, waits for all. Near-linear, also when every set is the same.
 */
export declare function earlierOverlaps(sets: WritePattern[][], options?: { ignoreCase: boolean }): number[][];

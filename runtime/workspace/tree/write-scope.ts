import { basename, dirname, join, relative } from "node:path";
import { escapeGlob } from "../../../ir/common/glob.ts";
import { abridged } from "../../../ir/common/suggest.ts";
import {
  alternatives,
  covers,
  foldCase,
  foldPattern,
  isReserved,
  overlaps,
  rebase,
  type WritePattern,
  type WriteSet,
} from "../../../ir/writes/write-set.ts";
import { isWithin, realPath } from "../system/paths.ts";
import type { WorkDir } from "./work-dir.ts";

const LISTED = 10;

/** Where one job may write, by real path. Links are followed once, so a job cannot widen its set by making one. */
export class WriteScope {
  /** Without braces, and relative to the real working directory. */
  readonly patterns: WritePattern[];
  readonly #folded: WritePattern[];
  readonly #writes: WriteSet;
  readonly #workDir: WorkDir;
  readonly #runFolder: () => string;

  constructor(writes: WriteSet, workDir: WorkDir, runFolder: () => string) {
    const declared = writes.kind === "paths" ? writes.patterns.flatMap(alternatives) : [];
    this.patterns = declared.flatMap((pattern) => realPatterns(pattern, workDir.real));
    this.#folded = this.patterns.map((pattern) => (workDir.ignoresCase ? foldPattern(pattern) : pattern));
    this.#writes = writes;
    this.#workDir = workDir;
    this.#runFolder = runFolder;
  }

  /** Why the file at this real path may not be written, as the end of a sentence about it. */
  refusal(path: string): string | undefined {
    return this.#refusal(path, covers);
  }

  /** A folder may be made on the way to a file that may be written. */
  folderRefusal(path: string): string | undefined {
    return this.#refusal(path, (pattern, base) => overlaps(pattern, { glob: escapeGlob(base), base, literal: true }));
  }

  #refusal(path: string, allows: typeof covers): string | undefined {
    const { worktree, real, cwd } = this.#workDir;
    if (this.#writes.kind === "nothing") return "may not be written: this step is read-only";
    if (!worktree || !isWithin(worktree.root, path)) {
      if (worktree && isWithin(worktree.project, path)) return `is in the main working tree. Work in your own, ${cwd}`;
      if (isWithin(this.#runFolder(), path)) return "belongs to the record of this run";
    }
    if (this.#writes.kind === "anything") return undefined;
    if (!isWithin(real, path)) return "is outside the working directory";
    const name = relative(real, path);
    if (isReserved(name)) return "is under .git or .pi, which a step with `writes` may not change";
    const folded = this.#workDir.ignoresCase ? foldCase(name) : name;
    if (name && this.#folded.some((pattern) => allows(pattern, folded))) return undefined;
    const allowed = this.#writes.patterns.map(({ glob, base, literal }) => (literal ? base : glob));
    return `is outside what this step may write (${abridged(allowed, LISTED).join(", ") || "nothing"})`;
  }
}

/** A declared link covers its target and, since `sed -i` replaces links, itself. Paths outside `cwd` are left out. */
function realPatterns(pattern: WritePattern, cwd: string): WritePattern[] {
  const path = join(cwd, pattern.base);
  const bases = new Set([realPath(path)]);
  if (pattern.literal) bases.add(join(realPath(dirname(path)), basename(path)));
  return [...bases]
    .filter((base) => isWithin(cwd, base) && !(pattern.literal && base === cwd))
    .map((base) => (base === path ? pattern : rebase(pattern, relative(cwd, base))));
}

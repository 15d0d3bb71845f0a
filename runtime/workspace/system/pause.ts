// Recognises the faults that are no job's own, above all a full disk. They pause the run instead of dropping an item.
import { statfsSync } from "node:fs";

export class Pause extends Error {}

export const NO_SPACE = /ENOSPC|EDQUOT|No space left on device|quota exceeded/i;

export function diskFull(detail: string): Pause {
  return new Pause(`The disk is full (${detail}). Make room, then resume.`);
}

/** The error as a `Pause`, if it is one or reports a full disk. */
export function asPause(error: unknown): Pause | undefined {
  if (error instanceof Pause) return error;
  const { code, message } = error as NodeJS.ErrnoException;
  // Node has no name for a spent quota on some systems, and gives its number.
  return /^(ENOSPC|EDQUOT)$|error -(122|69)$/.test(String(code)) ? diskFull(message) : undefined;
}

/** The bytes that this user can still write on the folder's file system. */
export function freeSpace(folder: string): number {
  const { blocks, bfree, bavail, bsize, files, ffree } = statfsSync(folder);
  if (files > 0 && ffree === 0) return 0;
  return blocks === 0 ? Number.POSITIVE_INFINITY : bsize * (process.getuid?.() === 0 ? bfree : bavail);
}

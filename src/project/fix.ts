// Applies the diagnostics' automatic fixes, for `ultra check --fix` and the editor.
import { accessSync, chmodSync, constants, realpathSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { diagnose, type Library } from "../../ir/compile.ts";
import type { Diagnostic, Edit } from "../../ir/diagnostics/diagnostic.ts";
import { Refusal } from "../../runtime/contracts/job.ts";
import { reasonOf } from "./files.ts";

/** One fix may uncover the next mistake, but two that undo each other must not go on for ever. */
const MOST_PASSES = 10;

export function fixText(original: string, library: Library): { text: string; fixed: number } {
  let text = original;
  let fixed = 0;
  for (let pass = 0; pass < MOST_PASSES; pass++) {
    const fixes = compatibleFixes(diagnose(text, library));
    if (fixes.length === 0) break;
    text = applyEdits(text, fixes.flat());
    fixed += fixes.length;
  }
  return { text, fixed };
}

/** The fixes of diagnostics that have exactly one. A fix that overlaps an earlier one is left for the next pass. */
function compatibleFixes(diagnostics: Diagnostic[]): Edit[][] {
  const candidates = diagnostics
    .flatMap(({ fixes }) => (fixes?.length === 1 ? fixes : []))
    .map(({ edits }) => edits.toSorted((a, b) => a.start - b.start))
    .sort((a, b) => (a[0]?.start ?? 0) - (b[0]?.start ?? 0));
  let reached = -1;
  return candidates.filter((edits) => {
    if ((edits[0]?.start ?? -1) <= reached) return false;
    reached = edits.at(-1)?.end ?? reached;
    return true;
  });
}

/** The edits must not overlap. */
export function applyEdits(text: string, edits: Edit[]): string {
  let result = "";
  let position = 0;
  for (const edit of edits.toSorted((a, b) => a.start - b.start)) {
    result += text.slice(position, edit.start) + edit.text;
    position = edit.end;
  }
  return result + text.slice(position);
}

/** Writes a temporary file and renames it, so that a full disk cannot truncate the file. Keeps links and the mode. */
export function replaceFile(file: string, text: string): void {
  const real = realpathSync(file);
  const draft = `${real}.${process.pid}.tmp`;
  try {
    accessSync(real, constants.W_OK);
    writeFileSync(draft, text, { mode: 0o600 });
    chmodSync(draft, statSync(real).mode);
    renameSync(draft, real);
  } catch (error) {
    rmSync(draft, { force: true });
    throw new Refusal(`Cannot write ${file}: ${reasonOf(error)}.`);
  }
}

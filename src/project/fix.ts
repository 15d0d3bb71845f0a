// Applies the diagnostics' automatic fixes, for `ultra check --fix` and the editor.
import { accessSync, chmodSync, constants, realpathSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { check, type Library } from "../../ir/compile.ts";
import type { Diagnostic, Edit } from "../../ir/diagnostics/diagnostic.ts";
import { Refusal } from "../../runtime/contracts/job.ts";
import { type Texts, textAt } from "../render/diagnostics-position.ts";
import { reasonOf } from "./files.ts";
import { pathOf, type Source } from "./project.ts";
import { withPromptTexts } from "./prompt-files.ts";

/** One fix may uncover the next mistake, but two that undo each other must not go on for ever. */
const MOST_PASSES = 10;

/** Gives the new text of each file that it changes: the workflow and, with `inPromptFiles`, those too. */
export function fixSource(source: Source, library: Library, { inPromptFiles = true } = {}) {
  const texts = new Map<string, string>();
  const fixedLibrary = withPromptTexts(library, (file) => texts.get(file));
  let fixed = 0;
  for (let pass = 0; pass < MOST_PASSES; pass++) {
    const text = texts.get(source.file) ?? source.text;
    const { diagnostics, files } = check(text, fixedLibrary, pathOf(source));
    const fixes = compatibleFixes(diagnostics).filter(
      (edits) => inPromptFiles || edits.every(({ end }) => end <= text.length),
    );
    if (fixes.length === 0) break;
    for (const [file, changed] of textsAfter({ file: source.file, text, files }, fixes.flat()))
      texts.set(file, changed);
    fixed += fixes.length;
  }
  return { texts, fixed };
}

/** The new text of each file that the edits touch. They must not overlap. */
function textsAfter(texts: Texts, edits: Edit[]): [file: string, text: string][] {
  return [...Map.groupBy(edits, ({ start }) => textAt(texts, start).start)].map(([offset, own]) => {
    const { file, text } = textAt(texts, offset);
    return [file, applyEdits(text, own, offset)];
  });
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

/** The edits must not overlap. `offset` is where the text begins in the range of their offsets. */
export function applyEdits(text: string, edits: Edit[], offset = 0): string {
  let result = "";
  let position = 0;
  for (const edit of edits.toSorted((a, b) => a.start - b.start)) {
    result += text.slice(position, edit.start - offset) + edit.text;
    position = edit.end - offset;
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

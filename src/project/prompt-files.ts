// Reads the files that a workflow's `{ "file": … }` lines name.
import { lstatSync, realpathSync } from "node:fs";
import { dirname, isAbsolute, join, resolve } from "node:path";
import type { Library } from "../../ir/compile.ts";
import { Refusal } from "../../runtime/contracts/job.ts";
import { isWithin, kindOf, readText, reasonOf } from "./files.ts";

type PromptFileReader = NonNullable<Library["promptFile"]>;
export type PromptFile = ReturnType<PromptFileReader>;

/**
 * The text goes to a model, so a workflow from a stranger must not reach a private file, by `..` or through a link.
 * A relative workflow path is taken from `cwd`, and gives a relative `file`.
 */
export function promptFileReader(cwd: string, read: (file: string) => string = readText): PromptFileReader {
  return (path, workflow) => {
    try {
      const folder = folderOf(workflow, cwd);
      const file = join(folder, path);
      const [root, target] = [resolve(cwd, folder), resolve(cwd, file)];
      if (isAbsolute(path) || !isWithin(root, target)) return { error: "it is not at or below the workflow's folder" };
      if (!isWithin(realpathSync(root), realpathSync(target))) {
        return { error: "a link on its path leads out of the workflow's folder" };
      }
      return kindOf(target) === "file" ? { file, text: read(target) } : { error: "it is not a regular file" };
    } catch (error) {
      return { error: error instanceof Refusal ? error.message.replace(/\.$/, "") : reasonOf(error) };
    }
  };
}

/** A workflow that is a link, as in a dotfiles repository, has its prompt files beside the file that it leads to. */
function folderOf(workflow: string, cwd: string): string {
  const path = resolve(cwd, workflow);
  return dirname(lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() ? realpathSync(path) : workflow);
}

/** The library with other texts for some of its prompt files. */
export function withPromptTexts(library: Library, textOf: (file: string) => string | undefined): Library {
  return {
    ...library,
    promptFile(path, workflow) {
      const found = library.promptFile?.(path, workflow) ?? { error: "there is no folder to read it from" };
      return "file" in found ? { ...found, text: textOf(found.file) ?? found.text } : found;
    },
  };
}

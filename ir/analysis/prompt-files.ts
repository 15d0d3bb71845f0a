// Reads the files that `file` lines name, and gives each its own range of offsets after the workflow's text.

import type { StringNode } from "../../grammar/tree.ts";
import { LIMITS } from "../common/limits.ts";
import type { PromptFile } from "../diagnostics/diagnostic.ts";
import type { Reporter } from "../diagnostics/reporter.ts";
import type { Library } from "./library.ts";

export class PromptFiles {
  readonly #library: Library;
  readonly #from: string | undefined;
  readonly #reporter: Reporter;
  readonly #byPath = new Map<string, PromptFile>();
  readonly #byFile = new Map<string, PromptFile>();
  /** Every use is a copy in the plan, so every use counts. */
  #copied = 0;

  /** `from` is the workflow's own file. An inline workflow has none. */
  constructor(library: Library, from: string | undefined, reporter: Reporter) {
    this.#library = library;
    this.#from = from;
    this.#reporter = reporter;
  }

  /** Reports why, when the file cannot be used. */
  read(path: StringNode): PromptFile | undefined {
    const file =
      path.value && this.#copied <= LIMITS.fileBytes ? (this.#byPath.get(path.value) ?? this.#load(path)) : undefined;
    file?.mentions.push({ start: path.start, end: path.end });
    this.#copied += file ? Buffer.byteLength(file.text) : 0;
    if (file && this.#copied <= LIMITS.fileBytes) return file;
    if (file) {
      const message = `the files of a workflow may come to at most ${LIMITS.fileBytes / 2 ** 20} MiB, counting each use`;
      this.#reporter.report("limit-exceeded", path, message);
    }
    this.#reporter.incomplete = true;
    return undefined;
  }

  #load(path: StringNode): PromptFile | undefined {
    const { files, text } = this.#reporter;
    const read = this.#from === undefined ? undefined : this.#library.promptFile?.(path.value, this.#from);
    if (!read || "error" in read) {
      const reason = read?.error ?? "an inline workflow has no folder to find it in";
      const help = read ? undefined : "write the lines here, or save the workflow in a file";
      this.#reporter.report("unreadable-file", path, `the file \`${path.value}\` cannot be used: ${reason}`, { help });
      return undefined;
    }
    const last = files.at(-1) ?? { start: 0, text };
    const known = this.#byFile.get(read.file);
    const file = known ?? {
      file: read.file,
      text: read.text,
      path: path.value,
      start: last.start + last.text.length + 1,
      mentions: [],
    };
    if (!known) files.push(file);
    this.#byFile.set(read.file, file);
    this.#byPath.set(path.value, file);
    return file;
  }
}

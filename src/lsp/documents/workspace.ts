import { dirname, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { TextDocument } from "vscode-languageserver-textdocument";
import { PACKAGE_ROOT } from "../../project/folders.ts";
import type { Source } from "../../project/project.ts";
import { identityOf, ProjectFiles, projectAbove } from "./project-files.ts";
import { Snapshot } from "./snapshot.ts";

const WORKFLOW_URI = /(?:\.ultra|\/ultra\/workflows\/[^/.][^/]*)\.json$/i;
const BUNDLED = join(PACKAGE_ROOT, "src", "workflows");

interface OpenDocument {
  path: string | undefined;
  identity: string | undefined;
  files: ProjectFiles;
  snapshot: Snapshot;
}

/** Absent for a document that is not a file on this machine. */
export function pathOf(uri: string): string | undefined {
  try {
    return fileURLToPath(uri);
  } catch {
    return undefined;
  }
}

export function isBundled(uri: string): boolean {
  const path = pathOf(uri);
  return path !== undefined && dirname(identityOf(path)) === BUNDLED;
}

/** The open workflows and their projects. Each change returns the documents that must be checked again. */
export class Workspace {
  /** The project used for a file outside any project. */
  root = process.cwd();
  readonly #open = new Map<string, OpenDocument>();
  readonly #buffers = new Map<string, string>();
  readonly #projects = new Map<string, ProjectFiles>();

  /** Absent for a document that is not a workflow. */
  snapshot(uri: string): Snapshot | undefined {
    return this.#open.get(uri)?.snapshot;
  }

  change(document: TextDocument): string[] {
    const context = this.#open.get(document.uri) ?? this.#locate(document);
    if (!context) return [];
    this.#open.set(document.uri, { ...context, snapshot: this.#snapshot(document, context.files) });
    if (context.identity) this.#buffers.set(context.identity, document.getText());
    return [document.uri, ...this.#staleCallers(document.uri)];
  }

  close(uri: string): string[] {
    const open = this.#open.get(uri);
    if (!open) return [];
    this.#open.delete(uri);
    if (open.identity) this.#buffers.delete(open.identity);
    // It may have been saved since the disk was last looked at.
    return [uri, ...this.#staleCallers(uri), ...this.refresh()];
  }

  /** Looks for changes on disk. */
  refresh(): string[] {
    const changed = new Set([...this.#projects.values()].filter((files) => files.refresh()));
    const stale = [...this.#open].filter(([, open]) => {
      const before = open.files;
      open.files = this.#filesFor(open.path);
      return open.files !== before || changed.has(before);
    });
    const used = new Set([...this.#open.values()].map(({ files }) => files));
    for (const [root, files] of this.#projects) if (!used.has(files)) this.#projects.delete(root);
    return this.#renew(stale);
  }

  #staleCallers(changed: string): string[] {
    for (const files of this.#projects.values()) files.buffersChanged();
    return this.#renew([...this.#open].filter(([uri, { snapshot }]) => uri !== changed && snapshot.mayCall));
  }

  #renew(stale: [string, OpenDocument][]): string[] {
    for (const [, open] of stale) open.snapshot = this.#snapshot(open.snapshot.document, open.files);
    return stale.map(([uri]) => uri);
  }

  #locate({ uri, languageId }: TextDocument): Omit<OpenDocument, "snapshot"> | undefined {
    if (languageId !== "ultra" && !WORKFLOW_URI.test(uri) && !isBundled(uri)) return undefined;
    const path = pathOf(uri);
    return { path, identity: path && identityOf(path), files: this.#filesFor(path) };
  }

  #filesFor(path: string | undefined): ProjectFiles {
    const root = (path && projectAbove(path)) ?? this.root;
    const files = this.#projects.get(root) ?? new ProjectFiles(root, this.#buffers);
    this.#projects.set(root, files);
    return files;
  }

  #snapshot(document: TextDocument, files: ProjectFiles): Snapshot {
    return new Snapshot(document, {
      library: files.library,
      settings: () => files.project.settings(),
      snapshotOf: (source) => this.#snapshotOf(source, files),
      neighboursOf: (callee) => this.#neighboursOf(callee, files),
    });
  }

  #snapshotOf({ file, text }: Source, files: ProjectFiles): Snapshot {
    const wanted = identityOf(file);
    const open = [...this.#open.values()].find(({ identity }) => identity === wanted);
    // An editor does not count a byte-order mark.
    const closed = () => TextDocument.create(pathToFileURL(file).href, "ultra", 0, text.replace(/^\uFEFF/, ""));
    return open?.snapshot ?? this.#snapshot(closed(), files);
  }

  #neighboursOf(callee: Snapshot, files: ProjectFiles): Snapshot[] {
    const name = callee.analysis.workflow?.keys.string("name")?.value;
    if (name === undefined) return [];
    const saved = [...files.saved().values()].filter(({ origin }) => origin !== "bundled");
    const candidates = new Set([
      ...[...this.#open.values()].map(({ snapshot }) => snapshot),
      ...saved.map((source) => this.#snapshotOf(source, files)),
    ]);
    return [...candidates].filter(({ around }) => {
      const meant = around.library.workflow(name);
      return meant && around.snapshotOf(meant).document.uri === callee.document.uri;
    });
  }
}

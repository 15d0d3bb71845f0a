import { basename, dirname } from "node:path";
import { pathToFileURL } from "node:url";
import { TextDocument } from "vscode-languageserver-textdocument";
import { filesIn, readText } from "../../project/files.ts";
import type { Source } from "../../project/project.ts";
import { identityOf, ProjectFiles, projectAbove } from "./project-files.ts";
import { Snapshot, type View } from "./snapshot.ts";
import { isWorkflowUri, pathOf } from "./uris.ts";

interface OpenDocument {
  path: string | undefined;
  identity: string | undefined;
  files: ProjectFiles;
  version?: number;
  /** Absent for a document that is not a workflow, which may still be a prompt file. */
  snapshot: Snapshot | undefined;
}

/** The open documents and their projects. Each change returns the documents that must be checked again. */
export class Workspace {
  /** The project used for a file outside any project. */
  root = process.cwd();
  readonly #open = new Map<string, OpenDocument>();
  readonly #buffers = new Map<string, string>();
  readonly #projects = new Map<string, ProjectFiles>();

  /** A workflow has one view. A prompt file has one for each workflow that uses it, and any other document none. */
  viewsOf(uri: string): View[] {
    const own = this.#open.get(uri)?.snapshot;
    if (own) return [own.viewAt(0)];
    const path = pathOf(uri);
    if (!path) return [];
    const identity = identityOf(path);
    const closed = workflowsNaming(path).map((source) => this.#snapshotOf(source, this.#filesFor(source.file)));
    const open = this.#snapshots().filter(({ text }) => text.includes(basename(path)));
    return [...new Set([...open, ...closed])].flatMap((snapshot) =>
      snapshot.analysis.files.flatMap(({ file, start }) =>
        identityOf(file) === identity ? snapshot.viewAt(start) : [],
      ),
    );
  }

  /** Absent for a document that is not open. */
  versionOf(uri: string): number | undefined {
    return this.#open.get(uri)?.version;
  }

  change(document: TextDocument): string[] {
    const { uri, languageId } = document;
    const open = this.#open.get(uri) ?? this.#locate(uri);
    this.#open.set(uri, open);
    open.version = document.version;
    if (open.snapshot || languageId === "ultra" || isWorkflowUri(uri))
      open.snapshot = this.#snapshot(document, open.files);
    if (open.identity) this.#buffers.set(open.identity, document.getText());
    return [uri, ...this.#dependents(uri)];
  }

  close(uri: string): string[] {
    const open = this.#open.get(uri);
    if (!open) return [];
    this.#open.delete(uri);
    if (open.identity) this.#buffers.delete(open.identity);
    // It may have been saved since the disk was last looked at.
    return [uri, ...this.#dependents(uri), ...this.refresh()];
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

  #dependents(changed: string): string[] {
    for (const files of this.#projects.values()) files.buffersChanged();
    return this.#renew(
      [...this.#open].filter(([uri, { snapshot }]) => uri !== changed && (snapshot?.readsOtherFiles ?? true)),
    );
  }

  #renew(stale: [string, OpenDocument][]): string[] {
    for (const [, open] of stale) open.snapshot &&= this.#snapshot(open.snapshot.document, open.files);
    return stale.map(([uri]) => uri);
  }

  #locate(uri: string): OpenDocument {
    const path = pathOf(uri);
    return { path, identity: path && identityOf(path), files: this.#filesFor(path), snapshot: undefined };
  }

  #snapshots(): Snapshot[] {
    return [...this.#open.values()].flatMap(({ snapshot }) => snapshot ?? []);
  }

  #uriOf(file: string): string {
    const wanted = identityOf(file);
    return [...this.#open].find(([, { identity }]) => identity === wanted)?.[0] ?? pathToFileURL(file).href;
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
      viewsOf: (uri) => this.viewsOf(uri),
      uriOf: (file) => this.#uriOf(file),
    });
  }

  #snapshotOf({ file, text }: Source, files: ProjectFiles): Snapshot {
    const uri = this.#uriOf(file);
    // An editor does not count a byte-order mark.
    const closed = () => TextDocument.create(uri, "ultra", 0, text.replace(/^\uFEFF/, ""));
    return this.#open.get(uri)?.snapshot ?? this.#snapshot(closed(), files);
  }

  #neighboursOf(callee: Snapshot, files: ProjectFiles): Snapshot[] {
    const name = callee.analysis.workflow?.keys.string("name")?.value;
    if (name === undefined) return [];
    const saved = [...files.saved().values()].filter(({ origin }) => origin !== "bundled");
    const candidates = new Set([...this.#snapshots(), ...saved.map((source) => this.#snapshotOf(source, files))]);
    return [...candidates].filter(({ around }) => {
      const meant = around.library.workflow(name);
      return meant && around.snapshotOf(meant).document.uri === callee.document.uri;
    });
  }
}

/** The workflows on disk, in a file's folder and above it, in which its name occurs. Only those can have it as a prompt. */
function workflowsNaming(path: string, folder = dirname(path)): Source[] {
  const above = dirname(folder) === folder ? [] : workflowsNaming(path, dirname(folder));
  try {
    const workflows = filesIn(folder, ".json").filter((file) => isWorkflowUri(pathToFileURL(file).href));
    const sources = workflows.map((file) => ({ file, text: readText(file) }));
    return [...sources.filter(({ text }) => text.includes(basename(path))), ...above];
  } catch {
    // What cannot be read is reported when it is opened itself.
    return above;
  }
}

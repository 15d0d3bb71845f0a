import { dirname, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { TextDocument } from "vscode-languageserver-textdocument";
import { PACKAGE_ROOT } from "../../project/folders.ts";
import type { Source } from "../../project/project.ts";
import { identityOf, projectAbove, Shelf } from "./open-project.ts";
import { Snapshot } from "./snapshot.ts";

const WORKFLOW_URI = /(?:\.ultra|\/ultra\/workflows\/[^/.][^/]*)\.json$/i;
const BUNDLED = join(PACKAGE_ROOT, "src", "workflows");

interface Open {
  path: string | undefined;
  identity: string | undefined;
  shelf: Shelf;
  snapshot: Snapshot;
}

/** Absent for a document that is no file on this machine. */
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
  /** The project of a file that lies in none. */
  root = process.cwd();
  readonly #open = new Map<string, Open>();
  readonly #buffers = new Map<string, string>();
  readonly #shelves = new Map<string, Shelf>();

  /** Absent for a document that is no workflow. */
  snapshot(uri: string): Snapshot | undefined {
    return this.#open.get(uri)?.snapshot;
  }

  change(document: TextDocument): string[] {
    const place = this.#open.get(document.uri) ?? this.#placeOf(document);
    if (!place) return [];
    this.#open.set(document.uri, { ...place, snapshot: this.#snapshot(document, place.shelf) });
    if (place.identity) this.#buffers.set(place.identity, document.getText());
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
    const changed = new Set([...this.#shelves.values()].filter((shelf) => shelf.refresh()));
    const stale = [...this.#open].filter(([, open]) => {
      const before = open.shelf;
      open.shelf = this.#shelfFor(open.path);
      return open.shelf !== before || changed.has(before);
    });
    const used = new Set([...this.#open.values()].map(({ shelf }) => shelf));
    for (const [root, shelf] of this.#shelves) if (!used.has(shelf)) this.#shelves.delete(root);
    return this.#renew(stale);
  }

  #staleCallers(changed: string): string[] {
    for (const shelf of this.#shelves.values()) shelf.buffersChanged();
    return this.#renew([...this.#open].filter(([uri, { snapshot }]) => uri !== changed && snapshot.mayCall));
  }

  #renew(stale: [string, Open][]): string[] {
    for (const [, open] of stale) open.snapshot = this.#snapshot(open.snapshot.document, open.shelf);
    return stale.map(([uri]) => uri);
  }

  #placeOf({ uri, languageId }: TextDocument): Omit<Open, "snapshot"> | undefined {
    if (languageId !== "ultra" && !WORKFLOW_URI.test(uri) && !isBundled(uri)) return undefined;
    const path = pathOf(uri);
    return { path, identity: path && identityOf(path), shelf: this.#shelfFor(path) };
  }

  #shelfFor(path: string | undefined): Shelf {
    const root = (path && projectAbove(path)) ?? this.root;
    const shelf = this.#shelves.get(root) ?? new Shelf(root, this.#buffers);
    this.#shelves.set(root, shelf);
    return shelf;
  }

  #snapshot(document: TextDocument, shelf: Shelf): Snapshot {
    return new Snapshot(document, {
      library: shelf.library,
      settings: () => shelf.project.settings(),
      snapshotOf: (source) => this.#snapshotOf(source, shelf),
      neighboursOf: (callee) => this.#neighboursOf(callee, shelf),
    });
  }

  #snapshotOf({ file, text }: Source, shelf: Shelf): Snapshot {
    const wanted = identityOf(file);
    const open = [...this.#open.values()].find(({ identity }) => identity === wanted);
    // An editor does not count a byte-order mark.
    const closed = () => TextDocument.create(pathToFileURL(file).href, "ultra", 0, text.replace(/^\uFEFF/, ""));
    return open?.snapshot ?? this.#snapshot(closed(), shelf);
  }

  #neighboursOf(callee: Snapshot, shelf: Shelf): Snapshot[] {
    const name = callee.analysis.workflow?.keys.string("name")?.value;
    if (name === undefined) return [];
    const saved = [...shelf.saved().values()].filter(({ origin }) => origin !== "bundled");
    const candidates = new Set([
      ...[...this.#open.values()].map(({ snapshot }) => snapshot),
      ...saved.map((source) => this.#snapshotOf(source, shelf)),
    ]);
    return [...candidates].filter(({ around }) => {
      const meant = around.library.workflow(name);
      return meant && around.snapshotOf(meant).document.uri === callee.document.uri;
    });
  }
}

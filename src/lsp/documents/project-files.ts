import { statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { Library } from "../../../ir/analysis/library.ts";
import { discover, type Files, type Found, originsOf } from "../../project/discovery.ts";
import { filesIn, kindOf, readText, realPath, reasonOf } from "../../project/files.ts";
import { memoized } from "../../project/memoized.ts";
import { openProject, type Project } from "../../project/project.ts";
import { type PromptFile, promptFileReader } from "../../project/prompt-files.ts";
import { roleFiles, roleFolders } from "../../project/roles.ts";

/** The text of each open document, by its `identityOf`. */
type Buffers = ReadonlyMap<string, string>;

/** One name for a file, whatever links lead to it, also before it is first saved. */
export function identityOf(path: string): string {
  const folder = dirname(path);
  return kindOf(path) || folder === path ? realPath(path) : join(identityOf(folder), basename(path));
}

/** The nearest folder above a file that has workflows or roles of its own. */
export function projectAbove(path: string): string | undefined {
  const folder = dirname(path);
  if (folder === path) return undefined;
  if (basename(folder) === "ultra" && basename(dirname(folder)) === ".pi") return dirname(dirname(folder));
  return ["ultra", "agents"].some((name) => kindOf(join(folder, ".pi", name))) ? folder : projectAbove(folder);
}

/** One project's saved workflows, prompt files and roles. Open buffers take precedence over the disk, which is read once. */
export class ProjectFiles {
  readonly library: Library = {
    workflow: (name) => this.saved().get(name),
    workflowNames: () => [...this.saved().keys()].sort(),
    role: (name) => this.project.library.role(name),
    roleNames: () => this.project.library.roleNames(),
    promptFile: (path, workflow) => {
      const key = JSON.stringify([path, workflow]);
      const read = () => promptFileReader(this.project.cwd)(path, workflow);
      const { found } = this.#prompts.get(key) ?? { found: read() };
      this.#prompts.set(key, { found, read });
      if (!("file" in found)) return found;
      // An editor does not count a byte-order mark.
      return { ...found, text: this.#buffers.get(identityOf(found.file)) ?? found.text.replace(/^\uFEFF/, "") };
    },
  };
  project: Project;
  readonly #buffers: Buffers;
  /** Each prompt file that was asked for, as the disk had it. */
  readonly #prompts = new Map<string, { found: PromptFile; read(): PromptFile }>();
  #files: Files;
  #fingerprint: string;
  #saved: Map<string, Found> | undefined;

  constructor(cwd: string, buffers: Buffers) {
    // Checking executes nothing, so it needs no trust.
    this.project = openProject({ cwd, trusted: true });
    this.#buffers = buffers;
    this.#fingerprint = fingerprintOf(this.project);
    this.#files = filesUnder(buffers);
  }

  saved(): ReadonlyMap<string, Found> {
    this.#saved ??= discover(this.project.folders, originsOf(true), this.#files);
    return this.#saved;
  }

  buffersChanged(): void {
    this.#saved = undefined;
  }

  /** Says whether a workflow, a prompt file, a role or a setting has changed on disk, and if so forgets what it has read. */
  refresh(): boolean {
    const fingerprint = fingerprintOf(this.project);
    const samePrompts = [...this.#prompts.values()].every(({ found, read }) => isDeepStrictEqual(found, read()));
    if (fingerprint === this.#fingerprint && samePrompts) return false;
    this.#prompts.clear();
    this.#fingerprint = fingerprint;
    this.project = openProject({ cwd: this.project.cwd, trusted: true });
    this.#files = filesUnder(this.#buffers);
    this.buffersChanged();
    return true;
  }
}

function filesUnder(buffers: Buffers): Files {
  const [identity, text] = [memoized(identityOf), memoized(readText)];
  const listed = memoized((folder: string) => filesIn(folder, ".json"));
  return {
    list(folder) {
      const onDisk = new Set(listed(folder).map(identity));
      const inFolder = [...buffers.keys()].filter((file) => dirname(file) === identity(folder));
      const unsaved = inFolder.filter((file) => /\.json$/i.test(file) && !onDisk.has(file));
      return [...listed(folder), ...unsaved];
    },
    text: (file) => buffers.get(identity(file)) ?? text(file),
  };
}

/** Polled, because several editors watch no files for a server, and a watcher cannot wait for a folder to appear. */
function fingerprintOf({ folders, agentDir, cwd }: Project): string {
  const roots = [agentDir, join(cwd, ".pi")];
  try {
    const files = [
      ...Object.values(folders).flatMap((folder) => filesIn(folder, ".json")),
      ...roots.flatMap(roleFolders).flatMap(roleFiles),
      ...roots.map((root) => join(root, "settings.json")),
    ];
    return files.map(fingerprintOfFile).join("\n");
  } catch (error) {
    return reasonOf(error);
  }
}

function fingerprintOfFile(file: string): string {
  const stats = kindOf(file) && statSync(file);
  return stats ? `${file} ${stats.ino} ${stats.size} ${stats.ctimeMs}` : file;
}

import { homedir } from "node:os";
import { basename, join, resolve } from "node:path";
import { digest } from "../../ir/common/json.ts";
import { type Compilation, compile, type Library } from "../../ir/compile.ts";
import { Refusal } from "../../runtime/contracts/job.ts";
import { discover, type Found, type Origin, originsOf } from "./discovery.ts";
import { filesIn, kindOf, readText, realPath } from "./files.ts";
import { workflowFolders } from "./folders.ts";
import { memoized } from "./memoized.ts";
import { promptFileReader } from "./prompt-files.ts";
import { discoverRoles, roleFiles, roleFolders } from "./roles.ts";
import { readSettings, type Settings } from "./settings.ts";
import { suggestion } from "./suggestion.ts";
import { isTrusted } from "./trust.ts";

export type { Settings };

const HOW_TO_TRUST = "Pass --approve to trust it once, or use /trust in Pi to save the decision.";

/** The note to show when `awaitsTrust` is true. */
export const NOT_TRUSTED = `This project is not trusted, so its own workflows, roles and settings are not used. ${HOW_TO_TRUST}`;

export interface Source {
  /** A path, or a label such as `<inline>`. */
  file: string;
  text: string;
}

/** Absent for a label, as an inline workflow has no folder for prompt files. */
export function pathOf({ file }: Source): string | undefined {
  return /^<\w+>$/.test(file) ? undefined : file;
}

export interface SavedWorkflow extends Omit<Found, "unreadable">, Compilation {}

/** Ultra's view of one folder, without loading Pi. It reads lazily, and is opened anew for each use. */
export interface Project {
  cwd: string;
  agentDir: string;
  trusted: boolean;
  /** The project has workflows, roles or settings of its own that are ignored until it is trusted. */
  awaitsTrust: boolean;
  /** The folder that holds its runs. */
  store: string;
  /** Where workflows are saved. */
  folders: Record<Origin, string>;
  library: Library;
  /** The prompt files that have been read through `library`. */
  promptFiles: ReadonlySet<string>;
  compile(source: Source): Source & Compilation;
  /** Throws a `Refusal` that names the file, the key and what it takes. */
  settings(): Settings;
  /** Compiles them all. Sorted by name. */
  workflows(): SavedWorkflow[];
  /** A saved name or a path. Throws a `Refusal` when there is neither. */
  source(nameOrPath: string): Source;
}

export interface ProjectOptions {
  /** The project's folder. Default: the working directory. */
  cwd?: string;
  /** Pi's agent folder. Default: `PI_CODING_AGENT_DIR`, or `~/.pi/agent`. */
  agentDir?: string;
  /** Default: Pi's saved decision for the folder, and without one its `defaultProjectTrust`. */
  trusted?: boolean;
}

/** Throws a `Refusal` when it must read Pi's trust decision and cannot. */
export function openProject(options: ProjectOptions = {}): Project {
  const cwd = resolve(options.cwd ?? ".");
  const agentDir = resolve(options.agentDir ?? defaultAgentDir());
  const trusted = options.trusted ?? isTrusted(cwd, agentDir);
  const own = join(cwd, ".pi");
  const roots = trusted ? [agentDir, own] : [agentDir];
  const folders = workflowFolders(cwd, agentDir);
  const saved = memoized(() => discover(folders, originsOf(trusted)));
  const roles = memoized(() => discoverRoles(roots));
  const promptFiles = new Set<string>();
  const library: Library = {
    promptFile: promptFileReader(cwd, (file) => {
      promptFiles.add(file);
      return readText(file);
    }),
    workflow: (name) => saved().get(name),
    role: (name) => roles().get(name),
    workflowNames: () => [...saved().keys()].sort(),
    roleNames: () => [...roles().keys()].sort(),
  };
  const project: Project = {
    cwd,
    agentDir,
    trusted,
    folders,
    library,
    promptFiles,
    compile: (source) => ({ ...source, ...compile(source.text, library, pathOf(source)) }),
    get awaitsTrust() {
      return !trusted && hasOwnResources(own);
    },
    get store() {
      const real = realPath(cwd);
      return join(agentDir, "ultra", "runs", `${basename(real).slice(0, 40)}-${digest(real).slice(0, 12)}`);
    },
    settings: memoized(() => readSettings(roots.map((root) => join(root, "settings.json")))),
    workflows: () =>
      [...saved().values()].sort((a, b) => (a.name < b.name ? -1 : 1)).map((found) => compileSaved(found, library)),
    source: (nameOrPath) => findSource(project, nameOrPath, saved),
  };
  return project;
}

function defaultAgentDir(): string {
  return (process.env.PI_CODING_AGENT_DIR || "~/.pi/agent").replace(/^~(?=$|[\\/])/, homedir);
}

function hasOwnResources(own: string): boolean {
  const settings = join(own, "settings.json");
  try {
    return (
      filesIn(join(own, "ultra", "workflows"), ".json").length > 0 ||
      roleFolders(own).some((folder) => roleFiles(folder).length > 0) ||
      (kindOf(settings) === "file" && /"ultra[".]/.test(readText(settings)))
    );
  } catch {
    // What an untrusted project holds must not be able to stop a run.
    return true;
  }
}

function compileSaved({ unreadable, ...found }: Found, library: Library): SavedWorkflow {
  if (unreadable === undefined) return { ...found, ...compile(found.text, library, found.file) };
  const span = { start: 0, end: 0 };
  return { ...found, files: [], diagnostics: [{ code: "unreadable", severity: "error", message: unreadable, span }] };
}

/** A bare word is a name before it is a file, so that a stray file cannot stand in for a saved workflow. */
function findSource(project: Project, nameOrPath: string, saved: () => Map<string, Found>): Source {
  const looksLikePath = /[\\/]|\.jsonc?$/i.test(nameOrPath);
  const file = resolve(project.cwd, nameOrPath);
  const kind = kindOf(file);
  const found = looksLikePath && kind ? undefined : saved().get(nameOrPath);
  if (found?.unreadable) throw new Refusal(found.unreadable);
  if (found) return { file: found.file, text: found.text };
  if (looksLikePath || kind === "file") return { file, text: readText(file) };
  if (!project.trusted && discover(project.folders, ["project"]).has(nameOrPath)) {
    throw new Refusal(`The workflow "${nameOrPath}" belongs to this project, which is not trusted. ${HOW_TO_TRUST}`);
  }
  const hint = suggestion(nameOrPath, project.library.workflowNames(), "The saved workflows");
  throw new Refusal(`There is no workflow or file named "${nameOrPath}". ${hint}`);
}

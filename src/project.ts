import type { Library } from "../ir/compile.ts";
import type { Diagnostic } from "../ir/diagnostic.ts";
import type { Plan } from "../ir/plan.ts";

export interface Settings {
  concurrency: number;
  maxAgents: number;
  maxCost?: number;
  maxRetries: number;
  maxTurns: number;
  models: { small?: string; medium?: string; large?: string };
  extensions: "all" | "none" | string[];
  sandbox: boolean;
  depth: "off" | "auto" | "focused" | "standard" | "deep";
  effortModel?: string;
  retention: number;
}

export interface Source {
  /** A path, or a label such as `<inline>`. */
  file: string;
  text: string;
}

export interface SavedWorkflow extends Source {
  name: string;
  origin: "bundled" | "global" | "project";
  /** The files of the same name that it replaces. */
  replaces: string[];
  diagnostics: Diagnostic[];
  /** Absent when it is broken. */
  plan?: Plan;
}

/** Ultra's view of one folder, without loading Pi. It reads lazily, and is opened anew for each use. */
export interface Project {
  cwd: string;
  agentDir: string;
  trusted: boolean;
  /** The project has workflows, roles or settings of its own that are ignored until it is trusted. */
  awaitsTrust: boolean;
  /** The folder that holds its runs. */
  store: string;
  library: Library;
  /** Throws a `Refusal` that names the file, the key and what it takes. */
  settings(): Settings;
  workflows(): SavedWorkflow[];
  /** A saved name or a path. Throws a `Refusal` when there is neither. */
  source(nameOrPath: string): Source;
}

/** Without `trusted`, Pi's saved decision for the folder stands, and no decision means no trust. */
export declare function openProject(options?: { cwd?: string; agentDir?: string; trusted?: boolean }): Project;

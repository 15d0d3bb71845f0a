import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Children, TranscriptEntry } from "../children.ts";
import type { PiHost } from "./host.ts";

export { checkPiVersion, type PiHost } from "./host.ts";

/** The part of Ultra's settings that concerns children. */
export interface ChildSettings {
  models: { small?: string; medium?: string; large?: string };
  maxRetries: number;
  maxTurns: number;
  extensions: "all" | "none" | string[];
  effortModel?: string;
}

export interface StandaloneOptions {
  cwd: string;
  agentDir: string;
  /** Whether the project's own settings, extensions and skills may be used. */
  trusted: boolean;
  settings: ChildSettings;
}

export interface ParentOptions {
  pi: ExtensionAPI;
  /** Of the tool call or command that starts the run. It is read at once and not kept. */
  ctx: ExtensionContext;
  settings: ChildSettings;
}

/** For the command line and the library: children with a model runtime of their own. */
export declare function standaloneChildren(host: PiHost, options: StandaloneOptions): Promise<Children>;
/** Inside Pi: children on the parent's model runtime, whose default is the parent's current model and level. */
export declare function childrenOfParent(host: PiHost, options: ParentOptions): Promise<Children>;
/** Reads a saved child session, without Pi. */
export declare function readTranscript(sessionFile: string): Promise<TranscriptEntry[]>;

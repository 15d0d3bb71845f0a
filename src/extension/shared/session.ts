import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type * as Tui from "@earendil-works/pi-tui";
import type { PiHost } from "../../../runtime/pi/host.ts";
import type { LiveRun } from "../../project/live-run.ts";
import type { Settings } from "../../project/settings.ts";

export interface Host extends PiHost {
  tui: typeof Tui;
}

/** What Ultra holds for one Pi session. A reload or a new session makes another. */
export interface Session {
  pi: ExtensionAPI;
  host: Host;
  depth: Settings["depth"];
  /** Read when the session starts and when the person types `/ultra`, so the model cannot loosen them by editing a file. */
  settings?: Settings;
  /** Whether the project is trusted. Undefined while nobody has decided. */
  trusted?: boolean;
  /** The runs in progress, oldest first. */
  runs: Set<LiveRun>;
  /** What a shutdown must wait for: each run, from before it starts until it is reported. */
  work: Set<Promise<unknown>>;
  closing: AbortController;
  /** Ultra's overlays that are open. */
  overlays: Set<{ isTyping: boolean }>;
  /** The runs whose questions are asked here. */
  asking: Set<Asking>;
  /** A question's dialog is open. */
  isAsking?: boolean;
}

export interface Asking {
  runId: string;
  /** Of its open questions. */
  count: number;
  /** Asks them now, also those that were put off. */
  reopen(): void;
}

/** One tool call or command. */
export interface Call {
  session: Session;
  ctx: ExtensionContext;
}

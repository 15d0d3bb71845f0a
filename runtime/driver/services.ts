import type { Environment, Limits } from "../contracts/requests.ts";
import type { Worker } from "../contracts/worker.ts";
import type { Workspace, WorkspaceOptions } from "../contracts/workspace.ts";
import type { WorkspaceLog } from "../contracts/workspace-log.ts";
import type { Header } from "../journal/entries.ts";
import type { Journal } from "../journal/journal.ts";

/** All that a run reaches the world through. */
export interface RunServices {
  /** The run's folder. */
  dir: string;
  journal: Journal;
  workspace: Workspace;
  worker: Worker;
}

/** Makes a run's services. */
export interface Backend {
  /** With a header, a new one. */
  openJournal(dir: string, header?: Header): Promise<Journal>;
  openWorkspace(options: WorkspaceOptions): Workspace;
  createWorker(workspace: Workspace, environment: Environment, limits: Limits): Worker;
}

/** Under `auto`, far more agents may wait for a provider than programs should share the machine. */
const AUTO_PROGRAMS = 8;

/** The journal may be opened after the workspace. */
export function workspaceOptions({ concurrency }: Limits, journal: () => Journal) {
  const log: WorkspaceLog = {
    get entries() {
      return journal().history.workspace;
    },
    append(entry, durable) {
      journal().add(entry, durable);
      journal().flush();
    },
  };
  return { log, maxPrograms: concurrency === "auto" ? AUTO_PROGRAMS : undefined };
}

export async function release({ worker, journal }: Partial<RunServices>): Promise<void> {
  try {
    await worker?.dispose();
  } finally {
    journal?.close();
  }
}

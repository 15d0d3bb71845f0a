import type { Environment, Limits } from "../contracts/requests.ts";
import type { Worker } from "../contracts/worker.ts";
import type { Workspace } from "../contracts/workspace.ts";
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
  openWorkspace(place: { cwd: string; dir: string; sandbox: boolean }): Workspace;
  createWorker(workspace: Workspace, environment: Environment, limits: Limits): Worker;
}

export async function release({ worker, journal }: Partial<RunServices>): Promise<void> {
  try {
    await worker?.dispose();
  } finally {
    journal?.close();
  }
}

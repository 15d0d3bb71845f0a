import { appendFileSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Delivery } from "../../contracts/workspace.ts";
import type { Bytes } from "../system/files.ts";
import { joinRecords, splitRecords } from "../system/git.ts";
import { statOf } from "../system/paths.ts";
import type { Intent } from "./delivery.ts";
import type { Snapshot } from "./object-store.ts";

/** What a later process must know of one worktree. */
export interface TreeState {
  /** How often it has started anew. */
  generation: number;
  /** The generations of the worktrees around it when it started. */
  lineage?: string;
  base?: Snapshot;
  /** Its folder is complete, and holds changes that are saved nowhere else. */
  open?: boolean;
  /** The git tree of its files when it was last opened or sealed. */
  result?: string;
  intent?: Intent;
  delivery?: Delivery;
}

/** The worktrees' files in the run's folder. Each is replaced in one step, so a crash leaves the old or the new. */
export class Ledger {
  readonly #folder: string;

  constructor(run: string) {
    this.#folder = join(run, "trees");
  }

  path(name: string): string {
    return join(this.#folder, name);
  }

  state(id: string): TreeState {
    return this.#read(`${id}.json`) ?? { generation: 0 };
  }

  setState(id: string, state: TreeState): TreeState {
    return this.#write(`${id}.json`, state);
  }

  snapshot(key: string): Snapshot | undefined {
    return this.#read(`${key}.snapshot`);
  }

  setSnapshot(key: string, snapshot: Snapshot): Snapshot {
    return this.#write(`${key}.snapshot`, snapshot);
  }

  /** Files that were written on purpose, and so are delivered even if git ignores them. */
  written(id: string): Bytes[] {
    const file = this.path(`${id}.written`);
    return statOf(file) ? splitRecords(readFileSync(file, "latin1")) : [];
  }

  addWritten(id: string, paths: Bytes[]): void {
    appendFileSync(this.path(`${id}.written`), joinRecords(paths), "latin1");
  }

  clearWritten(id: string): void {
    rmSync(this.path(`${id}.written`), { force: true });
  }

  #read<T>(name: string): T | undefined {
    return statOf(this.path(name)) && JSON.parse(readFileSync(this.path(name), "utf8"));
  }

  #write<T>(name: string, value: T): T {
    mkdirSync(this.#folder, { recursive: true });
    writeFileSync(this.path(`${name}.new`), JSON.stringify(value));
    renameSync(this.path(`${name}.new`), this.path(name));
    return value;
  }
}

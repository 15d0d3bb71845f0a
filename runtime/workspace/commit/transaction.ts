// Makes the steps of one intent, or takes them back. Both work from what is on disk, so they also serve after a crash.
import { basename, join } from "node:path";
import type { CommitStep, Intent, Version } from "../../contracts/workspace-log.ts";
import {
  algorithmOf,
  type Bytes,
  nameIn,
  obstacleTo,
  parentOf,
  pathIn,
  signatureOf,
  statIn,
  versionIn,
  yieldIfDue,
} from "../system/files.ts";
import { statOf } from "../system/paths.ts";
import type { FileOperations } from "./operations.ts";
import { CHANGED_MEANWHILE, type Conflict, type FileChange } from "./plan.ts";

export const temporaryPrefix = (commit: string) => `.ultra-${commit}-`;

const SET_ASIDE = ".ultra-backup";
/** Ends the message about a commit that was only partly undone. */
export const SET_ASIDE_NOTE = `A file that it removed and could not put back is kept nearby as *${SET_ASIDE}`;

interface Step extends CommitStep {
  target: Buffer;
  staged: Buffer;
  backup: Buffer;
  /** What must be at the target for the step to be made. Undefined if it can no longer be made. */
  signature?: string;
  made?: boolean;
  /** Its new file is nowhere: either it was made and then moved, or its staged file was deleted. */
  isUnconfirmed?: boolean;
}

export class Transaction {
  readonly intent: Intent;
  readonly #disk: FileOperations;
  readonly #steps: Step[];

  /** Without `signatures`, call `inspect` first. */
  constructor(intent: Intent, disk: FileOperations, signatures: string[] = []) {
    const { root, commit } = intent;
    this.intent = intent;
    this.#disk = disk;
    this.#steps = intent.steps.map((step, at) => ({
      ...step,
      target: pathIn(root, step.path),
      staged: pathIn(root, join(step.folder, `${temporaryPrefix(commit)}${at}.new`)),
      backup: pathIn(root, join(step.folder, `${temporaryPrefix(commit)}${at}.old`)),
      signature: signatures[at],
    }));
  }

  /** Does all that needs room on the disk, and changes no file of the tree. */
  async stage(changes: FileChange[]): Promise<void> {
    const writes = this.#steps.filter(({ to }) => to !== null);
    for (const [at, { staged, target }] of this.#steps.entries()) {
      const file = changes[at]?.file;
      await yieldIfDue();
      if (file) await this.#disk.stage(file, staged, target);
    }
    await this.#disk.sync(writes.map(({ staged }) => staged));
    for (const { path, from, target, backup } of writes) {
      if (from !== null && statIn(this.intent.root, path)) await this.#disk.backUp(target, backup);
    }
  }

  /** Finds which steps an earlier process made. Making a write uses up its staged file; a removal leaves a backup. */
  async inspect(): Promise<void> {
    // Writes are made in order, so none was made after one that was not.
    let hasStopped = false;
    for (const step of this.#steps) {
      const { path, from, to } = step;
      const signature = signatureOf(statIn(this.intent.root, path));
      const current = await this.#version(step);
      const [isStaged, hasBackup] = [statOf(step.staged), statOf(step.backup)].map(Boolean);
      // Someone may have edited, moved or removed the file since. Only the old version's return shows that it is not made.
      const wasWritten: boolean =
        !isStaged && (current === to || (from === null ? !hasStopped : current !== from && hasBackup === true));
      step.made = to === null ? hasBackup || current === null : wasWritten;
      step.isUnconfirmed = wasWritten && to !== null && from === null && current === null;
      hasStopped ||= to !== null && !wasWritten;
      if (current === from && (isStaged || to === null)) step.signature = signature;
    }
  }

  /** Stops at the first file that someone else has changed, and returns it. */
  async finish(): Promise<Conflict | undefined> {
    const { root, newFolders, oldFolders } = this.intent;
    const pending = this.#steps.filter(({ made }) => !made);
    const blocked =
      this.#steps.find(({ isUnconfirmed }) => isUnconfirmed) ??
      pending.find(({ signature }) => signature === undefined) ??
      (await this.#make(pending.filter(({ to }) => to === null)));
    if (blocked) return { path: blocked.path, reason: CHANGED_MEANWHILE };
    for (const { path } of oldFolders) if (statIn(root, path)) await this.#disk.removeFolder(pathIn(root, path));
    for (const { path, mode } of newFolders) {
      if (obstacleTo(root, `${path}/`)) return { path, reason: CHANGED_MEANWHILE };
      await this.#disk.makeFolder(pathIn(root, path), mode);
    }
    const overtaken = await this.#make(pending.filter(({ to }) => to !== null));
    if (overtaken) return { path: overtaken.path, reason: CHANGED_MEANWHILE };
    const parents = new Set([...this.#steps, ...newFolders].map(({ path }) => parentOf(path)));
    await this.#disk.sync([...parents].map((folder) => pathIn(root, folder)));
    return undefined;
  }

  /** A file that someone else has edited since it was changed stays as they left it. */
  async undo(): Promise<void> {
    const { root, newFolders, oldFolders } = this.intent;
    const made = this.#steps.filter((step) => step.made);
    for (const step of made) if (step.to !== null) await this.#restore(step);
    for (const { path } of newFolders.toReversed()) {
      if (statIn(root, path)) await this.#disk.removeFolder(pathIn(root, path));
    }
    for (const { path, mode } of oldFolders.toReversed()) {
      if (!obstacleTo(root, `${path}/`)) await this.#disk.makeFolder(pathIn(root, path), mode);
    }
    for (const step of made) if (step.to === null) await this.#restore(step);
    for (const step of made) if (step.made && step.to === null && statOf(step.backup)) await this.#setAside(step);
  }

  async discardTemporaries(): Promise<void> {
    for (const { staged, backup } of this.#steps) {
      for (const temporary of [staged, backup]) if (statOf(temporary)) await this.#disk.discard(temporary);
    }
  }

  /** The new version of each file that has been changed, by its name in the working directory. */
  get changed(): Record<string, Version> {
    const listed = this.#steps.filter(({ made, unlisted }) => made && !unlisted);
    return Object.fromEntries(listed.map(({ path, to }) => [nameIn(this.intent, path), to]));
  }

  /** Those that hold its temporary files. */
  get folders(): Bytes[] {
    return [...new Set(this.#steps.map(({ folder }) => folder))];
  }

  get isUndone(): boolean {
    return !this.#steps.some(({ made }) => made);
  }

  async #make(steps: Step[]): Promise<Step | undefined> {
    const { root } = this.intent;
    for (const step of steps) {
      await yieldIfDue();
      const stats = statOf(step.target);
      if (obstacleTo(root, step.path) || stats?.isDirectory() || signatureOf(stats) !== step.signature) return step;
      await (step.to === null
        ? this.#disk.remove(step.target, step.backup)
        : this.#disk.place(step.staged, step.target));
      step.made = true;
    }
    return undefined;
  }

  /** A removed file whose place has been taken may have been half of a move, so its backup is all that is left of it. */
  async #setAside({ path, folder, backup }: Step): Promise<void> {
    const name = join(folder, `${basename(path).slice(0, 200)}${SET_ASIDE}`);
    let free = name;
    for (let number = 2; statOf(pathIn(this.intent.root, free)); number++) free = `${name}-${number}`;
    await this.#disk.restore(pathIn(this.intent.root, free), backup);
  }

  async #restore(step: Step): Promise<void> {
    const { path, from, to, target, backup } = step;
    const isInTheWay = obstacleTo(this.intent.root, path) || statOf(target)?.isDirectory();
    if (isInTheWay || (from !== null && !statOf(backup)) || (await this.#version(step)) !== to) return;
    // A new file goes back to its staged name, so that it is not taken for one that was made and then moved.
    await (from === null ? this.#disk.restore(step.staged, target) : this.#disk.restore(target, backup));
    step.made = false;
  }

  #version({ path, from, to }: { path: Bytes; from: Version; to: Version }): Promise<Version> {
    return versionIn(this.intent.root, path, algorithmOf(from ?? to));
  }
}

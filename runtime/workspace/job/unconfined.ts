// Records what a program changed when its changes do not come through a commit.
import type { Json } from "../../../ir/common/json.ts";
import { REFS } from "../../contracts/job.ts";
import { UNKNOWN_VERSION, type Version } from "../../contracts/workspace-log.ts";
import { outputFiles, without } from "../tree/exceptions.ts";
import { versionsOf } from "../tree/fingerprint.ts";
import { observeFiles, observeRefs } from "../tree/observe.ts";
import { copyOwnedFiles, protectOwnedFiles } from "./owned-files.ts";
import type { JobWriter } from "./writer.ts";

/** Records, and gives, what has changed since the program started. */
export type FinishObserving = () => Promise<Record<string, Version>>;

/** Records that a program starts straight in the tree. Call both this and its result while locked. */
export async function beginUnconfined(writer: JobWriter, argv: string[], receipt?: Json): Promise<FinishObserving> {
  const { run, job, workDir } = writer;
  const repository = await workDir.repository();
  const copies = await copyOwnedFiles(writer);
  const [files, refs] = [await observeFiles(workDir.real, repository), observeRefs(repository)];
  run.state.add({ event: "unconfined", attempt: job.attempt, tree: workDir.worktree?.id, receipt }, true);
  return async () => {
    const [paths, hasMovedRefs] = [await files(), refs()];
    workDir.forgetIgnoredFolders();
    const changed = (paths ?? []).map((path) => writer.nameOf(path));
    const restored = await protectOwnedFiles(writer, copies, { argv, changed });
    const recorded = await recordChanges(
      writer,
      paths?.filter((path) => !restored.has(writer.nameOf(path))) ?? [],
      hasMovedRefs,
    );
    run.state.add({
      event: "observed",
      attempt: job.attempt,
      ...(!paths && { unknown: true }),
      ...(Object.keys(recorded).length > 0 && { receipt }),
    });
    return recorded;
  };
}

/** In a private view a program's changes to files are committed, but it can still move refs and act elsewhere. */
export async function whileUnconfinedInView<T>(writer: JobWriter, task: () => Promise<T>): Promise<T> {
  const { run, job, workDir } = writer;
  const hasMovedRefs = observeRefs(await workDir.repository());
  run.state.add({ event: "unconfined", attempt: job.attempt }, true);
  return task().finally(async () => {
    await recordChanges(writer, [], hasMovedRefs());
    run.state.add({ event: "observed", attempt: job.attempt });
  });
}

/**
 * Without a sandbox, a read-only step is trusted, and its programs do not take turns. What changes while one runs alone
 * is still recorded.
 */
export async function runTrusted(writer: JobWriter, start: () => Promise<number>): Promise<number> {
  const activity = writer.workDir.enterActivity();
  try {
    const repository = await writer.workDir.repository();
    const files = repository && activity.isAlone() ? await observeFiles(repository.root, repository) : undefined;
    const exitCode = await start();
    const paths = activity.isAlone() ? await files?.() : undefined;
    if (paths && activity.isAlone()) await recordChanges(writer, paths, false);
    return exitCode;
  } finally {
    activity.leave();
  }
}

async function recordChanges(writer: JobWriter, all: string[], hasMovedRefs: boolean) {
  const { run, job, workDir } = writer;
  const paths = without({ paths: workDir.worktree ? [] : [run.runFolder], outputs: outputFiles() }, workDir.real, all);
  const versions = await versionsOf(paths);
  const files = Object.fromEntries(paths.map((path, at) => [writer.nameOf(path), versions[at] ?? null]));
  workDir.claim(job.shares, Object.keys(files));
  if (hasMovedRefs) files[REFS] = UNKNOWN_VERSION;
  if (paths.length > 0 || hasMovedRefs)
    run.state.add({ event: "changed", attempt: job.attempt, tree: workDir.worktree?.id, files }, true);
  return files;
}

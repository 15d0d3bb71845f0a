// Runs a job's programs that write straight to the tree. They take turns, so that none overwrites another's changes and
// each change can be attributed.
import { UNKNOWN_VERSION, type Version } from "../../contracts/workspace-log.ts";
import { outputFiles, without } from "../tree/exceptions.ts";
import { versionsOf } from "../tree/fingerprint.ts";
import { type Observation, observeFiles, observeRefs } from "../tree/observe.ts";
import type { JobWriter } from "./writer.ts";

/** Stands for HEAD and the refs in a list of changed files. */
export const REFS = ".git";

type Finish = () => Promise<Record<string, Version>>;

/**
 * Records that an unconfined program starts. The function that it returns records, and gives, what has changed since.
 * In a private view the program's changes to files are committed, so only the refs are observed.
 */
export async function beginUnconfined(writer: JobWriter, { inView }: { inView: boolean }): Promise<Finish> {
  const { run, job, workDir } = writer;
  const repository = await workDir.repository();
  const none: Observation = async () => [];
  const [files, refs] = await Promise.all([
    inView ? none : observeFiles(workDir.real, repository),
    observeRefs(repository),
  ]);
  run.state.add({ event: "unconfined", attempt: job.attempt }, true);
  return async () => {
    const [paths, hasMovedRefs] = await Promise.all([files(), refs()]);
    const changed = await recordChanges(writer, paths ?? [], hasMovedRefs);
    run.state.add({ event: "observed", attempt: job.attempt, ...(!paths && { unknown: true }) });
    if (!inView) workDir.forgetIgnoredFolders();
    return changed;
  };
}

/**
 * Without a sandbox, a read-only step is taken at its word, and its programs do not take turns. What changes while one
 * runs alone is still recorded.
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
  const names = Object.keys(files);
  if (hasMovedRefs) files[REFS] = UNKNOWN_VERSION;
  if (names.length > 0 || hasMovedRefs)
    run.state.add({ event: "changed", attempt: job.attempt, tree: workDir.worktree?.id, files }, true);
  writer.checkOwnership(names, ", and a program of this step changed it too");
  workDir.claim(job.shares, names);
  return files;
}

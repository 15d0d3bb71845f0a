// A program that writes straight to the tree cannot be kept from a file that a sibling owns. So those files are copied
// to the run's folder before it starts, and put back if it overwrote them.
import { constants, readFileSync } from "node:fs";
import { copyFile, mkdir } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { digest } from "../../../ir/common/json.ts";
import { commit } from "../commit/commit.ts";
import { contentId, signatureOf, toBytes, versionIn } from "../system/files.ts";
import { nearestFolder, statOf } from "../system/paths.ts";
import type { JobWriter } from "./writer.ts";

/** Call while locked. Gives the copy of each file by its name. A version that was copied before is not copied again. */
export async function copyOwnedFiles(writer: JobWriter): Promise<Map<string, string>> {
  const copies = new Map<string, string>();
  for (const name of writer.workDir.ownedByOthers(writer.job.shares)) {
    const copy = await keep(writer, name);
    if (copy) copies.set(name, copy);
  }
  return copies;
}

/**
 * Drops the item if its program changed a sibling's file, and returns the files that were put back. That is done only
 * for a file that the command names and that has lost lines, since any other change may well be a person's. Both
 * versions are kept either way.
 */
export async function protectOwnedFiles(
  writer: JobWriter,
  copies: Map<string, string>,
  { argv, changed }: { argv: string[]; changed: string[] },
): Promise<Set<string>> {
  const restored = new Set<string>();
  for (const name of changed) {
    if (writer.workDir.otherOwner(writer.job.shares, name) === undefined) continue;
    const copy = copies.get(name);
    let ending = copy ? `. The owner's version is kept at ${copy}` : "";
    if (copy && argv.some((argument) => argument.includes(basename(name))) && wasOverwritten(writer, name, copy)) {
      const displaced = await keep(writer, name);
      if (await putBack(writer, name, copy)) restored.add(name);
      if (restored.has(name))
        ending = `. It was put back${displaced ? `, and the displaced version, which may hold an edit of yours, is kept at ${displaced}` : ""}`;
    }
    writer.checkOwnership([name], `, and a program of this step changed it too${ending}`);
  }
  return restored;
}

function wasOverwritten({ workDir }: JobWriter, name: string, copy: string): boolean {
  const path = resolve(workDir.real, name);
  if (!statOf(path)?.isFile()) return false;
  const linesOf = (file: string) => readFileSync(file, "latin1").split("\n");
  const now = new Set(linesOf(path));
  return linesOf(copy).some((line) => line !== "" && !now.has(line));
}

async function keep({ workDir, run }: JobWriter, name: string): Promise<string | undefined> {
  const path = resolve(workDir.real, name);
  const stats = statOf(path);
  if (!stats?.isFile()) return undefined;
  const copy = join(run.runFolder, "kept", digest(`${path} ${signatureOf(stats)} ${stats.ctimeMs}`), basename(path));
  if (statOf(copy)?.size === stats.size) return copy;
  await mkdir(dirname(copy), { recursive: true });
  await copyFile(path, copy, constants.COPYFILE_FICLONE);
  return copy;
}

async function putBack({ workDir, run }: JobWriter, name: string, copy: string): Promise<boolean> {
  const { folder: root, rest } = nearestFolder(resolve(workDir.real, name));
  const path = toBytes(rest);
  const change = {
    path,
    from: await versionIn(root, path),
    to: await contentId(copy),
    file: { source: { path: copy } },
  };
  const into = { tree: workDir.worktree?.id, cwd: workDir.real };
  return (await commit(run, { root, files: [change] }, into, {})).length === 0;
}

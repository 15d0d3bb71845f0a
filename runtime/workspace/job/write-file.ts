// A write by an agent's `write` or `edit` tool.
import { accessSync, constants, type Stats } from "node:fs";
import { writeFile } from "node:fs/promises";
import type { WriteOptions } from "../../contracts/workspace.ts";
import { CHANGED_MEANWHILE, REMOVED_MEANWHILE } from "../commit/plan.ts";
import { fileMode, toBytes, versionIn, versionOf } from "../system/files.ts";
import { nearestFolder, realPath, statOf } from "../system/paths.ts";
import type { JobWriter } from "./writer.ts";

/** Throws, with a reason for the model, unless the file was written. */
export async function writeGuarded(writer: JobWriter, given: string, text: string, options: WriteOptions) {
  const path = realPath(given);
  const name = writer.nameOf(path);
  const refusal = writer.scope.refusal(path);
  if (refusal) throw new Error(`${writer.refuse(name, refusal)}.`);
  const stats = statOf(path);
  // A device such as /dev/null has no content to compare and must not be replaced. A folder gives the usual error.
  if (stats && !stats.isFile()) return writeFile(path, text);
  // A rename would replace a file that its permissions protect.
  if (stats) accessSync(path, constants.W_OK);
  await writer.whileLocked(async () => {
    const owned = writer.checkOwnership([name]);
    if (owned) throw new Error(`${owned}.`);
    const reason = await replace(writer, path, Buffer.from(text), options);
    if (!reason) return;
    if (reason !== CHANGED_MEANWHILE && reason !== REMOVED_MEANWHILE)
      throw new Error(`${writer.refuse(name, reason)}.`);
    const since = writer.attempt.seen.has(name) ? "you last read it" : "you began";
    const news = `${reason === CHANGED_MEANWHILE ? "has changed" : "was moved or removed"} since ${since}`;
    writer.noteStale([name]);
    throw new Error(
      `${writer.refuse(name, news)}, so nothing was written. Read it again, then make your change to what is there now.`,
    );
  });
}

/** Returns why the file was not replaced, if it was not. */
async function replace(writer: JobWriter, path: string, content: Buffer, { basedOn, receipt }: WriteOptions) {
  const { folder: root, rest } = nearestFolder(path);
  const [inRoot, name] = [toBytes(rest), writer.nameOf(path)];
  const from = await versionIn(root, inRoot);
  const stats = statOf(path);
  const isKnown = writer.knows(path, from);
  // An edit keeps the rest of the file, so it is safe on any version, once the agent knows that the file has changed.
  const { seen, stale } = writer.attempt;
  const mayEdit = isKnown || !seen.has(name) || stale.has(name);
  const isCurrent = basedOn ? mayEdit && versionOf(basedOn, fileMode(stats)) === from : isKnown;
  if (!isCurrent) return from === null ? REMOVED_MEANWHILE : CHANGED_MEANWHILE;
  const to = versionOf(content, fileMode(stats));
  if (to === from) return void (isKnown && writer.noteSeen(name, to));
  const file = { source: { content }, mode: permissionsOf(stats) };
  const change = { path: inRoot, from, to, file, ...(!isKnown && { unread: true as const }) };
  return (await writer.commit({ root, files: [change] }, receipt))[0]?.reason;
}

const permissionsOf = (stats: Stats | undefined) => stats && stats.mode & 0o7777;

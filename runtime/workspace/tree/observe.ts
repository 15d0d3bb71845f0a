// Finds what an unconfined program changed, by looking at the tree before and after it.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import {
  type Bytes,
  everythingAt,
  isTemporary,
  namesIn,
  pathIn,
  signatureOf,
  toText,
  yieldIfDue,
} from "../system/files.ts";
import type { Repository } from "../system/git.ts";
import { statOf } from "../system/paths.ts";
import { changesSince, takeFingerprint } from "./fingerprint.ts";
import { isCache } from "./ignored.ts";

/** Gives the absolute paths that differ from when the observation began, or undefined if it cannot tell. */
export type Observation = () => Promise<string[] | undefined>;

/** Outside git, a tree with more entries than this is not observed. */
const MAX_WALKED = 20_000;

export async function observeFiles(root: string, repository: Repository | undefined): Promise<Observation> {
  const cannotTell = () => undefined;
  if (repository) {
    const before = await takeFingerprint(repository).catch(cannotTell);
    return async () => before && changesSince(repository, before).catch(cannotTell);
  }
  const before = await walk(root).catch(cannotTell);
  return async () => {
    const after = before && (await walk(root).catch(cannotTell));
    if (!before || !after) return undefined;
    const paths = [...new Set([...before.keys(), ...after.keys()])];
    const changed = paths.filter((path) => before.get(path) !== after.get(path) && !isCache(root, path));
    return changed.map((path) => join(root, toText(path))).sort();
  };
}

/** Says later whether HEAD or a ref has moved. It reads git's files, since starting git twice would delay each shell. */
export function observeRefs(repository: Repository | undefined): () => boolean {
  const read = ({ own, common }: Repository) => {
    const loose = everythingAt(common, "refs")
      .sort()
      .map((path) => [path, contentOf(pathIn(common, path))]);
    const packed = ["packed-refs", "reftable/tables.list"].map((path) => signatureOf(statOf(pathIn(common, path))));
    return [
      contentOf(pathIn(own, "HEAD")),
      loose.filter(([path, id]) => id && !path?.endsWith(".lock")),
      packed,
    ].join();
  };
  const before = repository && read(repository);
  return () => before !== (repository && read(repository));
}

function contentOf(path: Buffer): string {
  try {
    return readFileSync(path, "latin1");
  } catch {
    return "";
  }
}

async function walk(root: string): Promise<Map<Bytes, string> | undefined> {
  const files = new Map<Bytes, string>();
  const queue = [""];
  for (const path of queue) {
    const stats = statOf(pathIn(root, path));
    if (stats?.isDirectory()) {
      for (const inner of namesIn(root, path)) if (!/(^|\/)(node_modules|\.git)$/.test(inner)) queue.push(inner);
    } else if (stats && !isTemporary(path)) files.set(path, `${signatureOf(stats)} ${stats.ctimeMs}`);
    if (queue.length > MAX_WALKED) return undefined;
    await yieldIfDue();
  }
  return files;
}

import { lstatSync, readdirSync, readlinkSync, realpathSync, type Stats } from "node:fs";
import { basename, dirname, join, relative } from "node:path";

/** Where a write to this absolute path would land: through links, dangling ones too, and folders yet to be made. */
export function realPath(path: string, linksFollowed = 0): string {
  try {
    return realpathSync.native(path);
  } catch (error) {
    if (!isMissing(error)) throw error;
  }
  const parent = realPath(dirname(path), linksFollowed);
  const target = join(parent, basename(path));
  if (!statOf(target)?.isSymbolicLink()) return target;
  // The system reports a loop itself, unless it passes through a folder that does not exist yet.
  if (linksFollowed > 40) throw new Error(`${target} is a loop of links`);
  const link = readlinkSync(target);
  // Not `resolve`, which would cancel a `..` against a name that may be a link.
  return realPath(link.startsWith("/") ? link : `${parent}/${link}`, linksFollowed + 1);
}

export function isWithin(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder.endsWith("/") ? folder : `${folder}/`);
}

function isMissing(error: unknown): boolean {
  return error instanceof Error && "code" in error && (error.code === "ENOENT" || error.code === "ENOTDIR");
}

/** Does not follow a link. */
export function statOf(path: string | Buffer): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw error;
  }
}

/** The nearest existing folder above an absolute path, and the path relative to it. */
export function nearestFolder(path: string): { folder: string; rest: string } {
  let folder = dirname(path);
  while (!statOf(folder)?.isDirectory()) folder = dirname(folder);
  return { folder, rest: relative(folder, path) };
}

/** The folders above a path, outermost first. */
export function foldersAbove(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
}

/** Asks the file system by spelling an existing name differently, so nothing is written. */
export function ignoresCase(folder: string): boolean {
  const swapped = (name: string) => name.replace(/[a-z]/gi, (letter) => String.fromCharCode(letter.charCodeAt(0) ^ 32));
  const names = readdirSync(folder);
  const name = names.find((each) => swapped(each) !== each);
  if (name) return !names.includes(swapped(name)) && statOf(join(folder, swapped(name))) !== undefined;
  return folder !== dirname(folder) && ignoresCase(dirname(folder));
}

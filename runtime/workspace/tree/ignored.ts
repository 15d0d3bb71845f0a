// Tells the files that are by-products of tools from those that someone may care about.
import { join } from "node:path";
import { type Bytes, isTemporary, pathIn, toText } from "../system/files.ts";
import { git, joinRecords, splitRecords } from "../system/git.ts";
import { foldersAbove, statOf } from "../system/paths.ts";

const CACHE = /(^|\/)(__pycache__|\.[\w-]*cache|node_modules\/\.vite[\w-]*|[^/]*\.tsbuildinfo|\.git\/index)(\/|$)/;

/** Tools fill these on their own and work without them. Cargo and others mark theirs with a `CACHEDIR.TAG` file. */
export function isCache(root: string, path: Bytes): boolean {
  return CACHE.test(path) || foldersAbove(path).some((folder) => statOf(pathIn(root, `${folder}/CACHEDIR.TAG`)));
}

/** Those of the paths that git ignores. They need not exist. A folder's path ends with a slash. */
export async function ignoredAmong(root: string, paths: Bytes[]): Promise<Set<Bytes>> {
  // Git searches its index for each path, so a long list is first cut down by the folders that it ignores.
  const above = (path: Bytes) => foldersAbove(path).map((folder) => `${folder}/`);
  const folders = await checkIgnore(root, paths.length > 100 ? [...new Set(paths.flatMap(above))] : []);
  const { true: inside = [], false: rest = [] } = Object.groupBy(
    paths,
    (path) => `${above(path).some((folder) => folders.has(folder))}` as const,
  );
  return new Set([...inside, ...(await checkIgnore(root, rest))]);
}

/** Each path is put to the innermost repository around it, as a submodule has rules of its own. */
async function checkIgnore(root: string, paths: Bytes[]): Promise<Set<Bytes>> {
  const isRepository = (folder: Bytes) => statOf(pathIn(root, `${folder}/.git`));
  const innerOf = (path: Bytes) => foldersAbove(path.slice(0, -1)).findLast(isRepository);
  const ignored = new Set<Bytes>();
  for (const [inner, group] of Map.groupBy(paths, innerOf)) {
    const prefix = inner === undefined ? "" : `${inner}/`;
    const input = joinRecords(group.map((path) => `./${path.slice(prefix.length)}`));
    const options = { cwd: join(root, toText(prefix)), input };
    const output = await git(["check-ignore", "-z", "--stdin"], options).catch(() => "");
    for (const path of splitRecords(output)) ignored.add(prefix + path.slice("./".length));
  }
  return ignored;
}

/** The files and whole folders that git ignores, as absolute paths, outermost first. */
export async function ignoredEntries(root: string): Promise<string[]> {
  const args = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
  const listed = splitRecords(await git(args, { cwd: root }).catch(() => ""));
  const paths = new Set(listed.map((path) => path.replace(/\/$/, "")));
  return [...paths]
    .filter((path) => !isTemporary(path) && !foldersAbove(path).some((folder) => paths.has(folder)))
    .sort((a, b) => a.split("/").length - b.split("/").length)
    .map((path) => join(root, toText(path)));
}

import { lutimesSync } from "node:fs";
import { mkdir, rmdir, unlink } from "node:fs/promises";
import { join } from "node:path";
import { abridged } from "../../../ir/common/suggest.ts";
import { type Bytes, contentId, everythingAt, install, namesIn, obstacleTo, pathIn, toText } from "../system/files.ts";
import { foldersAbove, statOf } from "../system/paths.ts";
import type { Confinement } from "./confinement.ts";
import { type Layer, type Mounter, replacedFolders } from "./layer.ts";

interface Change {
  layer: Layer;
  path: Bytes;
  real: string;
  action: "write" | "remove" | "make folder" | "remove folder";
}

/** Tools write these caches on their own and work without them, so discarding one is no error. */
const CACHE = /\/(__pycache__|\.[\w-]*cache)(\/|$)/;
const LISTED = 20;

/** Copies the permitted changes from the layers into the project. Returns a message that lists the refused ones, if any. */
export async function applyLayers(layers: Layer[], within: Confinement, mount: Mounter): Promise<string | undefined> {
  const changes = (await Promise.all(layers.map((layer) => changesIn(layer, within, mount)))).flat();
  const refusals: string[] = [];
  const aboveRefused = new Set<string>();
  const permitted = changes.filter((change) => {
    const reason = refusal(change, within);
    if (reason) for (const folder of foldersAbove(change.real)) aboveRefused.add(folder);
    if (reason && !CACHE.test(change.real.slice(within.cwd.length))) refusals.push(within.refuse(change.real, reason));
    return !reason;
  });
  // A removal may be half of a move whose other half was refused.
  const keep = refusals.length > 0 ? "was kept, because another of the program's changes was refused" : undefined;
  for (const change of permitted) {
    if (change.action === "make folder" && aboveRefused.has(change.real)) continue;
    const problem =
      keep && change.action.startsWith("remove") ? within.refuse(change.real, keep) : await apply(change, within);
    if (problem) refusals.push(problem);
  }
  if (refusals.length === 0) return undefined;
  return abridged(refusals, LISTED)
    .map((line) => `ultra: change refused: ${line}\n`)
    .join("");
}

/** In an order in which they can be made. */
async function changesIn(layer: Layer, { scope }: Confinement, mount: Mounter): Promise<Change[]> {
  const { lower, upper } = layer;
  const entries = everythingAt(upper, "").slice(0, -1).sort();
  const isFolder = (root: string, path: Bytes) => statOf(pathIn(root, path))?.isDirectory() && !obstacleTo(root, path);
  const inBoth = new Set(entries.filter((path) => isFolder(upper, path) && isFolder(lower, path)));
  const replaced = await replacedFolders(layer, [...inBoth], mount);
  const real = (path: Bytes) => join(lower, toText(path));
  const change = (path: Bytes, action: Change["action"]): Change => ({ layer, path, real: real(path), action });
  const removal = (path: Bytes) =>
    (obstacleTo(lower, path) ? [] : everythingAt(lower, path)).map((each) =>
      change(each, isFolder(lower, each) ? "remove folder" : "remove"),
    );
  const changesAt = async (path: Bytes): Promise<Change[]> => {
    if (replaced.has(path))
      return namesIn(lower, path).flatMap((old) => (statOf(pathIn(upper, old)) ? [] : removal(old)));
    if (inBoth.has(path)) return [];
    const stats = statOf(pathIn(upper, path));
    if (stats?.isDirectory()) return [...removal(path), change(path, "make folder")];
    // An overlay marks a removal with a device; a socket or a pipe is of no use once its program has ended.
    if (!stats?.isFile() && !stats?.isSymbolicLink()) return removal(path);
    if (isFolder(lower, path)) return [...removal(path), change(path, "write")];
    if (!(await isSame(layer, path))) return [change(path, "write")];
    if (!scope.refusal(real(path))) copyTimes(layer, path);
    return [];
  };
  const changes: Change[][] = [];
  for (const path of entries) changes.push(await changesAt(path));
  return changes.flat();
}

async function isSame({ lower, upper }: Layer, path: Bytes): Promise<boolean> {
  const [old, fresh] = [pathIn(lower, path), pathIn(upper, path)];
  const [before, after] = [statOf(old), statOf(fresh)];
  if (before?.size !== after?.size || before?.mode !== after?.mode || obstacleTo(lower, path)) return false;
  return (await contentId(old)) === (await contentId(fresh));
}

function copyTimes({ lower, upper }: Layer, path: Bytes): void {
  const stats = statOf(pathIn(upper, path));
  if (stats) lutimesSync(pathIn(lower, path), stats.atimeMs / 1000, stats.mtimeMs / 1000);
}

function refusal({ layer, path, real, action }: Change, { scope }: Confinement): string | undefined {
  if (action.endsWith("folder")) return scope.folderRefusal(real);
  const old = statOf(pathIn(layer.lower, path));
  const overtaken = old && !old.isDirectory() && old.ctimeMs > layer.madeAt;
  return scope.refusal(real) ?? (overtaken ? "was changed by someone else while the program ran" : undefined);
}

async function apply({ layer, path, real, action }: Change, within: Confinement): Promise<string | undefined> {
  const obstacle = obstacleTo(layer.lower, path);
  if (obstacle) return within.refuse(real, `is below ${toText(obstacle)}, which is no folder`);
  const refused = action.endsWith("folder") ? undefined : within.permit(real);
  if (refused) return refused;
  const [source, target] = [pathIn(layer.upper, path), pathIn(layer.lower, path)];
  try {
    if (action === "remove") await unlink(target);
    else if (action === "remove folder") await rmdir(target);
    else if (action === "make folder")
      await mkdir(target, { recursive: true, mode: (statOf(source)?.mode ?? 0) | 0o700 });
    else await install(source, layer.lower, path).then(() => copyTimes(layer, path));
    return undefined;
  } catch (error) {
    return within.refuse(real, `could not be changed: ${String(error)}`);
  }
}

// Overlay mounts, which collect a program's changes in a folder of their own instead of making them in the project.
import { mkdirSync, mkdtempSync, readFileSync, rmdirSync, symlinkSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { type Bytes, pathIn } from "../system/files.ts";
import { splitRecords } from "../system/git.ts";
import { isWithin, statOf } from "../system/paths.ts";
import { diskFull, NO_SPACE } from "../system/pause.ts";
import { capture } from "../system/process.ts";
import type { WriteScope } from "../tree/write-scope.ts";

/** An overlay on one folder of the project. */
export interface Layer {
  lower: string;
  /** Holds `upper`, which receives the changes, and what the kernel needs beside it. */
  home: string;
  upper: string;
  /** Where it is mounted, if not over `lower`. */
  at?: string;
}

/** Gives the command prefix and the `bwrap` arguments that mount each layer over its folder. */
export type Mounter = (layers: Layer[]) => { prefix: string[]; args: string[] };

export const mountNatively: Mounter = (layers) => ({
  prefix: [],
  args: layers.flatMap(({ lower, upper, home, at = lower }) => [
    "--overlay-src",
    lower,
    "--overlay",
    upper,
    `${home}/work`,
    at,
  ]),
});

// Relative names, because `mount` would split a path at a comma or a colon.
const MOUNT_EACH = `while [ "$1" != -- ]; do
  cd "$1" && mount -t overlay -o userxattr,lowerdir=lower,upperdir=upper,workdir=work overlay merged || exit; shift
done; shift; exec "$@"`;

/** Bubblewrap before 0.11 has no overlays, so an outer `bwrap` makes a namespace and mounts them for the inner one. */
export const mountByItself: Mounter = (layers) => {
  if (layers.length === 0) return { prefix: [], args: [] };
  const asUser = (uid = 0, gid = 0) => ["--unshare-user", "--uid", String(uid), "--gid", String(gid)];
  const outer = ["bwrap", ...asUser(), "--cap-add", "ALL", "--die-with-parent", "--dev-bind", "/", "/"];
  const lowers = layers.flatMap(({ lower, home }) => ["--bind", lower, `${home}/lower`]);
  return {
    prefix: [...outer, ...lowers, "sh", "-c", MOUNT_EACH, "sh", ...layers.map(({ home }) => home), "--"],
    args: [
      ...asUser(process.getuid?.(), process.getgid?.()),
      ...layers.flatMap(({ lower, home, at = lower }) => ["--bind", `${home}/merged`, at]),
    ],
  };
};

export const MAX_LAYERS = 16;

/** The nearest existing folders in which the set's paths can be made, replaced or removed. */
export function layerFolders(cwd: string, scope: WriteScope): string[] {
  const folders = new Set<string>();
  for (const { base, literal } of scope.patterns) {
    let folder = join(cwd, literal ? dirname(base) : base);
    while (!statOf(folder)?.isDirectory()) folder = dirname(folder);
    folders.add(folder);
  }
  if (folders.size > MAX_LAYERS) return [cwd];
  return [...folders].filter((folder) => ![...folders].some((other) => other !== folder && isWithin(other, folder)));
}

/** Without privileges an overlay cannot cover another mount, and it can never cover its own changes. */
export function canOverlay(folder: string, scratch: string): boolean {
  const decode = (path: string) =>
    path.replace(/\\([0-7]{3})/g, (_, code) => String.fromCharCode(Number.parseInt(code, 8)));
  const lines = readFileSync("/proc/self/mountinfo", "utf8").split("\n");
  const mounts = lines.map((line) => decode(line.split(" ")[4] ?? ""));
  return !isWithin(folder, scratch) && !mounts.some((mount) => mount !== folder && isWithin(folder, mount));
}

export function makeLayer(lower: string, home: string): Layer {
  for (const name of ["upper", "work", "lower", "merged"]) mkdirSync(join(home, name), { recursive: true });
  return { lower, home, upper: join(home, "upper") };
}

const MARK = ".ultra-shows-through";

/**
 * Which of these folders were removed and made anew, so that they hide what the project has in them. The kernel
 * records that in an attribute that Node cannot read, so mount the layer over a marker file in each and see which are hidden.
 */
export async function replacedFolders(layer: Layer, folders: Bytes[], mount: Mounter): Promise<Set<Bytes>> {
  if (folders.length === 0) return new Set();
  // A background process may still have the layer mounted, so this mount needs a work folder of its own.
  const probe = makeLayer(layer.lower, mkdtempSync(join(layer.home, "probe-")));
  const marks = join(probe.home, "marks");
  rmdirSync(probe.upper);
  symlinkSync(layer.upper, probe.upper);
  for (const folder of folders) {
    await mkdir(pathIn(marks, folder), { recursive: true });
    await writeFile(pathIn(marks, `${folder}/${MARK}`), "");
  }
  const { prefix, args } = mount([{ ...probe, lower: marks }]);
  const find = ["--chdir", marks, "find", ".", "-name", MARK, "-print0"];
  const found = await capture([...prefix, "bwrap", "--unshare-user-try", "--dev-bind", "/", "/", ...args, ...find]);
  if (NO_SPACE.test(found.stderr)) throw diskFull(found.stderr.trim());
  if (found.exitCode !== 0) throw new Error(`The sandbox's changes could not be read: ${found.stderr.trim()}`);
  const showing = new Set(splitRecords(found.stdout.toString("latin1")));
  return new Set(folders.filter((folder) => !showing.has(`./${folder}/${MARK}`)));
}

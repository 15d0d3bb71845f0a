// Gives a worktree the project's ignored files, such as its dependencies, so that its tests can run.
//
// Small entries are copied. Large ones are borrowed: each program sees them under an overlay that keeps the worktree's
// changes, and they are copied only if that cannot be done.
import {
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  symlinkSync,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join, relative } from "node:path";
import { fileOperations } from "../commit/operations.ts";
import { everythingAt, pathIn, toBytes } from "../system/files.ts";
import { splitRecords } from "../system/git.ts";
import { isWithin, statOf } from "../system/paths.ts";
import { diskFull, NO_SPACE } from "../system/pause.ts";
import { capture } from "../system/process.ts";
import { ignoredAmong, ignoredEntries } from "../tree/ignored.ts";

/** Paths relative to the tree's top folder. */
export interface IgnoredFiles {
  copied: string[];
  borrowed: string[];
}

/** What all the copied entries together may come to. */
const COPIED = { files: 2000, bytes: 64 * 1024 * 1024 };
/** A borrowed file cannot be written, so only a very large one is. */
const BORROWED_FILE_BYTES = 256 * 1024 * 1024;
const MAX_BORROWED = 100;

/** `repositories` are the folders of the tree's inner repositories, and `except` is a real path that is left out. */
export async function findIgnored(root: string, repositories: string[], except: string): Promise<IgnoredFiles> {
  const lists = await Promise.all(["", ...repositories].map((folder) => ignoredEntries(join(root, folder))));
  const paths = lists.flat().filter((path) => !path.endsWith("/__pycache__"));
  const wanted = paths.filter((path) => isWithin(except, root) || !(isWithin(path, except) || isWithin(except, path)));
  const sized = wanted.map((path) => ({ name: relative(root, path), ...sizeOf(path) }));
  const left = { ...COPIED };
  const large = sized
    .sort((a, b) => a.files - b.files)
    .filter(({ files, bytes, isFolder }) => {
      if (!isFolder) return bytes > BORROWED_FILE_BYTES;
      if (files > left.files || bytes > left.bytes) return true;
      left.files -= files;
      left.bytes -= bytes;
      return false;
    });
  // Git also lists a folder that merely holds nothing but ignored files. A new file there must reach the patch.
  const queryOf = ({ name, isFolder }: (typeof sized)[number]) => toBytes(isFolder ? `${name}/` : name);
  const ignored = await ignoredAmong(root, large.map(queryOf));
  const borrowed = large.filter((entry) => ignored.has(queryOf(entry))).slice(-MAX_BORROWED);
  return {
    copied: sized.filter((entry) => !borrowed.includes(entry)).map(({ name }) => name),
    borrowed: borrowed.map(({ name }) => name),
  };
}

/** Stops counting once a folder is too large to copy. */
function sizeOf(path: string): { files: number; bytes: number; isFolder: boolean } {
  const queue = [path];
  let bytes = 0;
  for (const each of queue) {
    if (queue.length > COPIED.files) break;
    const stats = statOf(each);
    bytes += stats?.isFile() ? stats.size : 0;
    if (stats?.isDirectory()) for (const name of namesOf(each)) queue.push(join(each, name));
  }
  return { files: queue.length, bytes, isFolder: statOf(path)?.isDirectory() === true };
}

function namesOf(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

/** Copies entries with their times and links, by reflink where the file system can. What is there already stays. */
export async function copyEntries(from: string, names: string[], to: string): Promise<void> {
  const options = process.platform === "linux" ? ["-RPpn", "--reflink=auto"] : ["-RPpnc"];
  for (const [folder, group] of Map.groupBy(names, dirname)) {
    mkdirSync(join(to, folder), { recursive: true });
    for (let at = 0; at < group.length; at += 500) {
      const sources = group.slice(at, at + 500).map((name) => join(from, name));
      const { stderr } = await capture(["cp", ...options, ...sources, join(to, folder)], {
        env: { ...process.env, LC_ALL: "C" },
      });
      // A file that is unreadable or has gone, or a socket, is no reason to give up the worktree.
      const full = stderr.split("\n").find((line) => NO_SPACE.test(line));
      if (full) throw diskFull(full);
    }
  }
}

/** Makes in `copy` the changes that an overlay kept in `upper`. `replaced` are the folders that it made anew. */
export async function applyOverlay(upper: string, copy: string, replaced: Iterable<string>): Promise<void> {
  for (const path of replaced) rmSync(pathIn(copy, path), { recursive: true, force: true });
  for (const path of everythingAt(upper, "").slice(0, -1).reverse()) {
    const [source, target] = [pathIn(upper, path), pathIn(copy, path)];
    const stats = statOf(source);
    if (!stats?.isDirectory() || !statOf(target)?.isDirectory()) rmSync(target, { recursive: true, force: true });
    if (stats?.isDirectory()) mkdirSync(target, { recursive: true });
    else if (stats?.isFile() || stats?.isSymbolicLink())
      await fileOperations.stage({ source: { path: source, keepTimes: true } }, target, target);
  }
}

/** The files in which installers record absolute paths: launchers, and Python's editable installs. */
const RECORDS_PATHS = "-name *.pth -o -name *.egg-link -o -name __editable__*.py -o -path */bin/* -o -path */.bin/*";

/** Points the copied entries' absolute links and recorded paths at the worktree instead of the project. */
export async function relocate(root: string, names: string[], project: string): Promise<void> {
  const present = names.filter((name) => statOf(join(root, name))).map((name) => `./${name}`);
  const tests = `-type l -print0 -o -type f -size -512 ( ${RECORDS_PATHS} ) -print0`.split(" ");
  const [from, to] = [toBytes(project), toBytes(root)];
  const mention = new RegExp(`${from.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}(?![\\w.-])`, "g");
  for (let at = 0; at < present.length; at += 500) {
    const { stdout } = await capture(["find", ...present.slice(at, at + 500), ...tests], { cwd: root });
    for (const file of splitRecords(stdout.toString("latin1")).map((path) => pathIn(root, path))) {
      const isLink = statOf(file)?.isSymbolicLink();
      const text = isLink ? readlinkSync(file, "latin1") : readFileSync(file, "latin1");
      if (!text.includes(from) || text.includes(to) || text.includes("\0")) continue;
      const moved = Buffer.from(
        text.replace(mention, () => to),
        "latin1",
      );
      const { mode } = statOf(file) ?? {};
      unlinkSync(file);
      if (isLink) symlinkSync(moved, file);
      else writeFileSync(file, moved, { mode });
    }
  }
}

// The project of one case. Every line in it is unique, so counting a line says whether a write was lost or repeated.
import * as fs from "node:fs";
import { dirname, join, relative } from "node:path";
import { git, initRepository, writeFiles } from "../support/git.ts";

/** Any job may add lines to these. The last does not exist at first. */
export const SHARED = ["a.txt", "src/b.txt", "src/lib/c.txt", "docs/new/d.txt"];
/** Each of these folders holds one file, which one job may move or remove. */
export const OLD_FOLDERS = ["old1", "old2", "old3"];
export const oldFile = (folder) => `${folder}/file.txt`;
export const movedFile = (folder) => `moved/${folder}/file.txt`;

const numbered = (path, count) => Array.from({ length: count }, (_, at) => `[${path}:${at}]\n`).join("");
export const ORIGINAL = Object.fromEntries([
  ...SHARED.slice(0, -1).map((path) => [path, numbered(path, 3)]),
  ...OLD_FOLDERS.map(oldFile).map((path) => [path, numbered(path, 1)]),
]);

export const linesOf = (text) => text.split("\n").slice(0, -1);

/** The content of each file below the folder, and its folders. */
export function readTree(root) {
  const tree = { files: {}, folders: [] };
  for (const entry of fs.readdirSync(root, { recursive: true, withFileTypes: true })) {
    const path = join(entry.parentPath, entry.name);
    if (entry.isDirectory()) tree.folders.push(relative(root, path));
    else tree.files[relative(root, path)] = fs.readFileSync(path, "latin1");
  }
  return tree;
}

/** Makes the repository once. Copying its files is far cheaper than running git for each case. */
export function makeTemplate(folder) {
  initRepository(folder, ORIGINAL, "--template=");
  git(folder, "gc", "--quiet");
  const { files, folders } = readTree(folder);
  const bytes = Object.entries(files).map(([path, text]) => [path, Buffer.from(text, "latin1")]);
  return {
    files,
    folders,
    copyTo(cwd, inGit) {
      writeFiles(cwd, inGit ? Object.fromEntries(bytes) : ORIGINAL);
      if (inGit) for (const each of folders) fs.mkdirSync(join(cwd, each), { recursive: true });
    },
  };
}

/** Adds a line as `>>` would, or as an editor that saves through a rename. */
export function addLine(path, line, byRename) {
  fs.mkdirSync(dirname(path), { recursive: true });
  if (!byRename) return fs.appendFileSync(path, `${line}\n`);
  fs.writeFileSync(`${path}~`, `${line}\n${fs.existsSync(path) ? fs.readFileSync(path, "utf8") : ""}`);
  fs.renameSync(`${path}~`, path);
}

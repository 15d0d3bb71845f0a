// Puts a worktree's changes on a branch of the project's repository, without touching its working tree or index.
import { rm } from "node:fs/promises";
import { removeFolder, toText } from "../system/files.ts";
import { git, joinRecords, withoutGitLocation } from "../system/git.ts";
import { isWithin } from "../system/paths.ts";
import type { Difference, ObjectStore } from "./object-store.ts";
import { IDENTITY } from "./repositories.ts";

export interface BranchContent {
  /** The commit that the worktree started from, and its HEAD at the end. */
  base: string;
  head: string;
  differences: Difference[];
  message: string;
  /** A folder that does not exist yet. */
  staging: string;
}

/**
 * Gives the branch's last commit: the item's own, or one more with what it left uncommitted. The project's git makes it,
 * so that its filters and line ends apply.
 */
export async function commitForBranch(store: ObjectStore, content: BranchContent): Promise<string> {
  const { base, head, differences, message, staging } = content;
  const index = `${staging}.index`;
  const inProject = (args: string[], input?: string) =>
    store.gitOf(store.project, args, { folder: staging, index }, input);
  try {
    await store.extract(
      staging,
      differences.flatMap(({ path, to }): [string, string][] => (to ? [[path, to]] : [])),
    );
    await inProject(["read-tree", base]);
    // A submodule's files belong to another repository.
    const entries = await inProject(["ls-files", "-z", "--stage"]);
    const submodules = [...entries.matchAll(/(?:^|\0)160000 [^\t]*\t([^\0]*)/g)].map(([, path = ""]) => path);
    const paths = differences.map(({ path }) => path).filter((path) => !submodules.some((sub) => isWithin(sub, path)));
    await inProject(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], joinRecords(paths));
    const tree = (await inProject(["write-tree", "--missing-ok"])).trim();
    if ((await inProject(["rev-parse", `${head}^{tree}`])).trim() === tree) return head;
    const identity = await inProject(["var", "GIT_AUTHOR_IDENT"]).then(
      () => [],
      () => IDENTITY,
    );
    return (await inProject([...identity, "commit-tree", "--no-gpg-sign", tree, "-p", head, "-m", message])).trim();
  } finally {
    await Promise.all([removeFolder(staging), rm(index, { force: true })]);
  }
}

/** Makes the branch, unless it is there already. If the name is taken, gives the one that it used instead. */
export async function makeBranch(store: ObjectStore, wanted: string, commit: string): Promise<string> {
  const { root } = store.project;
  const options = { cwd: root, env: withoutGitLocation(process.env) };
  const refs = await git(["for-each-ref", "--format=%(objectname) %(refname:lstrip=2)", "refs/heads/ultra"], options);
  const taken = new Map(
    toText(refs)
      .split("\n")
      .map((line) => line.split(" ").reverse() as [string, string]),
  );
  const valid = wanted.replace(/[^\w/.-]|\.(?=\.|lock|\/|$)|(?<=\/)\./g, "-");
  // A branch cannot have the name of another's folder, nor lie below another.
  const isFree = (name: string) =>
    ![...taken.keys()].some((other) => other && (isWithin(other, name) || isWithin(name, other)));
  const flat = valid.replace(/(?<=^(?:[^/]*\/){2}.*)\//g, "-");
  let name = valid;
  for (let number = 2; taken.get(name) !== commit && !isFree(name); number++) name = `${flat}-${number}`;
  if (taken.has(name)) return name;
  await store.exportCommit(commit);
  await git(["update-ref", `refs/heads/${name}`, commit, ""], options);
  return name;
}

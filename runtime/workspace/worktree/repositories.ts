// Gives a worktree, and each submodule in it, a repository of its own in which git works as it does in the project. A
// linked worktree would share the user's branches and stash with whatever runs in it, and stay registered after a crash.
import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { join, relative } from "node:path";
import type { Lender } from "../../contracts/workspace-log.ts";
import type { Bytes } from "../system/files.ts";
import { copyIndex, git, headOf, type Repository } from "../system/git.ts";
import { isWithin, statOf } from "../system/paths.ts";
import { borrowedFiles, type ObjectStore, quoted, writeAll } from "./object-store.ts";

const UNCOMMITTED = "Uncommitted work, as it was when this worktree was made";
export const IDENTITY = ["-c", "user.name=Ultra", "-c", "user.email=ultra@localhost"];

/**
 * Gives HEAD, or a commit on top of it with the uncommitted work. The repository's own git makes that, so it holds the
 * files after filters and line-end conversions, as every other commit does.
 */
export async function commitAsItIs(store: ObjectStore, repository: Repository, runs: string) {
  return store.withIndex(repository.root, async (checkout) => {
    const run = (args: string[]) => store.gitOf(repository, args, checkout).then((output) => output.trim());
    const head = await headOf(repository.root);
    const index = join(repository.own, "index");
    if (statOf(index)) await copyIndex(index, checkout.index);
    else await run(["read-tree", head]);
    const own = isWithin(repository.root, runs) ? [`:(exclude,literal)${relative(repository.root, runs)}`] : [];
    // What cannot be added, such as an inner repository with no commit, only shows as a change in the worktree.
    await run(["add", "--all", "--ignore-errors", "--", ".", ...own]).catch(() => {});
    const [tree, committed] = await Promise.all([
      run(["write-tree", "--missing-ok"]),
      run(["rev-parse", `${head}^{tree}`]),
    ]);
    if (tree === committed) return { tree, commit: head };
    return {
      tree,
      commit: await run([...IDENTITY, "commit-tree", "--no-gpg-sign", tree, "-p", head, "-m", UNCOMMITTED]),
    };
  });
}

export class Repositories {
  readonly #store: ObjectStore;
  readonly #files = new Map<string, Promise<Record<string, Bytes>>>();

  constructor(store: ObjectStore) {
    this.#store = store;
  }

  /** `index` is one that already describes the folder's files as that commit's, if there is one. */
  async setUp(folder: string, { common, commit }: Omit<Lender, "path">, index?: string): Promise<void> {
    const own = join(folder, ".git");
    const files = this.#files.get(common) ?? this.#filesFor(common);
    this.#files.set(common, files);
    await mkdir(join(own, "refs"), { recursive: true });
    await writeAll(own, { ...(await files), HEAD: `${commit}\n` });
    if (index) return copyIndex(index, join(own, "index"));
    await rm(join(own, "index"), { force: true });
    await git(["read-tree", commit], { cwd: folder });
    await git(["update-index", "-q", "--refresh"], { cwd: folder }).catch(() => {});
  }

  /** Files that a sparse checkout leaves out would otherwise look deleted. */
  async hideMissing(folder: string): Promise<void> {
    const input = await git(["ls-files", "-z", "--deleted"], { cwd: folder });
    if (input) await git(["update-index", "--skip-worktree", "-z", "--stdin"], { cwd: folder, input });
  }

  /** A worktree that an older release made includes the project's settings by a path that a mount hides. */
  async repair(folder: string): Promise<void> {
    const { common } = this.#store.project;
    const file = join(folder, ".git/config");
    const text = statOf(file) ? await readFile(file, "latin1") : "";
    const [old, link] = [quoted(join(common, "config")), quoted(join(this.#store.linkTo(common), "config"))];
    if (text.includes(old))
      await writeFile(
        file,
        text.replace(old, () => link),
        "latin1",
      );
  }

  async #filesFor(common: string): Promise<Record<string, Bytes>> {
    const link = this.#store.linkTo(common);
    const ask = (args: string[]) => git(["--git-dir", common, "--work-tree", common, ...args], { cwd: common });
    const setting = (...args: string[]) =>
      ask(["config", ...args]).then(
        (value) => value.trim(),
        () => "",
      );
    const [refs, promisor, lfs] = await Promise.all([
      ask(["for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/remotes", "refs/tags"]),
      setting("extensions.partialClone"),
      setting("--path", "lfs.storage"),
    ]);
    // Git reads a repository's format and extensions from its own file only, and not from an included one.
    const config = [
      `[include]\npath = ${quoted(join(link, "config"))}`,
      "[core]\nrepositoryFormatVersion = 1\nbare = false\nsparseCheckout = false\nfsmonitor = false\nsplitIndex = false",
      // A file's change time moves whenever a sibling links to it.
      "trustctime = false",
      `[extensions]\nobjectFormat = ${this.#store.project.algorithm}${promisor && `\npartialClone = ${promisor}`}`,
      ...(lfs.startsWith("/") ? [] : [`[lfs]\nstorage = ${quoted(join(link, lfs || "lfs"))}`]),
      "[gc]\nauto = 0\n",
    ];
    return {
      ...(await borrowedFiles(common, [this.#store.objects, join(link, "objects")])),
      "info/attributes": await readFile(join(common, "info/attributes"), "latin1").catch(() => ""),
      "packed-refs": refs,
      config: config.join("\n"),
    };
  }
}

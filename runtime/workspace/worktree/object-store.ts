import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { copyFile, mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Snapshot } from "../../contracts/workspace-log.ts";
import { type Bytes, isTemporary, pathIn, removeFolder, toBytes, toText } from "../system/files.ts";
import {
  git,
  headOf,
  joinRecords,
  type Repository,
  splitRecords,
  withGitSettings,
  withoutGitLocation,
} from "../system/git.ts";
import { foldersAbove, isWithin, statOf } from "../system/paths.ts";
import { NO_SPACE } from "../system/pause.ts";

/** A file's `<mode> <id>` in two trees, null where it is absent. */
export interface Difference {
  path: Bytes;
  from: string | null;
  to: string | null;
}

/** A folder, and the index that remembers what was put in it. */
export interface Checkout {
  folder: string;
  index: string;
}

/** Outranks every other source of attributes, so no byte is converted. */
const ATTRIBUTES = "* -text -eol -crlf -filter -ident -working-tree-encoding\n";
const SETTINGS = {
  "core.looseCompression": "1",
  "core.fsync": "loose-object",
  "core.fsyncMethod": "batch",
  "core.protectNTFS": "false",
  "checkout.workers": "0",
  "user.name": "Ultra",
  "user.email": "ultra@localhost",
};
const QUIET_CONVERSIONS = { "core.safecrlf": "false", "core.splitIndex": "false", "core.untrackedCache": "false" };

/** A repository of the run's own. It borrows the project's objects and history, and none of its settings. */
export class ObjectStore {
  readonly project: Repository;
  readonly #run: string;
  readonly #folder: string;
  readonly #env: NodeJS.ProcessEnv;
  #worktreeFiles: Promise<Record<string, Bytes>> | undefined;

  private constructor(project: Repository, run: string, excludes: string, mark: NodeJS.ProcessEnv) {
    this.project = project;
    this.#run = run;
    this.#folder = join(run, "git");
    const inherited = Object.entries(process.env).filter(([name]) => !/^GIT_(?!EXEC_PATH)/.test(name));
    const own = { GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1", GIT_DIR: this.#folder };
    const settings = { ...SETTINGS, ...(excludes && { "core.excludesFile": excludes }) };
    this.#env = withGitSettings({ ...Object.fromEntries(inherited), ...mark, ...own }, settings);
  }

  /** `mark` is added to the environment of its git processes, so that none outlives the run. */
  static async open(project: Repository, run: string, mark: NodeJS.ProcessEnv): Promise<ObjectStore> {
    const excludes = await git(["config", "--path", "core.excludesFile"], { cwd: project.root }).catch(() => "");
    const store = new ObjectStore(project, run, toText(excludes).trim(), mark);
    const folder = store.#folder;
    if (existsSync(join(folder, "ready"))) return store;
    await removeFolder(folder);
    await mkdir(run, { recursive: true });
    await store.#git(["init", "--bare", "--template=", `--object-format=${project.algorithm}`]);
    await writeAll(folder, {
      ...(await borrowing(project.common, project)),
      "info/attributes": `${ATTRIBUTES}* !diff\n`,
    });
    await writeFile(join(folder, "ready"), "");
    return store;
  }

  /** The project's working tree as it is, without ignored files. */
  async snapshot(): Promise<Snapshot> {
    const { root } = this.project;
    const [head, files] = await Promise.all([headOf(root), filesIn(root)]);
    const run = isWithin(root, this.#run) ? toBytes(this.#run.slice(root.length + 1)) : undefined;
    const wanted = run ? files.filter((path) => !isWithin(run, path)) : files;
    const tree = await this.#withIndex(root, (checkout) => this.#writeTree(checkout, wanted));
    return this.commit(tree, head);
  }

  async commit(tree: string, parent: string): Promise<Snapshot> {
    if ((await this.#git(["rev-parse", `${parent}^{tree}`])).trim() === tree) return { tree, commit: parent };
    const message = "Uncommitted work, as it was when this worktree was made";
    return { tree, commit: (await this.#git(["commit-tree", tree, "-p", parent, "-m", message])).trim() };
  }

  /**
   * Makes the folder hold the tree, and gives it a repository of its own. A linked worktree would share the user's branches and
   * stash with whatever runs in it, and stay registered after a crash.
   */
  async checkOut(checkout: Checkout, base: Snapshot, tree: string): Promise<void> {
    const own = join(checkout.folder, ".git");
    this.#worktreeFiles ??= worktreeFiles(this.#folder, this.project);
    await mkdir(join(own, "refs"), { recursive: true });
    const [files] = await Promise.all([this.#worktreeFiles, this.#git(["read-tree", "--reset", "-u", tree], checkout)]);
    await writeAll(own, { ...files, HEAD: `${base.commit}\n` });
    if (tree === base.tree) await copyFile(checkout.index, join(own, "index"));
    else await this.#git(["read-tree", base.tree], { ...checkout, index: join(own, "index") });
  }

  /** Removes all that the index does not list. */
  async clean(checkout: Checkout): Promise<void> {
    await this.#git(["clean", "-ffdxq"], checkout);
  }

  /** The tree of a worktree that was filled from `start`. The files in `also` count even if git ignores them. */
  capture(checkout: Checkout, start: string, also: Bytes[]): Promise<string> {
    return this.#withIndex(checkout.folder, async (next) => {
      const [changed, untracked] = await Promise.all([
        this.#git(["diff-files", "-z", "--name-only"], checkout),
        this.#git(["ls-files", "-z", "--others", "--exclude-standard"], checkout),
        this.#git(["read-tree", start], next),
      ]);
      if (changed) await this.#git(["update-index", "--force-remove", "-z", "--stdin"], next, changed);
      return this.#writeTree(next, await filesAmong(checkout.folder, [...splitRecords(changed + untracked), ...also]));
    });
  }

  async differences(from: string, to: string): Promise<Difference[]> {
    const output = await this.#git(["diff-tree", "-r", "-z", "--no-renames", from, to]);
    const side = (mode = "", id = "") => (Number(mode) === 0 ? null : `${mode} ${id}`);
    return [...output.matchAll(/:(\d+) (\d+) (\w+) (\w+) \w\0([^\0]*)\0/g)].map((match) => ({
      path: match[5] ?? "",
      from: side(match[1], match[3]),
      to: side(match[2], match[4]),
    }));
  }

  async savePatch(from: string, to: string, file: string): Promise<void> {
    await mkdir(dirname(file), { recursive: true });
    // Not with `--output`, where git does not report a full disk.
    const patch = await this.#git(["diff-tree", "-r", "--patch", "--binary", "--full-index", from, to]);
    await writeFile(file, patch, "latin1").catch(async (error: unknown) => {
      await rm(file, { force: true });
      throw error;
    });
  }

  /** Writes each `<mode> <id>` into the folder under its name. */
  async extract(folder: string, entries: [name: string, id: string][]): Promise<void> {
    await mkdir(folder, { recursive: true });
    await this.#withIndex(folder, async (checkout) => {
      const input = joinRecords(entries.map(([name, id]) => `${id}\t${name}`));
      await this.#git(["update-index", "-z", "--index-info"], checkout, input);
      await this.#git(["checkout-index", "--all", "--force"], checkout);
    });
  }

  /** Merges into `ours`, and gives the number of places that it marked as conflicts. Undefined if a file is not text. */
  merge(ours: string, base: string, theirs: string): Promise<number | undefined> {
    const labels = ["-L", "already in the project", "-L", "base", "-L", "the new change"];
    return this.#git(["merge-file", "--quiet", ...labels, ours, base, theirs]).then(
      () => 0,
      (error: Error & { exitCode?: number }) => {
        if (NO_SPACE.test(error.message)) throw error;
        return error.exitCode && error.exitCode > 0 && error.exitCode <= 127 ? error.exitCode : undefined;
      },
    );
  }

  /** Copies the objects that a worktree's repository has made, and gives its HEAD. */
  async absorb(folder: string, base: Snapshot): Promise<string> {
    const own = join(folder, ".git");
    if ((await readFile(join(own, "HEAD"), "utf8").catch(() => "")).trim() === base.commit) return base.commit;
    const head = statOf(own) && (await headOf(folder).catch(() => undefined));
    if (!head) return base.commit;
    const pack = [
      "pack-objects",
      "-q",
      "--revs",
      "--local",
      "--missing=allow-any",
      join(this.#folder, "objects/pack/pack"),
    ];
    await git(pack, { cwd: folder, input: `${head}\n^${base.commit}\n` });
    return head;
  }

  /** Packs the objects that a commit needs and only this store has. */
  async exportCommit(commit: string): Promise<void> {
    const known = await git(["rev-parse", "--all", "HEAD"], { cwd: this.project.root });
    const input = `${commit}\n--not\n${known}`;
    const pack = await this.#git(
      ["pack-objects", "-q", "--revs", "--local", "--missing=allow-any", "--stdout"],
      undefined,
      input,
    );
    await git(["unpack-objects", "-q"], { cwd: this.project.root, input: pack });
  }

  /** Git with the project's settings and attributes, which writes its objects here. */
  projectGit(args: string[], { folder, index }: Checkout, input?: Bytes): Promise<Bytes> {
    const place = { GIT_DIR: this.project.own, GIT_WORK_TREE: folder, GIT_INDEX_FILE: index };
    const env = { ...withoutGitLocation(process.env), ...place, GIT_OBJECT_DIRECTORY: join(this.#folder, "objects") };
    return git(args, { cwd: folder, env: withGitSettings(env, QUIET_CONVERSIONS), input });
  }

  async #writeTree(checkout: Checkout, added: Bytes[]): Promise<string> {
    const add = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
    if (added.length > 0) await this.#git(add, checkout, joinRecords(added));
    return (await this.#git(["write-tree", "--missing-ok"], checkout)).trim();
  }

  async #withIndex<T>(folder: string, use: (checkout: Checkout) => Promise<T>): Promise<T> {
    const index = join(this.#folder, `index-${randomUUID()}`);
    return use({ folder, index }).finally(() => rm(index, { force: true }));
  }

  #git(args: string[], checkout?: Checkout, input?: Bytes): Promise<Bytes> {
    const env = { ...this.#env, ...(checkout && { GIT_WORK_TREE: checkout.folder, GIT_INDEX_FILE: checkout.index }) };
    return git(args, { cwd: checkout?.folder ?? this.#run, env, input });
  }
}

/** Tracked and untracked files. */
async function filesIn(root: string): Promise<Bytes[]> {
  const listed = await git(["ls-files", "-z", "--cached", "--others", "--exclude-standard"], { cwd: root });
  return filesAmong(root, splitRecords(listed));
}

/** Leaves out what is gone, and puts the files of a submodule or other inner repository in place of its name. */
async function filesAmong(root: string, paths: Bytes[]): Promise<Bytes[]> {
  const folders = new Map<Bytes, boolean>();
  const isFolder = (path: Bytes) => {
    if (!folders.has(path)) folders.set(path, statOf(pathIn(root, path))?.isDirectory() === true);
    return folders.get(path);
  };
  const files: Bytes[] = [];
  for (const path of new Set(paths.map((each) => each.replace(/\/$/, "")))) {
    const stats = foldersAbove(path).every(isFolder) ? statOf(pathIn(root, path)) : undefined;
    if ((stats?.isFile() || stats?.isSymbolicLink()) && !isTemporary(path)) files.push(path);
    if (!stats?.isDirectory() || !statOf(pathIn(root, `${path}/.git`))) continue;
    for (const inner of await filesIn(join(root, toText(path)))) files.push(`${path}/${inner}`);
  }
  return files;
}

const quoted = (path: string): Bytes => toBytes(`"${path.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`);

/** The files that make a repository read the objects of `lender` and use the project's ignore rules. */
async function borrowing(lender: string, { common }: Repository): Promise<Record<string, Bytes>> {
  const read = (name: string) => readFile(join(common, name), "latin1").catch(() => "");
  const shallow = await read("shallow");
  return {
    "objects/info/alternates": `${quoted(join(lender, "objects"))}\n`,
    "info/exclude": await read("info/exclude"),
    ...(shallow && { shallow }),
  };
}

async function worktreeFiles(store: string, project: Repository): Promise<Record<string, Bytes>> {
  const refs = ["for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/remotes", "refs/tags"];
  const config = [
    `[include]\npath = ${quoted(join(project.common, "config"))}`,
    "[core]\nrepositoryFormatVersion = 1\nbare = false\nsparseCheckout = false\nfsmonitor = false",
    `[extensions]\nobjectFormat = ${project.algorithm}`,
    "[gc]\nauto = 0\n",
  ];
  return {
    ...(await borrowing(store, project)),
    "info/attributes": ATTRIBUTES,
    "packed-refs": await git(refs, { cwd: project.root }),
    config: config.join("\n"),
  };
}

async function writeAll(folder: string, files: Record<string, Bytes>): Promise<void> {
  for (const [name, content] of Object.entries(files)) {
    await mkdir(dirname(join(folder, name)), { recursive: true });
    await writeFile(join(folder, name), content, "latin1");
  }
}

import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readlinkSync, renameSync, symlinkSync } from "node:fs";
import { copyFile, glob, mkdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { digest } from "../../../ir/common/json.ts";
import { type Bytes, isTemporary, pathIn, removeFolder, statIn, toBytes, toText } from "../system/files.ts";
import { git, joinRecords, type Repository, splitRecords, withGitSettings, withoutGitLocation } from "../system/git.ts";
import { foldersAbove, isWithin, statOf } from "../system/paths.ts";
import { NO_SPACE } from "../system/pause.ts";
import type { WorktreeMounts } from "../tree/worktree.ts";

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

interface CaptureOptions {
  /** Files that count even if git ignores them. */
  also: Bytes[];
  /** The inner repositories, which have ignore rules of their own. */
  inner: Bytes[];
  /** The ignored entries that the worktree was given. */
  leftOut: Bytes[];
  linked?: boolean;
}

/** Outranks every other source of attributes, so no byte is converted. */
const ATTRIBUTES = "* -text -eol -crlf -filter -ident -working-tree-encoding\n* !diff\n";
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
    if (!existsSync(join(folder, "ready"))) {
      await removeFolder(folder);
      await mkdir(run, { recursive: true });
      await store.#git(["init", "--bare", "--template=", `--object-format=${project.algorithm}`]);
    }
    const borrowed = await borrowedFiles(project.common, [join(store.linkTo(project.common), "objects")]);
    await writeAll(folder, { ...borrowed, "info/attributes": ATTRIBUTES, ready: "" });
    return store;
  }

  get objects(): string {
    return join(this.#folder, "objects");
  }

  /** A path to a `.git` folder that still leads there when a worktree is mounted over the project. */
  linkTo(common: string): string {
    const link = join(this.#folder, "lenders", digest(common));
    mkdirSync(dirname(link), { recursive: true });
    if (!statOf(link)) symlinkSync(common, link);
    return link;
  }

  get lenders(): WorktreeMounts["lenders"] {
    const folder = join(this.#folder, "lenders");
    const links = readdirSync(folder).map((name) => join(folder, name));
    return { folder, links: links.map((at) => ({ at, source: readlinkSync(at) })) };
  }

  /** The tree of these files, without those in the run's own folder. */
  treeOf(root: string, files: Bytes[], run: string): Promise<string> {
    const own = isWithin(root, run) ? toBytes(relative(root, run)) : undefined;
    const wanted = own ? files.filter((path) => !isWithin(own, path)) : files;
    return this.withIndex(root, (checkout) => this.#writeTree(checkout, wanted));
  }

  /** The tree with these files of `root` added. */
  extend(tree: string, root: string, files: Bytes[]): Promise<string> {
    return this.withIndex(root, async (checkout) => {
      await this.#git(["read-tree", tree], checkout);
      return this.#writeTree(checkout, (await filesAmong(root, files)).files);
    });
  }

  async checkOut(checkout: Checkout, tree: string): Promise<void> {
    await this.#git(["read-tree", "--reset", "-u", tree], checkout);
  }

  /** Writes anew each file that has another name. */
  async unlink(checkout: Checkout): Promise<void> {
    const paths = splitRecords(await this.#git(["ls-files", "-z"], checkout));
    const shared = paths.filter((path) => {
      const stats = statIn(checkout.folder, path);
      return stats?.isFile() && stats.nlink > 1;
    });
    // Into another folder first: a crash or a full disk must not leave a file missing, which would count as removed.
    const copies = `${checkout.index}.copies`;
    try {
      await this.#git(
        ["checkout-index", "--force", `--prefix=${copies}/`, "-z", "--stdin"],
        checkout,
        joinRecords(shared),
      );
      for (const path of shared) renameSync(pathIn(copies, path), pathIn(checkout.folder, path));
    } finally {
      await removeFolder(copies);
    }
    await this.#git(["update-index", "-q", "--refresh"], checkout).catch(() => {});
  }

  /** Removes all that the index does not list. */
  async clean(checkout: Checkout): Promise<void> {
    await this.#git(["clean", "-ffdxq"], checkout);
  }

  /** The tree of a worktree that was filled from `start`. */
  capture(checkout: Checkout, start: string, { also, inner, leftOut, linked }: CaptureOptions): Promise<string> {
    return this.withIndex(checkout.folder, async (next) => {
      const [changed, others] = await Promise.all([
        this.#git(["-c", `core.trustctime=${!linked}`, "diff-files", "-z", "--name-only"], checkout),
        this.#git(["ls-files", "-z", "--others", "--exclude-standard"], checkout),
        this.#git(["read-tree", start], next),
      ]);
      if (changed) await this.#git(["update-index", "--force-remove", "-z", "--stdin"], next, changed);
      const repositories = inner.filter((path) => statOf(pathIn(checkout.folder, `${path}/.git`)));
      // A link in an ignored folder's place is not matched by a rule that ends with a slash.
      const isLeftOut = (path: Bytes) => leftOut.includes(path) || repositories.some((each) => isWithin(each, path));
      const untracked = splitRecords(others).filter((path) => !isLeftOut(path));
      const { files } = await filesAmong(checkout.folder, [
        ...splitRecords(changed),
        ...untracked,
        ...repositories,
        ...also,
      ]);
      return this.#writeTree(next, files);
    });
  }

  /** The same for a worktree in which only these files can have changed. */
  captureOnly({ folder }: Checkout, start: string, written: Bytes[]): Promise<string> {
    return this.withIndex(folder, async (next) => {
      await this.#git(["read-tree", start], next);
      const { files } = await filesAmong(folder, written);
      const present = new Set(files);
      const gone = joinRecords(written.filter((path) => !present.has(path)));
      if (gone) await this.#git(["update-index", "--force-remove", "-z", "--stdin"], next, gone);
      return this.#writeTree(next, files);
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
    await this.withIndex(folder, async (checkout) => {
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

  /** Copies the objects that a worktree's repository has made, so that its commits outlast it. */
  async absorb(folder: string): Promise<void> {
    const objects = join(folder, ".git/objects");
    for await (const name of glob(["[0-9a-f][0-9a-f]/*", "pack/*"], { cwd: objects })) {
      const target = join(this.objects, name);
      if (statOf(target)) continue;
      // Renamed into place, since siblings copy equal objects at once, and git trusts any file with an object's name.
      const copy = join(this.objects, `tmp_${randomUUID()}`);
      await mkdir(dirname(target), { recursive: true });
      await copyFile(join(objects, name), copy);
      await rename(copy, target);
    }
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

  /** Git with a repository's settings and attributes, which writes its objects here. */
  gitOf(repository: Repository, args: string[], { folder, index }: Checkout, input?: Bytes): Promise<Bytes> {
    const env = {
      ...withGitSettings(withoutGitLocation(process.env), QUIET_CONVERSIONS),
      ...{ GIT_DIR: repository.own, GIT_WORK_TREE: folder, GIT_INDEX_FILE: index },
      GIT_OBJECT_DIRECTORY: this.objects,
      GIT_ALTERNATE_OBJECT_DIRECTORIES: toText(quoted(join(repository.common, "objects"))),
    };
    return git(args, { cwd: folder, env, input });
  }

  async #writeTree(checkout: Checkout, added: Bytes[]): Promise<string> {
    const add = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
    if (added.length > 0) await this.#git(add, checkout, joinRecords(added));
    return (await this.#git(["write-tree", "--missing-ok"], checkout)).trim();
  }

  async withIndex<T>(folder: string, use: (checkout: Checkout) => Promise<T>): Promise<T> {
    const index = join(this.#folder, `index-${randomUUID()}`);
    return use({ folder, index }).finally(() => rm(index, { force: true }));
  }

  #git(args: string[], checkout?: Checkout, input?: Bytes): Promise<Bytes> {
    const env = { ...this.#env, ...(checkout && { GIT_WORK_TREE: checkout.folder, GIT_INDEX_FILE: checkout.index }) };
    return git(args, { cwd: checkout?.folder ?? this.#run, env, input });
  }
}

/** The files of submodules and other inner repositories are among `files`. */
type Listed = { files: Bytes[]; repositories: string[] };

/** Tracked and untracked files. */
export async function filesIn(root: string): Promise<Listed> {
  const listed = await git(["ls-files", "-z", "--cached", "--others", "--exclude-standard"], { cwd: root });
  return filesAmong(root, splitRecords(listed));
}

/** Leaves out what is gone, and puts the files of an inner repository in place of its name. */
async function filesAmong(root: string, paths: Bytes[]): Promise<Listed> {
  const folders = new Map<Bytes, boolean>();
  const isFolder = (path: Bytes) => {
    if (!folders.has(path)) folders.set(path, statOf(pathIn(root, path))?.isDirectory() === true);
    return folders.get(path);
  };
  const { files, repositories }: Listed = { files: [], repositories: [] };
  for (const path of new Set(paths.map((each) => each.replace(/\/$/, "")))) {
    const stats = foldersAbove(path).every(isFolder) ? statOf(pathIn(root, path)) : undefined;
    if ((stats?.isFile() || stats?.isSymbolicLink()) && !isTemporary(path)) files.push(path);
    if (!stats?.isDirectory() || !statOf(pathIn(root, `${path}/.git`))) continue;
    const inner = await filesIn(join(root, toText(path)));
    for (const file of inner.files) files.push(`${path}/${file}`);
    repositories.push(...["", ...inner.repositories].map((folder) => join(toText(path), folder)));
  }
  return { files, repositories };
}

export const quoted = (path: string): Bytes => toBytes(`"${path.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`);

/** The files that make a repository read these folders of objects, and use the ignore rules of the one in `common`. */
export async function borrowedFiles(common: string, objects: string[]): Promise<Record<string, Bytes>> {
  const read = (name: string) => readFile(join(common, name), "latin1").catch(() => "");
  const shallow = await read("shallow");
  return {
    "objects/info/alternates": objects.map((folder) => `${quoted(folder)}\n`).join(""),
    "info/exclude": await read("info/exclude"),
    ...(shallow && { shallow }),
  };
}

export async function writeAll(folder: string, files: Record<string, Bytes>): Promise<void> {
  for (const [name, content] of Object.entries(files)) {
    await mkdir(dirname(join(folder, name)), { recursive: true });
    await writeFile(join(folder, name), content, "latin1");
  }
}

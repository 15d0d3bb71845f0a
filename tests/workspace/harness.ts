import { spawnSync } from "node:child_process";
import { lstatSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, readlinkSync, realpathSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { onTestFinished, test } from "vitest";
import { toPattern } from "../../ir/writes/entries.ts";
import { openWorkspace } from "../../runtime/workspace/index.ts";
import { removeFolder } from "../../runtime/workspace/system/files.ts";
import { initRepository, writeFiles } from "../support/git.ts";
import { needSandbox } from "../support/needs.ts";

/** Skipped, with the reason, where no sandbox works; in CI that is a failure. */
export function sandboxTest(name, body, { linuxOnly = false } = {}) {
  test(name, async ({ skip }) => {
    await needSandbox();
    if (linuxOnly && process.platform !== "linux") skip("describes the Linux sandbox");
    await body();
  });
}

export const NOTHING = { kind: "nothing", declared: true };
export const paths = (...globs) => ({ kind: "paths", patterns: globs.map((glob) => toPattern([glob])) });
export const tree = (id, group = "phase") => ({ id, group });
export const sharing = (owner, group = "phase") => ({ shares: [{ group, owner, rule: "first-writer" }] });
export const placement = (job = {}) => ({ id: "job", writes: { kind: "anything" }, trees: [], shares: [], ...job });

/** A project and a run's folder beside it, removed when the test ends. */
export function setUp(files = {}, { git = false, sandbox = true, within = "" } = {}) {
  const outside = realpathSync(mkdtempSync(join(tmpdir(), "ultra-workspace-")));
  const [root, dir] = [join(outside, "a project, of:mine"), join(outside, "run")];
  const cwd = join(root, within);
  onTestFinished(() => removeFolder(outside));
  (git ? initRepository : writeFiles)(root, files);
  mkdirSync(dir);
  const project = {
    outside,
    root,
    cwd,
    dir,
    workspace: openWorkspace({ cwd, dir, sandbox }),
    /** Stands for a later process. */
    reopen() {
      project.workspace = openWorkspace({ cwd, dir, sandbox });
    },
    enter: (job = {}, control = {}) =>
      project.workspace.enter(placement(job), { signal: new AbortController().signal, onWrite() {}, ...control }),
    async run(argv, job = {}, signal = new AbortController().signal) {
      const fence = await project.enter(job);
      const outcome = await project.workspace.runCommand({ ...placement(job), argv }, fence, signal);
      return { ...outcome, ...(await fence.leave()) };
    },
    sh: (script, job = {}) => project.run(["sh", "-ec", script], job),
    deliver: (...trees) => project.workspace.deliver(trees, () => {}),
    read: (path) => readFileSync(join(cwd, path), "utf8"),
  };
  return project;
}

/** What Pi's `write` tool does. */
export async function write(fence, path, content) {
  const target = resolve(fence.cwd, path);
  await fence.beforeWrite(target);
  await mkdir(dirname(target), { recursive: true });
  await writeFile(target, content);
}

/** Every file and link below the folder but `.git`, with its bytes and whether it is executable. */
export function contents(folder, below = "") {
  const at = (path) => Buffer.concat([Buffer.from(`${folder}/`), Buffer.from(path, "latin1")]);
  const entries = readdirSync(at(below), "latin1").flatMap((name) => {
    const [path, stats] = [below + name, lstatSync(at(below + name))];
    if (name === ".git") return [];
    if (stats.isDirectory()) return Object.entries(contents(folder, `${path}/`));
    if (stats.isSymbolicLink()) return [[path, `-> ${readlinkSync(at(path))}`]];
    return [[path, (stats.mode & 0o100 ? "(x) " : "") + readFileSync(at(path), "latin1")]];
  });
  return Object.fromEntries(entries);
}

/** Whether a process with this word in its command line is alive. */
export function isRunning(word) {
  return spawnSync("ps", ["-A", "-ww", "-o", "args="], { encoding: "utf8" }).stdout.includes(word);
}

export const PATIENTLY = { timeout: 60_000, interval: 20 };

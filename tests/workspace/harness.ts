import { spawnSync } from "node:child_process";
import { lstatSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, readlinkSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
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
let attempts = 0;
export const placement = (job = {}) => ({
  id: "job",
  attempt: attempts++,
  writes: { kind: "anything" },
  trees: [],
  shares: [],
  ...job,
});

/** A project and a run's folder beside it, removed when the test ends. */
export function setUp(files = {}, { git = false, sandbox = true, within = "", maxPrograms = undefined } = {}) {
  const outside = realpathSync(mkdtempSync(join(tmpdir(), "ultra-workspace-")));
  const [root, dir] = [join(outside, "a project, of:mine"), join(outside, "run")];
  const cwd = join(root, within);
  (git ? initRepository : writeFiles)(root, files);
  mkdirSync(dir);
  const entries = [];
  const opened = [];
  const open = (disk?) => {
    const log = { entries: structuredClone(entries), append: (entry, durable) => project.append(entry, durable) };
    opened.push(openWorkspace({ cwd, dir, sandbox, log, maxPrograms }, disk));
    return opened.at(-1);
  };
  onTestFinished(async () => {
    await Promise.allSettled(opened.map((workspace) => workspace.close({ keepWorktrees: true })));
    await removeFolder(outside);
  });
  const project = {
    outside,
    root,
    cwd,
    dir,
    entries,
    append: (entry) => void entries.push(JSON.parse(JSON.stringify(entry))),
    workspace: open(),
    /** Stands for a later process, or with `disk` for one whose file operations fail. */
    reopen(disk?) {
      project.workspace = open(disk);
    },
    enter: (job = {}, control = {}) =>
      project.workspace.enter(placement(job), { signal: new AbortController().signal, ...control }),
    async run(argv, job = {}, signal = new AbortController().signal) {
      const fence = await project.enter(job, { signal });
      return fence.leave(await project.workspace.runCommand({ ...placement(job), argv }, fence, { signal }));
    },
    sh: (script, job = {}) => project.run(["sh", "-ec", script], job),
    deliver: (...trees) => project.workspace.deliver(trees),
    read: (path) => readFileSync(join(cwd, path), "utf8"),
  };
  return project;
}

/** What Pi's `write` tool does. */
export const write = (fence, path, content) => fence.write(resolve(fence.cwd, path), content);

/** What Pi's `read` tool does. */
export async function look(fence, path) {
  await fence.noteRead(resolve(fence.cwd, path));
  return readFileSync(resolve(fence.cwd, path), "utf8");
}

/** What Pi's `bash` tool does. */
export async function shell(fence, script) {
  let output = "";
  const { exitCode } = await fence.exec(["sh", "-ec", script], { onOutput: (_, data) => (output += data) });
  return { exitCode, output };
}

/** Ends the job as an agent does that believes it is done. */
export const leave = (fence) => fence.leave({ status: "completed", result: null });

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

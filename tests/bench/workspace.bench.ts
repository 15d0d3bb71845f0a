import { execFile } from "node:child_process";
import { appendFileSync, fdatasyncSync, mkdirSync, mkdtempSync, openSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { promisify } from "node:util";
import { toPattern } from "../../ir/writes/entries.ts";
import { earlierOverlaps } from "../../ir/writes/overlaps.ts";
import { openWorkspace } from "../../runtime/workspace/index.ts";
import { findSandbox } from "../../runtime/workspace/sandbox/index.ts";
import { fingerprint } from "../../runtime/workspace/tree/fingerprint.ts";
import { git, initRepository, writeFiles } from "../support/git.ts";
import { median, ms } from "./figures.ts";

const FILES = 10_000;
const ITEMS = 4;
const DONE = { status: "completed", result: null };
const control = { signal: new AbortController().signal };
let attempts = 0;

/** Its journal is a real file, synced as a run's is. */
function open(cwd, dir) {
  mkdirSync(dir, { recursive: true });
  const file = openSync(join(dir, "journal"), "a");
  const append = (entry, durable) => {
    appendFileSync(file, `${JSON.stringify(entry)}\n`);
    if (durable) fdatasyncSync(file);
  };
  return openWorkspace({ cwd, dir, sandbox: true, log: { entries: [], append } });
}

const job = (rest) => ({
  id: "job",
  attempt: attempts++,
  writes: { kind: "anything" },
  trees: [],
  shares: [],
  ...rest,
});
const fileName = (index) => `src/${index % 100}/${index}.ts`;

/** The median time of each task. They take turns, so that a busy machine slows them alike. */
async function medians(rounds, tasks, between = () => {}) {
  const times = tasks.map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (const [at, task] of tasks.entries()) {
      await between(at);
      const start = performance.now();
      await task(round);
      times[at].push(performance.now() - start);
    }
  }
  return times.map(median);
}

async function bookkeeping(cwd, dir) {
  const workspace = open(cwd, dir);
  const reader = job({ writes: { kind: "nothing", declared: false } });
  const sets = Array.from({ length: FILES }, (_, index) => [toPattern([fileName(index)])]);
  const [entering, overlap, print, status] = await medians(9, [
    async () => {
      for (let count = 0; count < 1000; count++) await (await workspace.enter(reader, control)).leave(DONE);
    },
    () => earlierOverlaps(sets),
    () => fingerprint(cwd),
    () => git(cwd, "status", "--porcelain"),
  ]);
  return [
    { work: "Entering and leaving, read-only job", measured: `${entering.toFixed(1)} µs` },
    { work: "Overlaps among 10,000 write sets", measured: ms(overlap) },
    { work: "Fingerprint of 10,000 files", measured: ms(print), baseline: `${ms(status)} for git status` },
  ];
}

async function commands(cwd, dir) {
  const missing = await findSandbox(true).then(
    () => undefined,
    (error) => error.message,
  );
  if (missing) return [{ work: "Sandboxed command", measured: `not measured: ${missing}` }];
  const workspace = open(cwd, dir);
  const command =
    (argv, writes, shares = []) =>
    async () => {
      const fence = await workspace.enter(job({ writes, shares }), control);
      const { result } = await workspace.runCommand(job({ argv }), fence, control);
      await fence.leave(DONE);
      if (!result?.ok) throw new Error(`${argv[0]} failed`);
    };
  const edit = ["sed", "-i", "1s/^/ /", fileName(0)];
  const bare = ([program, ...args]) => promisify(execFile)(program, args, { cwd });
  const shares = [{ group: "phase", owner: "item", rule: "first-writer" }];
  const [reading, plainTrue, writing, plainEdit, inView] = await medians(31, [
    command(["true"], { kind: "nothing", declared: true }),
    () => bare(["true"]),
    command(edit, { kind: "paths", patterns: [toPattern([fileName(0)])] }),
    () => bare(edit),
    command(edit, { kind: "anything" }, shares),
  ]);
  await workspace.close({ keepWorktrees: false });
  return [
    { work: "Sandboxed `true`, writing nothing", measured: ms(reading), baseline: `${ms(plainTrue)} unconfined` },
    { work: "Sandboxed `sed -i` on a declared file", measured: ms(writing), baseline: `${ms(plainEdit)} unconfined` },
    {
      work: "`sed -i` in a private view of 10,000 files",
      measured: ms(inView),
      baseline: `${ms(plainEdit)} unconfined`,
      target: "50 ms more",
      met: inView - plainEdit <= 50,
    },
  ];
}

async function guardedWrite(cwd, dir) {
  const fence = await open(cwd, dir).enter(job(), control);
  const text = (round) => `export const round = ${round};\n`.repeat(60);
  const [guarded, plain] = await medians(101, [
    (round) => fence.write(join(cwd, fileName(1)), text(round)),
    (round) => writeFileSync(join(cwd, fileName(2)), text(round)),
  ]);
  await fence.leave(DONE);
  const baseline = `${plain.toFixed(2)} ms for a plain write`;
  return {
    work: "Guarded write",
    measured: `${guarded.toFixed(2)} ms`,
    baseline,
    target: "5 ms more",
    met: guarded - plain <= 5,
  };
}

/** A whole run: the snapshot, then for each item a worktree, an edit, its delivery and the worktree's removal. */
async function phase(cwd, dir, items) {
  const workspace = open(cwd, dir);
  for (let item = 0; item < items; item++) {
    const trees = [{ id: String(item), group: "phase" }];
    const fence = await workspace.enter(job({ trees }), control);
    appendFileSync(join(fence.cwd, fileName(item)), "// changed\n");
    await fence.leave(DONE);
    const { changed } = await workspace.deliver(trees);
    if (changed?.length !== 1) throw new Error("The edit was not delivered");
  }
  await workspace.close({ keepWorktrees: false });
}

async function worktrees(cwd, scratch) {
  const plain = join(scratch, "plain");
  const [add, remove, single, several] = await medians(
    5,
    [
      () => git(cwd, "worktree", "add", "--detach", plain),
      () => git(cwd, "worktree", "remove", plain),
      (round) => phase(cwd, join(scratch, `single-${round}`), 1),
      (round) => phase(cwd, join(scratch, `several-${round}`), ITEMS),
    ],
    // A file system is slow for a while after many files were removed, which would count against whoever is next.
    (at) => at !== 1 && setTimeout(6000),
  );
  const row = (work, time) => ({
    work,
    measured: `${ms(time)}, ${(time / add).toFixed(2)}×`,
    baseline: `${ms(add)} for git worktree add, and ${ms(remove)} to remove it`,
    target: "1.5× the adding",
    met: time <= 1.5 * add,
  });
  return [
    row(`Worktree item in 10,000 files, from snapshot to removal, ${ITEMS} in turn`, several / ITEMS),
    row("The same, alone in its run", single),
  ];
}

const AT_ONCE = 8;

/** A whole run in which each item's command edits one file. */
async function together(cwd, dir, isConfined) {
  const workspace = open(cwd, dir);
  const items = Array.from({ length: AT_ONCE }, async (_, item) => {
    const trees = [{ id: String(item), group: "phase" }];
    const writes = isConfined ? { kind: "paths", patterns: [toPattern([fileName(item)])] } : { kind: "anything" };
    const fence = await workspace.enter(job({ trees, writes }), { ...control, onlyCommits: isConfined });
    await fence.leave(
      await workspace.runCommand(job({ argv: ["sed", "-i", "1s/^/ /", fileName(item)] }), fence, control),
    );
    await workspace.seal(trees);
    return trees;
  });
  for (const item of items) {
    if ((await workspace.deliver(await item)).changed?.length !== 1) throw new Error("The edit was not delivered");
  }
  await workspace.close({ keepWorktrees: false });
}

export async function worktreesAtOnce(scratch, rounds = 5) {
  const [plain, full] = [join(scratch, "five-thousand"), join(scratch, "with-ignored")];
  for (const cwd of [plain, full]) makeRepository(cwd, 5000);
  const ignored = Array.from({ length: 50_000 }, (_, at) => [`node_modules/${at % 1000}/${at}.js`, ""]);
  writeFiles(full, { ".git/info/exclude": "node_modules/\n", ...Object.fromEntries(ignored) });
  const folders = Array.from({ length: AT_ONCE }, (_, item) => join(scratch, `added-${item}`));
  const [add, , confined, withIgnored, unconfined] = await medians(
    rounds,
    [
      () => folders.map((folder) => git(plain, "worktree", "add", "--detach", folder)),
      () => folders.map((folder) => git(plain, "worktree", "remove", folder)),
      (round) => together(plain, join(scratch, `confined-${round}`), true),
      (round) => together(full, join(scratch, `ignored-${round}`), true),
      (round) => together(plain, join(scratch, `unconfined-${round}`), false),
    ],
    (at) => at !== 1 && setTimeout(6000),
  );
  const row = (work, time, base, baseline, limit) => ({
    work,
    measured: `${ms(time)}, ${(time / base).toFixed(2)}×`,
    baseline: `${ms(base)} ${baseline}`,
    target: `${limit}×`,
    met: time <= limit * base,
  });
  const adding = `for ${AT_ONCE} git worktree add, one after another`;
  return [
    row(`${AT_ONCE} worktrees at once in 5,000 files, commands with write sets, delivered`, confined, add, adding, 0.5),
    row("The same with 50,000 ignored files", withIgnored, confined, "without them", 1.25),
    row("The same without write sets, where each needs its own files", unconfined, add, adding, 0.5),
  ];
}

function makeRepository(cwd, files) {
  const source = (index) => `export const value${index} = ${index};\n`.repeat(60);
  initRepository(cwd, Object.fromEntries(Array.from({ length: files }, (_, at) => [fileName(at), source(at)])));
  git(cwd, "gc", "--quiet");
}

export default async function measure() {
  const scratch = mkdtempSync(join(tmpdir(), "ultra-bench-"));
  const [cwd, dir] = [join(scratch, "project"), join(scratch, "run")];
  try {
    makeRepository(cwd, FILES);
    const ofWorktrees = [...(await worktrees(cwd, scratch)), ...(await worktreesAtOnce(scratch))];
    return [
      ...(await bookkeeping(cwd, dir)),
      await guardedWrite(cwd, dir),
      ...(await commands(cwd, dir)),
      ...ofWorktrees,
    ];
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

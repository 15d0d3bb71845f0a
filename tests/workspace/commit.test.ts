import {
  chmodSync,
  chownSync,
  linkSync,
  lstatSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
} from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { fileOperations } from "../../runtime/workspace/commit/operations.ts";
import { writeFiles } from "../support/git.ts";
import { contents, leave, look, paths, sandboxTest, setUp, shell, tree, write } from "./harness.ts";

const NO_EXCEPTIONS = { paths: [], outputs: [] };

describe("an agent's write", () => {
  test.each([
    ["changed", (cwd) => writeFiles(cwd, { a: "person" }), "has changed since you last read it"],
    ["moved", (cwd) => renameSync(join(cwd, "a"), join(cwd, "b")), "was moved or removed"],
  ])("is refused if the file was %s since it read it, until it reads again", async (_, interfere, reason) => {
    const { enter, cwd, read } = setUp({ a: "old" });
    const fence = await enter();
    await look(fence, "a");
    interfere(cwd);
    const before = contents(cwd);
    for (const _try of [1, 2]) await expect(write(fence, "a", "agent")).rejects.toThrow(reason);
    expect(contents(cwd)).toEqual(before);
    await fence.noteRead(join(cwd, "a"));
    await write(fence, "a", "agent");
    await write(fence, "a", "again");
    expect([read("a"), (await leave(fence)).status]).toEqual(["again", "completed"]);
  });

  test("that was refused drops the item if the agent never looks again", async () => {
    const { enter, cwd } = setUp({ a: "old" });
    const fence = await enter();
    await look(fence, "a");
    writeFiles(cwd, { a: "person" });
    await expect(write(fence, "a", "agent")).rejects.toThrow();
    expect(await leave(fence)).toMatchObject({ status: "dropped", problem: { code: "conflict" } });
  });

  test("is compared with what it read or wrote in an earlier process", async () => {
    const project = setUp({ read: "old", same: "old" });
    const first = await project.enter({ attempt: 0 });
    for (const name of ["read", "same"]) await look(first, name);
    await write(first, "written", "agent");
    writeFiles(project.cwd, { read: "person", written: "person", same: "old" });
    project.reopen();
    const resumed = await project.enter({ attempt: 0 });
    for (const name of ["read", "written"]) await expect(write(resumed, name, "")).rejects.toThrow("has changed");
    await write(resumed, "same", "agent");
    expect(contents(project.cwd)).toEqual({ read: "person", written: "person", same: "agent" });
  });

  test("may replace a file that it never read, unless that has changed since the job began", async () => {
    const { enter, cwd, read } = setUp({ quiet: "old", busy: "1\n2\n" });
    const fence = await enter();
    // The file system's clock is coarser than the process's.
    await setTimeout(25);
    writeFiles(cwd, { busy: "1\n2\nperson\n", made: "person" });
    await write(fence, "quiet", "agent");
    for (const name of ["busy", "made"]) await expect(write(fence, name, "")).rejects.toThrow("since you began");
    await fence.write(join(cwd, "busy"), "one\n2\nperson\n", { basedOn: Buffer.from(read("busy")) });
    await expect(write(fence, "busy", "one\n2\n"), "an edit does not show it the rest").rejects.toThrow();
    expect(contents(cwd)).toEqual({ quiet: "agent", busy: "one\n2\nperson\n", made: "person" });
  });

  test("follows its own shell's change to a file, but not a person's made while the shell ran", async () => {
    const { enter, cwd, read } = setUp({ own: "1", other: "1" }, { git: true });
    const fence = await enter();
    for (const name of ["own", "other"]) await look(fence, name);
    await fence.exec(["sh", "-c", "echo 2 > own; echo ready"], {
      onOutput: () => writeFiles(cwd, { other: "person" }),
    });
    await write(fence, "own", "3");
    await expect(write(fence, "other", "3")).rejects.toThrow("has changed");
    await shell(fence, "cat other");
    await write(fence, "other", "person and agent");
    expect([read("own"), read("other")]).toEqual(["3", "person and agent"]);
  });

  test("keeps permissions, owner and symbolic links, and leaves other hard links as they were", async () => {
    const { enter, cwd } = setUp({ script: "", target: "", shared: "old" });
    chmodSync(join(cwd, "script"), 0o751);
    if (process.getuid() === 0) chownSync(join(cwd, "script"), 1234, 5678);
    symlinkSync("target", join(cwd, "link"));
    linkSync(join(cwd, "shared"), join(cwd, "alias"));
    const { mode, uid, gid } = statSync(join(cwd, "script"));
    const fence = await enter();
    for (const name of ["script", "link", "shared", "/dev/null"]) await write(fence, name, "new");
    expect(statSync(join(cwd, "script"))).toMatchObject({ mode, uid, gid });
    expect(lstatSync("/dev/null").isCharacterDevice()).toBe(true);
    expect(contents(cwd)).toEqual({ script: "(x) new", link: "-> target", target: "new", shared: "new", alias: "old" });
  });

  test("is in the journal, synced, before the file changes", async () => {
    const project = setUp({ a: "old" });
    const seen = [];
    project.append = ({ event }, durable) => seen.push([event, durable, project.read("a")]);
    await write(await project.enter(), "a", "new");
    expect(seen).toContainEqual(["intent", true, "old"]);
    expect(seen.at(-1)).toEqual(["changed", false, "new"]);
  });
});

const BEFORE = { a: "a\n", b: "b\n", "gone/x": "x", file: "f" };
const AFTER = { a: "a\nonce\n", b: "b\nonce\n", "new/deep/y": "y\n", "file/inner": "" };
const SCRIPT = "echo once | tee -a a b; rm -r gone file; mkdir -p new/deep file; echo y > new/deep/y; : > file/inner";
const NO_SPACE = () => Object.assign(new Error("ENOSPC: no space left on device"), { code: "ENOSPC" });

/** Calls `onPoint` before each journal entry and file operation of the project's next process. */
function intercept(project, onPoint) {
  const { append } = project;
  project.append = (entry) => {
    onPoint(entry.event);
    append(entry);
  };
  const wrap = ([name, operation]) => [
    name,
    (...args) => {
      onPoint(name, String(args[1] ?? args[0]));
      return operation(...args);
    },
  ];
  project.reopen(Object.fromEntries(Object.entries(fileOperations).map(wrap)));
  return async () => {
    project.append = append;
    project.reopen();
    await project.workspace.recover();
  };
}

/** Each gives the work that is repeated after a fault, and that says whether it is done. */
const WRITERS = {
  async "a delivery"(project) {
    await project.sh(SCRIPT, { trees: [tree("t")] });
    await project.workspace.seal([tree("t")]);
    return async () => (await project.deliver(tree("t"))).status === "applied";
  },
  async "a sandboxed command"(project) {
    return async () => {
      const outcome = await project.sh(SCRIPT, { attempt: 0, writes: paths("**") });
      if (outcome.pause) throw new Error(outcome.pause);
      return outcome.result?.stdout === "once\n";
    };
  },
};

describe.each(Object.keys(WRITERS))("%s", (writer) => {
  /** Tries a fault at each point in turn, until one past the last. */
  async function atEachPoint(isLasting, afterFault) {
    const points = new Set();
    for (let faulty = 0, count = 1; count > faulty; faulty++) {
      const project = setUp(BEFORE, { git: true });
      const work = await WRITERS[writer](project);
      let point: string;
      count = 0;
      const resume = intercept(project, (name) => {
        if (count++ === faulty) point = name;
        if (count === faulty + 1 || (isLasting && count > faulty)) throw NO_SPACE();
      });
      const outcome = await work().catch((error) => error);
      afterFault(project, outcome, point);
      await resume();
      expect(await work(), point).toBe(true);
      expect([contents(project.cwd), readdirSync(project.cwd).sort()], point).toEqual([
        AFTER,
        [".git", "a", "b", "file", "new"],
      ]);
      points.add(point);
      if (point === undefined) break;
      count = Number.POSITIVE_INFINITY;
    }
    expect([...points]).toEqual(
      expect.arrayContaining(["stage", "intent", "remove", "makeFolder", "place", "changed"]),
    );
  }

  sandboxTest("is made exactly once after a crash at any point", () => atEachPoint(true, () => {}), {
    linuxOnly: true,
  });

  sandboxTest(
    "pauses with all or nothing made when the disk is full at any point",
    () =>
      atEachPoint(false, ({ cwd }, outcome, point) => {
        if (outcome === true) return;
        expect(outcome.message, point).toMatch(/no space/);
        if (point !== "changed") expect(contents(cwd), point).toEqual(BEFORE);
      }),
    { linuxOnly: true },
  );
});

test("a backup that cannot be deleted at once is deleted when the run ends", async () => {
  const project = setUp({ a: "old" });
  let hasFailed = false;
  intercept(project, (point) => {
    if (point !== "discard" || hasFailed) return;
    hasFailed = true;
    throw NO_SPACE();
  });
  const fence = await project.enter();
  for (const name of ["a", "b"]) await write(fence, name, "new");
  await project.workspace.close({ keepWorktrees: false });
  expect(contents(project.cwd)).toEqual({ a: "new", b: "new" });
});

test("a new file that someone renames after a crash is not delivered again", async () => {
  const project = setUp({}, { git: true });
  await project.sh("echo once > new", { trees: [tree("t")] });
  await project.workspace.seal([tree("t")]);
  const resume = intercept(project, (point) => {
    if (point === "changed") throw new Error("killed");
  });
  await expect(project.deliver(tree("t"))).rejects.toThrow();
  renameSync(join(project.cwd, "new"), join(project.cwd, "renamed"));
  await resume();
  expect(await project.deliver(tree("t"))).toMatchObject({ status: "conflict", partial: true });
  expect(contents(project.cwd)).toEqual({ renamed: "once\n" });
});

describe("after a crash between two files of a delivery", () => {
  async function crashed() {
    const project = setUp(BEFORE, { git: true });
    await WRITERS["a delivery"](project);
    let isDead = false;
    const resume = intercept(project, (point, path) => {
      isDead ||= point === "place" && path.endsWith("/b");
      if (isDead) throw new Error("killed");
    });
    await expect(project.deliver(tree("t"))).rejects.toThrow();
    expect(contents(project.cwd)).toMatchObject({ a: "a\nonce\n", b: "b\n" });
    const after = async (edits) => {
      writeFiles(project.cwd, edits);
      await resume();
      return [await project.deliver(tree("t")), contents(project.cwd)];
    };
    return { ...project, after };
  }

  test("an edit to a file that was delivered stays, and the rest is finished", async () => {
    const { after } = await crashed();
    expect(await after({ a: "a\nonce\nperson\n" })).toEqual([
      expect.objectContaining({ status: "applied" }),
      { ...AFTER, a: "a\nonce\nperson\n" },
    ]);
  });

  test("an edit to a file that was not stays, and the rest is undone", async () => {
    const { after } = await crashed();
    expect(await after({ b: "person\n" })).toEqual([
      expect.objectContaining({ status: "conflict", message: expect.stringContaining("None of its") }),
      { ...BEFORE, b: "person\n" },
    ]);
  });

  test("edits to both stay, and the delivery says that it is partial", async () => {
    const { after } = await crashed();
    const edits = { a: "a\nonce\nperson\n", b: "person\n" };
    expect(await after(edits)).toEqual([expect.objectContaining({ partial: true }), { ...BEFORE, ...edits }]);
  });

  test("a removed file whose place was taken is kept beside it", async () => {
    const { after } = await crashed();
    const edits = { "gone/x": "person", b: "person\n" };
    expect(await after(edits)).toEqual([
      expect.objectContaining({ partial: true, message: expect.stringContaining(".ultra-backup") }),
      { ...BEFORE, ...edits, "x.ultra-backup": "x" },
    ]);
  });

  test("it is still made once if someone has deleted its temporary files", async () => {
    const { after, cwd } = await crashed();
    for (const name of readdirSync(cwd)) if (name.startsWith(".ultra-")) rmSync(join(cwd, name));
    expect(await after({})).toEqual([expect.objectContaining({ status: "applied" }), AFTER]);
  });
});

test.each([true, false])("a person's edit is told from the run's own after a crash (in git: %s)", async (git) => {
  const project = setUp({ kept: "1", edited: "1", reverted: "1", built: "1", other: "1" }, { git });
  project.append({ type: "workspace", event: "files", fingerprint: await project.workspace.fingerprint() });
  const fence = await project.enter();
  for (const name of ["kept", "edited", "reverted"]) await write(fence, name, "run");
  await shell(fence, "echo run > built");
  writeFiles(project.cwd, { edited: "person", reverted: "1", other: "person" });
  project.reopen();
  const expected = git ? ["edited", "other", "reverted"] : ["edited", "reverted"];
  expect(await project.workspace.changedByOthers(NO_EXCEPTIONS)).toEqual(expected);
});

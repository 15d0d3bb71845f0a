import { randomUUID } from "node:crypto";
import { existsSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { git, writeFiles } from "../support/git.ts";
import {
  contents,
  isRunning,
  leave,
  look,
  PATIENTLY,
  paths,
  sandboxTest,
  setUp,
  sharing,
  shell,
  write,
} from "./harness.ts";

const linuxTest = (name, body) => sandboxTest(name, body, { linuxOnly: true });

/** A point in a script at which it waits for the test. It needs no write, so that a confined script can use it too. */
function gate({ outside }) {
  const name = randomUUID();
  return {
    script: `sh -c 'until [ -e "$0" ]; do sleep 0.02; done' '${outside}/'${name.slice(0, 8)}'${name.slice(8)}'`,
    reached: () => vi.waitFor(() => expect(isRunning(name)).toBe(true), PATIENTLY),
    open: () => writeFiles(outside, { [name]: "" }),
  };
}

describe.each([
  ["with a write set", { writes: paths("**") }],
  ["beside siblings", sharing("0")],
])("a command %s is dropped, with none of its changes made,", (_, job) => {
  for (const [what, script, interfere] of [
    ["it edits was edited", "echo x >> src/a", (cwd) => writeFiles(cwd, { "src/a": "person\n" })],
    ["it edits got the same edit", "echo x >> src/a", (cwd) => writeFiles(cwd, { "src/a": "a\nx\n" })],
    ["it edits was moved", "sed -i s/a/x/ src/a", (cwd) => renameSync(join(cwd, "src/a"), join(cwd, "moved"))],
    [
      "it edits was in a folder that is gone",
      "echo x >> src/a",
      (cwd) => rmSync(join(cwd, "src"), { recursive: true }),
    ],
    ["it moves was moved", "mv src/a src/b", (cwd) => renameSync(join(cwd, "src/a"), join(cwd, "moved"))],
    ["it removes was edited", "rm -r src", (cwd) => writeFiles(cwd, { "src/a": "person\n" })],
    ["it makes was made", "echo x > new", (cwd) => writeFiles(cwd, { new: "person\n" })],
  ]) {
    linuxTest(`if a file that ${what} meanwhile`, async () => {
      const project = setUp({ "src/a": "a\n" }, { git: true });
      const pause = gate(project);
      const running = project.sh(`${script}; touch bystander; ${pause.script}`, job);
      await pause.reached();
      interfere(project.cwd);
      const before = contents(project.cwd);
      pause.open();
      const { problem, changed } = await running;
      expect([problem?.code, changed, contents(project.cwd)]).toEqual(["conflict", undefined, before]);
    });
  }
});

describe("shells that run at once in one tree", () => {
  async function overlap(project, first, second) {
    const pause = gate(project);
    const running = project.sh(`${first}; ${pause.script}`, sharing("0"));
    await pause.reached();
    const other = await project.sh(second, sharing("1"));
    pause.open();
    return [await running, other];
  }

  linuxTest("do not see each other's unfinished work, and each has its own changes", async () => {
    const project = setUp({}, { git: true });
    const outcomes = await overlap(project, "touch one ../beside", "test ! -e one; test -e ../beside; touch two");
    expect(outcomes).toMatchObject([{ changed: ["one"] }, { result: { ok: true }, changed: ["two"] }]);
  });

  linuxTest("cannot both change a file", async () => {
    const project = setUp({ a: "" }, { git: true });
    const outcomes = await overlap(project, "echo 0 >> a", "echo 1 >> a");
    expect(outcomes).toMatchObject([{ problem: { code: "conflict" } }, { status: "completed" }]);
    expect(project.read("a")).toBe("1\n");
  });

  linuxTest("may both fill a cache, which counts as no change", async () => {
    const project = setUp({ ".gitignore": "target/", "target/CACHEDIR.TAG": "" }, { git: true });
    const build = "mkdir -p __pycache__; echo $$ | tee target/out __pycache__/m.pyc";
    const [late, early] = await overlap(project, build, build);
    expect(late).toMatchObject({ status: "completed", discarded: ["__pycache__/m.pyc", "target/out"] });
    expect([late.changed, early.changed, project.read("target/out")]).toEqual([
      undefined,
      undefined,
      early.result.stdout,
    ]);
  });

  linuxTest("commit to the real repository", async () => {
    const { sh, cwd } = setUp({ a: "" }, { git: true });
    const { changed } = await sh(
      "echo 1 > a; git -c user.name=T -c user.email=t@example.invalid commit -qam Mine",
      sharing("0"),
    );
    expect([changed, git(cwd, "log", "-1", "--format=%s"), git(cwd, "status", "-s")]).toEqual([
      [".git", "a"],
      "Mine\n",
      "",
    ]);
  });

  linuxTest("tell an agent of a conflict, and it can run the command again", async () => {
    const project = setUp({ a: "" });
    const [fence, pause] = [await project.enter(sharing("0")), gate(project)];
    const script = `echo agent >> a; ${pause.script}`;
    const running = shell(fence, script);
    await pause.reached();
    writeFiles(project.cwd, { a: "person\n" });
    pause.open();
    expect(await running).toEqual({ exitCode: 1, output: expect.stringContaining("None of its changes were made") });
    await shell(fence, script);
    expect([(await leave(fence)).status, project.read("a")]).toEqual(["completed", "person\nagent\n"]);
  });

  linuxTest("keep what an agent's background process writes, until the job ends", async () => {
    const project = setUp();
    const [fence, first, last] = [await project.enter(sharing("0")), gate(project), gate(project)];
    await shell(
      fence,
      `(echo started; touch lock; ${first.script}; echo served; rm lock; ${last.script}) > log 2>&1 &`,
    );
    await first.reached();
    expect([await look(fence, "log"), existsSync(join(project.cwd, "lock"))]).toEqual(["started\n", true]);
    first.open();
    await last.reached();
    expect((await leave(fence)).status).toBe("completed");
    expect(contents(project.cwd)).toEqual({ log: "started\nserved\n" });
    await vi.waitFor(() => expect(isRunning(project.outside)).toBe(false), PATIENTLY);
  });

  linuxTest("change nothing if they are interrupted", async () => {
    const project = setUp();
    const [cancel, pause] = [new AbortController(), gate(project)];
    const running = project.run(["sh", "-c", `touch a; ${pause.script}`], { writes: paths("a") }, cancel.signal);
    await pause.reached();
    cancel.abort();
    expect([await running, contents(project.cwd)]).toEqual([{ status: "interrupted" }, {}]);
    expect(project.entries.map(({ event }) => event)).not.toContain("unconfined");
  });
});

describe("with no sandbox", () => {
  test("programs take turns, so none loses another's edit", async () => {
    const { sh, read } = setUp({ a: "" }, { sandbox: false });
    const append = (mark) => sh(`v=$(cat a); sleep 0.05; echo "$v"${mark} > a`, { writes: paths(mark) });
    await Promise.all(["1", "2", "3"].map(append));
    expect([...read("a").trim()].sort()).toEqual(["1", "2", "3"]);
  });

  test("a guarded write waits for a running program, and for what that left in the background", async () => {
    const project = setUp({ a: "old\n" }, { sandbox: false });
    const [agent, other, pause] = [await project.enter(), await project.enter(), gate(project)];
    await look(agent, "a");
    await shell(other, `(v=$(cat a); ${pause.script}; echo "$v shell" > a) > /dev/null 2>&1 &`);
    await pause.reached();
    await write(other, "own", "");
    const writing = write(agent, "a", "agent\n");
    pause.open();
    await expect(writing).rejects.toThrow("has changed");
    expect([project.read("a"), (await leave(other)).changed]).toEqual(["old shell\n", ["a", "own"]]);
  });

  test.each([
    ["names is put back", "echo second > notes", "first", "second\n"],
    ["only adds to, as a person might have, stays so", "printf '\\nsecond' >> notes", "first\nsecond", "first"],
    ["reaches otherwise is kept aside", "echo second | tee no*", "second\n", "first"],
  ])("a sibling's file that a program %s", async (_, script, inTree, aside) => {
    const { enter, sh, read } = setUp({}, { sandbox: false, git: true });
    await write(await enter(sharing("0")), "notes", "first");
    const { problem } = await sh(script, sharing("1"));
    const kept = readFileSync(/kept at (.*)/.exec(problem.message)[1], "utf8");
    expect([problem.code, read("notes"), kept]).toEqual(["conflict", inTree, aside]);
  });
});

sandboxTest("no more programs run at once than the limit", async () => {
  const project = setUp({}, { maxPrograms: 2 });
  const pause = gate(project);
  let started = 0;
  const run = async () => {
    const fence = await project.enter({ writes: { kind: "nothing", declared: false } });
    await fence.exec(["sh", "-c", pause.script], { onStart: () => started++, onOutput() {} });
    await leave(fence);
  };
  const all = Promise.all([1, 2, 3, 4].map(run));
  await pause.reached();
  await vi.waitFor(() => expect(started).toBe(2), PATIENTLY);
  pause.open();
  await all;
  expect(started).toBe(4);
});

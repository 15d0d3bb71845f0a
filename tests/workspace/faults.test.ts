// Whole runs that meet `kill -9`, another run, or a disk that is really full.
import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { start, startUltra, ULTRA } from "../support/cli.ts";
import { writeFiles } from "../support/git.ts";
import { call, HANG, turns, UNAUTHORIZED } from "../support/model-server.ts";
import { fanout, project, shell, single, WORKTREE } from "./command-line.ts";
import { contents, isRunning, PATIENTLY, sandboxTest } from "./harness.ts";

const linuxTest = (name, body) => sandboxTest(name, body, { linuxOnly: true });
const until = (holds) => vi.waitUntil(holds, PATIENTLY);

describe.runIf(process.platform === "linux")("no process outlives its run", () => {
  const DAEMONS = `setsid sh -c 'sleep 600; :' "$0-daemon" > /dev/null 2>&1 & env -i sh -c 'sleep 600; :' "$0-bare" &`;

  test("when it ends", async () => {
    const [{ run }, word] = [await project({}), randomUUID()];
    const started = `until pgrep -f "$0-[d]aemon"; do sleep 0.02; done`;
    expect((await run([single(shell(`${DAEMONS} ${started}`, word))])).status).toBe("completed");
    expect(isRunning(word)).toBe(false);
  });

  for (const [how, step, phase] of [
    ["alone", {}, { concurrency: 1 }],
    ["in a private view", {}, { writeIsolation: "One file each." }],
    ["in the sandbox", { writes: ["a"] }, {}],
  ]) {
    linuxTest(`after kill -9 of a command that runs ${how}`, async () => {
      const [{ start, save, env }, word] = [await project({}), randomUUID()];
      const { child } = start([
        "run",
        save([fanout([word], { ...shell(`${DAEMONS} wait`, "{item}"), ...step }, phase)]),
      ]);
      await until(() => isRunning(`${word}-daemon`) && isRunning(`${word}-bare`));
      child.kill("SIGKILL");
      await until(() => !isRunning(word) && readdirSync(env.TMPDIR).every((name) => !name.startsWith("ultra-")));
    });
  }

  test("and a resume ends them if the watchdog was killed too", async () => {
    const [{ start, save, resume, root }, word] = [await project({}), randomUUID()];
    const script = `test -e "$1" || { touch "$1"; setsid sh -c 'sleep 600; :' "$0-daemon"; }`;
    const { child, ended } = start(["run", save([single(shell(script, word, join(root, "mark")))])]);
    await until(() => isRunning(`${word}-daemon`));
    const watchdog = execFileSync("pgrep", ["-P", String(child.pid), "-f", "ultra-watchdog"], { encoding: "utf8" });
    process.kill(Number(watchdog), "SIGKILL");
    child.kill("SIGKILL");
    await ended;
    expect(isRunning(word)).toBe(true);
    await resume("--explain").catch(() => {});
    expect(isRunning(word)).toBe(false);
  });
});

describe("runs in one project", () => {
  const HOLD = 'v=$(cat "$0"); touch "$1.began"; until [ -e "$1" ]; do sleep 0.02; done; echo "$v first" > "$0"';

  async function holdAndJoin(files) {
    const { start, save, cwd, root, env } = await project(files);
    writeFiles(cwd, { "sub/a": "old\n" });
    const go = join(root, "go");
    const first = start(["run", save([single(shell(HOLD, "sub/a", go))])]);
    await until(() => existsSync(`${go}.began`));
    const elsewhere = { ...env, PI_CODING_AGENT_DIR: join(root, "other-agent"), TMPDIR: root };
    const workflow = save([single(shell("echo second >> a"))], "second");
    const second = startUltra(["run", workflow, "--json"], { cwd: join(cwd, "sub"), env: elsewhere });
    const claims = () =>
      readdirSync(`/tmp/ultra-locks-${process.getuid()}`).filter((name) => name.startsWith("claim."));
    await until(() => claims().filter((name) => claimedFolder(name).startsWith(cwd)).length === 2);
    return { first, second, cwd, release: () => writeFiles(root, { go: "" }) };
  }

  test.each([
    ["in git", {}],
    ["outside git", undefined],
  ])("take turns %s, whatever their folder, agent folder and TMPDIR", async (_, files) => {
    const { first, second, cwd, release } = await holdAndJoin(files);
    release();
    expect([(await first.ended).status, (await second.ended).status]).toEqual([0, 0]);
    expect(contents(cwd)).toEqual({ "sub/a": "old first\nsecond\n" });
  });

  test("go on when the one whose turn it is gets kill -9", async () => {
    const { first, second, cwd } = await holdAndJoin({});
    first.child.kill("SIGKILL");
    expect([(await second.ended).status, contents(cwd)]).toEqual([0, { "sub/a": "old\nsecond\n" }]);
  });

  test("can be cancelled while they wait", async () => {
    const { first, second, release } = await holdAndJoin({});
    second.child.kill("SIGINT");
    expect(JSON.parse((await second.ended).stdout).status).toBe("cancelled");
    release();
    await first.ended;
  });

  test("do not wait for the command that started them", async () => {
    const { run, save, cwd } = await project({});
    const inner = save([single(shell("echo inner > a"))], "inner");
    const { status } = await run([single({ command: [process.execPath, ULTRA, "run", inner] })]);
    expect([status, contents(cwd)]).toEqual(["completed", { a: "inner\n" }]);
  });
});

function claimedFolder(name) {
  try {
    return readlinkSync(`/tmp/ultra-locks-${process.getuid()}/${name}`);
  } catch {
    return "";
  }
}

for (const which of ["long", "missing"]) {
  sandboxTest(`a ${which} TMPDIR does not stop a run`, async () => {
    const { run, root, cwd } = await project({});
    const TMPDIR = join(root, "t".repeat(200));
    if (which === "long") mkdirSync(TMPDIR);
    const look = single({ command: ["true"], writes: [] }, { id: "look" });
    const { status } = await run([look, single({ ...shell("echo 1 > a"), writes: ["a"] })], [], { TMPDIR });
    expect([status, contents(cwd)]).toEqual(["completed", { a: "1\n" }]);
  });
}

describe("a worktree keeps its ignored files, commits and stash", () => {
  const git = "git -c user.name=T -c user.email=t@example.invalid";
  const build = `echo built > out; echo 1 > a; ${git} commit -qam Mine; echo 2 > a; ${git} stash -q`;
  const check = "cat out; git log -1 --format=%s; git stash list | wc -l";
  const script =
    (between) =>
    ({ toolResults }) =>
      [call("bash", { command: build }), between, "Done."][toolResults.length];

  async function expectIntact({ server, resume, cwd, worktreesLeft }) {
    server.script = script(call("bash", { command: check }));
    const { status, reason } = await resume();
    expect(status, reason).toBe("completed");
    expect(server.requests.at(-1).toolResults[1].split(/\s+/, 3)).toEqual(["built", "Mine", "1"]);
    expect([contents(cwd).a, worktreesLeft()]).toEqual(["1\n", []]);
  }

  test.each(["SIGTERM", "SIGKILL"])("across %s", async (signal) => {
    const stopped = await project({ a: "", ".gitignore": "out" }, script(HANG));
    const { child, ended } = stopped.start([
      "run",
      stopped.save([single({ prompt: "Go", tools: ["bash"] }, WORKTREE)]),
    ]);
    await stopped.server.received(2);
    child.kill(signal);
    await ended;
    await expectIntact(stopped);
  });

  test("when its provider drops the agent and the run pauses", async () => {
    const paused = await project({ a: "", ".gitignore": "out" }, script(UNAUTHORIZED));
    const work = fanout([1, 2, 3, 4, 5], { prompt: "Do {item}", tools: ["bash"] }, WORKTREE);
    expect((await paused.run([work])).status).toBe("paused");
    await expectIntact(paused);
    const checks = paused.server.requests.filter(({ toolResults }) => toolResults.length === 2);
    expect(checks.map(({ toolResults }) => toolResults[1].split("\n")[0])).toEqual(Array(5).fill("built"));
  });
});

test("an edit whose result a crash kept from the transcript is not made again", async () => {
  const edit = call("edit", { path: "a", edits: [{ oldText: "a\n", newText: "a\nonce\n" }] });
  const { run, resume, server, cwd } = await project({ a: "a\n" }, turns(edit));
  await run([single({ prompt: "Go", tools: ["edit"] })], [], {
    NODE_OPTIONS: `--import=${new URL("crash-in-delivery.js", import.meta.url)}`,
    CRASH_BEFORE: join(cwd, "a"),
  });
  const answers = [edit, "Done."];
  server.script = () => answers.shift();
  expect([(await resume()).status, contents(cwd)]).toEqual(["completed", { a: "a\nonce\n" }]);
  expect(server.requests.at(-1).last).toContain("already made its changes");
});

describe.each([
  ["in the project", {}],
  ["in a worktree", WORKTREE],
])("an unconfined shell %s that kill -9 cut short", (_, phase) => {
  test.each([
    ["is not repeated unawares if it had written", "echo once >> a; WAIT"],
    ["is repeated if it had not", "WAIT; echo once >> a"],
  ])("%s", async (_, text) => {
    const { start, save, resume, server, cwd, root } = await project({ a: "" }, turns());
    const mark = join(root, "mark");
    const command = call("bash", { command: text.replace("WAIT", `test -e ${mark} || { touch ${mark}; sleep 600; }`) });
    const answers = [command, command, "Done."];
    server.script = () => answers.shift();
    const { child, ended } = start(["run", save([single({ prompt: "Go", tools: ["bash"] }, phase)])]);
    await until(() => existsSync(mark));
    child.kill("SIGKILL");
    await ended;
    expect([(await resume("--force")).status, contents(cwd)]).toEqual(["completed", { a: "once\n" }]);
  });
});

describe("a full disk pauses the run, which then resumes with each write made once,", () => {
  const BIG = "echo once >> a; head -c 600000 /dev/zero > big";
  const confined = single({ ...shell(BIG), writes: ["a", "big"] });
  const DRIVER = `cp -a "$0" "$0.copy"; exec bwrap --dev-bind / / --size 4000000 --tmpfs "$0" --chdir "$PWD" sh -c '
    cp -a "$0.copy/." "$0"; head -c 3600000 /dev/zero > "$0/filler"
    "$@" run test --json > "$0.first"; cp -a . "$0.paused"
    rm "$0/filler"; "$@" resume last --json --force $REDO > "$0.second"; cp -a . "$0.resumed"' "$0" "$@"`;

  for (const [what, folder, phase, { files = {}, redo = "" } = {}] of [
    ["in a tool's write", "project", single({ prompt: "Go", tools: ["write", "bash"], writes: ["a", "big"] })],
    ["when a sandbox's changes are copied in", "project", confined],
    ["in a delivery", "project", single(shell(BIG), WORKTREE)],
    ["in the sandbox's own folder", "tmp", confined],
    [
      "when a worktree is made",
      "agent",
      single(shell("echo once >> a"), WORKTREE),
      { files: { big: "\0".repeat(600_000) } },
    ],
    ["when a patch is saved", "agent", single(shell("echo once >> a; head -c 150000 /dev/urandom > big"), WORKTREE)],
    [
      "under an unconfined command",
      "project",
      single(shell("head -c 600000 /dev/zero > big; echo once >> a")),
      { redo: "--redo work" },
    ],
  ]) {
    linuxTest(what, async () => {
      const big = call("write", { path: "big", content: "x".repeat(600_000) });
      const script = ({ toolResults }) => {
        const done = toolResults.filter((result) => !/is full|abort|No result/i.test(result)).length;
        return [big, call("bash", { command: "echo once >> a" }), "Done."][done];
      };
      const { save, root, cwd, env } = await project({ a: "old\n", ".gitignore": "filler", ...files }, script);
      save([phase]);
      const disk = join(root, folder);
      await start(["sh", "-c", DRIVER, disk, process.execPath, ULTRA], { cwd, env: { ...env, REDO: redo } }).ended;
      const [first, second] = ["first", "second"].map((name) => JSON.parse(readFileSync(`${disk}.${name}`, "utf8")));
      expect(first).toMatchObject({ status: "paused", reason: expect.stringMatching(/disk is full|ENOSPC/) });
      const paused = contents(`${disk}.paused`);
      expect([paused.a, Object.keys(paused).filter((name) => name.includes(".ultra-"))]).toEqual(["old\n", []]);
      const resumed = contents(`${disk}.resumed`);
      expect([second.status, resumed.a, resumed.big.length >= 150_000]).toEqual(["completed", "old\nonce\n", true]);
    });
  }
});

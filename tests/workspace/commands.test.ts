import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { writeFiles } from "../support/git.ts";
import { isRunning, leave, NOTHING, PATIENTLY, paths, sandboxTest, setUp, sharing, write } from "./harness.ts";

const node = (script, ...args) => [process.execPath, "-e", script, ...args];

describe.each([
  ["unconfined", test, {}],
  ["read-only", sandboxTest, { writes: NOTHING }],
  ["with a set", sandboxTest, { writes: paths("out") }],
])("a command, %s,", (_, test, job) => {
  test("gets each value as one argument, and gives its output and exit code", async () => {
    const values = ["two words", "$(touch x); *", "", "é\n"];
    const script =
      "console.log(JSON.stringify(process.argv.slice(1)) + '\\r\\n\\n end'); console.error('e'); process.exitCode = 3";
    const printed = JSON.stringify(values);
    expect(await setUp().run(node(script, ...values), job)).toEqual({
      status: "completed",
      result: { ok: false, exitCode: 3, stdout: `${printed}\r\n\n end\n`, stderr: "e\n", lines: [printed, " end"] },
    });
  });

  test("reads an empty input, and reports a signal as a shell would", async () => {
    const { result } = await setUp().sh("cat; kill -TERM $$", job);
    expect(result).toMatchObject({ ok: false, exitCode: 143 });
  });

  test("that cannot start is dropped, unlike one that exits with 127", async () => {
    const { run, sh } = setUp({ plain: "" });
    const notFound = { code: "session", message: 'The program "no-such-program" was not found', retryable: false };
    expect((await run(["no-such-program"], job)).problem).toMatchObject(notFound);
    expect((await run(["./plain"], job)).problem.message).toContain("Permission denied");
    expect((await run(["echo", "a\0b"], job)).problem.code).toBe("session");
    expect((await sh("no-such-program", job)).result.exitCode).toBe(127);
  });

  test("keeps 4 MiB whole, and is dropped past that", async () => {
    const { run } = setUp();
    const { result } = await run(node("process.stdout.write('é'.repeat(2 ** 21))"), job);
    expect(result.stdout === "é".repeat(2 ** 21)).toBe(true);
    const { problem } = await run(["yes"], job);
    expect(problem).toMatchObject({ code: "session", message: expect.stringContaining("more than 4 MiB") });
  });

  test("with a tail may print any amount, and keeps the end of both streams in order", async () => {
    const { sh } = setUp();
    const long = await sh("seq 900000; echo éa >&2; echo b; echo c >&2; exit 3", { ...job, tail: 7 });
    const stdout = "[Only the end of the output is shown.]\na\nb\nc\n";
    expect(long.result).toMatchObject({ exitCode: 3, stdout, stderr: "" });
    expect((await sh("echo a >&2", { ...job, tail: 2 })).result).toMatchObject({ stdout: "a\n", stderr: "" });
  });

  test("leaves nothing running when it exits", async () => {
    const word = randomUUID();
    const { result } = await setUp().sh(`sh -c 'sleep 600; : ${word}' & echo done`, job);
    expect(result.stdout).toBe("done\n");
    await vi.waitFor(() => expect(isRunning(word)).toBe(false), PATIENTLY);
  });

  test("is ended with all that it started on cancel, even if they ignore the request", async () => {
    const [word, cancel] = [randomUUID(), new AbortController()];
    const script = `trap '' TERM; sh -c 'sleep 600; :' "$0-child" & wait`;
    const running = setUp().run(["sh", "-c", script, word], job, cancel.signal);
    await vi.waitFor(() => expect(isRunning(`${word}-child`)).toBe(true), PATIENTLY);
    cancel.abort();
    expect(await running).toEqual({ status: "interrupted" });
    await vi.waitFor(() => expect(isRunning(word)).toBe(false), PATIENTLY);
  });
});

test("what an unconfined shell starts in the background lasts until its job ends", async () => {
  const word = randomUUID();
  const fence = await setUp().enter();
  await fence.exec(["sh", "-c", `sh -c 'sleep 600; : ${word}' &`], { onOutput() {} });
  expect(isRunning(word)).toBe(true);
  await leave(fence);
  await vi.waitFor(() => expect(isRunning(word)).toBe(false), PATIENTLY);
});

describe("the changes of an unconfined program", () => {
  const waitFor = (name) => `touch ../began-${name}; until [ -e ../${name} ]; do sleep 0.02; done`;
  const began = (outside, name) =>
    vi.waitFor(() => expect(existsSync(join(outside, `began-${name}`))).toBe(true), PATIENTLY);

  test("are found through git", async () => {
    const { sh } = setUp({ a: "1", b: "1", c: "1" }, { git: true });
    expect((await sh("echo 2 > a; rm b; touch c new")).changed).toEqual(["a", "b", "new"]);
    expect((await sh("echo 3 > a")).changed).toEqual(["a"]);
  });

  sandboxTest("leave out what a sibling wrote meanwhile", async () => {
    const { sh, enter, outside } = setUp({}, { git: true });
    const running = sh(`${waitFor("go")}; touch mine`, sharing("0"));
    await began(outside, "go");
    const sibling = await enter(sharing("1"));
    await write(sibling, "theirs", "");
    await write(sibling, "../go", "");
    expect(await running).toMatchObject({ status: "completed", changed: ["mine"] });
  });

  test("are told apart from those of another, which waits for its turn", async () => {
    const { sh, outside } = setUp({}, { git: true });
    const first = sh(`${waitFor("go")}; touch one`);
    await began(outside, "go");
    const second = sh("test -e one; touch two");
    writeFiles(outside, { go: "" });
    expect([(await first).changed, (await second).changed]).toEqual([["one"], ["two"]]);
  });

  test("are found outside git too, or said to be unknown in a large tree", async () => {
    const { sh, cwd } = setUp({ a: "1", b: "1", c: "1" });
    expect((await sh("echo 22 > a; rm b; mkdir d __pycache__; touch d/new __pycache__/x")).changed).toEqual([
      "a",
      "b",
      "d/new",
    ]);
    expect(await sh("cat c")).toEqual({ status: "completed", result: expect.anything() });
    for (let folder = 0; folder <= 20_000; folder++) mkdirSync(join(cwd, `f${folder}`));
    expect(await sh("true")).toMatchObject({ changesUnknown: true });
  });

  test("include a moved ref, and no ignored file", async () => {
    const { sh } = setUp({ ".gitignore": "*.log" }, { git: true });
    expect((await sh("touch x.log; git status; git log")).changed).toBeUndefined();
    expect((await sh("git tag v1")).changed).toEqual([".git"]);
    expect((await sh("git switch --detach")).changed).toEqual([".git"]);
  });

  test("drop it when they hit a sibling's file", async () => {
    const { sh } = setUp({}, { git: true, sandbox: false });
    await sh("echo 0 > a", sharing("fix/0"));
    const { problem } = await sh("echo 1 > a", sharing("fix/1"));
    expect(problem).toMatchObject({ code: "conflict", message: expect.stringContaining("a belongs to fix/0") });
  });

  test("are recorded when the sandbox is off", async () => {
    const { sh } = setUp({}, { git: true, sandbox: false });
    expect((await sh("touch stray", { writes: NOTHING })).changed).toEqual(["stray"]);
  });
});

describe.each([
  ["unconfined", test, {}],
  ["in a private view", sandboxTest, sharing("0")],
  ["with a set", sandboxTest, { writes: paths("app/out") }],
])("a full command, %s,", (_, test, job) => {
  test("gets its variables, any amount of input, and its folder", async () => {
    const { sh, cwd, read } = setUp({ "app/x": "" });
    const stdin = "é".repeat(2_000_000);
    const { result, changed } = await sh('wc -c > out; echo "$WORD $PWD"', {
      ...job,
      cwd: "./app/",
      env: { WORD: "$(x)" },
      stdin,
    });
    expect([result.stdout, changed, Number(read("app/out"))]).toEqual([`$(x) ${cwd}/app\n`, ["app/out"], 4_000_000]);
    expect((await sh("true", { ...job, stdin })).status).toBe("completed");
  });

  test("is ended at its timeout with all that it started, and shows the end of its output", async () => {
    const [word, { run }] = [randomUUID(), setUp()];
    const script = `trap '' TERM; echo first; echo last >&2; setsid sh -c 'sleep 600; :' "$0" & sleep 600`;
    // On a loaded machine a short timeout may pass before the program has printed.
    await vi.waitFor(async () => {
      const { problem } = await run(["sh", "-c", script, word], { ...job, timeout: 500 });
      expect(problem).toMatchObject({
        code: "timeout",
        message: expect.stringMatching(/0\.5 s.*\n(first\nlast|last\nfirst)$/s),
      });
    }, PATIENTLY);
    await vi.waitFor(() => expect(isRunning(word)).toBe(false), PATIENTLY);
  });
});

test.each([
  ["..", "is outside the working directory"],
  ["away", "is outside the working directory"],
  ["file", "is not a folder"],
  ["missing", "is not a folder"],
])("the folder %s is refused", async (folder, reason) => {
  const { enter, cwd, outside } = setUp({ file: "" });
  symlinkSync(outside, join(cwd, "away"));
  await expect(enter({ cwd: folder })).rejects.toThrow(reason);
});

test("output that must fit a schema is parsed, and drops the item only after exit code 0", async () => {
  const { sh } = setUp();
  const schema = { type: "object", required: ["n"], properties: { n: { type: "integer" } } };
  expect((await sh(`echo '{"n": 1}'; exit 3`, { schema })).result).toMatchObject({ ok: false, json: { n: 1 } });
  expect((await sh("echo crashed; exit 3", { schema })).result).toMatchObject({ ok: false, json: null });
  expect((await sh(`echo '{"n": "1"}'`, { schema })).problem).toMatchObject({
    code: "schema",
    message: expect.stringContaining("n"),
  });
  expect((await sh("echo prose", { schema })).problem).toMatchObject({ code: "schema", transcriptTail: "prose\n" });
});

test("a result has no terminal control codes, and git's file names are not escaped", async () => {
  const { sh } = setUp({ "é.md": "" }, { git: true });
  const { result } = await sh("printf '\\033[31mred\\033[0m\\a \\033]0;a title\\aa\\0b\\n'; git ls-files");
  expect(result.lines).toEqual(["red a\0b", "é.md"]);
});

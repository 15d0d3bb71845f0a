import { randomUUID } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { git, initRepository, writeFiles } from "../support/git.ts";
import { call, HANG, QUOTA_SPENT, turns } from "../support/model-server.ts";
import { fanout, project, shell, single, WORKTREE } from "./command-line.ts";
import { contents, isRunning, PATIENTLY, sandboxTest } from "./harness.ts";

const itemOf = ({ prompt }) => prompt.trim().split(/\s/).at(-1);
const write = (path, content) => ({ name: "write", args: { path, content } });

describe("Pi children", () => {
  test("are held to their sets, are told why, and the record says so", async () => {
    const { run, cwd, env, server } = await project({ a: "old", b: "old" }, (request) => {
      const edit = { name: "edit", args: { path: "b", edits: [{ oldText: "old", newText: "new" }] } };
      return request.turn > 1 ? "Done." : { calls: [write("a", "new"), edit, write("~/x", ""), write("new/c", "")] };
    });
    const { status, agents } = await run([single({ prompt: "Go", tools: ["edit", "write"], writes: ["a"] })]);
    expect([status, agents[0].changed]).toEqual(["completed", ["a"]]);
    expect(agents[0].refused.map(({ path }) => path).sort()).toEqual(["../home/x", "b", "new/c"]);
    expect(server.requests.at(-1).toolResults[1]).toContain("b is outside what this step may write (a)");
    expect([contents(cwd), contents(env.HOME)]).toEqual([{ a: "new", b: "old" }, {}]);
  });

  test("that write one file leave the first one's edit, and the second is dropped", async () => {
    const written = Promise.withResolvers();
    const { run, cwd } = await project({}, async (request) => {
      if (request.turn > 1) written.resolve();
      else if (itemOf(request) === "second") await written.promise;
      return request.turn > 1 ? "Done." : { calls: [write("shared", itemOf(request))] };
    });
    const step = { prompt: "You are {item}", tools: ["write"] };
    const { status, phases } = await run([fanout(["first", "second"], step, { writeIsolation: "One file each." })]);
    expect([status, contents(cwd)]).toEqual(["partial", { shared: "first" }]);
    expect(phases[0].failures).toMatchObject([{ item: "second", code: "conflict" }]);
  });

  sandboxTest("in a read-only fan-out cannot write with their shell", async () => {
    const { run, cwd, server } = await project({ a: "kept" }, turns(call("bash", { command: "cat a; rm a" }), "Done."));
    const { status } = await run([fanout([1, 2], { prompt: "Look at {item}", tools: ["read", "bash"] })]);
    expect([status, contents(cwd)]).toEqual(["completed", { a: "kept" }]);
    expect(server.requests.at(-1).toolResults[0]).toMatch(/kept.*(Read-only|not permitted)/s);
  });

  test("find their edits in their worktree after kill -9", async () => {
    const { start, save, resume, server, cwd, worktreesLeft } = await project(
      {},
      turns(call("write", { path: "a", content: "1\n" }), HANG),
    );
    const running = start(["run", save([fanout([1], { prompt: "Do {item}", tools: ["write", "bash"] }, WORKTREE)])]);
    await server.received(2);
    running.child.kill("SIGKILL");
    await running.ended;
    expect([contents(cwd), worktreesLeft().length]).toEqual([{}, 1]);
    server.script = ({ toolResults }) => (toolResults.length > 1 ? "Done." : call("bash", { command: "echo 2 >> a" }));
    expect((await resume()).status).toBe("completed");
    expect([contents(cwd), worktreesLeft()]).toEqual([{ a: "1\n2\n" }, []]);
  });
});

describe("commands, with no credentials,", () => {
  sandboxTest("run in item order when their sets turn out to overlap", async () => {
    const { run, cwd } = await project({});
    const list = single({ command: ["printf", "a\\n./a\\nb/../a\\n"], writes: [] }, { id: "list" });
    const append = fanout("{list.result.lines}", { ...shell('echo "$0" >> a', "{item}"), writes: ["{item}"] });
    const { status, usage } = await run([list, append]);
    expect([status, usage.cost, contents(cwd)]).toEqual(["completed", 0, { a: "a\n./a\nb/../a\n" }]);
  });

  test("end with the run when it is cancelled", async () => {
    const { start, save } = await project({});
    const word = randomUUID();
    const running = start(["run", save([single(shell(`sh -c 'sleep 600; :' "$0-child" & wait`, word))])]);
    await vi.waitFor(() => expect(isRunning(`${word}-child`)).toBe(true), PATIENTLY);
    running.child.kill("SIGINT");
    expect(JSON.parse((await running.ended).stdout).status).toBe("cancelled");
    await vi.waitFor(() => expect(isRunning(word)).toBe(false), PATIENTLY);
  });
});

describe("worktrees", () => {
  const appending = [fanout(["one", "two"], shell('echo "$0" >> log', "{item}"), WORKTREE)];

  test("are delivered in item order; a conflict keeps its patch, and a resume tries it again", async () => {
    const { run, resume, cwd, worktreesLeft } = await project({ log: "" });
    const { status, phases } = await run(appending);
    expect([status, contents(cwd), worktreesLeft()]).toEqual(["partial", { log: "one\n" }, []]);
    const [{ code, message }] = phases[0].failures;
    expect([code, readFileSync(/\/\S+\.patch/.exec(message)[0], "utf8")]).toEqual([
      "conflict",
      expect.stringContaining("+two"),
    ]);
    expect((await resume()).status).toBe("completed");
    expect(contents(cwd)).toEqual({ log: "one\ntwo\n" });
    expect(git(cwd, "status", "--short")).toBe(" M log\n");
  });

  test("nest through a call, also when the outer one is tried again", async () => {
    const { run, resume, save, cwd } = await project({ log: "" });
    save([fanout(["x"], shell('echo "$0" >> log', "{args.word}{item}"), WORKTREE)], "inner");
    const { status } = await run([fanout(["one", "two"], { workflow: "inner", args: { word: "{item}" } }, WORKTREE)]);
    expect([status, contents(cwd)]).toEqual(["partial", { log: "onex\n" }]);
    expect([(await resume()).status, contents(cwd)]).toEqual(["completed", { log: "onex\ntwox\n" }]);
  });

  async function crashedInDelivery() {
    const crashed = await project({ a: "", b: "", c: "", gone: "" });
    const script = 'if [ "$0" = small ]; then echo once >> c; else rm gone; echo once | tee -a a b; fi';
    await crashed.run([fanout(["small", "large"], shell(script, "{item}"), WORKTREE)], ["--concurrency", "1"], {
      NODE_OPTIONS: `--import=${new URL("crash-in-delivery.js", import.meta.url)}`,
      CRASH_BEFORE: join(crashed.cwd, "b"),
    });
    expect(contents(crashed.cwd)).toMatchObject({ a: "once\n", b: "", c: "once\n" });
    return crashed;
  }

  test("finish a delivery that a crash cut short, applying nothing twice", async () => {
    const { resume, cwd, worktreesLeft } = await crashedInDelivery();
    expect(await resume()).toMatchObject({ status: "completed" });
    expect([contents(cwd), worktreesLeft()]).toEqual([{ a: "once\n", b: "once\n", c: "once\n" }, []]);
  });

  test("undo a delivery that cannot be finished, and keep the person's edit", async () => {
    const { resume, cwd } = await crashedInDelivery();
    writeFiles(cwd, { b: "mine" });
    const { phases } = await resume("--force");
    expect(phases[0].failures).toMatchObject([{ code: "conflict", message: expect.stringContaining("None of its") }]);
    expect(contents(cwd)).toEqual({ a: "", b: "mine", c: "once\n", gone: "" });
  });

  test.each([
    ["outside a repository", () => {}, "is not in one"],
    ["before the first commit", (cwd) => git(cwd, "init"), "has none yet"],
    ["in an ignored folder", (cwd) => initRepository(join(cwd, ".."), { ".gitignore": "*" }), "ignores"],
  ])("are refused %s", async (_, prepare, reason) => {
    const { run, cwd } = await project();
    prepare(cwd);
    expect(await run(appending)).toMatchObject({ status: 2, stderr: expect.stringContaining(reason) });
    expect(contents(cwd)).toEqual({});
  });
});

test.runIf(process.platform === "linux")(
  "without a sandbox a run that needs one is refused, unless --unsandboxed",
  async () => {
    const { run, save, root } = await project();
    save([single({ command: [process.execPath, "--version"], writes: [] })], "inner");
    const phases = [single({ workflow: "inner" })];
    const refused = await run(phases, [], { PATH: root });
    expect(refused.status).toBe(2);
    expect(refused.stderr).toMatch(/inner\/work.*apt install bubblewrap.*--unsandboxed/s);
    expect((await run(phases, ["--unsandboxed"], { PATH: root })).status).toBe("completed");
  },
);

describe("a worktree item that starts again leaves its earlier changes out", () => {
  const writer = (prompt) => [fanout(["x"], { prompt, tools: ["write"] }, WORKTREE)];
  const writes = (path, end) => turns({ calls: [write(path, "")] }, end);

  test("when it was dropped", async () => {
    const { run, resume, server, cwd } = await project({}, writes("wreck", " "));
    expect((await run(writer("Do {item}"))).status).toBe("failed");
    server.script = writes("good", "Done.");
    expect([(await resume()).status, contents(cwd)]).toEqual(["completed", { good: "" }]);
  });

  test("when it was interrupted and its prompt has changed", async () => {
    const { run, resume, save, server, cwd } = await project({}, writes("wreck", QUOTA_SPENT));
    expect((await run(writer("Do {item}"))).status).toBe("paused");
    server.script = writes("good", "Done.");
    const { status } = await resume("--workflow", save(writer("Do {item} well")));
    expect([status, contents(cwd)]).toEqual(["completed", { good: "" }]);
  });

  test("when it is an interrupted command", async () => {
    const { start, resume, save, cwd, root } = await project({});
    const script = 'echo "$0" >> log; test -e "$1" || { touch "$1"; sleep 60; }';
    const mark = join(root, "mark");
    const { child, ended } = start(["run", save([fanout(["x"], shell(script, "{item}", mark), WORKTREE)])]);
    await vi.waitFor(() => readFileSync(mark), PATIENTLY);
    child.kill("SIGINT");
    await ended;
    expect([(await resume("--redo", "work")).status, contents(cwd)]).toEqual(["completed", { log: "x\n" }]);
  });
});

sandboxTest("calls that only read, each in a worktree, do not share one", async () => {
  const { run, save } = await project({});
  save([single({ ...shell("true", "{args.name}"), writes: [] }, WORKTREE)], "look");
  const calls = fanout(["a", "b"], { workflow: "look", args: { name: "{item}" } });
  const { path } = await run([calls, { ...calls, id: "again" }]);
  const started = readFileSync(join(path, "../journal.jsonl"), "utf8").match(/"trees":\[.*?\]/g);
  expect(new Set(started).size).toBe(4);
});

sandboxTest(
  "children in worktrees have one system prompt, and the project's path leads to their own files",
  async () => {
    const { run, cwd, server } = await project({ a: "old\n", ".gitignore": ".env", ".env": "ignored" }, (request) => {
      const path = join(cwd, itemOf(request));
      const steps = [
        call("write", { path, content: `${itemOf(request)}\n` }),
        call("bash", { command: `pwd; cat '${path}' .env` }),
        call("ls", { path: cwd }),
      ];
      return steps[request.toolResults.length] ?? "Done.";
    });
    const step = { prompt: "Make {item}", tools: ["write", "bash", "ls"] };
    expect((await run([fanout(["one", "two"], step, WORKTREE)])).status).toBe("completed");
    expect([...new Set(server.requests.map(({ system }) => system))]).toEqual([expect.stringContaining(cwd)]);
    const { toolResults } = server.requests.findLast((request) => itemOf(request) === "one");
    expect(toolResults[1]).toBe(`${cwd}\none\nignored`);
    expect([toolResults[2].includes("one"), toolResults[2].includes("two")]).toEqual([true, false]);
    expect(contents(cwd)).toMatchObject({ one: "one\n", two: "two\n" });
  },
);

test("the edited workflow of a resume is no change to the project", async () => {
  const { start, resume, write: save } = await project({});
  const ending = (program) => {
    const last = single({ command: [program] }, { id: "last", require: "{last.result.ok}" });
    return save("project/job.json", { name: "job", phases: [single({ command: ["true"] }), last] });
  };
  await start(["run", ending("false")]).ended;
  ending("true");
  expect((await resume("--workflow", "job.json")).status).toBe("completed");
});

test.each([
  ["null", "out/{args.value}", null, "is null"],
  ["a null in a list", "{args.value}", ["a", null], "is null"],
  ["a NUL", "{args.value}", "a\0b", "holds a NUL"],
  ["too much", "{args.value}", "x".repeat(3_000_000), "longer than the system allows"],
])("a command that is given %s does not start, and says why", async (_, entry, value, message) => {
  const { run, cwd, write: save } = await project({});
  const flags = ["--args", `@${save("args.json", { value })}`];
  const { phases } = await run([single({ command: ["mkdir", "-p", entry] })], flags);
  expect(phases[0].failures).toMatchObject([{ code: "session", message: expect.stringContaining(message) }]);
  expect(readdirSync(cwd)).toEqual([".git"]);
});

test("a patch that was not applied is not listed as a change", async () => {
  const { run } = await project({ log: "" });
  const { agents } = await run([fanout(["a", "b"], shell('echo "$0" >> log', "{item}"), WORKTREE)]);
  expect(agents).toMatchObject([{ changed: ["log"] }, { problem: { code: "conflict" }, changed: [] }]);
});

test("a call whose patch did not apply stays dropped when only its last step runs again", async () => {
  const { run, resume, save, cwd } = await project({ log: "" });
  save([single(shell('echo "$0" >> log', "{args.line}")), single({ command: ["true"] }, { id: "check" })], "append");
  const calls = fanout(["a", "b"], { workflow: "append", args: { line: "{item}" } }, WORKTREE);
  await run([calls, single(shell("cp log copy"), { id: "last" })]);
  const { status, phases } = await resume("--redo", "work/check", "--redo", "last");
  expect([status, contents(cwd)]).toEqual(["partial", { log: "a\n", copy: "a\n" }]);
  expect(phases[0].failures).toMatchObject([{ item: "b", code: "conflict" }]);
});

import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { start, startUltra, ULTRA, ultra } from "../support/cli.ts";
import { HANG, type ModelServer, startModelServer, UNAUTHORIZED } from "../support/model-server.ts";
import { needProgram, needSandbox } from "../support/needs.ts";
import { ANSWER_COST, createScratch, type Scratch } from "../support/pi.ts";
import { MISSPELT, notesOn, SURVEY, withStep } from "./workflows.ts";

let server: ModelServer;
let scratch: Scratch;
beforeEach(async () => {
  server = await startModelServer(notesOn);
  scratch = createScratch(server);
  scratch.write("agent/ultra/workflows/survey.json", SURVEY);
});
afterEach(async () => {
  await server.close();
  scratch.remove();
});

const cli = (...args) => ultra(args, scratch);
const json = async (...args) => JSON.parse((await cli(...args, "--json")).stdout);
const about = (topic) => (request) => request.prompt.endsWith(topic);

describe("a run", () => {
  test("prints its outcome as JSON alone, even when an extension logs and stays busy", async () => {
    scratch.write(
      "agent/extensions/noisy.js",
      'export default () => { console.log("noise"); setInterval(() => {}, 1000); };',
    );
    const { status, stdout, stderr } = await cli("run", "survey", "ants", "bees", "--arg", "depth=3", "--json");
    const value = { notes: ["Notes on ants", "Notes on bees"], missed: [] };
    const outcome = JSON.parse(stdout);
    expect(outcome).toEqual({
      runId: expect.any(String),
      status: "completed",
      value,
      report: value,
      phases: [{ id: "study", status: "completed", results: value.notes, failures: [] }],
      usage: expect.objectContaining({ cost: expect.closeTo(2 * ANSWER_COST) }),
      path: expect.any(String),
    });
    expect(status).toBe(0);
    expect(JSON.parse(readFileSync(outcome.path, "utf8")).value).toEqual(value);
    expect(server.requests[0].prompt).toContain("At depth 3");
    expect(stderr).toMatch(/noise.*survey: run .*study: completed, 2\/2 done\n$/s);
    expect(stderr).not.toContain("\x1b");
  });

  test("that drops work exits 1 and says so first, and can be listed, shown and resumed", async () => {
    server.script = (request) => (about("bees")(request) ? UNAUTHORIZED : `\x1b[2J${notesOn(request)}`);
    const first = await cli("run", "survey", "ants", "bees");
    expect(first).toMatchObject({ status: 1, stdout: expect.stringMatching(/^survey: partial.*auth.*ultra resume/s) });
    expect(first.stderr).toContain("study/1: dropped, auth: ");

    const [{ runId }] = await json("runs");
    expect((await cli("runs")).stdout).toMatch(new RegExp(`\\n${runId} +survey +partial .*1 completed, 1 dropped`));
    const shown = await cli("show", "last");
    expect(shown.stdout).toMatch(/Study bees.*auth/s);
    expect(first.stdout + shown.stdout).not.toContain("\x1b");
    expect(await json("show", runId, "study.failures | pick item")).toEqual(["bees"]);
    expect((await cli("show", "last", "{args.topics[0]}")).stdout).toBe("ants\n");
    expect(await cli("show", "last", "stdy.results")).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("^^^^"),
    });
    expect((await cli("show", "last", "--format", "html")).stdout).toMatch(
      new RegExp(`^<!doctype html>.*${runId}`, "is"),
    );

    server.script = notesOn;
    expect((await cli("resume", "last", "--explain")).stdout).toMatch(/reuse +study\/0.*\ncontinue +study\/1/);
    expect(server.requests).toHaveLength(2);
    expect(await json("resume", "last")).toMatchObject({ runId, status: "completed", value: { missed: [] } });
    expect(server.requests).toHaveLength(3);
  });

  test("pauses at a limit, and resumes with a higher one and an edited workflow", async () => {
    const paused = await json("run", "survey", "a", "b", "c", "--concurrency", "1", "--max-cost", "0.001");
    expect([paused.status, server.requests.length]).toEqual(["paused", 1]);
    scratch.write("project/edited.json", { ...SURVEY, return: ["{study.results | count}", "{study.failures}"] });
    const resumed = await json("resume", paused.runId, "--max-cost", "1", "--workflow", "edited.json");
    expect(resumed).toMatchObject({ status: "completed", value: [3, []] });
    expect([server.requests.length, server.peak]).toEqual([3, 1]);
  });

  test("repeats a write only with --redo, and reuses work on changed files only with --force", async () => {
    const step = { summary: "Log", command: ["sh", "-c", "echo once >> log.txt"] };
    const phases = [{ id: "log", kind: "single", step }, ...SURVEY.phases];
    scratch.write("project/logged.json", { ...SURVEY, phases });
    execFileSync("git", ["init", "-q"], scratch);
    server.script = () => UNAUTHORIZED;
    expect((await cli("run", "logged.json", "a")).status).toBe(1);

    server.script = notesOn;
    scratch.write("project/mine.txt", "An edit of mine.");
    expect(await cli("resume", "last")).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/mine\.txt.*--force/s),
    });
    const log = () => readFileSync(join(scratch.cwd, "log.txt"), "utf8");
    expect([(await cli("resume", "last", "--force")).status, log()]).toEqual([0, "once\n"]);
    expect([(await cli("resume", "last", "--redo", "log")).status, log()]).toEqual([0, "once\nonce\n"]);
  });

  test("holds a command to its write set unless it is --unsandboxed", async () => {
    const step = { summary: "Stray", command: ["touch", "stray.txt"], writes: [] };
    await needSandbox();
    scratch.write("project/stray.json", { name: "stray", phases: [{ id: "stray", kind: "single", step }] });
    expect((await json("run", "stray.json")).value).toMatchObject([{ ok: false }]);
    expect((await json("run", "stray.json", "--unsandboxed")).value).toMatchObject([{ ok: true }]);
    expect((await cli("show", "last", "--format", "html")).stdout).toMatch(/sandbox is off/i);
  });

  test.each(["SIGINT", "SIGTERM"])("is cancelled cleanly by %s, even when it comes twice", async (signal) => {
    server.script = (request) => (about("bees")(request) ? HANG : notesOn(request));
    const { child, ended } = startUltra(["run", "survey", "ants", "bees", "--concurrency", "1", "--json"], scratch);
    await server.received(about("bees"));
    child.kill(signal);
    child.kill(signal);
    const { status, stdout } = await ended;
    expect([status, JSON.parse(stdout).status]).toEqual([1, "cancelled"]);
    expect(await json("show", "last", "study.completed | pick item")).toEqual(["ants"]);
  });

  test("redraws one picture on a terminal, and Ctrl-C cancels it", async () => {
    server.script = () => HANG;
    const program = needProgram("tmux");
    const tmux = (...args) =>
      execFileSync(program, ["-S", join(scratch.root, "tmux"), ...args], { ...scratch, encoding: "utf8" });
    const screen = () => tmux("capture-pane", "-p", "-S", "-");
    const script = 'trap : INT; "$@"; echo "exit $?"; cat';
    tmux(
      "new-session",
      "-d",
      "-x",
      "90",
      "-y",
      "30",
      "sh",
      "-c",
      script,
      "sh",
      process.execPath,
      ULTRA,
      "run",
      "survey",
      "ants",
    );
    try {
      await expect.poll(screen, { timeout: 100_000 }).toMatch(/running · [1-9]\d*s.*Study ants/s);
      tmux("send-keys", "C-c");
      await expect.poll(screen, { timeout: 100_000 }).toMatch(/survey: cancelled.*exit 1/s);
      expect(screen().match(/ultra survey/g)).toHaveLength(1);
    } finally {
      tmux("kill-server");
    }
  });

  test("uses a project's workflow only once the project is trusted", async () => {
    scratch.write("project/.pi/ultra/workflows/survey.json", { ...SURVEY, report: "ours" });
    const untrusted = await cli("run", "survey", "a", "--dry-run");
    expect(untrusted.stderr).toMatch(/not trusted.*--approve/);
    expect(untrusted.stdout).not.toContain("ours");
    expect((await json("run", "survey", "a", "--dry-run", "--approve")).report).toBe("ours");
  });
});

describe("a dry run", () => {
  test("is labelled, asks no model and writes nothing", async () => {
    scratch.write("project/args.json", { topics: ["a", "b"] });
    const outcome = await json("run", "survey", "--args", "@args.json", "--dry-run");
    expect(outcome).toMatchObject({ status: "completed", dryRun: true, path: null, value: { missed: [] } });
    expect(outcome.value.notes).toHaveLength(2);
    expect(server.requests).toEqual([]);
    expect(existsSync(join(scratch.agentDir, "ultra", "runs"))).toBe(false);
  });

  test.each([
    ["study:0", "partial", ["a"]],
    ["study", "failed", ["a", "b"]],
  ])("with --fail %s ends %s", async (target, status, items) => {
    const ended = await cli("run", "survey", "a", "b", "--dry-run", "--fail", target, "--json");
    const outcome = JSON.parse(ended.stdout);
    expect([ended.status, outcome.status]).toEqual([1, status]);
    expect(outcome.phases[0].failures.map(({ item }) => item)).toEqual(items);
  });
});

describe("a refusal exits 2, says why, and makes no request", () => {
  async function expectRefusal(args: string[], message: RegExp, place = scratch) {
    expect(await ultra(args, place)).toEqual({ status: 2, stdout: "", stderr: expect.stringMatching(message) });
    expect(server.requests).toEqual([]);
  }

  test.each([
    ["run survey", /`topics` is missing.*--arg topics=… +What to study\. \(required\)/s],
    ["run survey a --arg dept=2", /did you mean `depth`/],
    ["run survey a depth=deep", /`depth` does not fit/],
    ["run survey --args {", /not valid JSON/],
    ["run absent.json", /Cannot read .*absent\.json: no such file/],
    ["run broken.json a", /\^\^\^\^.*broken\.json has 1 error/s],
    ["run typo.json a", /qiuck/],
    ["run survey a --concurrency 0", /from 1 to 256/],
    ["run survey a --max-cost free", /US dollars/],
    ["run survey a b --max-agents 1", /agents/],
    ["run survey a --fail study", /--fail needs --dry-run/],
    ["run survey a --dry-run --fail stdy", /stdy/],
    ["run survey a --dry-run --fail study:x", /PHASE:INDEX/],
    ["resume last", /no run/i],
    ["show nothing", /no run/i],
    ["rnu survey", /Did you mean .*run/],
  ])("ultra %s", async (line, message) => {
    scratch.write("project/broken.json", MISSPELT);
    scratch.write("project/typo.json", withStep({ model: "scripted/qiuck" }));
    await expectRefusal(line.split(" "), message);
  });

  test("no model is configured", async () => {
    const bare = createScratch();
    bare.write("project/survey.json", SURVEY);
    await expectRefusal(["run", "survey.json", "a"], /^error: .*no .*model/is, bare).finally(bare.remove);
  });

  test("a setting is wrong", async () => {
    scratch.configure({ ultra: { maxCost: "1" } });
    await expectRefusal(["run", "survey", "a"], /settings\.json: ultra\.maxCost must be/);
  });
});

test("a resume does not take the files that hold its own output, or its records, for someone's edits", async () => {
  execFileSync("git", ["init", "-q", scratch.root]);
  const redirected = (words) => start(["sh", "-c", `node '${ULTRA}' ${words}`], scratch).ended;
  scratch.write(".gitignore", "/home\n/tmp\n/agent/*.json\n");
  server.script = (request) => (about("bees")(request) ? UNAUTHORIZED : notesOn(request));
  expect((await redirected("run survey ants bees --json > first.json 2> first.log")).status).toBe(1);
  server.script = notesOn;
  expect(await redirected("resume last --json > second.json")).toMatchObject({ status: 0 });
});

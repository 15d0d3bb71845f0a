// What a resume does about a person's edits and a switched model.
import { beforeEach, describe, expect, it } from "vitest";
import { dropped, fanout, planOf, restoreRun, single, WRITER } from "./support/harness.ts";
import { call, command, forEachTest } from "./support/simulated.ts";

let bench = null;
forEachTest((opened) => (bench = opened));

/** The tool calls that each agent makes, and those that a resume has repeated. */
let reads = {};
let replayed = [];

const looks = (tool, path) => ({ tool, args: { path }, paths: [path], digest: "as it was" });

beforeEach(() => {
  [reads, replayed] = [{}, []];
  const { answer, environment } = bench;
  const { connect } = environment;
  bench.answer = (job, control) => {
    for (const read of reads[job.id] ?? []) control.onActivity({ type: "read", read });
    return answer(job);
  };
  const replayReads = async (calls) => {
    replayed = calls.map(({ tool, args }) => `${tool} ${args.path}`);
    return calls.map(({ args }) => (args.path === "same" ? "as it was" : "otherwise"));
  };
  environment.connect = async () => ({ ...(await connect()), replayReads });
});

/** Runs the phases and one more, which is dropped so that there is something to resume. */
async function stopAfter(phases, callees = {}) {
  bench.outcomes.last = dropped("schema");
  const plan = planOf({ phases: [...phases, single("last", "Last")] }, callees);
  await bench.run(plan);
  delete bench.outcomes.last;
}

const outdated = async (request = {}) => (await bench.explain(request)).outdated.map(({ id, why }) => `${id}: ${why}`);

describe("an edit", () => {
  it.each([
    ["read", "src/a.ts", "src/a.ts", true],
    ["read", "src/a.ts", "src/b.ts", false],
    ["grep", "src", "src/deep/a.ts", true],
    ["grep", "src", "docs/a.md", false],
    ["grep", "", "docs/a.md", true],
    ["grep", "..", "docs/a.md", true],
    ["grep", "../other", "docs/a.md", false],
    ["find", "src/deep", "src/.gitignore", true],
    ["find", "src/deep", "src/.ignore", true],
    ["find", "src/deep", "src/.rgignore", true],
    ["find", "src/deep", "src/.fdignore", true],
    ["find", "src/deep", "docs/.gitignore", false],
  ])("after %s of %j, to %s, has the call repeated: %s", async (tool, path, edit, reached) => {
    reads = { see: [looks("ls", "elsewhere"), looks(tool, path)] };
    await stopAfter([single("see", "See")]);
    bench.edits = [edit, "unrelated/.gitignore"];
    expect(await outdated()).toEqual(
      reached ? [`see: its ${tool} of ${path || "."} would now give something else`] : [],
    );
    expect(replayed).toEqual(reached ? [`${tool} ${path}`] : []);
  });

  it("reaches a file that was read through a link", async () => {
    reads = { see: [{ ...looks("read", "link"), paths: ["link", "target"] }] };
    await stopAfter([single("see", "See")]);
    bench.edits = ["target"];
    expect(await outdated()).toEqual(["see: its read of link would now give something else"]);
  });

  it("that leaves every result as it was does not stop the resume, and each call is repeated once", async () => {
    reads = { "see/0": [looks("grep", "same"), looks("ls", "same")], "see/1": [looks("grep", "same")] };
    await stopAfter([fanout("see", ["a", "b"], "See {item}")]);
    bench.edits = ["same/a.ts"];
    expect([(await bench.resume()).status, bench.started()]).toEqual(["completed", ["last"]]);
    expect(replayed).toEqual(["grep same", "ls same"]);
  });

  it("affects every shell and command, but no work that is dropped", async () => {
    reads = { shell: [{ tool: "bash" }], last: [{ tool: "bash" }], kept: [{ tool: "bash" }] };
    bench.outcomes.kept = dropped("schema");
    const recovery = fanout("again", "{kept.failures}", "{item}");
    await stopAfter([single("shell", "Run"), command("test", ["test"]), single("kept", "Try"), recovery]);
    expect(await outdated()).toEqual([]);
    bench.edits = ["a.ts"];
    expect(await outdated()).toEqual([
      "shell: its tool bash may have read any file",
      "test: a command may have read any file",
    ]);
    expect([replayed, await outdated({ sources: ["a.ts"] })]).toEqual([[], []]);
  });

  it.each([
    ["AGENTS.md", true],
    ["AGENTS.override.md", true],
    ["../CLAUDE.md", true],
    ["docs/AGENTS.md", false],
    ["README.md", false],
  ])("of %s changes every agent's instructions: %s", async (file, affects) => {
    await stopAfter([single("see", "See")]);
    bench.edits = [file];
    expect(await outdated()).toEqual(affects ? [`see: its instructions in ${file} have changed`] : []);
  });

  it("is not made by redirecting the output of the run, or of its resume", async () => {
    bench.outputs = ["first.log"];
    await stopAfter([command("test", ["test"])]);
    Object.assign(bench, { outputs: ["second.log"], edits: ["first.log", "second.log"] });
    expect(await outdated()).toEqual([]);
  });

  it("does not concern work that will not be reused", async () => {
    bench.outcomes.send = { status: "interrupted" };
    await bench.run(planOf({ phases: [command("gone", ["gone"], {}, { writes: [] }), command("send", ["send"])] }));
    bench.edits = ["a.ts"];
    expect(await outdated({ plan: planOf({ phases: [command("send", ["send"])] }) })).toEqual([]);
  });

  it("affects every agent in a journal of format 1, which has no reads", async () => {
    restoreRun(bench, "format-1");
    bench.edits = ["a.ts"];
    const reasons = (await bench.explain()).outdated.map(({ why }) => why);
    expect(reasons).toContain("what it read was not recorded");
  });

  it("affects an interrupted child, and work that the resume has not reached yet", async () => {
    const ids = ["slow", "each/0/first", "each/0/second", "each/1/first", "each/1/second"];
    reads = Object.fromEntries(ids.map((id) => [id, [looks("read", "a.ts")]]));
    bench.outcomes = { "see/0": dropped("schema"), slow: { status: "interrupted" } };
    const inner = { phases: [single("first", "First {args.n}"), single("second", "Second {first.result}")] };
    const each = call("each", "inner", { over: [1, 2], when: "{see.results}" }, { n: "{item}" });
    await stopAfter([fanout("see", ["a", "b"], "See {item}"), each, single("slow", "{each.results}")], { inner });
    bench.edits = ["a.ts"];
    expect((await bench.explain()).outdated.map(({ id }) => id).sort()).toEqual(ids.toSorted());
  });
});

describe("outdated work", () => {
  beforeEach(async () => {
    reads = { fix: [looks("read", "a.ts")], see: [looks("read", "a.ts")] };
    await stopAfter([single("fix", "Fix", {}, WRITER), single("see", "See"), single("other", "Other")]);
    bench.edits = ["a.ts", "b.ts"];
  });

  it("is named, with the files, and nothing runs", async () => {
    await expect(bench.resume()).rejects.toMatchObject({
      message: [
        "Files have changed since the run stopped:",
        "  a.ts",
        "  b.ts",
        "This work may be out of date:",
        "  fix: its read of a.ts would now give something else",
        "  see: its read of a.ts would now give something else",
        "Resume with --force to reuse it, or with --refresh to run again what only read.",
      ].join("\n"),
    });
    expect(bench.started()).toEqual([]);
  });

  it("is reused with --force", async () => {
    await bench.resume({ force: true });
    expect(bench.started()).toEqual(["last"]);
  });

  it("runs again with --refresh, unless it changed the project", async () => {
    expect(await bench.explain({ refresh: true })).toMatchObject({
      outdated: [{ id: "fix" }],
      work: [{ action: "reuse" }, { id: "see", action: "run", why: "--refresh runs it again" }, {}, {}],
    });
    await bench.resume({ refresh: true });
    expect(bench.started().sort()).toEqual(["last", "see"]);
  });
});

describe("a switched default model", () => {
  it("is no reason to pay for finished work again unasked, while the rest uses the new one", async () => {
    bench.outcomes = { "see/1": { status: "interrupted", pause: "No quota." } };
    const phases = [single("named", "Named", {}, { model: "stub/one" }), fanout("see", ["a", "b"], "See {item}")];
    await bench.run(planOf({ phases }));
    bench.outcomes = {};
    bench.model = "stub/two";
    await expect(bench.resume()).rejects.toThrow(
      /^This work may be out of date:\n {2}see\/0: it ran with stub\/one, and its step now gets stub\/two\nResume/,
    );
    await bench.resume({ force: true });
    expect(bench.requests.map(({ job, route, session }) => [job.id, route.model, session.resume])).toEqual([
      ["see/1", "stub/two", true],
    ]);
  });

  it("names only the work that used the model before it, and reuses moved work of any earlier one", async () => {
    const plan = (over) => planOf({ phases: [fanout("see", over, "See {item}")] });
    await bench.run(plan(["a"]));
    bench.model = "stub/two";
    await bench.resume({ plan: plan(["b", "a"]), force: true });
    expect(bench.started()).toEqual(["see/0"]);
    bench.model = "stub/three";
    const longer = { plan: plan(["b", "a", "c"]) };
    expect(await outdated(longer)).toEqual(["see/0: it ran with stub/two, and its step now gets stub/three"]);
    expect(await outdated({ refresh: true })).toEqual([]);
    await bench.resume({ refresh: true });
    expect(bench.requests.map(({ job }) => job.prompt)).toContain("See b");
  });

  it("is the same choice when only the level differs", async () => {
    await stopAfter([single("see", "See")]);
    const { connect } = bench.environment;
    const resolve = async (needs) => needs.map(() => ({ model: "stub/one", thinkingLevel: "high" }));
    bench.environment.connect = async () => ({ ...(await connect()), resolve });
    expect(await outdated()).toEqual(["see: it ran with off, and its step now gets high"]);
  });

  it("does not concern a step that an edit has removed", async () => {
    await stopAfter([single("see", "See", {}, { model: "large" })]);
    expect(await outdated({ plan: planOf({ phases: [single("last", "Last")] }) })).toEqual([]);
  });
});

// What a run's record says about work that was skipped, dropped or stopped.
import { describe, expect, it } from "vitest";
import { done, dropped, fanout, planOf, single, USAGE, untilAborted, WRITER } from "./support/harness.ts";
import { call, command, exited, forEachTest, holdJobs, LIST, SHARED, UNTYPED } from "./support/simulated.ts";

let bench = null;
forEachTest((opened) => (bench = opened));

const run = (phases, callees = {}, more = {}) => bench.run(planOf({ phases, ...more }, callees));
const fates = ({ phases }) => phases.map(({ id, status, reason }) => `${id} ${status}${reason ? `: ${reason}` : ""}`);
const problems = ({ dropped }) => dropped.map(({ agentId, code, message }) => `${agentId} ${code}: ${message}`);
const MISFIT = 'needs a list, but met "text"';

describe("a phase", () => {
  it("that is lost takes with it its readers, their readers and all later writers", async () => {
    bench.outcomes = { "see/0": dropped(), "see/1": dropped("schema") };
    const record = await run(
      [
        single("no", "Maybe", { when: "{args.flag}" }),
        fanout("see", ["a", "b"], "See {item}"),
        single("sum", "{see.results}"),
        single("tell", "{sum.result}"),
        single("fix", "Fix", {}, WRITER),
        single("check", "{fix.result}"),
        single("other", "Other {no.result}"),
      ],
      {},
      { args: { params: { flag: { default: false } } } },
    );
    expect(record.reason).toBe('Phase "see" failed. All 2 items were dropped (transport: scripted failure)');
    expect(fates(record).toSpliced(1, 1)).toEqual([
      "no skipped: {args.flag} is false.",
      'sum skipped: It reads "see", which was lost.',
      'tell skipped: It reads "sum", which was skipped after a loss.',
      "fix skipped: An earlier phase was lost.",
      'check skipped: It reads "fix", which was skipped after a loss.',
      "other completed",
    ]);
  });

  it("whose source is lost while it streams is skipped with its readers, whatever its `when`", async () => {
    bench.outcomes = { "list/0": dropped() };
    const record = await run(
      [
        fanout("list", ["a"], "List {item}", {}, LIST),
        fanout("see", "{list.results[][]}", "See {item}"),
        fanout("never", "{list.results[][]}", "Never {item}", { when: "{args.flag}" }),
        single("sum", "{never.results}"),
      ],
      {},
      { args: { params: { flag: { default: false } } } },
    );
    expect(fates(record).slice(1)).toEqual([
      'see skipped: It reads "list", which was lost.',
      'never skipped: It reads "list", which was lost.',
      'sum skipped: It reads "never", which was skipped after a loss.',
    ]);
  });

  it.each([
    [done(""), "It requires {gate.result}, which is false."],
    [dropped(), "It requires {gate.result}, which is false. Its item was dropped (transport: scripted failure)"],
  ])("whose `require` is false fails the run there", async (outcome, reason) => {
    bench.outcomes = { gate: outcome };
    const record = await run([single("gate", "Gate", { require: "{gate.result}" }), single("next", "Next")]);
    expect(record.reason).toBe(`Phase "gate" failed. ${reason}`);
    expect(fates(record)).toEqual([`gate failed: ${reason}`, "next skipped: An earlier `require` was false."]);
  });

  it("whose `otherwise` cannot be evaluated gives the usual reason, and that fault", async () => {
    bench.outcomes = { gate: done("text") };
    const gate = single("gate", "Gate", { require: "{gate.failures}", otherwise: "{gate.result | count}" }, UNTYPED);
    expect(fates(await run([gate]))).toEqual([
      `gate failed: It requires {gate.failures}, which is false. {gate.result | count} ${MISFIT}`,
    ]);
  });

  it("whose `when` or `require` cannot be evaluated fails", async () => {
    bench.outcomes = { get: done("text") };
    const condition = "{get.result | count}";
    const get = (more) => single("get", "Get", more, UNTYPED);
    expect(fates(await run([get(), single("use", "Use", { when: condition }), single("sum", "{use.result}")]))).toEqual(
      ["get completed", `use failed: ${condition} ${MISFIT}`, 'sum skipped: It reads "use", which was lost.'],
    );
    expect((await run([get({ require: condition })])).reason).toBe(`Phase "get" failed. ${condition} ${MISFIT}`);
  });

  it("that is skipped has empty lists for its readers", async () => {
    bench.outcomes = { ask: done("") };
    const phases = [single("ask", "Ask"), single("no", "No", { when: "{ask.result}" })];
    const record = await run(
      phases,
      {},
      { return: ["{no.results}", "{no.completed}", "{no.failures}", "{no.result}"] },
    );
    expect(record.value).toEqual([[], [], [], null]);
  });
});

describe("a value that does not fit", () => {
  it("in `return` fails the run, unless a phase has failed it first", async () => {
    bench.outcomes = { get: done("text"), other: dropped() };
    const get = single("get", "Get", {}, UNTYPED);
    const more = { return: "{get.result | count}" };
    expect(await run([get], {}, more)).toMatchObject({
      status: "failed",
      reason: `{get.result | count} ${MISFIT}`,
      value: null,
      report: null,
    });
    expect((await run([get, single("other", "Other")], {}, more)).reason).toContain('Phase "other" failed.');
  });

  it.each([
    ["readers", {}, {}],
    [
      "voters",
      {},
      { schema: { properties: { real: { type: "boolean" } }, type: "object" }, votes: { count: 1, on: "real" } },
    ],
    ["writers", {}, { ...WRITER, writes: ["{item.path}"] }],
  ])("in one element of a list drops one of the %s", async (_name, more, step) => {
    bench.answer = ({ id }) => done({ "get/0": "text", "get/1": [{ path: "a" }] }[id] ?? { real: true });
    const record = await run([
      fanout("get", [1, 2], "Get {item}", {}, UNTYPED),
      fanout("use", "{get.results[][]}", "Use {item.path}", more, step),
    ]);
    expect(problems(record)).toEqual([`use/0 session: {get.results[][]} ${MISFIT}`]);
    expect([record.status, bench.requests.length]).toEqual(["partial", 3]);
  });

  it("in a prompt drops each item, on a resume too, and counts no agent", async () => {
    bench.outcomes = { get: done("text") };
    const plan = planOf({
      phases: [
        single("get", "Get", {}, UNTYPED),
        fanout("use", "{get.results | concat get.results}", "{item} {get.result | count}"),
      ],
    });
    const expected = ["use/0", "use/1"].map((id) => `${id} session: {get.result | count} ${MISFIT}`);
    expect(problems(await bench.run(plan))).toEqual(expected);
    expect((await bench.explain()).work.slice(1)).toMatchObject(
      ["use/0", "use/1"].map((id) => ({ id, action: "keep-dropped", why: `{get.result | count} ${MISFIT}` })),
    );
    expect(problems(await bench.resume())).toEqual(expected);
  });

  it("leaves its place under maxAgents to the next item", async () => {
    bench.outcomes = { get: done(["text", [1]]) };
    const phases = [single("get", "Get", {}, UNTYPED), fanout("use", "{get.result}", "{item | count}")];
    expect((await bench.run(planOf({ phases }), { maxAgents: 2 })).status).toBe("partial");
  });

  it("in a summary shows the agent's id", async () => {
    bench.outcomes = { get: done("text") };
    const record = await run([
      single("get", "Get", {}, UNTYPED),
      single("use", "Use", {}, { summary: "{get.result | count}" }),
    ]);
    expect(record.phases.map(({ agents }) => agents[0].summary)).toEqual(["get", "use"]);
  });

  it.each([
    ["text", "A call's arguments must be an object."],
    [{ size: "big", extra: 1 }, /^The arguments do not fit "inner": .+\. .+\.$/],
  ])("as a call's arguments drops the call: %j", async (given, message) => {
    bench.outcomes = { get: done(given) };
    const inner = { args: { params: { size: { type: "integer" } } }, phases: [single("use", "{args.size}")] };
    const record = await run([single("get", "Get", {}, UNTYPED), call("in", "inner", {}, "{get.result}")], { inner });
    expect(record.dropped).toMatchObject([{ agentId: "in", code: "session", message: expect.stringMatching(message) }]);
  });

  it.each([
    [["tool", "--name={get.result}"], null, "A value for the command is null."],
    [["tool", "{get.result}"], "a\0b", "A value for the command holds a NUL"],
    [["tool", "{args.empty}{get.result}"], "-rf", 'The inserted value "-rf" would be read as an option.'],
  ])("in the command %j drops it unstarted", async (argv, value, message) => {
    bench.outcomes = { get: done(value) };
    const more = { args: { params: { empty: { default: "" } } } };
    const record = await run([single("get", "Get", {}, UNTYPED), command("use", argv)], {}, more);
    expect(record.dropped).toMatchObject([
      { code: "session", retryable: false, message: expect.stringContaining(message) },
    ]);
    expect(bench.started()).toEqual(["get"]);
  });
});

it("lets an author's own option end in an inserted value", async () => {
  await bench.run(planOf({ phases: [command("use", ["tool", "--name={args.name}", "{args.all}"])] }), {
    args: { name: "-x", all: ["a", { b: 1 }] },
  });
  expect(bench.requests[0].job.argv).toEqual(["tool", "--name=-x", "a", '{"b":1}']);
});

describe("a failure's entry", () => {
  it("has what is known of the attempt, and an item only in a fan-out", async () => {
    const evidence = { attempts: 3, model: "stub/one", thinkingLevel: "low", usage: USAGE };
    const problem = { code: "schema", message: "No fit.", retryable: true, transcriptTail: "assistant: I tried." };
    bench.outcomes = {
      "see/1": { status: "dropped", problem, ...evidence },
      one: { ...dropped(), attempts: undefined },
    };
    const phases = [fanout("see", ["a", "b"], "See {item}"), single("one", "One"), single("two", "Two")];
    const { value } = await run(
      phases,
      {},
      { return: ["{see.failures}", "{one.failures}", "{see.completed}", "{two.completed}"] },
    );
    expect(value).toStrictEqual([
      [{ agentId: "see/1", index: 1, item: "b", ...problem, ...evidence }],
      [{ agentId: "one", index: 0, code: "transport", message: "scripted failure", retryable: true, attempts: 0 }],
      [{ agentId: "see/0", item: "a", result: "see/0" }],
      [{ agentId: "two", result: "two" }],
    ]);
  });

  it("of a call names the phase that failed inside it", async () => {
    bench.outcomes = { "in/see": dropped() };
    const record = await run([call("in", "inner")], { inner: { phases: [single("see", "See")] } });
    expect(record.dropped[1]).toMatchObject({
      agentId: "in",
      retryable: true,
      message:
        'The called workflow "inner" failed. Phase "see" failed. Its item was dropped (transport: scripted failure)',
    });
  });

  describe("of a call that a command failed", () => {
    const printed = (exitCode, stdout, stderr = "") =>
      done({ ok: exitCode === 0, exitCode, stdout, stderr, lines: [] });
    async function endOfMessage(...outcomes) {
      bench.outcomes = Object.fromEntries(outcomes.map((outcome, index) => [`in/test/${index}`, outcome]));
      const test = command(
        "test",
        ["test", "{item}"],
        { over: ["a", "b", "c"], require: "{test.results | all ok}" },
        { writes: [] },
      );
      const record = await run([call("in", "inner")], { inner: { phases: [test] } });
      return record.phases[0].failures[0].message.split("which is false.")[1];
    }

    it("ends with what the last failed command printed", async () => {
      const outcomes = [printed(1, "first"), printed(2, " out\n", "err\n"), printed(0, "fine")];
      expect(await endOfMessage(...outcomes)).toBe(" The command exited with 2.\nout\nerr");
      expect(await endOfMessage(printed(3, "\n", "err"))).toBe(" The command exited with 3.\nerr");
    });

    it("has only the end of a long output", async () => {
      const end = "x".repeat(1000);
      expect(await endOfMessage(printed(1, end, `start ${end}`))).toBe(` The command exited with 1.\n${end}\n…${end}`);
    });

    it("does not take an agent's answer for a command's", async () => {
      bench.outcomes = { "in/judge": done({ ok: false, stdout: "text" }) };
      const judge = single("judge", "Judge", { require: "{judge.result.ok}" }, UNTYPED);
      const record = await run([call("in", "inner")], { inner: { phases: [judge] } });
      expect(record.phases[0].failures[0]).toMatchObject({
        code: "session",
        message: expect.stringMatching(/which is false\.$/),
        retryable: true,
      });
    });
  });

  it("of a split vote counts each side, and what all the voters spent", async () => {
    const votes = [{ real: true }, { real: false }, {}, { real: true }, { real: true }];
    bench.answer = ({ voter }) => (voter === 6 ? dropped() : done(votes[voter - 1]));
    const step = {
      schema: { type: "object", properties: { real: { type: "boolean" } } },
      votes: { count: 6, on: "real" },
    };
    expect((await run([single("judge", "Judge", {}, step)])).dropped).toMatchObject([
      {
        message: 'No majority of 6 voters on "real": 3 for true, 1 for false, 2 did not vote (no real, transport).',
        retryable: true,
        attempts: 6,
        usage: { input: 5 * USAGE.input },
      },
    ]);
    const tie = await run([single("judge", "Judge", {}, { ...step, votes: { count: 2, on: "real" } })]);
    expect(tie.dropped[0].message).toBe('No majority of 2 voters on "real": 1 for true, 1 for false.');
  });
});

describe("a recovery", () => {
  const redone = ({ dropped }) => dropped.map(({ agentId, redone }) => `${agentId} ${redone}`);
  const first = fanout("try", ["a", "b"], "Try {item}");
  const again = (id, over) => fanout(id, over, `${id} {item}`);

  it("over groups redoes the failures in the groups that complete", async () => {
    bench.outcomes = { "try/0": dropped(), "try/1": dropped("schema"), "again/1": dropped() };
    const record = await run([first, again("again", "{try.failures | group code}")]);
    expect(redone(record)).toEqual(["try/0 true", "try/1 false", "again/1 false"]);
  });

  it("that is dropped leaves nothing undone if another redid all of its items", async () => {
    bench.outcomes = { "try/0": dropped(), "try/1": dropped(), "all/0": dropped(), "each/1": dropped() };
    const phases = [first, again("all", "{try.failures | chunk 2}"), again("each", "{try.failures}")];
    expect(redone(await run(phases))).toEqual(["try/0 true", "try/1 false", "all/0 false", "each/1 false"]);
    delete bench.outcomes["each/1"];
    expect((await run(phases)).status).toBe("completed");
  });

  it("that has lost track of the items redoes none", async () => {
    bench.outcomes = { "try/0": dropped(), "try/1": dropped("schema"), "again/0": dropped() };
    const record = await run([first, again("again", "{try.failures[].code | unique}")]);
    expect(redone(record)).toEqual(["try/0 false", "try/1 false", "again/0 false"]);
  });

  it("by a call redoes what was dropped inside the first call, but not what it drops itself", async () => {
    const inner = { phases: [fanout("see", ["a", "b"], "See {item} {args.text}")] };
    const phases = [
      call("try", "inner", {}, { text: "once" }),
      call("again", "inner", { over: "{try.failures}" }, { text: "twice" }),
    ];
    bench.outcomes = { "try/see/0": dropped(), "try/see/1": dropped(), "again/0/see/1": dropped() };
    const record = await run(phases, { inner });
    expect(redone(record)).toEqual(["try/see/0 true", "try/see/1 true", "try true", "again/0/see/1 false"]);
    expect(record.status).toBe("partial");
  });

  it.each([
    ["the same program that exits with 0", "tool", 0, "completed"],
    ["the same program that fails", "tool", 1, "partial"],
    ["another program", "other", 0, "partial"],
  ])("of a command by %s", async (_name, program, exitCode, status) => {
    bench.outcomes = { "first/1": dropped("session"), "again/1": exited(exitCode) };
    const first = command("first", ["tool", "{item}"], { over: ["a", "b"] }, { writes: [] });
    const again = command("again", [program, "{item.item}"], { over: "{first.failures}" }, { writes: [] });
    expect((await run([first, again])).status).toBe(status);
  });

  it.each([
    ["a writer", WRITER, "completed"],
    ["a reader", {}, "partial"],
  ])("of a writer by %s", async (_name, step, status) => {
    bench.outcomes = { "fix/1": dropped() };
    const again = fanout("again", "{fix.failures}", "Fix {item.item}", { concurrency: 1 }, step);
    expect((await run([fanout("fix", ["a", "b"], "Fix {item}", SHARED, WRITER), again])).status).toBe(status);
  });

  it("redoes only the failures of the phase that its list begins with", async () => {
    bench.outcomes = { "one/0": dropped(), "two/0": dropped() };
    const both = fanout("again", "{one.failures | concat two.failures}", "{item.item}");
    const record = await run([fanout("one", ["a", "b"], "{item}"), fanout("two", ["c", "d"], "{item}"), both]);
    expect([record.status, bench.started().slice(-2)]).toEqual(["partial", ["again/0", "again/1"]]);
  });

  it("takes up an item that had no majority", async () => {
    bench.outcomes = { "vote#1": done({ ok: true }), "vote#2": done({ ok: false }) };
    const step = { schema: { type: "object", properties: { ok: { type: "boolean" } } }, votes: { count: 2, on: "ok" } };
    await run([single("vote", "Vote", {}, step), fanout("again", "{vote.failures}", "{item.code}")]);
    expect(bench.requests.at(-1).job.prompt).toBe("no-quorum");
  });

  it("by an agent may answer that something is not ok", async () => {
    bench.outcomes = { "try/0": dropped(), "again/0": done({ ok: false }) };
    const phases = [
      fanout("try", ["a"], "Try {item}", SHARED, UNTYPED),
      fanout("again", "{try.failures}", "{item}", {}, UNTYPED),
    ];
    expect((await run(phases)).status).toBe("completed");
  });
});

describe("a stop", () => {
  const plan = () => planOf({ phases: [fanout("see", ["a", "b", "c"], "See {item}")] });

  it("names the child that was interrupted for no reason", async () => {
    bench.outcomes = { "see/0": { status: "interrupted" } };
    const record = await bench.run(plan(), { concurrency: 1 });
    expect(record).toMatchObject({
      status: "paused",
      reason: "see/0 was interrupted.",
      counts: { queued: 3, running: 0 },
    });
  });

  it("keeps its first reason, unless a person cancels the run", async () => {
    bench.outcomes = {
      "see/0": { status: "interrupted", pause: "First." },
      "see/1": { status: "interrupted", pause: "Second." },
    };
    const usual = bench.answer;
    const jobs = holdJobs(bench);
    const paused = await bench.start(plan());
    await jobs.end("see/0", "see/1", "see/2");
    expect(await paused.done).toMatchObject({ status: "paused", reason: "First." });

    bench.answer = (job, control) => (job.id === "see/2" ? untilAborted(control) : usual(job));
    const cancelled = await bench.start(plan());
    await jobs.running();
    cancelled.cancel();
    expect((await cancelled.done).status).toBe("cancelled");
  });

  it("comes when the cost equals maxCost", async () => {
    const record = await bench.run(plan(), { concurrency: 1, maxCost: USAGE.cost });
    expect([record.status, bench.started()]).toEqual(["paused", ["see/0"]]);
  });
});

// What a job is given, and what of that makes it the same work on a resume.
import { describe, expect, it } from "vitest";
import { LIMITS } from "../../ir/common/limits.ts";
import { initialState, interpret } from "../../runtime/interpreter/interpret.ts";
import { done, dropped, fanout, planOf, single, WRITER } from "./support/harness.ts";
import { block, each, repeat, rounds, value } from "./support/shapes.ts";
import { command, forEachTest, holdJobs, jobsBy, LIST, UNTYPED } from "./support/simulated.ts";

let bench = null;
forEachTest((opened) => (bench = opened));

const VOTES = (count) => ({
  schema: { type: "object", properties: { real: { type: "boolean" } } },
  votes: { count, on: "real" },
});
const run = (phases, options = {}) => bench.run(planOf({ phases }), { optimise: true, ...options });
const actions = async (request) => (await bench.explain(request)).work.map(({ id, action }) => `${id} ${action}`);

describe("a command", () => {
  const FULL = {
    env: { A: "a {args.n}" },
    stdin: "in {args.n}",
    cwd: "dir{args.n}",
    schema: { type: "array" },
    writes: [],
  };
  const plan = (step) =>
    planOf({ args: { params: { n: { default: 1 } } }, phases: [command("c", ["tool"], {}, step)] });

  it("gets its environment, input, folder, schema and time", async () => {
    await bench.run(plan({ ...FULL, timeout: "2s" }));
    const expected = { env: { A: "a 1" }, stdin: "in 1", cwd: "dir1", schema: { type: "array" }, timeout: 2000 };
    expect(bench.requests[0].job).toMatchObject(expected);
  });

  it.each([
    ["env", { A: "b" }],
    ["stdin", "other"],
    ["cwd", "other"],
    ["schema", { type: "object" }],
  ])("is other work with another %s, but not with another timeout", async (key, other) => {
    await bench.run(plan({ writes: [], [key]: FULL[key] }));
    expect(await actions({ plan: plan({ writes: [], [key]: other }) })).toEqual(["c run"]);
    expect(await actions({ plan: plan({ writes: [], [key]: FULL[key], timeout: "1m" }) })).toEqual(["c reuse"]);
  });

  it.each([
    [
      { env: { A: "{get.result}" } },
      null,
      "{get.result} is null, so `A` in `env` has no value. Give it one with `| else`.",
    ],
    [{ cwd: "x/{get.result}" }, "a\0", "The value for `cwd` holds a NUL, which it cannot."],
  ])("is dropped when %j cannot be given", async (step, result, message) => {
    bench.outcomes = { get: done(result) };
    const record = await run([single("get", "Get", {}, UNTYPED), command("c", ["tool"], {}, step)]);
    expect(record.dropped).toMatchObject([{ code: "session", message }]);
  });

  it("refuses an inserted option behind empty values, and takes an author's dash", async () => {
    bench.outcomes = { get: done({ empty: "", flag: "-f" }) };
    const get = single("get", "Get", {}, UNTYPED);
    expect((await run([get, command("c", ["tool", "{get.result.empty}-f"])])).status).toBe("completed");
    expect((await run([get, command("c", ["tool", "{get.result.empty}{get.result.flag}"])])).status).toBe("failed");
  });
});

describe("what siblings share", () => {
  const shared = async (phases) => {
    bench.requests = [];
    bench.answer = ({ id }) => (id === "see/0" ? dropped() : done({ real: true }));
    await run(phases);
    return jobsBy(bench, (job) => job.shared);
  };

  it("is told to voters, but not to a lone job or a fallback", async () => {
    expect(await shared([fanout("one", ["a"], "At {item}")])).toEqual({ "one/0": undefined });
    expect(await shared([single("one", "At", {}, VOTES(1))])).toEqual({ "one#1": undefined });
    expect((await shared([single("one", "At", {}, VOTES(3))]))["one#2"]).toMatchObject({ siblings: 1, voters: 2 });
    expect(await shared([fanout("see", ["a", "b"], "At {item}", {}, { fallback: { model: "large" } })])).toEqual({
      "see/0": { length: 3, siblings: 2 },
      "see/1": { length: 3, siblings: 2 },
      "see/0#fallback": undefined,
    });
  });

  it("has no count of siblings while they are streamed", async () => {
    bench.outcomes = { "list/0": done(["a"]), "list/1": done(["b"]) };
    await run([fanout("list", [1, 2], "{item}", {}, LIST), fanout("see", "{list.results[][]}", "At {item}")]);
    expect(jobsBy(bench, (job) => job.shared)["see/1.0"]).toEqual({ length: 3 });
    await run([
      fanout("list", [1, 2], "{item}", {}, LIST),
      block("all", [single("in", "At {item}")], each("{list.results[][]}")),
    ]);
    expect(jobsBy(bench, (job) => job.shared)["all/1.0/in"]).toEqual({ length: 3 });
  });

  it("counts the items of the blocks that it is shared across", async () => {
    const inner = block("mid", [single("in", "{out.item} At {item}")], each(["x", "y", "z"]));
    const jobs = await shared([block("out", [block("between", [inner])], each([1, 2]))]);
    expect(jobs["out/0/between/mid/0/in"].siblings).toBe(3);
    const deep = await shared([block("out", [block("between", [single("in", "At {item}")])], each([1, 2]))]);
    expect(deep["out/0/between/in"]).toMatchObject({ length: 3, siblings: 2 });
  });
});

it("starts further voters and fallbacks in order, before the items that have not begun", async () => {
  const votes = { 1: true, 2: false, 3: null, 4: true, 5: true };
  bench.answer = ({ voter }) => (votes[voter] === null ? dropped() : done({ real: votes[voter] }));
  await run([fanout("v", ["a", "b"], "{item}", {}, VOTES(5))], { concurrency: 1 });
  expect(bench.started().slice(0, 6)).toEqual(["v/0#1", "v/0#2", "v/0#3", "v/0#4", "v/0#5", "v/1#1"]);

  bench.answer = ({ id }) => (id === "see/0" ? dropped("schema") : done(id));
  const plan = (text) => planOf({ phases: [fanout("see", ["a", "b"], text, {}, { fallback: { model: "large" } })] });
  await bench.run(plan("See {item}"));
  await bench.resume({ plan: plan("Look at {item}"), limits: { concurrency: 1 } });
  expect(bench.started().indexOf("see/0#fallback")).toBeGreaterThan(0);
});

it("starts a fallback before the waiting items on a resume too", async () => {
  const plan = (text) =>
    planOf({ phases: [fanout("see", ["a", "b", "c", "d"], text, {}, { fallback: { model: "large" } })] });
  await bench.run(plan("See {item}"));
  bench.outcomes = { "see/0": dropped("schema") };
  await bench.resume({ plan: plan("Look at {item}"), limits: { concurrency: 1 } });
  expect(bench.started().indexOf("see/0#fallback")).toBeLessThan(bench.started().indexOf("see/2"));
});

describe("rounds", () => {
  it("with equal prompts are separate work, inside blocks too", async () => {
    const plan = (max) => planOf({ phases: [block("r", [repeat("in", 2, undefined, "Same")], rounds(max))] });
    await bench.run(plan(1));
    await bench.resume({ plan: plan(2) });
    expect(bench.started()).toEqual(["r/2/in/1", "r/2/in/2"]);
  });

  it.each([
    ["its own step", (prompt, max) => repeat("r", max, undefined, prompt)],
    ["a block", (prompt, max) => block("r", [single("in", prompt)], rounds(max))],
  ])("never take the answer of another round, in %s", async (_name, repeated) => {
    await run([repeated("Go on", 1)]);
    const prompt = [{ if: "{r.round == 1}", lines: ["Begin"], else: ["Go on"] }];
    await bench.resume({ plan: planOf({ phases: [repeated(prompt, 2)] }) });
    expect(bench.requests.map(({ job }) => job.prompt)).toEqual(["Begin", "Go on"]);
  });

  it("are told to each job inside them, as the innermost one's number", async () => {
    const { phases } = await run([block("r", [block("mid", [single("in", "In")], each(["a"]))], rounds(2))]);
    expect(phases[0].agents.map(({ round }) => round)).toEqual([1, 2].map((number) => ({ number, max: 2 })));
  });

  it("can read all earlier results for the first time in a late round, in order", async () => {
    const prompt = [{ if: "{r.round > 2}", lines: ["{r.results} {r.results | count}"], else: ["early"] }];
    await run([repeat("r", 4, undefined, prompt)]);
    expect(bench.requests.slice(2).map(({ job }) => job.prompt)).toEqual(['["r/1","r/2"] 2', '["r/1","r/2","r/3"] 3']);
  });

  it("that run out say so, and so do the phases that they stop", async () => {
    const { phases } = await run([repeat("r", 2, "{r.last == 'never'}", "Try"), single("next", "Next")]);
    expect(phases.map(({ reason }) => reason)).toEqual([
      "{r.last == 'never'} is still false after round 2, its last.",
      "An earlier repeat did not finish.",
    ]);
  });
});

it("names a phase in a block, after a call, by its id or its path", async () => {
  await run([single("first", "First"), block("out", [block("mid", [single("in", "In"), single("other", "Other")])])]);
  for (const name of ["in", "out/mid/in", "out/in"]) {
    await bench.resume({ redo: [name] });
    expect(bench.started()).toEqual(["out/mid/in"]);
  }
});

it("is other work under another schema", async () => {
  const see = (type) => single("see", "See", {}, { schema: { type } });
  await run([see("string")]);
  expect(await actions({ plan: planOf({ phases: [see(["string", "null"])] }) })).toEqual(["see run"]);
});

const START = initialState({ concurrency: 8, maxAgents: 8, sandbox: true, sequential: false, resuming: false });

it("evaluates what is the same for every item once, however many items there are", () => {
  const plan = planOf({
    phases: [fanout("see", [1, 2, 3, 4], "{args.big.text} {item}", {}, { summary: "{args.big.text}" })],
  });
  let reads = 0;
  const big = Object.defineProperty({}, "text", { enumerable: true, get: () => `read ${++reads}` });
  const [, [{ jobs }]] = interpret(plan, START, { type: "begin", args: { big } });
  expect(jobs.map(({ job }) => `${job.summary}, ${job.prompt}`)).toEqual(
    [1, 2, 3, 4].map((item) => `read 1, read 2 ${item}`),
  );
});

it.each([
  ["a range error", new RangeError("Too deep")],
  ["a type error", new TypeError("Invalid string length")],
])("does not blame a workflow's values for %s", (_name, fault) => {
  const get = () => {
    throw fault;
  };
  const args = { big: Object.defineProperty({}, "text", { enumerable: true, get }) };
  const plan = planOf({ phases: [single("see", "{args.big.text}")] });
  expect(() => interpret(plan, START, { type: "begin", args })).toThrow(fault);
});

it("completes a fan-out that has no items, also one whose items would take turns", async () => {
  const ordered = fanout("see", "{args.all}", "{item} after {see.last}", { concurrency: 1 });
  const record = await run([ordered, single("sum", "{see.results}")], { args: { all: [] } });
  expect([record.status, bench.started()]).toEqual(["completed", ["sum"]]);
});

it("lets an ordered item choose what it writes by its index", async () => {
  await run([
    fanout("fix", ["a", "b"], "{item} {fix.last}", { concurrency: 1 }, { ...WRITER, writes: ["part-{fix.index}"] }),
  ]);
  expect(jobsBy(bench, ({ writes }) => writes.patterns[0].glob)).toEqual({ "fix/0": "part-0", "fix/1": "part-1" });
});

it("lets a concurrent item choose what it writes by its index", async () => {
  await run([fanout("fix", ["a", "b"], "{item}", {}, { ...WRITER, writes: ["part-{fix.index}"] })]);
  expect(jobsBy(bench, ({ writes }) => writes.patterns[0].glob)).toEqual({ "fix/0": "part-0", "fix/1": "part-1" });
});

it("starts a phase only when every phase that it reads has ended", async () => {
  const jobs = holdJobs(bench);
  const phases = [single("one", "One"), single("two", "Two"), single("sum", "{one.result} {two.result}")];
  const running = await bench.start(planOf({ phases }));
  await jobs.end("one");
  expect(await jobs.running()).toEqual(["two"]);
  jobs.release();
  await running.done;
  expect(bench.requests.slice(2).map(({ job }) => job.prompt)).toEqual(["one two"]);
});

it("refuses more items than the limit in an ordered fan-out too", async () => {
  const items = Array(LIMITS.items + 1).fill(1);
  const record = await run([value("v", "{v.last}", each("{args.items}", { concurrency: 1 }))], { args: { items } });
  expect(record.reason).toBe('Phase "v" failed. It has more than 100000 items. Narrow `over`, or `chunk` it.');
});

it("waits for a writer's fallback before the next item that may write the same file", async () => {
  bench.outcomes = { "fix/0": dropped("schema") };
  const jobs = holdJobs(bench);
  const step = { ...WRITER, writes: ["{item}"], fallback: { model: "large" } };
  const running = await bench.start(planOf({ phases: [fanout("fix", "{args.all}", "Fix {item}", {}, step)] }), {
    args: { all: ["a", "a"] },
  });
  await jobs.end("fix/0");
  expect(await jobs.running()).toEqual(["fix/0#fallback"]);
  jobs.release();
  expect((await running.done).status).toBe("completed");
});

describe("an approval", () => {
  const ask = (step = {}, more = {}) => ({
    id: "sure",
    kind: "single",
    ...more,
    step: { summary: "s", ask: "Go?", ...step },
  });
  const answered = async (phases, answer, id = "sure") => {
    await run(phases);
    return bench.resume({ answers: { [id]: answer } });
  };

  it("that is refused fails the run, and says what it stopped", async () => {
    const { phases } = await answered([ask(), single("go", "Go")], false);
    expect(phases.map(({ reason }) => reason)).toEqual([
      "A person did not approve sure.",
      "An earlier question was not approved.",
    ]);
  });

  it("that cannot be asked is no approval", async () => {
    bench.outcomes = { get: done("text") };
    const record = await run([
      single("get", "Get", {}, UNTYPED),
      ask({ ask: "{get.result | count}" }),
      single("go", "Go"),
    ]);
    expect([record.reason, bench.started()]).toEqual([expect.stringContaining("sure could not be asked. "), ["get"]]);
  });

  it.each([
    { note: "no verdict" },
    { approved: "yes" },
    { approved: true, note: 1 },
    { approved: true, more: 1 },
    "yes",
  ])("refuses the answer %j", async (answer) => {
    await expect(answered([ask()], answer)).rejects.toThrow("sure asks for approval: answer yes or no");
  });

  it.each([
    [true, null],
    [{ approved: true, note: null }, null],
    [{ approved: true, note: "Fine" }, "Fine"],
  ])("takes the answer %j", async (answer, note) => {
    expect((await answered([ask()], answer)).value).toEqual([{ approved: true, note }]);
  });

  it("that was given is not asked for again when a later check fails", async () => {
    bench.outcomes = { "all/go": done("") };
    await answered(
      [block("all", [ask(), single("go", "Go")], { require: "{all.result}" }, { return: "{go.result}" })],
      true,
      "all/sure",
    );
    bench.outcomes = {};
    expect((await bench.resume()).status).toBe("completed");
  });

  it("with a schema keeps its answer as it is, until the draft or the schema changes", async () => {
    const form = { schema: { type: ["boolean", "object"] }, draft: true };
    expect((await answered([ask(form)], false)).value).toEqual([false]);
    expect((await answered([ask(form)], { a: 1 })).value).toEqual([{ a: 1 }]);
    for (const change of [{ draft: false }, { schema: { type: "boolean" } }]) {
      await answered([ask(form)], true);
      expect((await bench.resume({ plan: planOf({ phases: [ask({ ...form, ...change })] }) })).status).toBe("paused");
    }
  });
});

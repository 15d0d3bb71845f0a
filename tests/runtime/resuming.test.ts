import { afterEach, beforeEach, describe, expect, it } from "vitest";
import { done, dropped, fanout, openBench, planOf, single, USAGE, untilAborted, WRITER } from "./support/harness.ts";

const LIST = { schema: { type: "array", items: { type: "string" } } };

let bench: ReturnType<typeof openBench>;
beforeEach(() => {
  bench = openBench(undefined, { simulated: true });
});
afterEach(() => bench.remove());

const explain = (request = {}) => bench.explain(request);
const actions = ({ work }) => work.map(({ id, action, why }) => `${id} ${action}: ${why}`);

describe("limits", () => {
  const growing = () =>
    planOf({ phases: [single("list", "List", {}, LIST), fanout("each", "{list.result}", "See {item}")] });
  beforeEach(() => {
    bench.answer = ({ id }) => done(id === "list" ? ["a", "b", "c", "d"] : id);
  });

  it("refuses a run whose known agents are more than maxAgents", async () => {
    const plan = planOf({ phases: [fanout("each", ["a", "b", "c"], "See {item}")] });
    await expect(bench.start(plan, { maxAgents: 2 })).rejects.toThrow("at least 3 agents, and maxAgents is 2");
    expect(bench.requests).toEqual([]);
  });

  it("pauses before a phase that cannot finish within maxAgents, counted over the run's life", async () => {
    expect(await bench.run(growing(), { maxAgents: 3 })).toMatchObject({
      status: "paused",
      reason: expect.stringContaining("needs at least 5 agents, and maxAgents is 3"),
      counts: { completed: 1, queued: 4 },
    });
    expect([(await bench.resume()).status, bench.started()]).toEqual(["paused", []]);
    const record = await bench.resume({ limits: { maxAgents: 5 } });
    expect(record).toMatchObject({ status: "completed", counts: { completed: 5, reused: 1 }, usage: { input: 50 } });
    expect(bench.started()).toEqual(["each/0", "each/1", "each/2", "each/3"]);
  });

  it("pauses at maxCost", async () => {
    const record = await bench.run(growing(), { maxCost: 0.025, concurrency: 1 });
    expect(record).toMatchObject({
      status: "paused",
      reason: "The run has spent $0.0300, and maxCost is $0.025. Resume with a higher --max-cost.",
    });
    expect((await bench.resume({ limits: { maxCost: 1 } })).status).toBe("completed");
  });

  it("starts nothing more against a spent quota, and goes on with the child that met it", async () => {
    const usual = bench.answer;
    bench.answer = (job) =>
      job.id === "each/0" ? { status: "interrupted", pause: "No quota.", usage: USAGE } : usual(job);
    const record = await bench.run(growing(), { concurrency: 2 });
    expect(record).toMatchObject({ status: "paused", reason: "No quota.", dropped: [], counts: { completed: 2 } });
    const { session } = bench.requests[1];

    bench.answer = usual;
    const resumed = await bench.resume({ limits: { maxAgents: 5 } });
    expect(bench.requests[0].session).toEqual({ ...session, resume: true });
    expect([resumed.status, resumed.phases[1].agents[0].usage.input]).toEqual(["completed", 20]);
  });
});

describe("dropped work", () => {
  const failing = (...ids) => {
    bench.answer = ({ id }) => (ids.includes(id) ? dropped() : done(id));
  };

  it("is tried again, with what was built on it", async () => {
    bench.answer = ({ id }) => (id === "see/1" ? dropped("schema") : done(id));
    await bench.run(planOf({ phases: [fanout("see", ["a", "b"], "See {item}"), single("sum", "Sum {see.results}")] }));
    expect(await explain()).toMatchObject({ undecided: ["sum"], needsRedo: [] });
    expect(actions(await explain())).toEqual(["see/0 reuse: nothing about it changed", "see/1 run: it was dropped"]);
    failing();
    expect([(await bench.resume()).status, bench.started()]).toEqual(["completed", ["see/1", "sum"]]);
  });

  it("stands once a recovery has redone it", async () => {
    failing("see/0", "see/1", "again/1");
    await bench.run(
      planOf({
        phases: [fanout("see", ["a", "b"], "See {item}"), fanout("again", "{see.failures}", "See {item.item}")],
      }),
    );
    failing();
    expect([(await bench.resume()).status, bench.started()]).toEqual(["completed", ["see/1"]]);
  });

  it("stays dropped once later work has changed the project", async () => {
    failing("see/1");
    await bench.run(
      planOf({ phases: [fanout("see", ["a", "b"], "See {item}"), single("fix", "Fix {see.results}", {}, WRITER)] }),
    );
    failing();
    expect((await explain()).work[1].action).toBe("keep-dropped");
    expect([(await bench.resume()).status, bench.started()]).toEqual(["partial", []]);
  });
});

describe("writes", () => {
  it("repeats an edited writer only with --redo, and then what read after it", async () => {
    const version = (prompt) =>
      planOf({ phases: [single("before", "Before"), single("fix", prompt, {}, WRITER), single("after", "After")] });
    await bench.run(version("Fix"));
    await expect(bench.resume({ plan: version("Fix well") })).rejects.toThrow(
      "fix may have written already, and its assignment changed. To run it again, resume with --redo fix.",
    );
    await bench.resume({ plan: version("Fix well"), redo: ["fix"] });
    expect(bench.started()).toEqual(["fix", "after"]);
  });
});

describe("identity", () => {
  it("leaves out position, phase id and summary", async () => {
    await bench.run(planOf({ phases: [fanout("see", ["a", "b", "b"], "See {item}")] }));
    const record = await bench.resume({
      plan: planOf({ phases: [fanout("look", ["new", "b", "a", "b", "b"], "See {item}")] }),
    });
    expect(bench.requests.map(({ job }) => job.prompt)).toEqual(["See new", "See b"]);
    expect(record.value).toEqual(["new", "b", "a", "b", "b"].map((item) => `answer to See ${item}`));
  });

  it.each([
    [{ tools: ["read"] }, "schema, role or tools"],
    [{ schema: { type: "string" } }, "schema, role or tools"],
    [{ model: "stub/two" }, "model or thinking level"],
    [{ thinkingLevel: "high" }, "model or thinking level"],
  ])("takes in %o", async (change, part) => {
    await bench.run(planOf({ phases: [single("see", "See")] }));
    const plan = planOf({ phases: [single("see", "See", {}, change)] });
    expect(actions(await explain({ plan }))).toEqual([`see run: its ${part} changed`]);
  });

  it("reruns all of a phase that --redo names, and refuses a completed run otherwise", async () => {
    await bench.run(
      planOf({ phases: [single("one", "Same"), single("two", "Same")], return: ["{one.result}", "{two.result}"] }),
    );
    await expect(bench.resume()).rejects.toThrow("has completed");
    await expect(bench.resume({ redo: ["onee"] })).rejects.toThrow('Did you mean "one"?');
    await bench.resume({ redo: ["one"] });
    expect(bench.started()).toEqual(["one"]);
  });
});

it("lets one process at a time have a run", async () => {
  bench.answer = (_job, control) => untilAborted(control);
  const run = await bench.start(planOf({ phases: [single("see", "See")] }));
  await expect(bench.resume()).rejects.toThrow("still going on in another process");
  run.cancel();
  await run.done;

  bench.answer = () => new Promise((resolve) => setImmediate(resolve, done("ok")));
  const attempts = await Promise.allSettled([bench.resume(), bench.resume(), bench.resume()]);
  expect(attempts.map(({ status }) => status).sort()).toEqual(["fulfilled", "rejected", "rejected"]);
});

it("repeats no write when an edit puts an item before ordered calls", async () => {
  const step = { summary: "Each", workflow: "change", args: { file: "{item}" } };
  const callees = { change: { phases: [single("edit", "Edit {args.file}", {}, WRITER)] } };
  const plan = (over) => planOf({ phases: [{ id: "each", kind: "fanout", over, concurrency: 1, step }] }, callees);
  await bench.run(plan(["a", "b"]));
  expect((await bench.resume({ plan: plan(["c", "a", "b"]) })).status).toBe("completed");
  expect(bench.requests.map(({ job }) => job.prompt)).toEqual(["Edit c"]);
  await expect(bench.resume({ plan: plan(["d", "a", "b"]) })).rejects.toThrow("--redo each/edit");
});

it("drops a step whose prompt is longer than any text, and can still resume", async () => {
  bench.answer = () => done("x".repeat(1_000_000));
  const record = await bench.run(
    planOf({ phases: [single("big", "Talk"), single("sum", "{big.result}".repeat(600))] }),
  );
  expect(record.dropped).toMatchObject([{ agentId: "sum", message: expect.stringContaining("more than one text") }]);
  expect((await bench.resume()).status).toBe("failed");
});

describe("an ordered fan-out", () => {
  const callees = {
    change: { phases: [single("look", "Look"), single("fix", "Fix {args.how}", {}, WRITER)] },
  };
  const calls = (first) => {
    const step = { summary: "Each", workflow: "change", args: { how: "{item}" } };
    return planOf({ phases: [{ id: "each", kind: "fanout", over: [first, "b"], concurrency: 1, step }] }, callees);
  };

  it("runs again the later items that came after a redone write", async () => {
    await bench.run(calls("a"));
    await bench.resume({ plan: calls("a, better"), redo: ["each/fix"] });
    expect(bench.started().slice(-3)).toEqual(["each/0/fix", "each/1/look", "each/1/fix"]);
  });

  it("does not reuse that work in a later process either", async () => {
    const writers = (first) =>
      planOf({ phases: [fanout("fix", [first, "b"], "Fix {item}", { concurrency: 1 }, WRITER)] });
    await bench.run(writers("a"));
    const paused = await bench.resume({ plan: writers("a, better"), redo: ["fix"], limits: { maxAgents: 3 } });
    expect([paused.status, bench.started()]).toEqual(["paused", ["fix/0"]]);
    await expect(bench.resume({ limits: { maxAgents: 9 } })).resolves.toMatchObject({ status: "completed" });
    expect(bench.started()).toEqual(["fix/1"]);
  });

  it("keeps the earlier items when a later one is redone", async () => {
    const writers = (last) =>
      planOf({ phases: [fanout("fix", ["a", last], "Fix {item}", { concurrency: 1 }, WRITER)] });
    await bench.run(writers("b"));
    await bench.resume({ plan: writers("b, better"), redo: ["fix"] });
    expect(bench.started()).toEqual(["fix/1"]);
  });
});

// Where each job works, whom it shares that place with, and how worktrees come back.
import { describe, expect, it } from "vitest";
import { done, dropped, fanout, planOf, single, WRITER } from "./support/harness.ts";
import { call, forEachTest, holdJobs, jobsBy, LIST, SHARED, WORKTREE } from "./support/simulated.ts";

let bench = null;
forEachTest((opened) => (bench = opened));

const OWN_FILE = { ...WRITER, writes: ["{item}"] };
const change = { phases: [single("edit", "Edit {args.file}", {}, WRITER)] };

describe("a shared tree", () => {
  it("has owners only among writers that run at the same time", async () => {
    const phases = [
      fanout("look", ["a"], "Look at {item}"),
      single("alone", "Edit", {}, WRITER),
      fanout("ordered", ["a"], "Edit {item}", { concurrency: 1 }, WRITER),
      fanout("any", ["a"], "Edit {item}", SHARED, WRITER),
      fanout("own", ["a"], "Edit {item}", {}, OWN_FILE),
    ];
    await bench.run(planOf({ phases }));
    expect(jobsBy(bench, ({ shares }) => shares)).toEqual({
      "look/0": [],
      alone: [],
      "ordered/0": [],
      "any/0": [{ group: "any", owner: "any/0", rule: "first-writer" }],
      "own/0": [{ group: "own", owner: "own/0", rule: "declared" }],
    });
  });

  it("is shared by all that a call does, except in a worktree", async () => {
    const phases = [
      single("alone", "Edit", {}, WRITER),
      fanout("own", ["x"], "Edit {item}", {}, OWN_FILE),
      single("apart", "Edit", WORKTREE, WRITER),
    ];
    await bench.run(planOf({ phases: [call("each", "inner", { over: ["a"], ...SHARED })] }, { inner: { phases } }));
    const outer = { group: "each", owner: "each/0", rule: "first-writer" };
    expect(jobsBy(bench, ({ shares }) => shares)).toEqual({
      "each/0/alone": [outer],
      "each/0/own/0": [outer, { group: "each/0/own", owner: "each/0/own/0", rule: "declared" }],
      "each/0/apart": [],
    });
  });
});

describe("write sets", () => {
  const startedOf = async (plan, args) => {
    const jobs = holdJobs(bench);
    const run = await bench.start(plan, { args });
    const running = await jobs.running();
    jobs.release();
    return [running, (await run.done).status];
  };
  const throughCalls = (phases) =>
    planOf(
      { phases: [call("each", "inner", { over: "{args.files}" }, { file: "{item}" })] },
      { inner: { phases }, edit },
    );
  const edit = { phases: [single("edit", "Edit {args.file}", {}, { ...WRITER, writes: ["{args.file}"] })] };

  it("that differ only in case take turns", async () => {
    const plan = planOf({ phases: [fanout("edit", "{args.files}", "Edit {item}", {}, OWN_FILE)] });
    expect(await startedOf(plan, { files: ["a.ts", "A.ts", "b.ts"] })).toEqual([["edit/0", "edit/2"], "completed"]);
  });

  it("of calls are those of their callees at any depth, to which readers add nothing", async () => {
    const plan = throughCalls([
      single("look", "Look at {args.file}"),
      call("fix", "edit", {}, { file: "{args.file}" }),
    ]);
    expect(await startedOf(plan, { files: ["a", "a", "b"] })).toEqual([["each/0/look", "each/2/look"], "completed"]);
  });

  it("that are refused inside a call drop that phase's item, after the phases before it have run", async () => {
    const plan = throughCalls([single("look", "Look at {args.file}"), ...edit.phases]);
    const record = await bench.run(plan, { args: { files: ["../up", "b"] } });
    expect(bench.started()).toContain("each/0/look");
    expect(record.dropped[0]).toMatchObject({
      agentId: "each/0/edit",
      message: expect.stringContaining("An entry of `writes` was refused: "),
    });
  });

  it("stay in order around an item that could not start", async () => {
    const plan = planOf({ phases: [fanout("edit", "{args.files}", "Edit {item}", { concurrency: 1 }, OWN_FILE)] });
    expect(await startedOf(plan, { files: ["a", "../up", "b"] })).toEqual([["edit/0"], "partial"]);
    expect(bench.started()).toEqual(["edit/0", "edit/2"]);
  });
});

describe("worktrees", () => {
  const treesOf = () => jobsBy(bench, ({ trees }) => trees);
  const distinct = (trees, key) => new Set(trees.map((tree) => tree[key])).size;

  it("are one for each item, equal items too, and start from one snapshot for each phase", async () => {
    const phases = ["one", "two"].map((id) => fanout(id, "{args.files}", `${id} {item}`, WORKTREE, WRITER));
    await bench.run(planOf({ phases }), { args: { files: ["a", "a", "a", "b"] } });
    const trees = Object.values(treesOf()).flat();
    expect([distinct(trees, "id"), distinct(trees, "group"), distinct(trees.slice(0, 4), "group")]).toEqual([8, 2, 1]);
    expect(bench.delivered).toEqual(trees.map(({ id }) => id));
  });

  it("inside sibling calls are not the same", async () => {
    const inner = { phases: [single("edit", "Edit", WORKTREE, WRITER)] };
    await bench.run(planOf({ phases: [call("each", "inner", { over: ["a", "b"], ...SHARED })] }, { inner }));
    const trees = Object.values(treesOf()).flat();
    expect([distinct(trees, "id"), distinct(trees, "group")]).toEqual([2, 2]);
  });

  it("inside a worktree are each delivered once, the inner one first", async () => {
    const inner = { phases: [single("edit", "Edit", WORKTREE, WRITER)] };
    await bench.run(planOf({ phases: [call("in", "inner", WORKTREE)] }, { inner }));
    expect(bench.delivered).toEqual(
      treesOf()
        ["in/edit"].map(({ id }) => id)
        .toReversed(),
    );
  });

  it("that are ordered each start from a new snapshot, but not in a plan of version 1", async () => {
    const plan = planOf({ phases: [fanout("fix", ["a", "b"], "Fix {item}", { ...WORKTREE, concurrency: 1 }, WRITER)] });
    const snapshotsOf = async (version) => {
      await bench.run({ ...plan, version });
      return distinct(Object.values(treesOf()).flat(), "group");
    };
    expect([await snapshotsOf(plan.version), await snapshotsOf(1)]).toEqual([2, 1]);
  });

  it("stay with their items when an edit reorders the list", async () => {
    const plan = (over) => planOf({ phases: [fanout("fix", over, "Fix {item}", WORKTREE, WRITER)] });
    await bench.run(plan(["a", "b"]));
    await bench.resume({ plan: plan(["c", "b", "a"]) });
    expect([bench.started(), bench.delivered.length]).toEqual([["fix/0"], 3]);
  });

  it("are sealed as they end, and delivered in item order", async () => {
    const jobs = holdJobs(bench);
    const run = await bench.start(planOf({ phases: [fanout("fix", ["a", "b", "c"], "Fix {item}", WORKTREE, WRITER)] }));
    await jobs.end("fix/1");
    await jobs.running();
    const [a, b, c] = Object.values(treesOf()).map(([{ id }]) => id);
    expect([bench.sealed, bench.delivered]).toEqual([[b], []]);
    await jobs.end("fix/0");
    await jobs.running();
    expect(bench.delivered).toEqual([a, b]);
    await jobs.end("fix/2");
    const record = await run.done;
    expect(record.phases[0].agents.map(({ changed }) => changed)).toEqual([[a], [b], [c]]);
  });

  it("say why they were not applied, and where the changes are", async () => {
    bench.outcomes = { "fix/1": dropped("schema"), "fix/2": dropped("schema") };
    bench.clashes = () => true;
    bench.patchOf = (tree) => (tree === treesOf()["fix/1"][0].id ? "kept.patch" : undefined);
    const record = await bench.run(
      planOf({ phases: [fanout("fix", ["a", "b", "c"], "Fix {item}", WORKTREE, WRITER)] }),
    );
    expect(record.phases[0].failures).toMatchObject([
      { code: "conflict", message: "scripted clash", retryable: true },
      { code: "schema", message: "scripted failure\nIts changes were not applied, and are kept in kept.patch" },
      { code: "schema", message: "scripted failure" },
    ]);
    expect(record.counts).toMatchObject({ completed: 0, dropped: 3 });
  });

  it("say where the changes are on the same line after a whole sentence", async () => {
    bench.outcomes = { fix: { status: "dropped", problem: { code: "schema", message: "It failed." } } };
    bench.patchOf = () => "kept.patch";
    const record = await bench.run(planOf({ phases: [single("fix", "Fix", WORKTREE, WRITER)] }));
    expect(record.dropped[0].message).toBe("It failed. Its changes were not applied, and are kept in kept.patch");
  });

  it("outdate later work once they are applied, although no write is made again", async () => {
    const inner = { phases: [...change.phases, single("check", "Check {args.file}")] };
    const phases = [
      call("each", "inner", { over: ["a", "b"], ...WORKTREE }, { file: "{item}" }),
      single("sum", "Sum up"),
    ];
    bench.outcomes = { "each/1/check": dropped("schema") };
    await bench.run(planOf({ phases }, { inner }));
    bench.outcomes = {};
    expect([(await bench.resume()).status, bench.started()]).toEqual(["completed", ["each/1/check", "sum"]]);
  });

  it("of a call are limited by the run's concurrency, and other calls are not", async () => {
    const inner = { phases: [single("first", "First {args.file}"), single("second", "Second {first.result}")] };
    const orderOf = async (more) => {
      bench.requests = [];
      const phases = [call("each", "inner", { over: ["a", "b"], ...more }, { file: "{item}" })];
      await bench.run(planOf({ phases }, { inner }), { concurrency: 1 });
      return bench.started().join(" ");
    };
    expect(await orderOf(WORKTREE)).toBe("each/0/first each/0/second each/1/first each/1/second");
    expect(await orderOf({})).toBe("each/0/first each/1/first each/0/second each/1/second");
  });
});

describe("a scarce slot", () => {
  const chain = (name, length) =>
    Array.from({ length }, (_, index) =>
      single(`${name}${index}`, index === 0 ? name : `{${name}${index - 1}.result}`),
    );
  const orderOf = async (phases, callees = {}) => {
    await bench.run(planOf({ phases }, callees), { concurrency: 1 });
    return bench.started().join(" ");
  };

  it("goes to the longest remaining path, and among equals to the phase that has waited longest", async () => {
    expect(await orderOf([...chain("b", 2), ...chain("a", 1), ...chain("c", 3)])).toBe("c0 b0 c1 a0 b1 c2");
  });

  it("goes to another phase when the first is at its own limit", async () => {
    const jobs = holdJobs(bench);
    const wide = fanout("wide", [1, 2, 3], "{item}", { concurrency: 2 });
    const run = await bench.start(
      planOf({ phases: [wide, single("sum", "{wide.results}"), single("other", "Other")] }),
    );
    expect(await jobs.running()).toEqual(["wide/0", "wide/1", "other"]);
    jobs.release();
    await run.done;
  });

  it("that one phase frees goes to the waiting items of another", async () => {
    const jobs = holdJobs(bench);
    const phases = [single("one", "One"), fanout("wide", [1, 2, 3], "{item}")];
    const run = await bench.start(planOf({ phases }), { concurrency: 2 });
    await jobs.end("one");
    expect(await jobs.running()).toEqual(["wide/0", "wide/1"]);
    jobs.release();
    await run.done;
  });

  it("counts the steps that remain inside a call and after it", async () => {
    const phases = [...chain("a", 4), call("in", "inner"), single("after", "{in.result}")];
    const inner = { phases: [...chain("b", 2), single("c", "c")] };
    expect(await orderOf(phases, { inner })).toBe("a0 in/b0 a1 in/c in/b1 a2 after a3");
  });
});

it("keeps streamed items in their source's order, whenever they were found", async () => {
  bench.outcomes = { "list/0": done(["a", "b"]), "list/1": done(["c", "d"]), "list/2": done(["e"]) };
  const jobs = holdJobs(bench);
  const phases = [
    fanout("list", [1, 2, 3], "List {item}", {}, LIST),
    fanout("see", "{list.results[][]}", "See {item}"),
  ];
  const run = await bench.start(planOf({ phases }));
  await jobs.end("list/2", "list/0", "list/1");
  jobs.release();
  expect((await run.done).value).toEqual(["see/0.0", "see/0.1", "see/1.0", "see/1.1", "see/2.0"]);
});

it("orders streamed items by each level of their position", async () => {
  const list = (id, over) => fanout(id, over, "List {item}", {}, LIST);
  bench.outcomes = { "list/0": done(["a", "b", "c"]), "list/1": done([]) };
  for (const index of [0, 1, 2]) bench.outcomes[`more/0.${index}`] = done(["x"]);
  const jobs = holdJobs(bench);
  const phases = [
    list("list", [1, 2]),
    list("more", "{list.results[][]}"),
    fanout("see", "{more.results[][]}", "{item}"),
  ];
  const run = await bench.start(planOf({ phases }));
  await jobs.end("list/0", "more/0.1", "more/0.2", "more/0.0");
  jobs.release();
  expect((await run.done).value).toEqual(["see/0.0.0", "see/0.1.0", "see/0.2.0"]);
});

it("gives a fallback its first attempt's files, and tells it so", async () => {
  bench.outcomes = { "fix/0": dropped("schema"), see: dropped("schema") };
  const fallback = { model: "large" };
  const phases = [fanout("fix", ["a"], "Fix", SHARED, { ...WRITER, fallback }), single("see", "See", {}, { fallback })];
  await bench.run(planOf({ phases }));
  const note = "\n\nAn earlier attempt at this assignment failed (schema): scripted failure";
  expect(jobsBy(bench, ({ prompt, shares }) => [prompt, ...shares.map(({ owner }) => owner)])).toMatchObject({
    "fix/0#fallback": [`Fix${note}\nAny changes that it made are still in the files.`, "fix/0"],
    "see#fallback": [`See${note}`],
  });
});

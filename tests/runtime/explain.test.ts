// What a resume says that it would do, and the options that a stopped run advises.
import { describe, expect, it } from "vitest";
import { readRun } from "../../runtime/run.ts";
import { done, dropped, entriesOf, fanout, planOf, single, WRITER } from "./support/harness.ts";
import { call, command, exited, forEachTest, jobsBy, LIST, SHARED, WORKTREE } from "./support/simulated.ts";

let bench = null;
forEachTest((opened) => (bench = opened));

const INTERRUPTED = { status: "interrupted" };
const failedAfterWriting = (code = "schema") => ({ ...dropped(code), changed: ["a.ts"] });
const actions = async (request = {}) =>
  (await bench.explain(request)).work.map(({ id, action, why }) => `${id} ${action}: ${why}`);
const VOTES = { schema: { type: "object", properties: { ok: { type: "boolean" } } }, votes: { count: 3, on: "ok" } };
const SAME = "reuse: nothing about it changed";

/** Runs the phases with these outcomes. From then on, all work completes. */
async function runWith(outcomes, phases, callees = {}, options = {}) {
  bench.outcomes = outcomes;
  const record = await bench.run(planOf({ phases }, callees), options);
  bench.outcomes = {};
  return record;
}

async function resumed(request = {}) {
  await bench.resume(request);
  return bench.started();
}

describe("the explanation", () => {
  it("has an action and a reason for each job, and the phases that it cannot see into yet", async () => {
    const outcomes = { "see/1": dropped("schema"), "see/2": INTERRUPTED };
    const inner = { phases: [single("first", "First {args.n}"), single("second", "{first.result}")] };
    const phases = [
      fanout("see", ["a", "b", "c", "d"], "See {item}", { concurrency: 1 }, { summary: "At {item}" }),
      call("each", "inner", { over: [1, 2], concurrency: 1 }, { n: "{item}" }),
      single("sum", "{see.results}"),
    ];
    const { runId } = await runWith({ ...outcomes, "each/0/first": INTERRUPTED }, phases.toSpliced(1, 1));
    const plan = planOf({ phases }, { inner });
    expect(await actions({ plan })).toEqual([
      `see/0 ${SAME}`,
      "see/1 run: it was dropped",
      "see/2 continue: it was interrupted",
      "see/3 run: it has not run yet",
      "each/0/first run: it has not run yet",
    ]);
    const { work, ...rest } = await bench.explain({ plan });
    expect(work[0].summary).toBe("At a");
    expect(rest).toMatchObject({ runId, workflow: "sample", undecided: ["each", "sum", "each/second"], needsRedo: [] });
  });

  it.each([
    [{ prompt: "Fix well" }, "assignment"],
    [{ writes: ["a", "c"] }, "write set"],
    [{ role: "strict" }, "schema, role or tools"],
    [{ prompt: "Fix well", model: "large" }, "assignment and its model or thinking level"],
  ])("names what an edit changed: %j", async (change, parts) => {
    const roles = { kind: { instructions: "Be kind." }, strict: { instructions: "Be strict." } };
    const step = { ...WRITER, writes: ["a", "b"], role: "kind" };
    const plan = (more) => planOf({ phases: [single("fix", "Fix", {}, { ...step, ...more })] }, {}, roles);
    await bench.run(plan({}));
    expect(await actions({ plan: plan(change) })).toEqual([`fix needs-redo: its ${parts} changed`]);
    expect((await bench.explain({ plan: plan(change) })).needsRedo).toEqual(["fix"]);
    const reordered = { writes: ["b", "a"], tools: WRITER.tools.toReversed() };
    expect(await actions({ plan: plan(reordered) })).toEqual([`fix ${SAME}`]);
  });

  it("takes in `writeIsolation`, earlier writes, and `auto` as a level of its own", async () => {
    const fix = (writeIsolation) => fanout("fix", ["a"], "Fix {item}", { writeIsolation }, WRITER);
    const see = (thinkingLevel) => single("see", "See", {}, { thinkingLevel });
    await runWith({}, [fix("By file."), see("off")]);
    const after = (...phases) => actions({ plan: planOf({ phases }) });
    expect(await after(fix("By folder."))).toEqual(["fix/0 needs-redo: its assignment changed"]);
    expect(await after(see("off"))).toEqual(["see run: its earlier writers changed"]);
    expect((await after(fix("By file."), see("auto")))[1]).toBe("see run: its model or thinking level changed");
  });

  it.each([
    ["nothing more", {}, {}, []],
    ["a fallback", {}, { fallback: { model: "large" } }, ["see"]],
    ["a resolver", { ...WORKTREE, resolve: true }, WRITER, ["see"]],
    ["further voters", {}, VOTES, ["see"]],
  ])("calls a phase undecided that may yet need %s", async (_name, more, step, undecided) => {
    const phases = [
      single("first", "First", {}, { fallback: { model: "large" } }),
      single("see", "{first.result}", more, step),
    ];
    await runWith({ see: INTERRUPTED, "see#1": INTERRUPTED }, phases, {}, { optimise: true });
    expect((await bench.explain()).undecided).toEqual(undecided);
  });

  it("can see into calls that have all begun", async () => {
    const inner = { phases: [single("see", "See {args.n}")] };
    await runWith({ "each/1/see": INTERRUPTED }, [call("each", "inner", { over: [1, 2] }, { n: "{item}" })], { inner });
    expect((await bench.explain()).undecided).toEqual([]);
  });

  it("follows the order that the resume would run in", async () => {
    const shell = { tools: ["read", "bash"], writes: [] };
    await runWith(
      { one: INTERRUPTED, two: INTERRUPTED },
      ["one", "two"].map((id) => single(id, id, {}, shell)),
    );
    expect([(await bench.explain()).undecided, (await bench.explain({ sequential: true })).undecided]).toEqual([
      [],
      ["two"],
    ]);
    bench.environment.sandbox = false;
    expect((await bench.explain()).undecided).toEqual(["two"]);
  });

  it("says that a fallback took a dropped agent's place", async () => {
    const phases = [single("see", "See", {}, { fallback: { model: "large" } }), single("end", "End")];
    await runWith({ see: dropped(), end: INTERRUPTED }, phases);
    expect((await actions())[0]).toBe("see keep-dropped: its fallback took its place");
  });

  it("knows every voter when all of them run", async () => {
    await runWith({ "see#1": INTERRUPTED }, [single("see", "See", {}, VOTES)], {}, { optimise: false });
    expect((await bench.explain()).undecided).toEqual([]);
  });

  it("says why failed work is left as it is", async () => {
    const outcomes = { "see/0": dropped(), "see/1": dropped(), "again/1": dropped() };
    const again = fanout("again", "{see.failures}", "{item.item}");
    await runWith(outcomes, [fanout("see", ["a", "b"], "See {item}"), again, single("fix", "Fix", {}, WRITER)]);
    expect((await actions()).slice(0, 2)).toEqual([
      "see/0 keep-dropped: a recovery redid it",
      "see/1 keep-dropped: later work has changed the project, so trying it again needs --redo see",
    ]);
  });

  it("says why finished work runs again", async () => {
    bench.clashes = () => true;
    await runWith({}, [single("fix", "Fix", WORKTREE, WRITER), single("gate", "Gate", { require: "{fix.result}" })]);
    expect(await actions()).toEqual(["fix run: its patch did not apply"]);
    await runWith({ gate: done("") }, [single("gate", "Gate", { require: "{gate.result}" })]);
    expect(await actions()).toEqual(["gate run: its phase's `require` was false"]);
    await runWith({}, [single("see", "See")]);
    expect(await actions({ redo: ["see"] })).toEqual(["see run: --redo names its phase"]);
  });

  it("refuses with every phase that needs --redo", async () => {
    const phases = (text) => [call("each", "inner", { over: [1, 2], ...SHARED }, { n: "{item}", text })];
    const only = (id, n) => single(id, "{args.text}", { when: `{args.n == ${n}}` }, WRITER);
    const inner = { phases: [only("one", 1), only("two", 2)] };
    await runWith({}, phases("Fix"), { inner });
    await expect(bench.resume({ plan: planOf({ phases: phases("Fix well") }, { inner }) })).rejects.toMatchObject({
      message:
        "each/0/one may have written already, and its assignment changed. " +
        "To run it again, resume with --redo each/one --redo each/two.",
    });
  });
});

describe("--redo", () => {
  const inner = { phases: [single("look", "Look"), single("lookout", "Look out")] };
  const outer = { phases: [single("other", "Other")] };

  it("of a call takes in all that is inside, and of a phase inside only that", async () => {
    await runWith({}, [call("first", "outer"), call("in", "inner"), single("inside", "Inside")], { outer, inner });
    expect(await resumed({ redo: ["in"] })).toEqual(["in/look", "in/lookout"]);
    expect(await resumed({ redo: ["in/look", "first"] })).toEqual(["first/other", "in/look"]);
  });

  it.each([
    ["in/lok", '--redo names "in/lok", which is no phase of "sample". Did you mean "look"?'],
    ["see/look", '--redo names "see/look", which is no phase of "sample".'],
  ])("refuses %s", async (name, message) => {
    await runWith({}, [call("first", "outer"), call("in", "inner"), single("see", "See")], { outer, inner });
    await expect(bench.resume({ redo: [name] })).rejects.toMatchObject({ message });
  });

  it("runs a phase of readers again as a whole, although it has work left", async () => {
    await runWith({ "see/1": dropped("schema") }, [
      single("fix", "Fix", {}, WRITER),
      fanout("see", ["a", "b"], "See {item}"),
    ]);
    expect(await resumed({ redo: ["see"] })).toEqual(["see/0", "see/1"]);
  });

  it("runs finished writers again as a whole, although another phase has work left", async () => {
    await runWith({ see: dropped("schema") }, [
      fanout("fix", ["a", "b"], "Fix {item}", SHARED, WRITER),
      single("see", "See"),
    ]);
    expect(await resumed({ redo: ["fix"] })).toEqual(["fix/0", "fix/1", "see"]);
  });

  it.each([
    ["interrupted", INTERRUPTED],
    ["dropped", dropped("session")],
  ])("repeats no finished sibling of a command that was %s, while earlier work is tried again", async (_, outcome) => {
    const send = command("send", ["send", "{item}", "{see.results | count}"], { over: ["a", "b"], ...SHARED });
    const outcomes = { "see/1": dropped("schema"), "send/1": outcome };
    await runWith(outcomes, [fanout("see", ["a", "b"], "See {item}"), send]);
    expect(await resumed({ redo: ["send"] })).toEqual(["see/1", "send/1"]);
  });

  it("repeats only the interrupted one of the commands that ran outside the sandbox and were to write nothing", async () => {
    bench.unconfined = ["send/0", "send/1"];
    await runWith({ "send/1": INTERRUPTED }, [
      command("send", ["send", "{item}"], { over: ["a", "b"] }, { writes: [] }),
    ]);
    expect(await resumed({ redo: ["send"] })).toEqual(["send/1"]);
  });

  it("leaves an agent going on whose request the provider may yet take", async () => {
    await runWith({ fix: failedAfterWriting("transport") }, [single("fix", "Fix", {}, WRITER)]);
    await bench.resume({ redo: ["fix"] });
    expect(bench.requests.map(({ session }) => session.resume)).toEqual([true]);
  });

  it("of an unconfined command that changed no tracked file outdates what came after it", async () => {
    await runWith({}, [command("build", ["make"]), single("see", "See")]);
    expect(await resumed({ redo: ["build"] })).toEqual(["build", "see"]);
  });
});

describe("a write", () => {
  const fixes = (over, text = "Fix") => planOf({ phases: [fanout("fix", over, `${text} {item}`, SHARED, WRITER)] });

  it("is found again under an edited prompt at another position", async () => {
    await bench.run(fixes(["a"]));
    expect(await actions({ plan: fixes(["b", "a"], "Repair") })).toContain("fix/1 needs-redo: its assignment changed");
  });

  it("is not taken for that of a new item at its old position", async () => {
    await bench.run(fixes(["a"]));
    expect(await actions({ plan: fixes(["b", "a"]) })).toEqual(["fix/0 run: it has not run yet", `fix/1 ${SAME}`]);
  });

  it("of unknown extent counts as a change", async () => {
    await runWith({ fix: { ...dropped("schema"), changesUnknown: true } }, [single("fix", "Fix", {}, WRITER)]);
    expect(await resumed()).toEqual([]);
  });

  it("by an interrupted unconfined command is made again only with --redo, and a confined one at once", async () => {
    const record = await runWith({ make: INTERRUPTED }, [command("make", ["make"])]);
    expect([record.resumeWith, await actions()]).toEqual([["--redo", "make"], ["make needs-redo: it was interrupted"]]);
    const confined = await runWith({ make: INTERRUPTED }, [command("make", ["make"], {}, { writes: ["out"] })]);
    expect([confined.resumeWith, await resumed()]).toEqual([[], ["make"]]);
  });

  it("by an interrupted agent with an unconfined shell needs no --redo, since the agent goes on", async () => {
    bench.unconfined = ["fix"];
    await runWith({ fix: INTERRUPTED }, [single("fix", "Fix", {}, WRITER)]);
    expect(await actions()).toEqual(["fix continue: it was interrupted"]);
  });

  it.each([
    ["an interrupted unconfined command", command("fix", ["make"]), INTERRUPTED],
    ["a dropped agent", single("fix", "Fix", {}, WRITER), failedAfterWriting()],
  ])("by %s holds earlier dropped work, until --redo names it", async (_name, fix, outcome) => {
    await runWith({ "see/1": dropped("schema"), fix: outcome }, [fanout("see", ["a", "b"], "See {item}"), fix]);
    expect((await actions())[1]).toMatch("see/1 keep-dropped: later work has changed the project");
    expect(await resumed({ redo: ["fix"] })).toEqual(["see/1", "fix"]);
  });

  it("by an ordered worktree holds the dropped items before it", async () => {
    const fix = fanout("fix", ["a", "b"], "Fix {item}", { ...WORKTREE, concurrency: 1 }, WRITER);
    await runWith({ "fix/0": dropped("schema") }, [fix]);
    expect(await resumed()).toEqual([]);
  });

  it("that never left its worktree is made again without --redo, and each worktree starts anew once", async () => {
    const fix = (prompt) => fanout("fix", ["a", "b"], prompt, WORKTREE, WRITER);
    const reset = [];
    Object.assign(bench, { clashes: () => true, onReset: (tree) => reset.push(tree) });
    await runWith({ "fix/0": failedAfterWriting() }, [fix("Fix {item}")]);
    const trees = Object.values(jobsBy(bench, ({ trees }) => trees[0].id));
    expect([await resumed(), reset.toSorted()]).toEqual([["fix/0", "fix/1"], trees.toSorted()]);
  });

  it("in a held patch is made again without --redo", async () => {
    const held = (prompt) => single("fix", prompt, { ...WORKTREE, delivery: "hold" }, WRITER);
    await runWith({}, [held("Fix")]);
    expect(await resumed({ plan: planOf({ phases: [held("Repair")] }) })).toEqual(["fix"]);
  });

  it("in a worktree that was applied is made again only with --redo, in a new worktree", async () => {
    const plan = (prompt) => planOf({ phases: [single("fix", prompt, WORKTREE, WRITER)] });
    await bench.run(plan("Fix"));
    await expect(bench.resume({ plan: plan("Repair") })).rejects.toThrow("--redo fix");
    const reset = [];
    bench.onReset = (tree) => reset.push(tree);
    await bench.resume({ plan: plan("Repair"), redo: ["fix"] });
    expect([reset, bench.delivered]).toEqual([[bench.delivered[0]], [reset[0], reset[0]]]);
  });

  it("left in an interrupted worktree is thrown away when its prompt is edited", async () => {
    const plan = (prompt) => planOf({ phases: [fanout("fix", ["a", "b"], prompt, WORKTREE, WRITER)] });
    bench.outcomes = { "fix/0": { ...INTERRUPTED, changed: ["a"] }, "fix/1": INTERRUPTED };
    await bench.run(plan("Fix {item}"));
    const trees = Object.values(jobsBy(bench, ({ trees }) => trees[0].id));
    const reset = [];
    Object.assign(bench, { outcomes: {}, onReset: (tree) => reset.push(tree) });
    expect([await resumed({ plan: plan("Repair {item}") }), reset]).toEqual([["fix/0", "fix/1"], trees]);
  });

  it("in a call's worktree stays there while other work in it is reused", async () => {
    const inner = { phases: [single("look", "Look"), single("fix", "Fix", {}, WRITER)] };
    const record = await runWith({ "in/fix": failedAfterWriting() }, [call("in", "inner", WORKTREE)], { inner });
    bench.onReset = () => expect.fail("The worktree was reset.");
    expect([record.resumeWith, await resumed({ redo: ["in/fix"] })]).toEqual([["--redo", "in/fix"], ["in/fix"]]);
  });

  it("from a delivery that was only partly undone is made again only with --redo, and holds earlier work", async () => {
    Object.assign(bench, { clashes: () => true, clashesPartly: true });
    const phases = [fanout("see", ["a", "b"], "See {item}"), single("fix", "Fix", WORKTREE, WRITER)];
    expect((await runWith({ "see/1": dropped("schema") }, phases)).resumeWith).toEqual(["--redo", "fix"]);
    expect((await actions()).slice(1)).toEqual([
      "see/1 keep-dropped: later work has changed the project, so trying it again needs --redo see",
      "fix reuse: it may have changed something, so trying it again needs --redo fix",
    ]);
    const edited = planOf({ phases: phases.with(1, single("fix", "Repair", WORKTREE, WRITER)) });
    expect((await bench.explain({ plan: edited })).needsRedo).toEqual(["fix"]);
    expect(await resumed({ redo: ["fix"] })).toEqual(["see/1", "fix"]);
  });

  it("by an agent that goes on holds earlier work, and outdates later work each time", async () => {
    const phases = [
      fanout("see", ["a", "b"], "See {item}"),
      fanout("fix", ["a", "b"], "Fix {item}", SHARED, WRITER),
      single("sum", "Sum up"),
    ];
    const outcomes = {
      "see/1": dropped(),
      "fix/0": { ...done("ok"), changed: [] },
      "fix/1": failedAfterWriting("auth"),
    };
    await runWith(outcomes, phases);
    bench.outcomes = outcomes;
    for (let time = 0; time < 2; time++) expect(await resumed()).toEqual(["fix/1", "sum"]);
  });
});

describe("after a false `require`", () => {
  const require = "{run.results | all ok}";

  it("a single command runs again, and so do a fan-out's commands that had no effect", async () => {
    await runWith({}, [command("run", ["test"], { require: "{run.result.lines}" })]);
    expect(await resumed()).toEqual(["run"]);
    const each = (step) => command("run", ["test", "{item}"], { over: ["a", "b", "c"], require, concurrency: 1 }, step);
    await runWith({ "run/0": exited(0, ["a"]), "run/2": exited(1) }, [each({ writes: ["{item}"] })]);
    expect(await resumed({ redo: ["run"] })).toEqual(["run/1", "run/2"]);
  });

  it("a command that passed inside a fan-out of calls is not repeated", async () => {
    const inner = { phases: [command("test", ["test", "{args.name}"])], return: "{test.result}" };
    const each = call("run", "inner", { over: ["a", "b"], require, ...SHARED }, { name: "{item}" });
    await runWith({ "run/1/test": exited(1) }, [each], { inner });
    expect(await resumed()).toEqual(["run/1/test"]);
  });

  it("an agent that wrote and answered `ok` runs again with --redo, unlike a command", async () => {
    const step = { ...WRITER, schema: VOTES.schema };
    const outcomes = { "run/0": done({ ok: true }), "run/1": done({ ok: false }) };
    await runWith(outcomes, [fanout("run", ["a", "b"], "Fix {item}", { require, ...SHARED }, step)]);
    expect(await resumed({ redo: ["run"] })).toEqual(["run/0", "run/1"]);
  });

  it("every voter runs again", async () => {
    bench.answer = ({ voter }) => (voter === 3 ? dropped("schema") : done({ ok: false }));
    await runWith({}, [single("run", "Judge", { require }, VOTES)]);
    expect(await resumed()).toEqual(["run#1", "run#2", "run#3"]);
  });
});

describe("the advice to resume", () => {
  const fix = fanout("fix", ["a", "b", "c"], "Fix {item}", SHARED, WRITER);

  it("offers --redo only when nothing else is left to try", async () => {
    expect((await runWith({ "fix/0": failedAfterWriting(), "fix/1": dropped("schema") }, [fix])).resumeWith).toEqual(
      [],
    );
    expect((await bench.resume()).resumeWith).toEqual(["--redo", "fix"]);
  });

  it("names withheld phases in order, and counts their agents", async () => {
    const inner = { phases: ["one", "two"].map((id) => single(id, id, { when: `{args.name == '${id}'}` }, WRITER)) };
    const phases = [call("each", "inner", { over: ["one", "two"], ...SHARED }, { name: "{item}" })];
    const outcomes = { "each/0/one": failedAfterWriting(), "each/1/two": failedAfterWriting() };
    const redo = ["--redo", "each/one", "--redo", "each/two"];
    expect((await runWith(outcomes, phases, { inner }, { maxAgents: 4 })).resumeWith).toEqual(redo);
    expect((await runWith(outcomes, phases, { inner }, { maxAgents: 3 })).resumeWith).toEqual([
      ...redo,
      "--max-agents",
      "6",
    ]);
  });

  it("counts neither commands nor children that go on against maxAgents", async () => {
    const phases = [single("see", "See"), command("test", ["test", "{item}"], { over: ["a", "b"] }, { writes: [] })];
    const outcomes = { see: dropped(), "test/0": dropped("session"), "test/1": INTERRUPTED };
    expect((await runWith(outcomes, phases, {}, { maxAgents: 1 })).resumeWith).toEqual([]);
  });

  it("raises maxCost once it is reached exactly", async () => {
    expect((await runWith({}, [fix], {}, { concurrency: 1, maxCost: 0.01 })).resumeWith).toEqual([
      "--max-cost",
      "0.02",
    ]);
  });

  it("names a write that a resume met on its way, in the stored run too", async () => {
    const plan = (text) => planOf({ phases: [single("ask", text), single("fix", "Fix {ask.result}", {}, WRITER)] });
    await bench.run(plan("Ask"));
    bench.outcomes = { ask: done("otherwise") };
    const paused = {
      status: "paused",
      reason: "fix may have written already, and its assignment changed. To run it again, resume with --redo fix.",
      resumeWith: ["--redo", "fix"],
    };
    expect(await bench.resume({ plan: plan("Ask again") })).toMatchObject(paused);
    expect((await readRun(bench.environment.store, "last")).record).toMatchObject(paused);
  });
});

it("journals nothing as forgotten on a resume that only goes on", async () => {
  await runWith({ see: INTERRUPTED }, [single("see", "See")]);
  expect(entriesOf(await bench.resume()).map(({ type }) => type)).not.toContain("forgot");
});

describe("equal items", () => {
  it("keep their own results, and one that is tried again takes no other's", async () => {
    await runWith({ "see/0": dropped("schema") }, [fanout("see", ["a", "a", "a"], "See {item}")]);
    const { value } = await bench.resume({ plan: planOf({ phases: [fanout("see", ["a", "a"], "See {item}")] }) });
    expect([value, bench.started()]).toEqual([["see/0", "see/1"], ["see/0"]]);
  });

  it("are each reused once when they move", async () => {
    await runWith({}, [fanout("see", ["a", "a"], "See {item}")]);
    const { value } = await bench.resume({
      plan: planOf({ phases: [fanout("see", ["b", "a", "a", "a"], "See {item}")] }),
    });
    expect([value, bench.started()]).toEqual([
      ["see/0", "see/1", "see/0", "see/3"],
      ["see/0", "see/3"],
    ]);
  });
});

it("lets an interrupted child go on although no new agent fits under maxAgents", async () => {
  await runWith({ "see/0": INTERRUPTED }, [fanout("see", ["a", "b"], "See {item}")], {}, { concurrency: 1 });
  expect(await resumed({ limits: { maxAgents: 1 } })).toEqual(["see/0"]);
  expect((await readRun(bench.environment.store, "last")).record.reason).toMatch(/2 agents, and maxAgents is 1\./);
});

it("counts on a resume only the agents that it will start against maxAgents", async () => {
  const phases = [single("list", "List", {}, LIST), fanout("see", "{list.result}", "See {item}")];
  await runWith({ list: done(["a", "b", "c"]), "see/0": dropped("schema"), "see/1": dropped("schema") }, phases);
  expect(await resumed({ limits: { maxAgents: 5 } })).toEqual([]);
  expect(await resumed({ limits: { maxAgents: 6 } })).toEqual(["see/0", "see/1"]);
});

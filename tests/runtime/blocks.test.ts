import { afterEach, beforeEach, expect, it } from "vitest";
import { done, dropped, fanout, openBench, planOf, single, WRITER } from "./support/harness.ts";
import { block, each, value } from "./support/shapes.ts";

let bench: ReturnType<typeof openBench>;
beforeEach(() => {
  bench = openBench(({ prompt }) => done(prompt), { simulated: true });
});
afterEach(() => bench.remove());

it("lets a block read the arguments and every level around it", async () => {
  const inner = fanout(
    "leaf",
    ["x", "y"],
    "{args.word} {top.result} {mid.result} {outer.item}{outer.index} {item}{leaf.index}",
  );
  const plan = planOf({
    phases: [single("top", "T"), block("outer", [single("mid", "M{item}"), block("deep", [inner])], each(["a", "b"]))],
  });
  const record = await bench.run(plan, { args: { word: "W" } });
  expect(record.value).toEqual([[["W T Ma a0 x0", "W T Ma a0 y1"]], [["W T Mb b1 x0", "W T Mb b1 y1"]]]);
  expect(record.phases[1].agents.at(-1)).toMatchObject({ id: "outer/1/deep/leaf/1", phase: "outer/deep/leaf" });
});

it("drops the item of a block that fails, with the author's message", async () => {
  const check = single("check", "{item}", { require: "{check.result == 'good'}", otherwise: "{item} will not do." });
  const record = await bench.run(planOf({ phases: [block("try", [check], each(["good", "bad"]))] }));
  expect(record).toMatchObject({ status: "partial", value: [["good"], null] });
  expect(record.dropped).toMatchObject([{ agentId: "try/1", message: 'Phase "check" failed. bad will not do.' }]);
});

it("gives sibling blocks, and equal items, worktrees of their own", async () => {
  const edit = (id) => [single(id, "Edit", { isolation: "worktree" }, WRITER)];
  await bench.run(
    planOf({ phases: [block("one", edit("a")), block("two", edit("b"), each([1, 1], { concurrency: 1 }))] }),
  );
  expect(new Set(bench.delivered).size).toBe(3);
});

it("makes blocks that write the same file wait for each other, and no others", async () => {
  const events = [];
  bench.answer = async ({ id }) => {
    events.push(`start ${id}`);
    await new Promise(setImmediate);
    events.push(`end ${id}`);
    return done("ok");
  };
  const edit = single("edit", "Edit {item}", {}, { ...WRITER, writes: ["{item}"] });
  const plan = planOf({ phases: [block("all", [edit], each("{args.files}"))] });
  await bench.run(plan, { args: { files: ["a.ts", "b.ts", "a.ts"] } });
  expect(events.indexOf("start all/1/edit")).toBeLessThan(events.indexOf("end all/0/edit"));
  expect(events.indexOf("start all/2/edit")).toBeGreaterThan(events.indexOf("end all/0/edit"));
});

it("redoes a phase inside a block by its id alone", async () => {
  await bench.run(
    planOf({ phases: [block("all", [single("one", "1 {item}"), single("two", "2 {item}")], each(["a"]))] }),
  );
  await bench.resume({ redo: ["two"] });
  expect(bench.started()).toEqual(["all/0/two"]);
  await bench.resume({ redo: ["all"] });
  expect(bench.started()).toEqual(["all/0/one", "all/0/two"]);
  await expect(bench.resume({ redo: ["all/twp"] })).rejects.toThrow('Did you mean "two"?');
});

it.each([
  ["an agent", single("inner", "Again"), "completed"],
  ["only a value", value("inner", "Made up"), "partial"],
])("counts a block with %s as a recovery or not", async (_, inner, status) => {
  bench.answer = ({ id }) => (id === "try" ? dropped() : done("ok"));
  const again = block("again", [inner], each("{try.failures}"), { return: "{inner.result}" });
  expect((await bench.run(planOf({ phases: [single("try", "Try"), again] }))).status).toBe(status);
});

it("evaluates values without an agent, and streams through them", async () => {
  const slow = Promise.withResolvers();
  bench.answer = ({ id, prompt }) => {
    if (id === "use/1") slow.resolve(done("late"));
    return id === "read/0" ? slow.promise : done(prompt);
  };
  const plan = planOf({
    phases: [
      fanout("read", ["a", "b"], "{item}"),
      value("wrap", { text: "<{item}>" }, each("{read.results}")),
      fanout("use", "{wrap.results}", "{item.text}"),
    ],
  });
  const record = await bench.run(plan, { maxAgents: 4 });
  expect(record).toMatchObject({ status: "completed", value: ["<late>", "<b>"] });
  expect(record.phases[1]).toMatchObject({ status: "completed", items: { total: 2, completed: 2 }, agents: [] });
});

it("drops a value that cannot be evaluated", async () => {
  const plan = planOf({
    args: { params: { things: { type: "array" } } },
    phases: [value("name", "{item.name}", each("{args.things}"))],
  });
  const record = await bench.run(plan, { args: { things: [{ name: "a" }, 7, {}] } });
  expect(record).toMatchObject({ status: "partial", value: ["a", null, null] });
  expect(record.dropped).toMatchObject([{ agentId: "name/1", code: "session" }]);
});

it("shows an ordered item those before it, and counts all items from the start", async () => {
  const prompt = "{item}: {work.last} {work.results | count} {work.completed[].item}";
  const totals = [];
  bench.answer = async ({ id }) => {
    await Promise.resolve();
    totals.push(id === "work/0" ? 3 : run.view().phases[0].items.total);
    return id === "work/1" ? dropped() : done(id);
  };
  const run = await bench.start(planOf({ phases: [fanout("work", ["a", "b", "c"], prompt, { concurrency: 1 })] }));
  await run.done;
  expect(bench.requests.map(({ job }) => job.prompt)).toEqual(["a: null 0 []", 'b: work/0 1 ["a"]', 'c: null 2 ["a"]']);
  expect(totals).toEqual([3, 3, 3]);
});

it("folds 20,000 ordered values without deepening the stack", async () => {
  const plan = planOf({
    args: { params: { list: { type: "array", items: { type: "integer" } } } },
    phases: [value("count", "{count.results | count}", each("{args.list}", { concurrency: 1 }))],
    return: "{count.results | last}",
  });
  expect((await bench.run(plan, { args: { list: Array(20_000).fill(1) } })).value).toBe(19_999);
});

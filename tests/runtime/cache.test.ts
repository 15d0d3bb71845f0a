import { readdirSync, readFileSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { CacheStore } from "../../runtime/cache/store.ts";
import { readRun } from "../../runtime/run.ts";
import { done, dropped, fanout, openBench, planOf, single, USAGE, WRITER } from "./support/harness.ts";

let bench: ReturnType<typeof openBench>;
let samples = 0;
beforeEach(() => {
  samples = 0;
  bench = openBench(() => done(`sample ${++samples}`));
});
afterEach(() => bench.remove());

const see = (over) => planOf({ phases: [fanout("see", over, "See {item}")] });
const folder = () => join(bench.environment.store, "cache");
const files = () =>
  readdirSync(folder(), { recursive: true })
    .map((name) => join(folder(), name))
    .filter((path) => statSync(path).isFile());
const run = (plan, options = {}) => {
  bench.requests = [];
  return bench.run(plan, { cache: true, ...options });
};

it("is off unless asked for", async () => {
  await run(see(["a"]));
  expect((await run(see(["a"]), { cache: undefined })).value).toEqual(["sample 2"]);
});

it("reuses an answer for free, and names the run that it came from", async () => {
  const first = await run(see(["a", "b"]));
  const second = await run(see(["a", "b"]));
  expect([second.value, bench.started(), second.usage.cost, second.counts.reused]).toEqual([first.value, [], 0, 2]);
  expect(second.phases[0].agents[0].cached).toEqual({ runId: first.runId, usage: USAGE });
  expect((await readRun(bench.environment.store, "last")).record).toEqual(second);
});

it("does not count a reused answer against maxAgents", async () => {
  bench.answer = ({ id }) => done(id === "list" ? [1, 2, 3] : id);
  const list = single("list", "List", {}, { schema: { type: "array" } });
  const plan = planOf({ phases: [list, fanout("see", "{list.result}", "See {item}")] });
  await run(plan);
  expect((await run(plan, { maxAgents: 1 })).status).toBe("completed");
});

it("keeps equal items as separate samples, wherever they move", async () => {
  await run(see(["a", "a"]));
  const moved = await run(see(["b", "a", "a", "a"]));
  expect([moved.value[1], moved.value[2], bench.started()]).toEqual(["sample 2", "sample 1", ["see/0", "see/3"]]);
  expect([(await run(see(["b", "a", "a", "a"]))).value, bench.started()]).toEqual([moved.value, []]);
});

it("does not answer an equal item with a sample of the same run", async () => {
  const plan = planOf({ phases: [single("one", "Same"), single("two", "Same", { when: "{one.result}" })] });
  await run(plan);
  expect(bench.started()).toEqual(["one", "two"]);
});

it("keeps voters apart", async () => {
  bench.answer = ({ voter }) => done({ ok: voter !== 2, voter });
  const schema = { type: "object", properties: { ok: { type: "boolean" }, voter: { type: "integer" } } };
  const plan = planOf({ phases: [single("vote", "Vote", {}, { schema, votes: { count: 3, on: "ok" } })] });
  await run(plan);
  expect([(await run(plan)).value, bench.started(), files().length]).toEqual([[{ ok: true, voter: 1 }], [], 3]);
});

it("keeps nothing that was dropped, could write, had a shell or was steered", async () => {
  const steering = Promise.withResolvers();
  bench.answer = async ({ id }) => (id === "drop" ? dropped() : id === "steer" ? steering.promise : done(id));
  const phases = [
    single("steer", "Steer"),
    single("write", "Write", {}, WRITER),
    single("shell", "Shell", {}, { tools: ["bash"], writes: [] }),
    single("drop", "Drop"),
    single("plain", "Plain"),
  ];
  bench.environment.sandbox = false;
  const handle = await bench.start(planOf({ phases }), { cache: true });
  await vi.waitFor(() => expect(bench.started()).toEqual(["steer"]));
  await handle.steer("steer", "Be brief.");
  steering.resolve(done("brief"));
  await handle.done;
  await run(planOf({ phases }));
  expect(bench.started()).toEqual(["steer", "write", "shell", "drop"]);
});

it("is passed over by --redo, whose answer then replaces the old one", async () => {
  await run(see(["a"]));
  await run(see(["a"]));
  expect((await bench.resume({ redo: ["see"] })).value).toEqual(["sample 2"]);
  expect((await run(see(["a"]))).value).toEqual(["sample 2"]);
});

it.each([
  ["cut short", (text) => text.slice(0, -5)],
  ["altered", (text) => text.replace("sample 1", "sample 9")],
  ["empty", () => ""],
])("takes an entry that is %s for a miss", async (_name, damage) => {
  await run(see(["a"]));
  writeFileSync(files()[0], damage(readFileSync(files()[0], "utf8")));
  expect((await run(see(["a"]))).value).toEqual(["sample 2"]);
});

it("goes on when the cache cannot be written", async () => {
  await run(see(["a"]), { cache: false });
  writeFileSync(folder(), "");
  expect((await run(see(["a"]))).status).toBe("completed");
});

it("serves two runs at once, and only its owner", async () => {
  bench.answer = ({ prompt }) => new Promise((resolve) => setImmediate(resolve, done(prompt)));
  const over = Array.from({ length: 50 }, (_, index) => index);
  const both = await Promise.all([run(see(over)), run(see(over.toReversed()))]);
  expect(both[0].value).toEqual(both[1].value.toReversed());
  expect([(await run(see(over))).value, bench.started()]).toEqual([both[0].value, []]);
  expect([folder(), join(files()[0], ".."), files()[0]].map((path) => statSync(path).mode & 0o777)).toEqual([
    0o700, 0o700, 0o600,
  ]);
});

it("drops the samples used longest ago when it is full", async () => {
  await run(see(["a", "b", "c"]));
  for (const path of files()) utimesSync(path, 0, 0);
  await run(see(["b"]));
  new CacheStore(folder()).prune(8192);
  expect(readdirSync(folder())).toHaveLength(1);
  await run(see(["a", "b", "c"]));
  expect(bench.started()).toEqual(["see/0", "see/2"]);
});

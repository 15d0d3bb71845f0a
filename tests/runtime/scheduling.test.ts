import { readdirSync } from "node:fs";
import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { done, dropped, fanout, openBench, planOf, single, untilAborted, WRITER } from "./support/harness.ts";

const LIST = { schema: { type: "array", items: { type: "string" } } };

let bench: ReturnType<typeof openBench>;
beforeEach(() => {
  bench = openBench();
});
afterEach(() => bench.remove());

it("streams an item on before its siblings have ended, under an id that timing does not change", async () => {
  const slow = Promise.withResolvers();
  bench.answer = ({ id }) => (id === "find/0" ? slow.promise : done(id === "find/1" ? ["x", "y"] : id));
  const run = await bench.start(
    planOf({
      phases: [
        fanout("find", ["a", "b"], "Find {item}", {}, LIST),
        fanout("check", "{find.results[][]}", "Check {item}"),
      ],
    }),
  );
  await vi.waitFor(() =>
    expect(run.view().phases[1].items).toEqual({ known: false, total: 2, completed: 2, dropped: 0 }),
  );
  slow.resolve(done(["w"]));
  expect((await run.done).value).toEqual(["check/0.0", "check/1.0", "check/1.1"]);
});

it("overlaps independent phases, and gives a scarce slot to the longest remaining path", async () => {
  const plan = planOf({
    phases: [
      single("short", "Short"),
      single("long", "Long"),
      single("longer", "After {long.result}"),
      single("last", "{longer.result}"),
    ],
    return: ["{short.result}", "{last.result}"],
  });
  await bench.run(plan, { concurrency: 1 });
  expect(bench.started().slice(0, 2)).toEqual(["long", "longer"]);
  bench.requests = [];
  await bench.run(plan, { sequential: true });
  expect(bench.started()).toEqual(["short", "long", "longer", "last"]);
});

it("shows planned, conditional, queued and running work, and invents no agent", async () => {
  bench.answer = (_job, control) => untilAborted(control);
  const run = await bench.start(
    planOf({
      phases: [
        fanout("find", ["a", "b"], "Find {item}"),
        fanout("check", "{find.results}", "Check {item}"),
        single("mend", "Mend", { when: "{find.failures}" }),
        single("aside", "Aside"),
      ],
    }),
    { concurrency: 1 },
  );
  expect(run.view().phases.map(({ status, agents }) => [status, agents.map((agent) => agent.status)])).toEqual([
    ["running", ["running", "queued"]],
    ["planned", []],
    ["conditional", []],
    ["queued", ["queued"]],
  ]);
  await vi.waitFor(() => expect(bench.requests).toHaveLength(1));
  run.cancel();
  expect(await run.done).toMatchObject({ status: "cancelled", value: null, counts: { queued: 3, dropped: 0 } });
});

it("runs items whose write sets overlap one after another, in item order, and the rest at once", async () => {
  const log = [];
  bench.answer = async ({ id }) => {
    log.push(`start ${id}`);
    await new Promise(setImmediate);
    log.push(`end ${id}`);
    return done("ok");
  };
  const plan = planOf({
    phases: [fanout("edit", "{args.paths}", "Edit {item}", {}, { ...WRITER, writes: ["{item}"] })],
  });
  await bench.run(plan, { args: { paths: ["src", "docs/a.md", "src/deep/b.ts"] } });
  expect(log.indexOf("start edit/1")).toBeLessThan(log.indexOf("end edit/0"));
  expect(log.indexOf("start edit/2")).toBeGreaterThan(log.indexOf("end edit/0"));
});

it("serialises calls by what their callee will write", async () => {
  let running = 0;
  let most = 0;
  bench.answer = async () => {
    most = Math.max(most, ++running);
    await new Promise(setImmediate);
    running--;
    return done("ok");
  };
  const edit = { phases: [single("edit", "Edit {args.path}", {}, { ...WRITER, writes: ["{args.path}"] })] };
  const each = {
    id: "each",
    kind: "fanout",
    over: "{args.paths}",
    step: { summary: "s", workflow: "edit", args: { path: "{item}" } },
  };
  const record = await bench.run(planOf({ phases: [each] }, { edit }), { args: { paths: ["src", "src/a.ts"] } });
  expect([record.status, most, bench.started()]).toEqual(["completed", 1, ["each/0/edit", "each/1/edit"]]);
});

it("drops an item whose value would widen its write set, but takes an absolute path inside the project", async () => {
  const plan = planOf({
    phases: [fanout("edit", "{args.paths}", "Edit {item}", {}, { ...WRITER, writes: ["{item}"] })],
  });
  const paths = ["", "../up", ".git/config", `${bench.environment.cwd}/a.ts`];
  const record = await bench.run(plan, { args: { paths } });
  expect(record.phases[0].failures.map(({ index, code }) => [index, code])).toEqual(
    [0, 1, 2].map((index) => [index, "session"]),
  );
  expect(bench.requests.map(({ job }) => job.writes.patterns[0].glob)).toEqual(["a.ts"]);
});

it("keeps an inserted value from becoming a command's option, except after --", async () => {
  const print = (id, ...command) => ({
    id,
    kind: "fanout",
    over: "{args.words}",
    concurrency: 1,
    step: { summary: id, command },
  });
  const plan = planOf({
    phases: [print("bare", "printf", "%s", "{item}"), print("guarded", "printf", "--", "%s", "{item}")],
  });
  const { phases } = await bench.run(plan, { args: { words: ["-rf", "a b; c"] } });
  expect(phases[0].failures).toMatchObject([
    { item: "-rf", code: "session", message: expect.stringContaining('"--"') },
  ]);
  expect(phases.map(({ results }) => results.map((result) => result?.stdout))).toEqual([
    [undefined, "a b; c"],
    ["-rf", "a b; c"],
  ]);
});

it("never counts a dropped voter as a vote", async () => {
  const votes = { "0#1": null, "0#2": false, "0#3": null, "1#1": true, "1#2": false, "1#3": false };
  bench.answer = ({ id }) => (votes[id.slice(6)] === null ? dropped() : done({ real: votes[id.slice(6)], by: id }));
  const schema = { type: "object", properties: { real: { type: "boolean" }, by: { type: "string" } } };
  const record = await bench.run(
    planOf({ phases: [fanout("judge", ["a", "b"], "Judge {item}", {}, { schema, votes: { count: 3, on: "real" } })] }),
  );
  expect(record).toMatchObject({ status: "partial", value: [null, { real: false, by: "judge/1#2" }] });
  expect(record.dropped).toMatchObject([
    {
      agentId: "judge/0",
      code: "no-quorum",
      message: 'No majority of 3 voters on "real": 1 for false, 2 did not vote (transport).',
    },
  ]);

  bench.answer = () => done({ real: false, by: "retry" });
  expect((await bench.resume()).status).toBe("completed");
  expect(bench.started()).toEqual(["judge/0#1", "judge/0#3"]);
});

it("counts a recovery over chunks of failures as having redone them", async () => {
  bench.answer = ({ id }) => (id.startsWith("try") ? dropped() : done("ok"));
  const record = await bench.run(
    planOf({
      phases: [fanout("try", ["a", "b", "c"], "Try {item}"), fanout("again", "{try.failures | chunk 2}", "Try {item}")],
    }),
  );
  expect([record.status, record.dropped.map(({ redone }) => redone)]).toEqual(["completed", [true, true, true]]);
});

it("records the items that take left out, and no other cut", async () => {
  const plan = planOf({
    phases: [fanout("top", "{args.all | take 2}", "See {item}")],
    report: "{top.results | take 1}",
  });
  expect((await bench.run(plan, { args: { all: [1, 2, 3, 4, 5] } })).cuts).toEqual([
    { phase: "top", reference: "{args.all | take 2}", cut: 3 },
  ]);
});

it("fails a phase whose unchecked input is no list, and builds nothing on it", async () => {
  bench.answer = () => done({ files: "a.ts" });
  const record = await bench.run(
    planOf({
      phases: [
        single("list", "List", {}, { schema: {} }),
        fanout("each", "{list.result.files}", "See {item}"),
        single("sum", "{each.results}"),
      ],
    }),
  );
  expect(record.reason).toBe('Phase "each" failed. {list.result.files} needs a list, but met "a.ts"');
  expect([record.status, ...record.phases.map(({ status }) => status)]).toEqual([
    "failed",
    "completed",
    "failed",
    "skipped",
  ]);
});

it("fails a phase with more than 100,000 items before any of them starts", async () => {
  bench.answer = () => done(Array(100_001).fill("x"));
  const record = await bench.run(
    planOf({ phases: [single("list", "List", {}, LIST), fanout("each", "{list.result}", "See {item}")] }),
  );
  expect([record.status, bench.started()]).toEqual(["failed", ["list"]]);
  expect(record.reason).toContain("more than 100000 items");
});

it("skips a chain of 20,000 phases without deepening the stack", async () => {
  bench.answer = () => dropped();
  const phases = Array.from({ length: 20_000 }, (_, at) =>
    single(`p${at}`, at === 0 ? "Begin" : `{p${at - 1}.result}`),
  );
  const record = await bench.run(planOf({ phases }));
  expect([record.status, record.phases.at(-1).status]).toEqual(["failed", "skipped"]);
});

it("drops one agent as aborted and lets the rest go on", async () => {
  bench.answer = (job, control) => (job.id === "work/0" ? untilAborted(control) : done("ok"));
  const run = await bench.start(planOf({ phases: [fanout("work", ["a", "b"], "Do {item}")] }));
  await vi.waitFor(() => expect(bench.requests).toHaveLength(2));
  expect([run.abort("work/7"), run.abort("work/0")]).toEqual([false, true]);
  expect(await run.done).toMatchObject({ status: "partial", value: [null, "ok"], dropped: [{ code: "aborted" }] });
});

it("asks for effort once for each batch, and keeps the choice on a resume", async () => {
  bench.answer = ({ id }) => (id === "work/0" ? dropped() : done("ok"));
  await bench.run(planOf({ phases: [fanout("work", ["hard", "easy"], "Do {item}", {}, { thinkingLevel: "auto" })] }));
  const levels = () => bench.requests.map(({ route }) => route.thinkingLevel);
  expect(levels()).toEqual(["high", "off"]);
  await bench.resume();
  expect([levels(), bench.effortBatches]).toEqual([["high"], [["work/0", "work/1"]]]);
});

it("cancels while a guard is still being asked about a command, which then never runs", async () => {
  const asked = Promise.withResolvers();
  bench.environment.vetCommand = () => new Promise(() => asked.resolve());
  const run = await bench.start(
    planOf({ phases: [{ id: "make", kind: "single", step: { summary: "s", command: ["touch", "made"] } }] }),
  );
  await asked.promise;
  run.cancel();
  expect(await run.done).toMatchObject({ status: "cancelled", dropped: [] });
  expect(readdirSync(bench.environment.cwd)).toEqual([]);
});

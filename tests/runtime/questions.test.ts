import { readFileSync, writeFileSync } from "node:fs";
import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { readRun } from "../../runtime/report/stored.ts";
import { done, journalOf, openBench, planOf, single, WRITER } from "./support/harness.ts";
import { block, each } from "./support/shapes.ts";

let bench: ReturnType<typeof openBench>;
beforeEach(() => {
  bench = openBench(({ prompt }) => done(prompt), { simulated: true });
});
afterEach(() => bench.remove());

const ask = (id, text, step = {}, more = {}) => ({
  id,
  kind: "single",
  ...more,
  step: { summary: id, ask: text, ...step },
});
const approval = (text = "Go on?") => planOf({ phases: [ask("sure", text), single("go", "Go: {sure.result.note}")] });
const FIX = single("fix", "Fix {name.result}", {}, WRITER);
const openIds = (run) => run.view().questions?.map(({ id }) => id);

it("pauses at a question once nothing else can go on, and takes the answer on a resume", async () => {
  const form = { schema: { type: "integer" }, draft: 3 };
  const plan = planOf({
    phases: [ask("many", "How many?", form), single("other", "Other"), single("go", "{many.result}")],
  });
  const record = await bench.run(plan);
  const questions = [{ id: "many", summary: "many", text: "How many?", ...form }];
  expect([record.status, record.questions, bench.started()]).toEqual(["paused", questions, ["other"]]);
  expect((await readRun(bench.environment.store, "last")).record.questions).toEqual(questions);

  const journal = readFileSync(journalOf(record), "utf8");
  await expect(bench.resume({ answers: { many: "five" } })).rejects.toThrow("The answer to many does not fit");
  await expect(bench.resume({ answers: { few: 5 } })).rejects.toThrow('No question "few" is open. These are: many.');
  expect(readFileSync(journalOf(record), "utf8")).toBe(journal);
  expect(await bench.resume({ answers: { many: 5 } })).toMatchObject({ status: "completed", value: ["5"] });
});

it("waits when attended, while other items go on, and holds no slot", async () => {
  bench.environment.attended = true;
  const plan = planOf({
    phases: [block("all", [ask("sure", "{item}?"), single("go", "{item}")], each(["a", "b", "c"]))],
  });
  const run = await bench.start(plan, { concurrency: 1 });
  await vi.waitFor(() => expect(openIds(run)).toEqual(["all/0/sure", "all/1/sure", "all/2/sure"]));
  expect(run.answer("all/1/sure", "sure")).toMatch("asks for approval");
  expect(run.answer("all/1/sure", true)).toBeUndefined();
  expect(run.answer("all/1/sure", false)).toMatch("No question");
  await vi.waitFor(() => expect(bench.started()).toEqual(["all/1/go"]));
  run.answer("all/0/sure", { approved: false, note: "Too risky" });
  run.defer("all/2/sure");
  const record = await run.done;
  expect(record).toMatchObject({ status: "paused", questions: [{ id: "all/2/sure" }] });
  expect(record.dropped[0].message).toMatch("A person did not approve all/0/sure: Too risky");
  expect(run.answer("all/2/sure", true)).toMatch("The run has stopped");

  bench.environment.attended = false;
  expect(await bench.resume({ answers: { "all/2/sure": true } })).toMatchObject({
    status: "partial",
    value: [null, ["b"], ["c"]],
  });
});

it("asks the next question of an ordered fan-out once one is answered", async () => {
  const plan = planOf({ phases: [ask("sure", "{item}?", {}, each(["a", "b"], { concurrency: 1 }))] });
  expect((await bench.run(plan)).questions).toMatchObject([{ text: "a?" }]);
  expect((await bench.resume({ answers: { "sure/0": true } })).questions).toMatchObject([{ text: "b?" }]);
});

it("asks again when only the draft has changed", async () => {
  const plan = (draft) => planOf({ phases: [ask("many", "How many?", { schema: { type: "integer" }, draft })] });
  await bench.run(plan(1));
  await bench.resume({ answers: { many: 5 } });
  expect((await bench.resume({ plan: plan(2) })).questions).toMatchObject([{ draft: 2 }]);
});

it("names each fault of an answer, and each open question", async () => {
  const schema = { type: "array", items: { type: "integer" } };
  await bench.run(planOf({ phases: [ask("list", "{item}?", { schema }, each(["a", "b"]))] }));
  await expect(bench.resume({ answers: { "list/0": ["x", "y"] } })).rejects.toThrow(/0.*integer.*; .*1.*integer/);
  await expect(bench.resume({ answers: { list: [] } })).rejects.toThrow("These are: list/0, list/1.");
});

it.each([
  ["a later check", (name, gate) => [name, gate]],
  [
    "a check around it, once the project has changed",
    (name) => [block("all", [name, FIX], { require: "{all.failures}" })],
  ],
])("keeps an answer in a run that fails %s", async (_name, phasesOf) => {
  const name = ask("name", "Which?", { schema: { type: "string" } });
  const plan = planOf({ phases: phasesOf(name, single("gate", "{name.result}", { require: "{gate.failures}" })) });
  const [{ id }] = (await bench.run(plan)).questions;
  expect((await bench.resume({ answers: { [id]: "this" } })).status).toBe("failed");
  expect((await bench.resume()).status).toBe("failed");
});

it("lists the open questions oldest first", async () => {
  const late = ask("late", "About {slow.result}?", { schema: {} });
  const record = await bench.run(
    planOf({ phases: [single("slow", "Slow"), late, ask("early", "Well?", { schema: {} })] }),
  );
  expect(record.questions.map(({ id }) => id)).toEqual(["early", "late"]);
});

it("refuses an answer to a run that has no question", async () => {
  await bench.run(planOf({ phases: [single("gate", "Gate", { require: "{gate.failures}" })] }));
  await expect(bench.resume({ answers: { sure: true } })).rejects.toThrow(
    'No question "sure" is open. The run has none.',
  );
});

it("ends an attended wait on a cancel", async () => {
  bench.environment.attended = true;
  const run = await bench.start(approval());
  await vi.waitFor(() => expect(openIds(run)).toEqual(["sure"]));
  run.cancel();
  expect((await run.done).status).toBe("cancelled");
});

it("keeps an answer across a crash, and asks again when the question changes or --redo names it", async () => {
  await bench.run(approval());
  const record = await bench.resume({ answers: { sure: { approved: true, note: "gently" } } });
  const lines = readFileSync(journalOf(record), "utf8").split("\n");
  writeFileSync(
    journalOf(record),
    `${lines.slice(0, lines.findIndex((line) => line.includes('"answered"')) + 1).join("\n")}\n`,
  );
  expect((await bench.resume()).value).toEqual(["Go: gently"]);
  expect((await bench.resume({ plan: approval("Really?") })).questions).toMatchObject([{ text: "Really?" }]);
  expect((await bench.resume({ answers: { sure: true } })).status).toBe("completed");
  expect((await bench.resume({ redo: ["sure"] })).status).toBe("paused");
});

it("fails on a refusal that nothing reads, and a resume asks again", async () => {
  await bench.run(approval());
  const refused = await bench.resume({ answers: { sure: false } });
  expect([refused.status, refused.resumeWith, bench.started()]).toEqual(["failed", [], []]);
  expect((await bench.resume({ answers: { sure: true } })).status).toBe("completed");
});

it("goes on after a refusal that something reads", async () => {
  await bench.run(
    planOf({ phases: [ask("sure", "Go on?"), single("else", "Else", { when: "{sure.result.approved | not}" })] }),
  );
  expect(await bench.resume({ answers: { sure: false } })).toMatchObject({ status: "completed", value: ["Else"] });
});

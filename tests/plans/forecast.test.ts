import * as fc from "fast-check";
import { expect, test } from "vitest";
import { forecast } from "../../ir/forecast/index.ts";
import { startDryRun } from "../../runtime/dry-run/dry-run.ts";
import { fanout, listSchema, planOf, single, VERDICT } from "./workflows.ts";

const LIST = { type: "array", items: { type: "string" } };

function counts(plan, args?) {
  const { agents, knownAgents } = forecast(plan, args);
  return [agents.min, agents.max, knownAgents];
}

test("counts literal items and voters, and neither nulls nor commands", () => {
  const votes = { prompt: "{item}", schema: VERDICT, votes: { count: 3, on: "ok" } };
  const plan = planOf({ phases: [single("list", { command: ["ls"] }), fanout("vote", ["a", null, "b"], votes)] });
  expect(counts(plan)).toEqual([4, 6, 4]);
  expect(forecast(plan).phases[1].knownItems).toEqual(["a", "b"]);
});

test("uses arguments and defaults only when it is given arguments", () => {
  const params = { files: LIST, extra: { ...LIST, default: ["x"] } };
  const plan = planOf({
    args: { params },
    phases: [fanout("a", "{args.files | unique}"), fanout("b", "{args.extra}")],
  });
  expect(counts(plan)).toEqual([0, null, 0]);
  expect(counts(plan, {})).toEqual([1, null, 1]);
  expect(counts(plan, { files: ["a", "b", "a"] })).toEqual([3, 3, 3]);
});

test.each([
  ["{find.results[].list[]}", 12],
  ["{find.completed[].result.list[] | take 5}", 5],
  ["{find.results[].list[] | chunk 5}", 3],
  ["{find.results[].list[] | concat args.files}", 15],
  ["{find.results[0].list}", 4],
  ["{find.failures}", 3],
])("bounds %s by the arguments and the schema, and invents no item", (over, max) => {
  const phases = [fanout("find", "{args.files}", { prompt: "{item}", schema: listSchema(4) }), fanout("next", over)];
  const next = forecast(planOf({ args: { params: { files: LIST } }, phases }), { files: ["a", "b", "c"] }).phases[1];
  expect(next).toMatchObject({ agents: { max }, knownItems: undefined });
});

test("a list without a bound is unbounded", () => {
  const phases = [single("find", { prompt: "Find.", schema: listSchema() }), fanout("next", "{find.result.list}")];
  expect(counts(planOf({ phases }))).toEqual([1, null, 1]);
});

test("decides a `when` from arguments and skipped phases, and leaves the rest open", () => {
  const phases = [
    single("ask", { prompt: "Ask.", schema: VERDICT }, { when: "{args.deep}" }),
    single("act", "Act.", { when: "{ask.result.ok}" }),
  ];
  const plan = planOf({ args: { params: { deep: { type: "boolean" } } }, phases });
  const runs = (args) => forecast(plan, args).phases.map((phase) => phase.runs);
  expect([runs({}), counts(plan, {})]).toEqual([
    ["maybe", "maybe"],
    [0, 2, 0],
  ]);
  expect([runs({ deep: true }), counts(plan, { deep: true })]).toEqual([
    ["yes", "maybe"],
    [1, 2, 1],
  ]);
  expect([runs({ deep: false }), counts(plan, { deep: false })]).toEqual([
    ["no", "no"],
    [0, 0, 0],
  ]);
});

test("agents behind an undecided `require` are known but not certain, and behind a false one are none", () => {
  const gated = (require) =>
    planOf({
      phases: [single("gate", { prompt: "{args.go}", schema: VERDICT }, { require }), fanout("work", ["a", "b"])],
    });
  expect(counts(gated("{gate.result.ok}"), { go: true })).toEqual([1, 3, 3]);
  expect(counts(gated("{args.go}"), { go: false })).toEqual([1, 1, 1]);
});

test("follows each item's arguments into a callee, and does not mistake an unknown one for the default", () => {
  const params = { files: { ...LIST, default: ["one"] } };
  const each = { name: "each", args: { params }, phases: [fanout("work", "{args.files}")] };
  const calling = (...phases) => counts(planOf({ phases }, [each]), {});
  expect(calling(single("call", { workflow: "each" }))).toEqual([1, 1, 1]);
  expect(calling(fanout("call", [["a"], ["b", "c"]], { workflow: "each", args: { files: "{item}" } }))).toEqual([
    3, 3, 3,
  ]);
  const find = single("find", { prompt: "Find.", schema: listSchema() });
  expect(calling(find, single("call", { workflow: "each", args: { files: "{find.result.list}" } }))).toEqual([
    1,
    null,
    1,
  ]);
});

test("counts calls of calls without expanding them", () => {
  const items = Array.from({ length: 30 }, (_, index) => `item ${index}`);
  const levels = Array.from({ length: 7 }, (_, level) => ({
    name: `level${level}`,
    args: { params: { tag: { type: "string" } } },
    phases: [
      level === 0
        ? single("leaf", "Work.", { when: "{args.tag}" })
        : fanout("calls", items, { workflow: `level${level - 1}`, args: { tag: "{args.tag} {item}" } }),
    ],
  }));
  const plan = planOf({ phases: [single("top", { workflow: "level6", args: { tag: "top" } })] }, levels);
  expect(forecast(plan, {}).agents.max).toBe(30 ** 6);
});

test("every dry run stays within the forecast", async () => {
  const callee = {
    name: "each",
    args: { params: { files: LIST } },
    phases: [fanout("work", "{args.files}")],
    return: { list: ["x"] },
  };
  const result = { ...listSchema(3), properties: { ...listSchema(3).properties, ok: { type: "boolean" } } };
  const choices = fc.record({
    over: fc.nat(7),
    when: fc.nat(5),
    require: fc.nat(7),
    step: fc.nat(3),
    source: fc.nat(),
  });
  const phaseOf = (choice, index) => {
    const from = index === 0 ? "first" : `p${choice.source % index}`;
    const over = [
      ["a", "b"],
      "{args.files}",
      `{${from}.results[].list[]}`,
      `{${from}.failures}`,
      `{${from}.completed | concat args.files | chunk 2}`,
      `{${from}.completed | concat args.files | partition 2}`,
      `{${from}.results[].list[] | take 3}`,
    ][choice.over];
    const step = [
      { workflow: "each", args: { files: "{args.files}" } },
      { prompt: "Vote.", schema: result, votes: { count: 3, on: "ok" } },
    ][choice.step] ?? { prompt: "Work.", schema: result };
    const when = ["{args.go}", `{${from}.completed}`, `{${from}.failures}`][choice.when];
    const rest = { when, require: ["{args.go}", `{${from}.completed}`][choice.require] };
    return over ? fanout(`p${index}`, over, step, rest) : single(`p${index}`, step, rest);
  };
  const given = fc.record({ files: fc.array(fc.constantFrom("a", "b", "c"), { maxLength: 3 }), go: fc.boolean() });

  await fc.assert(
    fc.asyncProperty(
      fc.array(choices, { minLength: 1, maxLength: 5 }),
      given,
      fc.boolean(),
      async (chosen, args, drop) => {
        const phases = [fanout("first", ["a", "b"], { prompt: "{item}", schema: result }), ...chosen.map(phaseOf)];
        const plan = planOf({ args: { params: { files: LIST, go: { type: "boolean" } } }, phases }, [callee]);
        const limits = { concurrency: 8, maxAgents: 1_000_000 };
        const record = await startDryRun(
          { plan, args: { ...args }, limits },
          drop ? [{ phase: "first", index: 0 }] : [],
        ).done;
        for (const ahead of [forecast(plan, args), forecast(plan)]) {
          for (const [index, { agents }] of ahead.phases.entries()) {
            expect(record.phases[index].agents.length).toBeGreaterThanOrEqual(agents.min);
            expect(record.phases[index].agents.length).toBeLessThanOrEqual(agents.max ?? Number.POSITIVE_INFINITY);
          }
        }
      },
    ),
    { seed: 8, numRuns: 300 },
  );
});

import { describe, expect, test } from "vitest";
import { analyse, printType } from "../../ir/analyse.ts";
import { bindArguments } from "../../ir/evaluation/arguments.ts";
import { forecast } from "../../ir/forecast/index.ts";
import {
  boolean,
  fanout,
  findings,
  library,
  list,
  object,
  planOf,
  repeat,
  single,
  string,
  workflow,
} from "./support.ts";

const block = (phases, returned) => ({ phases, ...(returned !== undefined && { return: returned }) });
const EDIT = ["read", "edit"];
const FILES = ["a.ts", "b.ts"];

describe("a block", () => {
  const inner = fanout(
    "inner",
    "{item.parts}",
    "{item} {outer.item.name} {outer.index} {first.result} {sibling.result}",
  );
  const plan = planOf(
    workflow([
      single("first", "Go"),
      fanout("outer", "{args.rows}", block([single("sibling", "{item}"), inner], "{outer.item}")),
    ]),
  );

  test("reads each level around it", () => {
    const [body] = plan.callees;
    expect(body.phases[1].step.prompt.flatMap((part) => part.root ?? [])).toEqual([
      "item",
      { up: 1, own: "item" },
      { up: 1, own: "index" },
      { up: 1, phase: 0 },
      0,
    ]);
    expect([body.phases[1].over.reference.root, body.return.reference.root]).toEqual([
      { up: 1, own: "item" },
      { up: 1, own: "item" },
    ]);
  });

  test("waits for all that is read inside it, and is as long as its phases", () => {
    expect(plan.phases[1]).toMatchObject({ reads: [0], purity: "pure", rank: 2 });
    expect(plan.callees[0].phases.map(({ reads }) => reads)).toEqual([[], [0]]);
  });

  test.each([
    ["{item}", 0],
    ["{b.index}", undefined],
    ["{item} {a.failures}", undefined],
  ])("with %s inside streams from %s", (prompt, source) => {
    const { phases } = planOf(
      workflow([fanout("a", FILES, "{item}"), fanout("b", "{a.results}", block([single("c", prompt)]))]),
    );
    expect(phases[1].streamsFrom).toBe(source);
  });

  test("passes what keeps writers apart on to its phases", () => {
    const phases = [single("look", { prompt: "{item}", tools: ["read", "bash"] })];
    const inside = (keys) => planOf(workflow([fanout("each", FILES, block(phases), keys)])).callees[0].phases[0];
    expect(inside({}).step.writes.kind).toBe("nothing");
    expect(inside({ writeIsolation: "Own file only." })).toMatchObject({
      writeIsolation: "Own file only.",
      step: { writes: { kind: "anything" } },
    });
  });
});

const writer = (writes, keys) => single("edit", { prompt: "{item}", tools: EDIT, writes }, keys);
const finder = fanout("find", FILES, "{item}");

test.each([
  ["a read into a block", [single("a", block([single("b", "Go")])), single("c", "{b.result}")], ["hidden-phase b"]],
  [
    "a read of a later outer phase",
    [single("a", block([single("b", "{c.result}")])), single("c", "Go")],
    ["forward-reference c"],
  ],
  ["an id that a block has too", [single("a", block([single("a", "Go")]))], ['duplicate-id "a"']],
  ["`last` among concurrent items", [fanout("a", FILES, "{item} {a.last}")], ["forward-reference a"]],
  ["`last` among ordered items", [fanout("a", FILES, "{item} {a.last} {a.completed[].item}", { concurrency: 1 })], []],
  ["`index` in a repeat", [repeat("a", 2, "{a.index}")], ["unknown-field index"]],
  ["`round` after a repeat", [repeat("a", 2, "Go"), single("b", "{a.round}")], ["unknown-field round"]],
  ["`item` in a repeat", [repeat("a", 2, "{item}")], ["item-out-of-scope item"]],
  [
    "`until` that reads into the block",
    [repeat("a", 2, block([single("b", "Go")]), { until: "{b.completed}" })],
    ["hidden-phase b"],
  ],
  ["`until` on free text", [repeat("a", 2, "Go", { until: "{a.last}" })], ["text-condition {a.last}"]],
  [
    "`until` on a whole command result",
    [repeat("a", 2, { command: ["make"] }, { until: "{a.last}" })],
    ["ignored-exit-code {a.last}"],
  ],
  [
    "a field of a block that has no `return`",
    [repeat("a", 2, block([single("b", { command: ["make"] })]), { until: "{a.last.ok}" })],
    ["not-an-object ok"],
  ],
  [
    "an element outside its lines",
    [single("a", { prompt: [{ each: "{args.v}", as: "x", lines: ["{item}"] }, "- {x}"] })],
    ["item-out-of-scope item", "unknown-name x"],
  ],
  ["`max` from a result", [single("a", { value: 3 }), repeat("b", "{a.result}", "Go")], ["invalid-rounds {a.result}"]],
  ["an inner writer with no set", [fanout("a", FILES, block([writer()]))], ['unisolated-writes "phases"']],
  ["an inner set from the item", [fanout("a", FILES, block([writer(["{item}"])]))], []],
  [
    "an inner set from an inner result",
    [fanout("a", FILES, block([single("b", "{item}"), writer(["{b.result}"])]))],
    ['unisolated-writes "phases"'],
  ],
  [
    "an inner set that all items share",
    [fanout("a", FILES, block([repeat("b", 2, block([writer(["log"])]))]))],
    ['shared-write "log"'],
  ],
  ["a shared set behind a `when`", [fanout("a", FILES, block([writer(["log"], { when: "{item == 'a.ts'}" })]))], []],
  [
    "inner sets that overlap",
    [fanout("a", ["src", "src/x"], block([writer(["{item}"])]))],
    ['overlapping-writes "src/x"'],
  ],
  ["inner sets by index", [fanout("a", FILES, block([writer(["out/{a.index}"])]))], []],
  [
    "drops that a block hides from later work",
    [single("a", block([finder])), single("b", "{a.result}")],
    ["unread-failures a"],
  ],
  [
    "drops that a block hides from the next round",
    [repeat("a", 2, block([single("b", "{a.last}"), { ...finder, when: "{b.completed}" }]))],
    ["unread-failures a"],
  ],
  [
    "drops that a block returns",
    [single("a", block([finder], ["{find.results}", "{find.failures}"])), single("b", "{a.result}")],
    [],
  ],
  [
    "a value over failures",
    [finder, fanout("a", "{find.failures}", { value: "{item.code}" }), single("b", "{a.results}")],
    [],
  ],
  ["a block that ignores its item", [fanout("a", FILES, block([single("b", "Go")]))], ['unused-item "phases"']],
  ["samples by number", [fanout("a", [1, 2, 3], "Go")], []],
])("%s", (_, phases, expected) => {
  expect(findings(workflow(phases))).toEqual(expected);
});

test("a call of a workflow with a block writes what the block does", () => {
  const callee = (writes) =>
    workflow([single("a", block([single("b", "Go"), single("c", { prompt: "{args.file}", tools: EDIT, writes })]))]);
  const writesOf = (writes) =>
    planOf(
      workflow([single("x", { workflow: "w", args: { file: "f" } })]),
      library({ workflows: { w: callee(writes) } }),
    ).phases[0].step.writes.kind;
  expect([writesOf(["{args.file}"]), writesOf(["{b.result}"])]).toEqual(["callee", "anything"]);
});

describe("a repeat", () => {
  test.each([
    [{}, true],
    [{ return: "{a.done}" }, undefined],
    [{ return: "{a.failures}" }, true],
  ])("with %j must finish: %s", (keys, expected) => {
    expect(planOf(workflow([repeat("a", 2, "Go")], keys)).phases[0].mustFinish).toBe(expected);
  });

  test("takes only a number of rounds for its `max`", () => {
    const { params } = planOf(workflow([repeat("a", "{args.n}", "Go")]));
    expect([1, 100, 0, 101, 1.5].map((n) => bindArguments(params, { n }).errors.length)).toEqual([0, 0, 1, 1, 1]);
  });

  const find = single("find", {
    prompt: "Not {a.last.seen}",
    schema: object({ found: list(string, { maxItems: 5 }) }),
  });
  const typeOfLast = (step) => printType(analyse(workflow([repeat("a", 5, step)])).workflow.phases[0].symbol.earlier);

  test("types a result that is built from earlier rounds", () => {
    const seen = {
      seen: "{a.last.seen | concat find.result.found}",
      fresh: "{find.result.found | where . not in a.last.seen}",
    };
    expect(typeOfLast(block([find], seen))).toBe("{ seen: string[], fresh: string[] }");
    expect(typeOfLast({ value: { now: "{a.round}", before: "{a.last.now}", earlier: "{a.last.before}" } })).toBe(
      "{ now: integer, before: integer | null, earlier: integer | null }",
    );
    expect(findings(workflow([repeat("a", 5, block([find], seen), { until: "{a.last.frsh}" })]))).toEqual([
      "unknown-field frsh",
    ]);
  });

  test("keeps the bounds that do not grow", () => {
    const items = (field) =>
      planOf(
        workflow([
          repeat(
            "a",
            5,
            block([find, fanout("b", `{a.last.${field}}`, "{item}")], {
              seen: "{a.last.seen | concat find.result.found}",
              found: "{find.result.found}",
            }),
          ),
        ]),
      ).callees[0].phases[1].items.max;
    expect([items("found"), items("seen")]).toEqual([5, null]);
  });
});

describe("the most agents", () => {
  const agents = (phases, args, keys) => forecast(planOf(workflow(phases, keys)), args).agents;
  const ballot = { prompt: "{item}", schema: object({ ok: boolean }), votes: { count: 3, on: "ok" }, fallback: {} };

  test("multiply through rounds, blocks, voters and fallbacks", () => {
    const phases = [repeat("a", "{args.n}", block([fanout("b", FILES, ballot), single("c", { value: 1 })]))];
    expect(agents(phases)).toEqual({ min: 4, max: 1200 });
    expect(agents(phases, { n: 2 })).toEqual({ min: 4, max: 24 });
    expect(agents(phases, undefined, { args: { params: { n: { type: "integer", maximum: 5 } } } }).max).toBe(60);
  });

  test("follow the arguments through values, combinations and each item's block", () => {
    const named = [
      single("a", { value: "{args.rows}" }),
      fanout("b", { row: "{a.result}", n: [1, 2] }, block([fanout("c", "{item.row}", "{item}")])),
    ];
    expect(agents(named, { rows: [[1], [1, 2, 3]] })).toEqual({ min: 8, max: 8 });
    expect(agents(named).max).toBeNull();
  });

  test("are found at once where values double from phase to phase", () => {
    const doubling = Array.from({ length: 200 }, (_, n) =>
      single(`v${n}`, { value: n > 0 ? [`{v${n - 1}.result}`, `{v${n - 1}.result}`] : "x" }),
    );
    expect(agents([...doubling, fanout("a", "{v199.result | unique}", "{item}")], {}).max).toBe(2);
  });

  test("count the phases after a false `require` that a loss may skip", () => {
    const phases = [single("a", "Go"), single("b", "{a.result}", { require: "{args.go}" }), single("c", "Go")];
    expect(agents(phases, { go: false }).max).toBe(3);
  });
});

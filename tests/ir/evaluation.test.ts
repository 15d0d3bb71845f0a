import { expect, test } from "vitest";
import {
  asText,
  EvaluationError,
  evaluateResult,
  evaluateValue,
  expandEntries,
  holds,
  render,
} from "../../ir/evaluation/evaluate.ts";
import { itemsOf } from "../../ir/evaluation/items.ts";
import { fanout, planOf, repeat, single, workflow } from "./support.ts";

const ARGS = { args: { params: { v: true } } };
const scopeOf = (v) => () => ({ v });
const evaluated = (written, v) =>
  evaluateValue(planOf(workflow([single("a", "Go")], { ...ARGS, return: written })).return, scopeOf(v));

test("matching keeps the paths that a glob covers, and null stays null", () => {
  const paths = ["./test/a.js", "src/a.test.ts", "src/latest.ts", null];
  const written = "{args.v.paths | matching args.v.globs}";
  expect(evaluated(written, { paths, globs: ["test/", "**/*.{test,spec}.*", ""] })).toEqual(paths.slice(0, 2));
  expect(evaluated("{args.v | matching 'src'}", paths)).toEqual(paths.slice(1, 3));
  expect(evaluated(written, { paths })).toEqual([]);
  expect(evaluated(written, { globs: "**" })).toBeNull();
  expect(() => evaluated(written, { paths, globs: "{a,b}".repeat(9) })).toThrow("more than 256 alternatives");
});

const ROWS = [
  { n: 2, s: "b", t: ["x", "y"] },
  null,
  { n: 10, s: "B", t: [] },
  { s: "a", t: [null, "z"] },
  { n: 2, s: "é" },
];

test.each([
  ["[0].n", 2],
  ["[1].n", null],
  ["[9]", null],
  ["[0]['s']", "b"],
  ["[].n", [2, 10, 2]],
  ["[].t[]", ["x", "y", "z"]],
  ["[].n > 2", [false, true, false]],
  ["[3].n == null", true],
  ["[3].n != 1", false],
  ["[3].n < 1", false],
  ["[3].n in [1, null]", true],
  ["[0].n == '2'", false],
  [" | count", 5],
  ["[] | count", 4],
  [" | pick n", [2, null, 10, null, 2]],
  [" | pick t[]", [["x", "y"], [], [], ["z"], []]],
  [" | where n >= 10 | pick s", ["B"]],
  [" | where t | pick s", ["b", "a"]],
  [" | where s in ['a', 'é'] | count", 2],
  [" | all s", false],
  ["[] | all s", true],
  [" | take 0 | all s", true],
  [" | take 0 | any s", false],
  [" | any n == 10", true],
  ["[] | unique n | pick s", ["b", "B", "a"]],
  ["[].s | sort .", ["B", "a", "b", "é"]],
  ["[] | sort n | pick s", ["b", "é", "B", "a"]],
  ["[] | sort n desc | pick s", ["B", "b", "é", "a"]],
  [
    "[].n | group .",
    [
      { key: 2, items: [2, 2] },
      { key: 10, items: [10] },
    ],
  ],
  ["[].n | chunk 2", [[2, 10], [2]]],
  ["[].n | take 2 | concat args.v[0].t", [2, 10, "x", "y"]],
  ["[].s | first", "b"],
  ["[1].t | first", null],
  ["[1].t | count", 0],
  ["[1] | not", null],
  ["[2].t | not", true],
  ["[0].constructor", null],
])("{args.v%s} is %j", (rest, expected) => {
  expect(evaluated(`{args.v${rest}}`, ROWS)).toEqual(expected);
});

test("null, false, zero, and what is empty or holds only nulls, are false", () => {
  const { when } = planOf(workflow([single("a", "Go", { when: "{args.v}" })], ARGS)).phases[0];
  expect([null, false, 0, "", {}, [], [null]].filter((value) => holds(when, scopeOf(value)))).toEqual([]);
  expect([true, -1, "false", { a: null }, [0], [[]]].filter((value) => !holds(when, scopeOf(value)))).toEqual([]);
  expect(() => holds(when, scopeOf([true, false]))).toThrow(EvaluationError);
});

test("a value of unknown type that does not fit is an error that names the reference", () => {
  expect(() => evaluated("{args.v.a}", "text")).toThrow(
    '{args.v.a} needs an object with the field "a", but met "text"',
  );
  expect(() => evaluated("{args.v | count}", {})).toThrow(EvaluationError);
  expect(() => evaluated("{args.v < 1}", "0")).toThrow(EvaluationError);
});

test("a whole reference keeps its value, and one within text is inserted and never scanned again", () => {
  const written = { whole: "{args.v}", text: ["<{args.v}>", "{args.v.a}!"], constant: 1 };
  expect(evaluated(written, { a: "{args.v}" })).toEqual({
    whole: { a: "{args.v}" },
    text: ['<{"a":"{args.v}"}>', "{args.v}!"],
    constant: 1,
  });
});

test("a prompt's lines are joined, and a raw line is left alone", () => {
  const prompt = ["A {args.v}", "", { raw: "\\{args.v} {x}" }, "{args.v}"];
  const { step } = planOf(workflow([single("a", { prompt })], ARGS)).phases[0];
  expect(render(step.prompt, scopeOf(1))).toBe("A 1\n\n\\{args.v} {x}\n1");
});

test("an argument that is one reference to a list becomes one argument for each element", () => {
  const { step } = planOf(workflow([single("a", { command: ["echo", "", "{args.v}", "-{args.v}"] })], ARGS)).phases[0];
  const texts = expandEntries(step.command, scopeOf(["a b", 2])).map((entry) =>
    entry.map((part) => asText(part.inserted ?? part)).join(""),
  );
  expect(texts).toEqual(["echo", "", "a b", "2", '-["a b",2]']);
});

test("items keep their position in the source, and a null is no item", () => {
  const items = (over) => itemsOf(planOf(workflow([fanout("a", over, "{item}")], ARGS)).phases[0].over, scopeOf(ROWS));
  expect(items("{args.v[].t[]}").map(({ position }) => position)).toEqual([
    [0, 0],
    [0, 1],
    [3, 1],
  ]);
  expect(items("{args.v | where n == 2 | pick s}")).toEqual([
    { position: [0], value: "b" },
    { position: [4], value: "é" },
  ]);
  expect(items(["{args.v[1]}", "x"])).toEqual([{ position: [1], value: "x" }]);
});

test.each([
  [" | pick t.length", [2, null, 0, 2, null]],
  ["[] | where n not in [2] | pick s", ["B"]],
  ["[] | where n not in args.v[9].t | count", 3],
  ["[] | where . in args.v | count", 4],
  ["[] | where n > args.v[0].n | pick s", ["B"]],
  ["[] | where n != args.v[3].n", []],
  ["[] | sort s in ['a', 'b'] | pick s", ["a", "b", "B", "é"]],
  ["[] | sort s in ['a', 'b'] desc | pick s", ["b", "a", "B", "é"]],
  [" | sum n", 14],
  [" | min n", 2],
  [" | max n >= 10 | not", false],
  [" | sum none", 0],
  [" | mean none", null],
  ["[].n | tail 0", []],
  ["[].n | tail 9", [2, 10, 2]],
  ["[0].t | join '\\n'", "x\ny"],
  ["[3].t | join '\n'", "null\nz"],
  ["[3].n | else args.v[2].n", 10],
])("v%s is %j", (rest, expected) => {
  expect(evaluated(`{args.v${rest}}`, ROWS)).toEqual(expected);
});

test("a text is measured and cut by code points", () => {
  expect(evaluated(["{args.v.length}", "{args.v | tail 2}", "{args.v | tail 3}"], "😀a😀")).toEqual([
    3,
    "[1 earlier character cut] a😀",
    "😀a😀",
  ]);
});

test("a field named `length` is still read as one", () => {
  expect(evaluated("{args.v.length}", { length: "long" })).toBe("long");
  const either = { anyOf: [{ type: "object", properties: { length: true } }, { type: "array" }] };
  const plan = planOf(workflow([single("a", "Go")], { args: { params: { v: either } }, return: "{args.v.length}" }));
  expect(evaluateValue(plan.return, scopeOf([1]))).toBeNull();
});

test("a membership test goes through its list once, however many items ask", () => {
  let visits = 0;
  const others = Array.from({ length: 500 }, (_, id) => ({
    get id() {
      visits++;
      return id;
    },
  }));
  const args = { others, mine: others.map((_, id) => id * 2) };
  const [{ over, step }] = planOf(
    workflow([fanout("a", "{args.mine | where . not in args.others[].id}", "{item in args.others[].id}")]),
  ).phases;
  const items = itemsOf(over, () => args);
  for (const { value } of items) expect(render(step.prompt, (root) => (root === "item" ? value : args))).toBe("false");
  expect([items.length, visits]).toEqual([250, 1000]);
});

test("`each` and `if` give no line where they give nothing", () => {
  const lines = [
    "top",
    {
      each: "{args.v}",
      as: "row",
      lines: [{ if: "{row.t}", lines: [{ each: "{row.t}", as: "t", lines: ["{row.s} {t}"] }], else: [] }],
    },
    "",
    { raw: "{end}" },
  ];
  expect(evaluated({ $text: lines }, ROWS)).toBe("top\nb x\nb y\na z\n\n{end}");
  expect(evaluated({ $text: ["a"], other: 1 }, null)).toEqual({ $text: ["a"], other: 1 });
});

test("`each` stops at the size limit, also where its lines are left out", () => {
  const nested = (lines) => ({ $text: [{ each: "{args.v}", as: "x", lines: [{ each: "{args.v}", as: "b", lines }] }] });
  const many = Array.from({ length: 100_000 }, () => 0);
  expect(() => evaluated(nested(["{x}{b}"]), many)).toThrow(/more than 4 MiB/);
  expect(() => evaluated(nested([{ if: "{x}", lines: ["{b}"] }]), many)).toThrow(/more than 4 MiB/);
});

test("an object of lists gives every combination, and is refused past the limit before any is built", () => {
  const { over } = planOf(
    workflow([fanout("a", { n: "{args.v}", s: ["x", null, "y"], m: "{args.v}" }, "{item}")], ARGS),
  ).phases[0];
  expect(itemsOf(over, scopeOf([1])).map(({ value }) => value)).toEqual([
    { n: 1, s: "x", m: 1 },
    { n: 1, s: "y", m: 1 },
  ]);
  expect(() => itemsOf(over, scopeOf(new Array(100_000).fill(1)))).toThrow(/20000000000 combinations/);
});

test("a value that doubles or deepens in each round is refused at the limit", () => {
  const grow = (value, rounds) => {
    const { step } = planOf(workflow([repeat("a", 2, { value })])).phases[0];
    let last = null;
    for (let round = 0; round < rounds; round++) last = evaluateResult(step.value, () => last);
  };
  expect(() => grow(["{a.last}", "{a.last}"], 100)).toThrow(/larger than 64 MiB/);
  expect(() => grow({ before: "{a.last}" }, 2000)).toThrow(/nested more than/);
});

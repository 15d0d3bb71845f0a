import { expect, test } from "vitest";
import { asText, EvaluationError, evaluateValue, expandEntries, holds, render } from "../../ir/evaluation/evaluate.ts";
import { itemsOf } from "../../ir/evaluation/items.ts";
import { fanout, planOf, single, workflow } from "./support.ts";

const ARGS = { args: { params: { v: true } } };
const scopeOf = (v) => () => ({ v });
const evaluated = (written, v) =>
  evaluateValue(planOf(workflow([single("a", "Go")], { ...ARGS, return: written })).return, scopeOf(v));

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

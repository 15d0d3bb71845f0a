import { expect, test } from "vitest";
import { analyse } from "../../ir/analyse.ts";
import { LIMITS } from "../../ir/common/limits.ts";
import { compile, diagnose } from "../../ir/compile.ts";
import { fanout, single, workflow } from "./support.ts";

const range = (size) => Array.from({ length: size }, (_, index) => index);
const codes = (text) => diagnose(text).map(({ code }) => code);
const REFUSED = ["limit-exceeded"];
const SMALL = workflow([single("a", "Go")]);

test("a file is measured in bytes", () => {
  expect(codes(`//${"x".repeat(LIMITS.fileBytes - SMALL.length - 3)}\n${SMALL}`)).toEqual([]);
  expect(codes(`//${"é".repeat(LIMITS.fileBytes / 2)}\n${SMALL}`)).toEqual(REFUSED);
});

test("nesting stops at the limit, however deep the text goes", () => {
  const nested = (depth) => SMALL.replace("{", `{ "return": ${"[".repeat(depth - 1)}${"]".repeat(depth - 1)},`);
  expect(codes(nested(LIMITS.nesting))).toEqual([]);
  expect(codes(nested(LIMITS.nesting + 1))).toEqual(REFUSED);
  expect(codes("[".repeat(10_000_000))).toEqual(REFUSED);
});

test("a chain of the most phases compiles, with each item's type inside the next", () => {
  const link = (index) => fanout(`p${index}`, index > 0 ? `{p${index - 1}.failures}` : [1], "{item}");
  const { plan, diagnostics } = compile(workflow(range(LIMITS.phases).map(link)));
  expect([diagnostics, plan.phases[0].rank]).toEqual([[], LIMITS.phases]);
  expect(codes(workflow(range(LIMITS.phases + 1).map(link)))).toEqual(REFUSED);
});

test("a list of items stops at the limit", () => {
  expect(codes(workflow([fanout("a", range(LIMITS.items), "{item}")]))).toEqual([]);
  expect(codes(workflow([fanout("a", range(LIMITS.items + 1), "{item}")]))).toEqual(REFUSED);
});

test("megabytes of noise give one diagnostic", () => {
  expect(codes(`[${"? ".repeat(4_000_000)}`)).toEqual(["json-syntax"]);
});

test("a chain of references that no validator could follow is refused", () => {
  const $defs = Object.fromEntries(
    range(50_000).map((index) => [index, index > 0 ? { $ref: `#/$defs/${index - 1}` } : true]),
  );
  expect(codes(workflow([single("a", { prompt: "Go", schema: { $ref: "#/$defs/49999", $defs } })]))).toEqual(REFUSED);
});

test("unions that multiply become unknown", () => {
  const allOf = range(60).map((index) => ({
    anyOf: ["a", "b"].map((name) => ({ type: "object", properties: { [name + index]: true } })),
  }));
  expect(
    codes(
      workflow([single("a", { prompt: "Go", schema: { allOf } })], { return: ["{a.result.a0}", "{a.result.b59}"] }),
    ),
  ).toEqual([]);
});

test("a very long reference compiles", () => {
  const prompt = `{args.x${".a".repeat(50_000)} == '${"a".repeat(10_000_000)}'}`;
  expect(compile(workflow([single("a", prompt)])).plan.params).toHaveLength(1);
});

test("every one of thousands of mistakes is reported", () => {
  const phases = range(5000).map((index) => single(`phase${index}`, `{phaze${index}x.results}`));
  expect(codes(workflow(phases))).toEqual(phases.map(() => "unknown-name"));
});

test.each([
  ["adds to", LIMITS.phases, (before, index) => `{${before} | else 'x${index}'}`],
  ["doubles", 100, (before) => `{${before} | tail 3 | else ${before}}`],
])("a chain of values in which each %s the union before it keeps a type of bounded width", (_, length, next) => {
  const link = (index) => ({
    id: `p${index}`,
    kind: "single",
    step: { summary: "s", value: index > 0 ? next(`p${index - 1}.result`, index) : "x" },
  });
  const { diagnostics, workflow: model } = analyse(workflow(range(length).map(link)));
  expect(diagnostics).toEqual([]);
  expect(model.phases.every(({ symbol }) => symbol.result.variants.length < 1000)).toBe(true);
});

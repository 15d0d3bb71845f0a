import { expect, test } from "vitest";
import { bindArguments } from "../../ir/evaluation/arguments.ts";
import { argumentsFromLine, readArguments } from "../../src/project/arguments.ts";

const text = { type: "string" };
const integer = { type: "integer" };
const listOf = (items) => ({ type: "array", items });

test.each([
  [text, ["007"], "007"],
  [text, ["true"], "true"],
  [text, ['"quoted"'], '"quoted"'],
  [text, ["a=b\nc"], "a=b\nc"],
  [text, [""], ""],
  [integer, ["12"], 12],
  [{ type: "number" }, ["1.50"], 1.5],
  [{ type: "boolean" }, ["false"], false],
  [{ type: ["string", "null"] }, ["null"], null],
  [{ enum: ["1", 2] }, ["1"], "1"],
  [{ type: "object" }, ['{ "a": 1 }'], { a: 1 }],
  [listOf(text), ["a,b"], ["a,b"]],
  [listOf(text), ["1", "2"], ["1", "2"]],
  [listOf(text), ['["a", "b"]'], ["a", "b"]],
  [listOf(text), ["[id].tsx"], ["[id].tsx"]],
  [listOf(text), ["[]"], []],
  [listOf(integer), ["1"], [1]],
  [listOf(integer), ["1", "2"], [1, 2]],
  [listOf({ type: "object" }), ['{"a":1}', "{}"], [{ a: 1 }, {}]],
  [{ $ref: "#/$defs/n", $defs: { n: integer } }, ["3"], 3],
  [true, ["false"], false],
  [true, ["1.10"], "1.10"],
  [true, ["12345678901234567890"], "12345678901234567890"],
  [true, ['["a", "b"]'], ["a", "b"]],
  [true, ["a", "b"], ["a", "b"]],
])("for the schema %j, %j is %j", (schema, typed, value) => {
  const pairs = typed.map((each) => `x=${each}`);
  expect(readArguments([{ name: "x", schema }], { pairs })).toEqual({ x: value });
});

const params = [
  { name: "question", schema: text },
  { name: "depth", schema: integer, default: 1 },
];

test.each([
  ["what's in the user's cache", { question: "what's in the user's cache" }],
  ["depth=3 why is x=1 set", { question: "why is x=1 set", depth: 3 }],
  ["question='two  words' depth=2", { question: "two  words", depth: 2 }],
  ['"all in quotes"', { question: "all in quotes" }],
  ['where is "retry limit" logged', { question: 'where is "retry limit" logged' }],
  ['why x="a  b" fails:\n  at line 2', { question: 'why x="a  b" fails:\n  at line 2' }],
  ['{"question": "json", "depth": 4}', { question: "json", depth: 4 }],
  ["", {}],
])("the line %j", (line, args) => {
  expect(argumentsFromLine(params, line)).toEqual(args);
});

test("a misspelt name is refused, and does not become part of the first parameter", () => {
  const { errors } = bindArguments(params, argumentsFromLine(params, "why is it slow dpeth=3"));
  expect(errors).toEqual(["There is no parameter `dpeth`; did you mean `depth`?"]);
  expect(argumentsFromLine(params, "question='why is dpeth=3'")).toEqual({ question: "why is dpeth=3" });
});

test("words are the elements of a first parameter that takes a list", () => {
  const files = [{ name: "files", schema: listOf(text) }];
  expect(readArguments(files, { words: ["a b.ts"] })).toEqual({ files: ["a b.ts"] });
  expect(argumentsFromLine(files, "'a b.ts' c.ts")).toEqual({ files: ["a b.ts", "c.ts"] });
});

test("pairs win over JSON, and any name is an ordinary name", () => {
  const args = readArguments(params, { json: '{"question":"q","depth":1}', pairs: ["depth=2", "__proto__=x"] });
  expect(JSON.stringify(args)).toBe('{"question":"q","depth":2,"__proto__":"x"}');
});

test.each([
  [params, { pairs: ["depth"] }, 'An argument is NAME=VALUE, not "depth".'],
  [params, { json: "{question}" }, "not valid JSON"],
  [params, { json: "[]" }, "must be a JSON object"],
  [params, { pairs: ["question=a"], words: ["b"] }, "both by name and"],
  [[], { words: ["stray"] }, "takes no arguments"],
])("%#: what cannot be read is refused", (declared, typed, message) => {
  expect(() => readArguments(declared, typed)).toThrow(message);
});

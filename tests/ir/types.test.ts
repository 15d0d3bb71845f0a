import { describe, expect, test } from "vitest";
import { analyse, printType } from "../../ir/analyse.ts";
import { validate } from "../../ir/evaluation/validate.ts";
import { boolean, fanout, findings, list, number, object, planOf, single, string, workflow } from "./support.ts";

const reading = (schema, rest, keys) =>
  workflow([single("a", { prompt: "Go", schema })], { return: `{a.result${rest}}`, ...keys });

/** The type of the last reference, or the diagnostics if there are any. */
function typeOf(text) {
  const { diagnostics, workflow: model } = analyse(text);
  const { type, lowered } = model.uses.at(-1);
  return diagnostics.length > 0 ? findings(text).join() : `${printType(type)}${lowered.lenient ? " (lenient)" : ""}`;
}

const TREE = object({ name: string, children: list({ $ref: "#" }) });
const EITHER = {
  anyOf: [object({ kind: { const: "a" }, n: number }), object({ kind: { const: "b" }, s: list(string) }), string],
};
const ROWS = list(object({ n: { type: "integer" }, tags: list({ enum: ["x", "y"] }) }));

test.each([
  [TREE, ".children[].children[0].name", "string[]"],
  [TREE, ".children[].children[].nam", "unknown-field nam"],
  [EITHER, ".kind", "'a' | 'b' | null (lenient)"],
  [EITHER, ".s | count", "integer (lenient)"],
  [EITHER, ".kind == 'c'", "impossible-comparison 'c'"],
  [EITHER, ".z", "unknown-field z"],
  [{ allOf: [object({ a: string }), { properties: { b: number } }] }, "", "{ a: string, b?: number } | null"],
  [{ type: "string", allOf: [{ enum: ["a", "b", 1] }, { enum: ["b", 1] }] }, "", "'b' | null"],
  [{ ...object({ a: string }), anyOf: [{ required: ["a"] }] }, ".b", "unknown-field b"],
  [{ ...object({ a: string }), if: { required: ["a"] }, else: { properties: { b: number } } }, ".b", "number | null"],
  [{ properties: { a: string } }, ".a", "string | null (lenient)"],
  [object({ a: string }, { additionalProperties: number }), ".b", "number | null"],
  [object({ a: string }, { additionalProperties: true }), ".b.c[]", "unknown[]"],
  [object({ a: string }, { patternProperties: { "^x": boolean } }), ".x1", "boolean | null"],
  [{ type: "object" }, ".anything", "unknown | null"],
  [{ $defs: { a: { $anchor: "thing", type: "string" } }, $ref: "#thing" }, ".x", "unknown | null"],
  [{ type: "array", prefixItems: [string, number], items: false }, "[1]", "string | number | null"],
  [{ type: ["array", "null"], items: string }, " | first", "string | null"],
  [ROWS, "[].tags[]", "('x' | 'y')[]"],
  [ROWS, "[].n > 1", "boolean[]"],
  [ROWS, " | pick tags[]", "('x' | 'y')[][]"],
  [ROWS, " | group n | first", "{ key: integer, items: { n: integer, tags: ('x' | 'y')[] }[] } | null"],
  [ROWS, "[].n | chunk 2 | concat a.result[].tags[]", "(integer[] | 'x' | 'y')[]"],
  [ROWS, " | any n > 1 | not", "boolean"],
  [ROWS, "[].n == 1.5", "impossible-comparison 1.5"],
  [ROWS, "[].n < '1'", "impossible-comparison '1'"],
  [ROWS, " | where tags[] == 'x'", "boolean-list []"],
  [ROWS, " | count | first", "not-a-list first"],
  [ROWS, " | concat a.result[0].n", "not-a-list n"],
  [ROWS, " | sort m | group k", "unknown-field m,unknown-field k"],
])("%j and %s", (schema, rest, expected) => {
  expect(typeOf(reading(schema, rest))).toBe(expected);
});

test("an item's type comes from `over`, and goes on through `completed` and `failures`", () => {
  const first = fanout("first", [{ file: "a", size: 1 }, { file: "b" }], { prompt: "{item}", schema: boolean });
  const after = (over, prompt) => typeOf(workflow([first, fanout("next", over, prompt)]));
  expect(after("{first.failures}", { prompt: "{item.item.size}", schema: boolean })).toBe("1 | null");
  expect(after("{first.failures[].item}", { prompt: "{item.file}", schema: boolean })).toBe("'a' | 'b'");
  expect(after("{first.failures | concat first.completed}", { prompt: "{item} {item.result}", schema: boolean })).toBe(
    "boolean | null",
  );
  expect(after("{first.failures}", { prompt: "{item.item.fiel}", schema: boolean })).toBe("unknown-field fiel");
});

describe("named schemas", () => {
  const schemas = {
    Pair: {
      $id: "urn:pair",
      ...object({ left: { $ref: "#/schemas/Node" }, right: { $ref: "#/$defs/Node" } }),
      $defs: { Node: number },
    },
    Node: { $id: "urn:node", ...object({ next: list({ $ref: "#" }), pairs: list({ $ref: "#/schemas/Pair" }) }) },
  };

  test("are copied into the schemas that refer to them", () => {
    const { schema } = planOf(reading("Pair", "", { schemas })).phases[0].step.agent;
    const leaf = { next: [], pairs: [] };
    const value = (right) => ({ left: { next: [{ next: [], pairs: [{ left: leaf, right }] }], pairs: [] }, right: 1 });
    expect(validate(schema, value(2))).toEqual([]);
    expect(validate(schema, value(leaf))).toEqual(["/left/next/0/pairs/0/right: expected number, got object"]);
    expect(typeOf(reading("Pair", ".left.next[].pairs[].right", { schemas }))).toBe("number[]");
  });

  test("stand for a schema that is only a reference to them", () => {
    expect(planOf(reading({ $ref: "#/schemas/A" }, "", { schemas: { A: TREE } })).phases[0].step.agent.schema).toEqual(
      TREE,
    );
  });
});

test.each([
  [{ $ref: "#" }, '"#"'],
  [{ anyOf: [string, { $ref: "#/$defs/a" }], $defs: { a: { allOf: [{ $ref: "#/$defs/a" }] } } }, '"#/$defs/a"'],
  [{ $ref: "https://example.invalid/schema.json" }, '"https://example.invalid/schema.json"'],
  [list({ $ref: "#/$defs/missing" }), '"#/$defs/missing"'],
  [list({ $ref: "#/%" }), '"#/%"'],
  [object({ a: "string" }), '"string"'],
  [object({ a: { type: "string", required: true } }), "true"],
  [{ type: "string", pattern: "(" }, '"("'],
  [{ enum: [] }, "[]"],
  [list(string, { maxItems: -1 }), "-1"],
])("%j is invalid, and nothing follows from that", (schema, marked) => {
  expect(findings(reading(schema, ".x[]"))).toEqual([`invalid-schema ${marked}`]);
});

test("`__proto__` and `constructor` are names like any other", () => {
  const text = `{ "name": "n",
    "args": { "params": { "__proto__": { "type": "string" }, "toString": true } },
    "schemas": { "__proto__": { "type": "object", "properties": { "__proto__": { "type": "number" } } } },
    "phases": [
      { "id": "__proto__", "kind": "single", "step": { "summary": "s", "prompt": "{args.__proto__} {args.toString}", "schema": "__proto__" } },
      { "id": "constructor", "kind": "fanout", "over": [{ "__proto__": 1 }], "step": { "summary": "s", "prompt": "{item.__proto__}" } }],
    "return": { "__proto__": "{__proto__.result.__proto__}" } }`;
  const { params, phases, return: value } = planOf(text);
  expect(params.map(({ name }) => name)).toEqual(["__proto__", "toString"]);
  expect(JSON.stringify([phases[0].step.agent.schema.properties, phases[1].over.value])).toBe(
    '[{"__proto__":{"type":"number"}},[{"__proto__":1}]]',
  );
  expect(value.members[0][0]).toBe("__proto__");
  const after = (from, to) => findings(text.replace(from, to));
  expect(after("result.__proto__", "result.constructor")).toEqual(["unknown-field constructor"]);
  expect(after("{__proto__.result.__proto__}", "{__proto__.valueOf}")).toEqual(["unknown-field valueOf"]);
  expect(after("{args.toString}", "{args.toString} {args.valueOf} {valueOf}")).toEqual([
    "undeclared-argument valueOf",
    "unknown-name valueOf",
  ]);
  expect(after('"schema": "__proto__"', '"schema": "constructor"')).toEqual(['unknown-schema "constructor"']);
  expect(after('"name": "n",', '"name": "n", "__proto__": 1, "constructor": 2,')).toEqual([
    'unknown-key "__proto__"',
    'unknown-key "constructor"',
  ]);
});

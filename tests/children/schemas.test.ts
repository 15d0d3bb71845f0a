import * as fc from "fast-check";
import * as Type from "sinclair-typebox";
import { describe, expect, it } from "vitest";
import { validate } from "../../ir/evaluation/validate.ts";
import { judge, submitParameters, submitTool } from "../../runtime/pi/submit.ts";
import { MOONSHOT, OPENAI, parameterNames, schemaObjection } from "../support/apis/rules.ts";
import { call, turns } from "../support/model-server.ts";
import { CATALOGUE_MODELS } from "../support/pi.ts";
// What Zod 4.6's `toJSONSchema` and Pydantic 2.13's `json_schema` emit, each with a value that fits and one that does not.
import generated from "./fixtures/generated-schemas.json" with { type: "json" };
import { COUNT, setUp } from "./harness.ts";

const object = (properties, more = {}) => ({ type: "object", properties, required: Object.keys(properties), ...more });
const STRING = { type: "string" };
const LIST = { type: "array", items: STRING };
const [A, B] = [object({ alpha: STRING }), object({ beta: { type: "number" } })];
const emitted = (type, good, bad) => ({ schema: JSON.parse(JSON.stringify(type)), good, bad });

const CASES = {
  ...generated,
  "TypeBox object": emitted(
    Type.Object({
      level: Type.Union([Type.Literal("high"), Type.Literal("low")]),
      span: Type.Tuple([Type.Integer(), Type.String()]),
      counts: Type.Record(Type.String(), Type.Object({ total: Type.Integer() })),
      extra: Type.Optional(Type.Any()),
    }),
    { level: "low", span: [1, "x"], counts: { a: { total: 1 } } },
    { level: "low", span: [1, "x"], counts: { a: { total: "1" } } },
  ),
  "TypeBox recursion": emitted(
    Type.Recursive((This) => Type.Object({ name: Type.String(), children: Type.Array(This) })),
    { name: "a", children: [{ name: "b", children: [] }] },
    { name: "a", children: [{ name: "b" }] },
  ),
  "TypeBox intersection": emitted(
    Type.Intersect([Type.Object({ left: Type.Boolean() }), Type.Object({ right: Type.Null() })], {
      unevaluatedProperties: false,
    }),
    { left: true, right: null },
    { left: true, right: null, other: 1 },
  ),
  "a root oneOf": { schema: { type: "object", oneOf: [A, B] }, good: { beta: 1 }, bad: { alpha: "a", beta: 1 } },
  "a root allOf": { schema: { type: "object", allOf: [A, B] }, good: { alpha: "a", beta: 1 }, bad: { beta: 1 } },
  "a root reference": { schema: { type: "object", $ref: "#/$defs/A", $defs: { A } }, good: { alpha: "a" }, bad: {} },
  "a condition": {
    // biome-ignore lint/suspicious/noThenProperty: a keyword of JSON Schema.
    schema: { ...A, if: { properties: { alpha: { const: "b" } } }, then: { $ref: "#/$defs/B" }, $defs: { B } },
    good: { alpha: "b", beta: 1 },
    bad: { alpha: "b" },
  },
  "a list with no items": { schema: object({ notes: { type: "array" } }), good: { notes: [[1]] }, bad: { notes: 1 } },
  "names with spaces": {
    schema: object({ "how many?": { enum: [1, 2] } }),
    good: { "how many?": 2 },
    bad: { "how many?": 3 },
  },
};

/** The names, values and descriptions that a model needs in order to fit the schema. */
function wordsIn(schema) {
  if (typeof schema !== "object" || schema === null) return [];
  const own = [...Object.keys(schema.properties ?? {}), schema.description, schema.const, ...(schema.enum ?? [])];
  return [...own.filter((word) => typeof word === "string"), ...Object.values(schema).flatMap(wordsIn)];
}

const argumentsFor = (offered, value) =>
  Object.keys(offered.properties).join() === "result" ? { result: value } : value;

describe.each(Object.keys(CATALOGUE_MODELS))("through the %s API", (api) => {
  it("every schema is accepted, shown whole and enforced", async () => {
    const { run, server } = await setUp(undefined, { api });
    for (const [name, { schema, good, bad }] of Object.entries(CASES)) {
      server.script = ({ schema, turn }) => call("submit_result", argumentsFor(schema, turn === 1 ? bad : good));
      const outcome = await run({ schema });
      expect(outcome, name).toMatchObject({ status: "completed", rejections: 1, model: CATALOGUE_MODELS[api] });
      expect(outcome.result, name).toEqual(good);
      const request = server.requests.at(-1);
      const tool = request.definitions.find(({ name }) => name === "submit_result");
      expect(request.api).toBe(api);
      expect(validate(tool.parameters, argumentsFor(tool.parameters, good)), name).toEqual([]);
      expect(tool.strict, name).not.toBeNull();
      expect(
        wordsIn(schema).filter((word) => !JSON.stringify(tool).includes(word)),
        name,
      ).toEqual([]);
    }
    expect(server.objections).toEqual([]);
  });
});

it("the scripted providers refuse such schemas as they are written", () => {
  const refused = (rules) =>
    Object.keys(CASES).filter((name) => schemaObjection([{ name: "t", parameters: CASES[name].schema }], rules));
  expect(refused(OPENAI)).toEqual(expect.arrayContaining(["a root oneOf", "a list with no items", "TypeBox object"]));
  expect(refused(MOONSHOT)).toEqual(expect.arrayContaining(["Pydantic model", "TypeBox recursion"]));
});

describe("the schema that is shown", () => {
  it("says in words what providers do not take", () => {
    const schema = object(
      { id: { type: ["string", "null"], description: "Its id.", pattern: "^a" }, next: { $ref: "#" } },
      { required: ["id"] },
    );
    expect(submitParameters(schema)).toEqual({
      type: "object",
      required: ["id"],
      properties: {
        id: {
          anyOf: [{ type: "string", description: 'Also: {"pattern":"^a"}.' }, { type: "null" }],
          description: "Its id.",
        },
        next: { type: "object", description: "Has the same schema as result." },
      },
    });
  });

  it("has its own description in the tool's, or beside it when that would be too long", () => {
    expect(submitTool({ ...COUNT, description: "A tally." }).description).toContain("A tally.");
    const description = "long ".repeat(300);
    expect(submitParameters({ ...COUNT, description }).properties.result.description).toBe(description);
  });

  it("stays small when definitions or unions multiply", () => {
    const next = (level) => ({ $ref: `#/$defs/L${level + 1}` });
    const levels = Array.from({ length: 40 }, (_, level) => [`L${level}`, object({ a: next(level), b: next(level) })]);
    const doubling = { $ref: "#/$defs/L0", $defs: { ...Object.fromEntries(levels), L40: object({ leaf: STRING }) } };
    const unions = {
      allOf: Array.from({ length: 40 }, (_, n) => ({ anyOf: [{ required: [`a${n}`] }, { required: [`b${n}`] }] })),
    };
    for (const [schema, word] of [
      [doubling, "leaf"],
      [unions, "b39"],
    ]) {
      const shown = JSON.stringify(submitParameters(schema));
      expect(shown).toContain(word);
      expect(shown.length).toBeLessThan(200_000);
    }
  });

  const key = fc.constantFrom("a", "b", "type");
  const scalar = fc.constantFrom(0, 1, 1.5, "a", "", true, null);
  const { schema, value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 2 },
      scalar,
      fc.array(tie("value"), { maxLength: 2 }),
      fc.dictionary(key, tie("value"), { noNullPrototype: true }),
    ),
    schema: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(
        true,
        false,
        STRING,
        { type: "integer", minimum: 1 },
        { type: ["number", "null"] },
        { enum: [1, "a", null] },
        { const: true },
      ),
      fc.record(
        {
          type: fc.constant("object"),
          properties: fc.dictionary(key, tie("schema")),
          required: fc.uniqueArray(key),
          additionalProperties: tie("schema"),
        },
        { requiredKeys: ["type"] },
      ),
      fc.record(
        {
          type: fc.constant("array"),
          prefixItems: fc.array(tie("schema"), { minLength: 1, maxLength: 2 }),
          items: tie("schema"),
        },
        { requiredKeys: ["type"] },
      ),
      fc.constant({ type: "array", items: { $ref: "#" } }),
      fc.dictionary(
        fc.constantFrom("anyOf", "oneOf", "allOf"),
        fc.array(tie("schema"), { minLength: 1, maxLength: 3 }),
      ),
      fc.record({ not: tie("schema") }),
    ),
  }));

  it("is always one that providers take, and admits each valid value, which is accepted unchanged", () => {
    const property = fc.property(schema, fc.array(value, { minLength: 20, maxLength: 20 }), (generated, values) => {
      const schema = JSON.parse(JSON.stringify(generated));
      const parameters = submitParameters(schema);
      expect(schemaObjection([{ name: "t", parameters }], [...OPENAI, ...MOONSHOT, parameterNames])).toBeUndefined();
      for (const value of values.filter((value) => validate(schema, value).length === 0)) {
        const args = argumentsFor(parameters, value);
        expect(judge(schema, args)).toEqual({ value, errors: [] });
        expect(validate(parameters, args)).toEqual([]);
      }
    });
    return fc.assert(property, { seed: 14, numRuns: 500 });
  });
});

describe("a submission", () => {
  const optional = (properties) => ({ type: "object", properties });
  const tagged = (kind, body) => object({ kind: { const: kind }, body });

  it.each([
    ["a list as JSON text", object({ a: LIST }), { a: '["x"]' }, { a: ["x"] }],
    [
      "text inside text",
      object({ a: object({ b: LIST }) }),
      { a: JSON.stringify({ b: '["x"]' }) },
      { a: { b: ["x"] } },
    ],
    ["a whole result as JSON text", LIST, { result: ' ["x"]' }, ["x"]],
    ["JSON text for `properties` with no type", { properties: { a: STRING } }, { result: '{"a":"x"}' }, { a: "x" }],
    ["JSON text where a string is allowed", object({ a: { type: ["array", "string"] } }), { a: "[1]" }, { a: "[1]" }],
    ["JSON text where anything is allowed", object({ a: {} }), { a: "[1]" }, { a: "[1]" }],
    [
      "JSON text in the alternative that its tag names",
      { oneOf: [tagged("text", STRING), tagged("list", LIST)] },
      { result: { kind: "list", body: "[]" } },
      { kind: "list", body: [] },
    ],
    [
      "null for an optional field",
      optional({ a: STRING, b: optional({ c: LIST }) }),
      { a: null, b: { c: null } },
      { b: {} },
    ],
    [
      "null deep in a recursion",
      optional({ a: STRING, next: { $ref: "#" } }),
      { next: { next: { a: null } } },
      { next: { next: {} } },
    ],
    ["null where it is allowed", optional({ a: { anyOf: [STRING, { type: "null" }] } }), { a: null }, { a: null }],
    ["a wrapped object sent bare", { type: "object", oneOf: [A, B] }, { beta: 1 }, { beta: 1 }],
  ])("is accepted with %s", (_, schema, sent, value) => {
    expect(judge(schema, sent)).toEqual({ value, errors: [] });
  });

  it.each([
    ["a number as text", COUNT, { count: "3" }],
    ["a boolean as text", object({ a: { type: "boolean" } }), { a: "true" }],
    ["null as text", object({ a: { type: ["array", "null"] } }), { a: "null" }],
    ["a number for a string", object({ a: STRING }), { a: 7 }],
    ["one element for a list", object({ a: LIST }), { a: "x" }],
    ["broken JSON text", object({ a: LIST }), { a: '["x"' }],
    ["null for a required field", COUNT, { count: null }],
    ["null in a list", object({ a: LIST }), { a: [null] }],
    ["null for a field that is not allowed", { ...COUNT, additionalProperties: false }, { count: 1, other: null }],
    ["prose for `properties` with no type", { properties: { a: STRING } }, { result: "It is x." }],
  ])("is rejected with %s", (_, schema, sent) => {
    expect(judge(schema, sent).errors).not.toEqual([]);
  });

  it("is not judged again by Pi, whose coercion would make it fit two alternatives", async () => {
    const schema = object({
      a: { oneOf: [{ type: "integer" }, STRING, LIST] },
      b: { type: "string", not: { type: "number" } },
    });
    const { run } = await setUp(turns({ submit: { a: "5", b: "6" } }));
    expect(await run({ schema })).toMatchObject({ result: { a: "5", b: "6" }, turns: 1 });
  });
});

describe("a pattern", () => {
  const keyed = (pattern) => ({ type: "object", patternProperties: { [pattern]: LIST }, additionalProperties: false });

  it("for keys is read as Pydantic writes it", () => {
    expect(judge(keyed("^(?P<name>[a-z]+)\\Z"), { ab: '["x"]' })).toEqual({ value: { ab: ["x"] }, errors: [] });
  });

  it("for keys cannot hang a submission", () => {
    expect(judge(keyed("^([a-z]+)+$"), { [`${"a".repeat(60)}!`]: [] }).errors).toEqual([
      expect.stringContaining("too long"),
    ]);
  });
});

it("a title in capitals is shown to the model", () => {
  const title = `${"MOST_TRIES_".repeat(8)} (a count)`;
  expect(submitParameters(object({ n: { type: "integer", title } })).properties.n.description).toBe(title);
});

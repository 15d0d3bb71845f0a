import * as fc from "fast-check";
import { expect, test } from "vitest";
import { compile } from "../../ir/compile.ts";
import { evaluateValue, holds } from "../../ir/evaluation/evaluate.ts";
import { itemsOf } from "../../ir/evaluation/items.ts";
import { validate } from "../../ir/evaluation/validate.ts";
import { fanout, single, workflow } from "./support.ts";

const FIELDS = ["a", "b", "constructor"];

/** Every part of these has a known type, since an unknown one is left to the run. */
const { schema: schemas } = fc.letrec((tie) => {
  const fields = {
    properties: fc.dictionary(fc.constantFrom(...FIELDS), tie("schema"), { minKeys: 1, noNullPrototype: true }),
  };
  const object = fc.record(fields).chain(({ properties }) =>
    fc.record(
      {
        type: fc.constant("object"),
        properties: fc.constant(properties),
        required: fc.subarray(Object.keys(properties)),
      },
      { requiredKeys: ["properties"] },
    ),
  );
  const bounds = { minItems: fc.nat(1), maxItems: fc.integer({ min: 1, max: 3 }) };
  const list = fc.record({ type: fc.constant("array"), items: tie("part"), ...bounds }, { requiredKeys: ["items"] });
  const two = fc.tuple(tie("schema"), tie("schema"));
  const scalar = fc.constantFrom(
    ...["string", "integer", "boolean", ["string", "null"], ["number", "boolean"]].map((type) => ({ type })),
    { enum: ["x", 1, null] },
    { const: [true] },
  );
  return {
    part: fc.oneof({ weight: 6, arbitrary: tie("schema") }, { weight: 1, arbitrary: fc.constant({ $ref: "#" }) }),
    schema: fc.oneof(
      { maxDepth: 3, depthSize: "large" },
      scalar,
      object,
      object,
      list,
      list,
      two.map((anyOf) => ({ anyOf })),
      fc.tuple(object, object).map((allOf) => ({ allOf })),
      {
        weight: 3,
        arbitrary: fc
          .tuple(object, object)
          .map((branches) => ({ anyOf: branches.map((branch) => ({ ...branch, type: "object" })) })),
      },
      two.map((prefixItems) => ({ type: "array", prefixItems, items: false })),
    ),
  };
});

const JUNK = [null, "x", "", 0, 1, 2.5, true, false, [], [true, false], ["x"], {}, { a: 1 }, { a: { b: [false] } }];

/** Aims at the schema, and strays from it wherever the validator might let it. */
function attempt(schema, root, random, depth = 0) {
  const pick = (options) => options[random(options.length)];
  const next = (part) => attempt(part, root, random, depth + 1);
  if (depth > 6 || random(12) === 0) return pick(JUNK);
  if (schema.$ref) return next(root);
  if (schema.anyOf) return next(pick(schema.anyOf));
  if (schema.allOf) return Object.assign({}, ...schema.allOf.map(next));
  if (schema.prefixItems) return schema.prefixItems.slice(random(2)).map(next);
  if (schema.items) return Array.from({ length: random(4) }, () => next(schema.items));
  if (schema.properties) {
    const present = FIELDS.filter(() => random(5) > 0);
    return Object.fromEntries(
      present.map((name) => [
        name,
        Object.hasOwn(schema.properties, name) ? next(schema.properties[name]) : pick(JUNK),
      ]),
    );
  }
  return pick([...JUNK, [true]].filter((value) => validate(schema, value).length === 0));
}

const SEGMENTS = [...FIELDS.map((name) => `.${name}`), "[]", "[]", "[0]", ".result", ".item", ".key", ".items"];
const TESTS = [" == 'x'", " != 1", " < 2", " >= 'x'", " in [true, 1]", " == null"];
const PATHS = [".", "a", "b", "constructor", "a.b", "a[]", "b[].a", "a[0]", "result", "result.a", "key", "items[].a"];

/** Grows a reference at random, and keeps each step that the checker accepts. */
function grow(start, accepts, random) {
  const pick = (options) => options[random(options.length)];
  const filter = () =>
    pick([
      `${pick(["where", "all", "any"])} ${pick(PATHS)}${pick(["", pick(TESTS)])}`,
      `${pick(["pick", "unique", "sort", "group"])} ${pick(PATHS)}`,
      pick(["chunk 2", "take 1", "first", "count", "not", "concat source.results", "concat source.results[].a"]),
    ]);
  const steps = [
    ...Array.from({ length: random(12) }, () => pick(SEGMENTS)),
    ...(random(4) === 0 ? [pick(TESTS)] : []),
    ...Array.from({ length: random(7) }, () => ` | ${filter()}`),
  ];
  return `{${steps.reduce((text, step) => (accepts(`{${text}${step}}`) ? text + step : text), start)}}`;
}

test("a workflow that checks clean meets no type error, and has as many items as its plan says", async () => {
  const seen = { references: 0, lenient: 0, items: 0 };
  const dice = fc.array(fc.noBias(fc.nat()), { minLength: 997, maxLength: 997 });
  const property = fc.property(schemas, dice, (schema, numbers) => {
    let thrown = 0;
    const random = (bound) => numbers[thrown++ % numbers.length] % bound;
    const source = fanout("source", [1, 2, 3], { prompt: "{item}", schema });
    const planWith = (next) => compile(workflow([source, next])).plan;
    const from = (accepts) => grow(`source.${random(3) ? "results" : "completed"}`, accepts, random);
    const over = from((reference) => planWith(fanout("next", reference, "Go")));
    const when = from((reference) => planWith(single("next", "Go", { when: reference })));
    const prompt = grow("item", (reference) => planWith(fanout("next", over, reference)), random);
    const next = planWith(fanout("next", over, prompt)).phases[1];
    const condition = planWith(single("next", "Go", { when }))?.phases[1].when;

    for (let round = 0; round < 12; round++) {
      const results = [1, 2, 3]
        .map(() => attempt(schema, schema, random))
        .map((value) => (validate(schema, value).length > 0 ? null : value));
      const completed = results.flatMap((result, index) =>
        result === null ? [] : [{ agentId: "id", item: index + 1, result }],
      );
      const scope = (item) => (root) => (root === "item" ? item : { results, completed });
      if (condition) holds(condition, scope(null));
      const items = itemsOf(next.over, scope(null));
      for (const { value } of items) evaluateValue({ kind: "text", template: next.step.prompt }, scope(value));
      expect(items.length).toBeGreaterThanOrEqual(next.items.min);
      seen.items += items.length;
      expect(items.length).toBeLessThanOrEqual(next.items.max ?? Infinity);
    }
    const references = [next.over.reference, next.step.prompt[0], condition ?? {}];
    seen.references += references.length;
    seen.lenient += references.filter(({ lenient }) => lenient).length;
  });
  await fc.assert(property, { seed: 1, numRuns: Number(process.env.RUNS ?? 150), endOnFailure: true });
  // Leniency everywhere, or no items anywhere, would pass too.
  expect(seen.lenient).toBeLessThan(seen.references / 3);
  expect(seen.items).toBeGreaterThan(seen.references);
});

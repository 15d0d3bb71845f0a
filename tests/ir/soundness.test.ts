import * as fc from "fast-check";
import { expect, test } from "vitest";
import { analyse } from "../../ir/analyse.ts";
import { compile } from "../../ir/compile.ts";
import { blockScope, evaluateValue, holds } from "../../ir/evaluation/evaluate.ts";
import { itemsOf } from "../../ir/evaluation/items.ts";
import { validate } from "../../ir/evaluation/validate.ts";
import { fanout, repeat, single, workflow } from "./support.ts";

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

const SEGMENTS = [
  ...FIELDS.map((name) => `.${name}`),
  "[]",
  "[]",
  "[0]",
  ".result",
  ".item",
  ".key",
  ".items",
  ".length",
];
const TESTS = [
  " == 'x'",
  " != 1",
  " < 2",
  " >= 'x'",
  " in [true, 1]",
  " == null",
  " not in [1]",
  " in source.results",
  " not in source.results[].a",
  " == source.results[0]",
  " > source.results[1].a",
  " <= source.results[0]",
];
const PATHS = [
  ".",
  "a",
  "b",
  "constructor",
  "a.b",
  "a[]",
  "b[].a",
  "a[0]",
  "result",
  "result.a",
  "key",
  "items[].a",
  "length",
  "a.length",
];

/** Grows a reference at random, and keeps each step that the checker accepts. */
function grow(start, accepts, random) {
  const pick = (options) => options[random(options.length)];
  const filter = () =>
    pick([
      `${pick(["where", "all", "any"])} ${pick(PATHS)}${pick(["", pick(TESTS)])}`,
      `${pick(["pick", "unique", "sort", "group"])} ${pick(PATHS)}`,
      `${pick(["sum", "mean", "min", "max"])} ${pick(PATHS)}${pick(["", pick(TESTS)])}`,
      `${pick(["last", "first", "count", "tail 1", "else 1", "else source.results[0]"])}${pick(["", pick(TESTS)])}`,
      pick(["join ', '", "tail 2", "matching '*'", `sort ${pick(PATHS)} in ['x']`]),
      pick([
        "chunk 2",
        "partition 2",
        "take 1",
        "first",
        "count",
        "not",
        "concat source.results",
        "concat source.results[].a",
      ]),
    ]);
  const steps = [
    ...Array.from({ length: random(12) }, () => pick(SEGMENTS)),
    ...(random(4) === 0 ? [pick(TESTS)] : []),
    ...Array.from({ length: random(7) }, () => ` | ${filter()}`),
  ];
  return `{${steps.reduce((text, step) => (accepts(`{${text}${step}}`) ? text + step : text), start)}}`;
}

const PATCH = { patch: { files: ["a"], diff: "+a" }, branch: null };

/** The phases that give a value of a schema, each with the places where a reference to it may start. */
const SOURCES = [
  {
    starts: ["results", "results", "completed"],
    phase: (schema) => fanout("source", [1, 2, 3], { prompt: "{item}", schema }),
  },
  { starts: ["results", "completed"], phase: (schema) => fanout("source", [1, 2, 3], { ask: "{item}", schema }) },
  {
    starts: ["results", "last", "done", "changed"],
    phase: (schema) => repeat("source", 3, { prompt: "Go", schema }),
    entry: ({ item, ...entry }) => entry,
  },
  {
    starts: ["results[].json", "results[0].json", "results[].lines"],
    phase: (schema) => fanout("source", [1, 2, 3], { command: ["tool", "{item}"], writes: [], schema }),
    result: (json, index) => ({
      ok: index > 0,
      exitCode: index ? 0 : 1,
      stdout: "a",
      stderr: "",
      lines: ["a"],
      json: index ? json : null,
    }),
  },
  {
    starts: ["completed", "completed[].patch", "completed[].patch.files", "completed[].branch"],
    phase: (schema) =>
      fanout(
        "source",
        [1, 2, 3],
        { prompt: "{item}", schema, tools: ["read", "edit"] },
        { isolation: "worktree", delivery: "branch" },
      ),
    entry: (entry) => ({ ...entry, ...PATCH }),
  },
];

/** What later phases read of a source whose work gave these values. */
function outputsOf({ result = (value) => value, entry = (value) => value }, values) {
  const results = values.map((value, index) => (value === null ? null : result(value, index)));
  const completed = results.flatMap((result, index) =>
    result === null ? [] : [entry({ agentId: "id", item: index + 1, result })],
  );
  return {
    results,
    completed,
    changed: results[0] === null ? null : ["a"],
    last: results.at(-1),
    done: completed.length === results.length,
  };
}

test("a workflow that checks clean meets no type error, and has as many items as its plan says", async () => {
  const seen = { references: 0, lenient: 0, items: 0 };
  const dice = fc.array(fc.noBias(fc.nat()), { minLength: 997, maxLength: 997 });
  const property = fc.property(schemas, dice, (schema, numbers) => {
    let thrown = 0;
    const random = (bound) => numbers[thrown++ % numbers.length] % bound;
    const pick = (options) => options[random(options.length)];
    const source = random(2) ? SOURCES[0] : pick(SOURCES);
    const planWith = (next) => compile(workflow([source.phase(schema), next])).plan;
    const from = (accepts) => {
      const grown = grow(`source.${pick(source.starts)}`, accepts, random);
      return accepts(grown) ? grown : "{source.results}";
    };
    const over = from((reference) => planWith(fanout("next", reference, "Go")));
    const when = from((reference) => planWith(single("next", "Go", { when: reference })));
    const ordered = (prompt) => planWith(fanout("next", over, { prompt, schema }, { concurrency: 1 }));
    const start = random(2) ? "item" : `next.${pick(["item", "index", "results", "completed", "last"])}`;
    const next = ordered(grow(start, ordered, random)).phases[1];
    const condition = planWith(single("next", "Go", { when }))?.phases[1].when;

    for (let round = 0; round < 12; round++) {
      const values = [1, 2, 3]
        .map(() => attempt(schema, schema, random))
        .map((value) => (validate(schema, value).length > 0 ? null : value));
      const outputs = outputsOf(source, values);
      const scope = (item) => (root) => {
        if (!root.own) return root === "item" ? item : outputs;
        return { ...outputsOf({ entry: (entry) => ({ ...entry, item }) }, values), index: values.length }[root.own];
      };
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

test("so does one whose rounds, blocks, lines and combinations build on earlier rounds", async () => {
  const seen = { rounds: 0, recursive: 0 };
  const dice = fc.array(fc.noBias(fc.nat()), { minLength: 997, maxLength: 997 });
  const property = fc.property(schemas, dice, (schema, numbers) => {
    let thrown = 0;
    const random = (bound) => numbers[thrown++ % numbers.length] % bound;
    const parts = {
      a: "{source.results}",
      b: "{source.results[0]}",
      over: "{source.results}",
      line: "{pair.item}",
      until: "{loop.last}",
    };
    const compiled = ({ a, b, over, line, until }) => {
      const lines = [{ each: over, as: "x", lines: ["{x}", { if: until, lines: [line] }] }];
      const pair = fanout("pair", { a: over, b: [1, 2] }, { value: { $text: lines } });
      const loop = repeat("loop", 4, { phases: [pair], return: { a, b } }, { until });
      return compile(workflow([fanout("source", [1, 2, 3], { prompt: "{item}", schema }), loop])).plan;
    };
    for (const key of ["a", "b", "a", "over", "until", "line"]) {
      const start =
        key === "line"
          ? "pair.item"
          : ["loop.last", "loop.last.a", "loop.results", "source.results", "loop.round"][random(5)];
      const grown = grow(start, (reference) => compiled({ ...parts, [key]: reference }), random);
      if (compiled({ ...parts, [key]: grown })) parts[key] = grown;
    }
    const plan = compiled(parts);
    // A type that nests itself without end becomes unknown, and is left to the run.
    if (!plan || kindsInLast(parts, schema).includes("unknown")) return;
    const [
      {
        phases: [pair],
        return: returned,
      },
    ] = plan.callees;
    const source = {
      results: [1, 2, 3]
        .map(() => attempt(schema, schema, random))
        .map((value) => (validate(schema, value).length > 0 ? null : value)),
    };
    const results = [];
    const own = () => ({ last: results.at(-1) ?? null, results: [...results], round: results.length + 1 });
    const outer = (root) => (root === 0 ? source : own()[root.own]);
    for (let round = 0; round < 4; round++) {
      const items = itemsOf(pair.over, blockScope(outer));
      expect(items.length).toBeGreaterThanOrEqual(pair.items.min);
      expect(items.length).toBeLessThanOrEqual(pair.items.max ?? Infinity);
      for (const { value } of items)
        evaluateValue(
          pair.step.value,
          blockScope(outer, () => value),
        );
      results.push(evaluateValue(returned, blockScope(outer)));
      holds(plan.phases[1].until, outer);
      seen.rounds++;
    }
    seen.recursive += Number(`${parts.a}${parts.b}`.includes("loop"));
  });
  await fc.assert(property, { seed: 2, numRuns: Number(process.env.RUNS ?? 80), endOnFailure: true });
  expect(seen.recursive).toBeGreaterThan(seen.rounds / 10);
});

function kindsInLast({ a, b }, schema) {
  const phases = [fanout("source", [1, 2, 3], { prompt: "{item}", schema }), repeat("loop", 4, { value: { a, b } })];
  const seen = new Set();
  const kinds = ({ variants }) =>
    variants.flatMap((variant) => {
      if (seen.has(variant)) return [];
      seen.add(variant);
      return [variant.kind, ...[variant.element ?? [], ...(variant.fields?.values() ?? [])].flat().flatMap(kinds)];
    });
  return kinds(analyse(workflow(phases)).workflow.phases[1].symbol.earlier);
}

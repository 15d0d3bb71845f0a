import * as fc from "fast-check";
import { expect, test } from "vitest";
import { parseReference } from "../../grammar/parser.ts";
import { printReference } from "../../grammar/reference.ts";
import { parseTemplate } from "../../grammar/template.ts";

const same = (index) => index;
const parse = (text) => parseReference(text, 0, same, { keepFaulty: true }).reference;
const withoutSpans = (node) =>
  JSON.parse(JSON.stringify(node, (key, value) => (key === "start" || key === "end" ? undefined : value)));

const name = fc.constantFrom(
  "a",
  "b-2",
  "_",
  "count",
  "where",
  "desc",
  "not",
  "join",
  "else",
  "length",
  "in",
  "null",
  "true",
  "__proto__",
  "constructor",
);
const text = fc.string({ unit: fc.constantFrom("a", " ", "'", '"', "\\", "{", "}", "|", "é", "😀") });
const segments = fc.array(fc.record({ key: fc.oneof(name, text, fc.nat(), fc.constant(null)) }), { maxLength: 4 });
const selector = fc.record({ root: fc.record({ name }), segments });
const path = fc.oneof(
  fc.constant([]),
  fc.tuple(name, segments).map(([key, rest]) => [{ key }, ...rest]),
);
const finite = fc.double({ noNaN: true, noDefaultInfinity: true });
const literal = fc.record({ value: fc.oneof(text, finite, fc.integer(), fc.boolean(), fc.constant(null)) });
const operand = selector.filter(({ root }) => !["null", "true"].includes(root.name));
const literals = fc.array(literal, { minLength: 1, maxLength: 3 });
const comparison = fc.oneof(
  fc.constant(undefined),
  fc.record({ operator: fc.constantFrom("==", "!=", "<", "<=", ">", ">="), literals: fc.tuple(literal) }),
  fc.record({ operator: fc.constantFrom("in", "not in"), literals }),
  fc.record({ operator: fc.constantFrom("==", "<=", "in", "not in"), literals: fc.constant([]), selector: operand }),
);
const none = fc.constant([]);
const filter = fc.oneof(
  fc.record({ name: fc.constantFrom("where", "all", "any"), path, test: comparison }),
  fc.record({ name: fc.constantFrom("pick", "unique", "group"), path }),
  fc.record({ name: fc.constant("sort"), path, descending: fc.boolean() }),
  fc.record({ name: fc.constantFrom("chunk", "partition", "take", "tail"), path: none, size: fc.integer({ min: 1 }) }),
  fc.record({ name: fc.constant("concat"), path: none, selector }),
  fc.record({ name: fc.constantFrom("first", "last", "count", "not"), path: none, resultTest: comparison }),
  fc.record({ name: fc.constantFrom("sum", "mean", "min", "max"), path, resultTest: comparison }),
  fc.record({ name: fc.constant("sort"), path, literals, descending: fc.boolean() }),
  fc.record({
    name: fc.constant("join"),
    path: none,
    literals: fc.tuple(fc.record({ value: fc.constantFrom("\n", "\\n", "', ") })),
  }),
  fc.record({ name: fc.constant("else"), path: none, literals: fc.tuple(literal) }),
  fc.record({ name: fc.constant("else"), path: none, selector: operand }),
);

test("printing a reference and parsing it gives the same reference", async () => {
  const reference = fc.record({ selector, test: comparison, filters: fc.array(filter, { maxLength: 4 }) });
  const property = fc.property(reference, (written) => {
    const printed = printReference(written);
    expect(withoutSpans(parse(printed))).toEqual(withoutSpans(written));
    expect(parse(printed).end).toBe(printed.length);
  });
  await fc.assert(property, { seed: 1, numRuns: 500 });
});

test("the shortcut for plain references gives what the parser gives", async () => {
  const steps = fc.array(
    fc.oneof(
      name.map((field) => `.${field}`),
      fc.constant("[]"),
    ),
  );
  const property = fc.property(name, steps, (root, rest) => {
    const plain = parse(`{${root}${rest.join("")}}`);
    expect(parse(`{${root}${rest.join("")} }`)).toEqual({ ...plain, end: plain.end + 1 });
  });
  await fc.assert(property, { seed: 2 });
});

test("any text can be parsed, and every span lies within it", async () => {
  const pieces = [
    ..."{}{}[].|'\"\\$ \n<=!,:0-😀",
    "item",
    "args",
    "work",
    " where ",
    " in ",
    "concat",
    "1e999",
    "{item",
  ];
  const property = fc.property(
    fc.string({ unit: fc.constantFrom(...pieces), maxLength: 24, size: "max" }),
    (source) => {
      const parts = parseTemplate(source, (root) => root === "work", same);
      JSON.stringify(parts, (_, node) => {
        if (node?.start !== undefined)
          expect(0 <= node.start && node.start <= node.end && node.end <= source.length).toBe(true);
        return node;
      });
      expect(
        parts.some((part, index) => part === "" || (typeof part === "string" && typeof parts[index + 1] === "string")),
      ).toBe(false);
    },
  );
  await fc.assert(property, { seed: 3, numRuns: 3000 });
});

test.each([
  ["{item|where a==1|sort b  desc }", "{item | where a == 1 | sort b desc}"],
  ['{item["a"]["b c"][ ][0]}', "{item.a['b c'][][0]}"],
  ['{item in["it\'s",-1.50,null]}', "{item in ['it\\'s', -1.5, null]}"],
  ["{item | unique . | where .}", "{item | unique | where .}"],
  ["{item == 'a\\b}'}", "{item == 'a\\\\b}'}"],
])("%s is printed as %s", (written, printed) => {
  expect(printReference(parse(written))).toBe(printed);
});

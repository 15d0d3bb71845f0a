import { expect, it } from "vitest";
import { validate } from "../../ir/evaluation/validate.ts";
import { invent } from "../../runtime/dry-run/invent.ts";
import { startDryRun } from "../../runtime/run.ts";
import { fanout, planOf, single } from "./support/harness.ts";

const NOTES = {
  type: "array",
  items: { type: "object", properties: { level: { enum: ["minor", "major"] }, text: { type: "string" } } },
};
const QUADTREE = {
  type: "object",
  required: [..."abcd"],
  properties: Object.fromEntries([..."abcd"].map((name) => [name, { $ref: "#" }])),
};
const plan = () =>
  planOf({
    phases: [
      {
        id: "files",
        kind: "single",
        step: { summary: "s", command: ["no-such-program"] },
        require: "{files.result.ok}",
      },
      fanout("read", "{files.result.lines}", "Read {item}", {}, { schema: NOTES }),
      fanout(
        "mend",
        "{read.results[][] | where level == 'major'}",
        "Mend {item}",
        { isolation: "worktree" },
        { tools: ["edit"] },
      ),
      single("rescue", "Rescue {read.failures}", { when: "{read.failures}" }),
    ],
    return: "{mend.results}",
  });
const dryRun = (fail = []) =>
  startDryRun({ plan: plan(), args: {}, limits: { concurrency: 8, maxAgents: 128 } }, fail).done;

it("carries made-up results through filters, labelled as such, and runs no command", async () => {
  expect(await dryRun()).toMatchObject({
    status: "completed",
    dryRun: true,
    path: null,
    value: ["made-up answer of mend-0.1", "made-up answer of mend-1.1"],
  });
});

it("shows what follows when one item or a whole phase is dropped", async () => {
  const statuses = ({ status, phases }) => [status, ...phases.map((phase) => phase.status)];
  expect(statuses(await dryRun([{ phase: "read", index: 1 }]))).toEqual([
    "partial",
    "completed",
    "partial",
    "completed",
    "completed",
  ]);
  expect(statuses(await dryRun([{ phase: "files" }]))).toEqual(["failed", "failed", "skipped", "skipped", "skipped"]);
});

it("refuses to fail work that does not exist", () => {
  expect(() => dryRun([{ phase: "raed" }])).toThrow('Did you mean "read"?');
  expect(() => dryRun([{ phase: "read", index: 2 }])).toThrow("no item 2");
});

it.each([
  { type: "integer", minimum: 5, maximum: 9 },
  { type: "number", exclusiveMinimum: 0, exclusiveMaximum: 1 },
  { type: ["null", "string"], minLength: 60, maxLength: 61 },
  { type: "array", items: { type: "boolean" }, minItems: 3 },
  { ...QUADTREE, type: ["object", "null"] },
  { type: "array", prefixItems: [{ const: 1 }, { type: "string" }], items: false },
  {
    allOf: [
      { properties: { a: { type: "null" } }, required: ["a"] },
      { properties: { b: { type: "integer" } }, required: ["b"] },
    ],
  },
  { type: "object", required: ["kids"], properties: { kids: { type: "array", items: { $ref: "#" } } } },
  {
    $ref: "#/$defs/T",
    $defs: {
      T: { anyOf: [{ type: "object", required: ["t"], properties: { t: { $ref: "#/$defs/T" } } }, { type: "string" }] },
    },
  },
])("makes up a value that fits %j", (schema) => {
  expect(validate(schema, invent(schema, "label"))).toEqual([]);
});

const otherCasesOf = async (workflow, args = {}) =>
  (await startDryRun({ plan: planOf(workflow), args, limits: { concurrency: 8, maxAgents: 1e6 } }).done).otherCases;

it("also shows the value of a run with a drop, where its shape differs", async () => {
  const { cases } = await otherCasesOf({
    phases: [fanout("first", ["a", "b"], "Try {item}"), fanout("retry", "{first.failures}", "Again {item.item}")],
    return: "{first.results | concat retry.results}",
  });
  expect(cases[0]).toEqual({
    what: "the first item of first is dropped",
    status: "completed",
    value: [null, "made-up answer of first-1", "made-up answer of retry-0"],
  });
});

it("tries both sides of each condition, inside branches too, and names what nothing reaches", async () => {
  const giving = (properties) => ({ schema: { type: "object", properties } });
  const { cases, unreached } = await otherCasesOf({
    args: { params: { deep: { type: "boolean", default: false } } },
    phases: [
      { id: "build", kind: "single", step: { summary: "s", command: ["make"] } },
      single("sort", "Sort", { when: "{build.result.ok | not}" }, giving({ kind: { enum: ["a", "b", "c"] } })),
      single("score", "Score", { when: "{sort.result.kind == 'c'}" }, giving({ points: { type: "integer" } })),
      single("praise", "Praise", { when: "{score.result.points > 90}" }),
      single("dig", "Dig", { when: "{args.deep}" }),
    ],
    return: "{praise.result}",
  });
  expect(unreached).toEqual(["dig"]);
  expect(cases).toContainEqual({
    what: 'build exits with 1 and sort gives kind: "c" and score gives points: 91',
    status: "completed",
    value: "made-up answer of praise",
  });
});

it("refuses a schema that asks for more than it can make up", async () => {
  const rows = { type: "array", minItems: 5000, items: { type: "array", minItems: 5000 } };
  for (const schema of [{ type: "array", minItems: 1e9 }, { type: "string", minLength: 1e9 }, rows, QUADTREE])
    expect(() => invent(schema, "big")).toThrow("The schema of big asks for more than a dry run makes up");
});

it("lists the cases of a long chain of conditions only as far as it can try them", async () => {
  const schema = { type: "object", required: ["size"], properties: { size: { type: "integer" } } };
  const link = (_, index) =>
    single(`p${index}`, "Go.", index > 0 ? { when: `{p${index - 1}.result.size < ${index + 5}}` } : {}, { schema });
  const chain = planOf({ phases: Array.from({ length: 1000 }, link) });
  const { otherCases } = await startDryRun({ plan: chain, args: {}, limits: { concurrency: 8, maxAgents: 1000 } }).done;
  expect(otherCases.tried).toBeGreaterThan(0);
  expect(otherCases.untried).toBeLessThan(10_000);
});

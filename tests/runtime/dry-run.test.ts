import { expect, it } from "vitest";
import { validate } from "../../ir/evaluation/validate.ts";
import { invent } from "../../runtime/dry-run/invent.ts";
import { startDryRun } from "../../runtime/run.ts";
import { fanout, planOf, single } from "./support/harness.ts";

const NOTES = {
  type: "array",
  items: { type: "object", properties: { level: { enum: ["minor", "major"] }, text: { type: "string" } } },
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

import * as fc from "fast-check";
import { expect, test } from "vitest";
import { SHAPES, workflowSchema } from "../../grammar/schema.ts";
import { compile, diagnose } from "../../ir/compile.ts";
import { validate } from "../../ir/evaluation/validate.ts";

const STRUCTURAL = ["unknown-key", "misplaced-key", "missing-key", "wrong-value", "invalid-id", "duplicate-key"];

const FULL = {
  $schema: "schema.json",
  name: "full",
  description: "Uses every key",
  args: { hint: "<topic>", params: ["topic"], owner: "anyone" },
  schemas: { Flag: { type: "object" } },
  phases: [
    {
      id: "ask",
      kind: "fanout",
      over: ["a"],
      when: "{args.topic}",
      require: "{ask.completed}",
      concurrency: 2,
      writeIsolation: "Each has its own",
      isolation: "worktree",
      delivery: "hold",
      resolve: { model: "small" },
      otherwise: "No",
      step: {
        summary: "Ask",
        prompt: [
          "{item}",
          { raw: "{x}" },
          { file: "a.md", raw: true },
          { each: "{item}", as: "x", lines: [{ if: "{x}", lines: ["a"], else: [] }] },
        ],
        tools: ["read"],
        model: "small",
        thinkingLevel: "low",
        role: "explore",
        schema: "Flag",
        writes: [],
        fallback: { model: "large", thinkingLevel: "{args.topic}" },
        cache: true,
        cwd: "src",
        timeout: "90s",
        votes: { count: 3, on: "ok" },
      },
    },
    { id: "run", kind: "single", step: { summary: "Run", command: ["true"], writes: [] } },
    { id: "call", kind: "single", step: { summary: "Call", workflow: "other", args: { a: 1 } } },
    {
      id: "again",
      kind: "repeat",
      max: 3,
      until: "{again.last}",
      step: {
        summary: "Again",
        return: 1,
        phases: [
          {
            id: "pair",
            kind: "fanout",
            over: { a: [1], b: "{args.topic}" },
            step: { summary: "Pair", value: "{item}" },
          },
          { id: "script", kind: "single", step: { summary: "Script", shell: ["true"], env: { A: "a" }, stdin: "a" } },
        ],
      },
    },
    { id: "land", kind: "single", step: { summary: "Land", apply: "{ask.completed[].patch}", resolve: true } },
    { id: "agree", kind: "single", step: { summary: "Agree", ask: "Well?", schema: "Flag", draft: {} } },
  ],
  return: "{ask.results}",
  report: null,
};

const KEYS = [
  ...new Set([
    ...Object.values(SHAPES).flatMap(({ properties }) => Object.keys(properties)),
    "raw",
    "each",
    "as",
    "lines",
    "if",
    "file",
    "on",
    "params",
    "other",
  ]),
];
const VALUES = [
  null,
  true,
  0,
  1,
  1.5,
  101,
  "",
  "a b",
  "item",
  "single",
  "fanout",
  "high",
  "repeat",
  [],
  ["a"],
  ["a", "a"],
  [""],
  [1],
  {},
  { a: true },
  { a: 1 },
];

function containers(value) {
  return typeof value === "object" && value !== null ? [value, ...Object.values(value).flatMap(containers)] : [];
}

function mutate(document, [place, slot, action, value]) {
  const all = containers(document);
  const parent = all[place % all.length];
  const own = Object.keys(parent);
  const key = action === "add" && !Array.isArray(parent) ? KEYS[slot % KEYS.length] : (own[slot % own.length] ?? 0);
  if (action !== "remove") parent[key] = structuredClone(value);
  else if (Array.isArray(parent)) parent.splice(key, 1);
  else delete parent[key];
}

const mutation = fc.tuple(
  fc.noBias(fc.nat()),
  fc.noBias(fc.nat()),
  fc.constantFrom("add", "change", "remove"),
  fc.constantFrom(...VALUES),
);

test("the published schema and the checker accept the same structures", async () => {
  const schema = workflowSchema();
  const verdicts = { true: 0, false: 0 };
  const property = fc.property(fc.array(mutation, { maxLength: 2 }), (mutations) => {
    const document = structuredClone(FULL);
    for (const change of mutations) mutate(document, change);
    const accepted = !diagnose(JSON.stringify(document)).some(({ code }) => STRUCTURAL.includes(code));
    expect(accepted, JSON.stringify(document)).toBe(validate(schema, document).length === 0);
    verdicts[accepted]++;
  });
  await fc.assert(property, { seed: 1, numRuns: Number(process.env.RUNS ?? 3000) });
  expect(Math.min(verdicts.true, verdicts.false)).toBeGreaterThan(500);
});

test("the published schema is itself a schema that the checker has nothing against", () => {
  const step = { summary: "Write", prompt: "Write a workflow.", schema: workflowSchema() };
  expect(
    compile(JSON.stringify({ name: "meta", phases: [{ id: "write", kind: "single", step }] })).diagnostics,
  ).toEqual([]);
});

test("every key has a description", () => {
  const undescribed = Object.values(SHAPES).flatMap(({ properties }) =>
    Object.keys(properties).filter((key) => !properties[key].description),
  );
  expect(undescribed).toEqual([]);
});

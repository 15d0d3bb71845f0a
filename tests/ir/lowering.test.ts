import { describe, expect, test } from "vitest";
import { compileReference } from "../../ir/compile-reference.ts";
import { boolean, fanout, findings, library, list, object, planOf, single, string, workflow } from "./support.ts";

const column = (phases, key) => planOf(workflow(phases)).phases.map((phase) => phase[key]);
const BASH = { prompt: "{item}", tools: ["read", "bash"] };
const FIND = { prompt: "Find {item}", schema: object({ files: list(string, { maxItems: 4 }), ok: boolean }) };
const find = (keys) => fanout("find", ["a", "b", null], FIND, keys);

describe("effects", () => {
  const nothing = { kind: "nothing", declared: false };
  const declared = { kind: "nothing", declared: true };
  const anything = { kind: "anything" };
  test.each([
    ["the default tools", { prompt: "{item}" }, {}, nothing, "pure"],
    ["no tools", { prompt: "{item}", tools: [] }, {}, nothing, "pure"],
    ["read tools, whatever `writes` lists", { prompt: "{item}", writes: ["{item}"] }, {}, nothing, "pure"],
    ["read tools in a worktree", { prompt: "{item}" }, { isolation: "worktree" }, nothing, "impure"],
    ["a shell in a concurrent fan-out", BASH, {}, nothing, "impure"],
    ["a shell, one item at a time", BASH, { concurrency: 1 }, anything, "impure"],
    ["a shell with `writeIsolation`", BASH, { writeIsolation: "Own files" }, anything, "impure"],
    ["a shell with `writes: []`", { ...BASH, writes: [] }, {}, declared, "sandboxed"],
    ["a command with `writes: []`", { command: ["wc", "{item}"], writes: [] }, {}, declared, "sandboxed"],
    [
      "an extension's tool with `writes: []`",
      { prompt: "{item}", tools: ["fetch"], writes: [] },
      {},
      declared,
      "impure",
    ],
    ["a command with paths", { command: ["gzip", "{item}"], writes: ["{item}.gz"] }, {}, { kind: "paths" }, "impure"],
  ])("%s", (_, step, keys, writes, purity) => {
    expect(planOf(workflow([fanout("a", ["x", "y"], step, keys)])).phases[0]).toMatchObject({
      step: { writes },
      purity,
    });
  });
});

test("`reads` holds each earlier phase once, in order, and `failuresRead` counts only later phases", () => {
  const phases = [
    single("a", "A"),
    single("b", "B", { require: "{b.failures | not}" }),
    single("c", "{b.result} {a.results | concat a.failures}", { when: "{b.completed}", require: "{c.completed}" }),
  ];
  expect(column(phases, "reads")).toEqual([[], [], [0, 1]]);
  expect(planOf(workflow(phases, { return: "{c.failures}" })).phases.map(({ failuresRead }) => failuresRead)).toEqual([
    true,
    false,
    false,
  ]);
});

test.each([
  ["{find.results[].files[]}", "{item}", {}, {}, 0],
  ["{find.completed | where result.ok | pick item}", "{item}", {}, { require: "{find.failures | not}" }, 0],
  ["{find.results[].files[] | unique}", "{item}", {}, {}, undefined],
  ["{find.results[0].files}", "{item}", {}, {}, undefined],
  ["{find.failures}", "{item}", {}, {}, undefined],
  ["{find.results}", "{item} of {find.results | count}", {}, {}, undefined],
  ["{find.results}", "{item}", {}, { when: "{find.completed}" }, undefined],
  ["{find.results}", "{item}", { concurrency: 1 }, {}, undefined],
  ["{find.results}", "{item}", {}, { concurrency: 1 }, undefined],
  ["{find.results}", BASH, {}, {}, undefined],
])("over %s with %j, %j and %j streams from %s", (over, step, sourceKeys, keys, expected) => {
  expect(column([find(sourceKeys), fanout("next", over, step, keys)], "streamsFrom")[1]).toBe(expected);
});

test("a recovery has the same schema when only the order of its keys differs", () => {
  const { type, ...rest } = FIND.schema;
  const again = (schema) =>
    column([find(), fanout("again", "{find.failures | take 1}", { prompt: "{item}", schema })], "recovers")[1];
  expect(again({ ...rest, type })).toEqual({ phase: 0, sameSchema: true });
  expect(again(undefined)).toEqual({ phase: 0, sameSchema: false });
});

test("`rank` follows reads, writers and `require`", () => {
  const [a, b, c] = [single("a", "A"), single("b", "B"), single("c", "{a.result}")];
  expect(column([a, b, c], "rank")).toEqual([2, 1, 1]);
  expect(column([a, single("b", { command: ["make"] }), c, single("d", "D")], "rank")).toEqual([3, 2, 1, 1]);
  expect(column([a, { ...b, require: "{b.completed}" }, c], "rank")).toEqual([2, 2, 1]);
});

test.each([
  ["{find.results}", 0, 2],
  ["{find.failures}", 0, 2],
  ["{find.results[].files[]}", 0, 8],
  ["{find.results[].files[] | chunk 3}", 0, 3],
  ["{find.results[].files[] | concat find.results | take 9}", 0, 9],
  ["{args.names}", 2, null],
  ["{args.names | unique}", 1, null],
  ["{args.names | where . != 'a' | take 5}", 0, 5],
  [["x", "{find.results | first}", "{args.names}", null], 2, 4],
  [[], 0, 0],
])("over %j has from %s to %s items", (over, min, max) => {
  const args = { params: { names: list(string, { minItems: 2 }) } };
  expect(planOf(workflow([find(), fanout("next", over, "{item}")], { args })).phases[1].items).toEqual({ min, max });
});

describe("a step's agent", () => {
  const roles = {
    fixer: { tools: ["read", "edit"], model: "large:high" },
    careful: { model: "small:low", thinkingLevel: "max" },
    explore: { readOnly: true },
    sloppy: { tools: ["raed"] },
  };
  const text = (keys) => workflow([single("a", { prompt: "Go", ...keys })]);
  test.each([
    [{}, { tools: ["read", "grep", "find", "ls"] }],
    [
      { model: "ollama/llama3:8b", tools: [] },
      { tools: [], model: "ollama/llama3:8b" },
    ],
    [
      { model: "ollama/llama3:8b:auto", tools: [] },
      { tools: [], model: "ollama/llama3:8b", thinkingLevel: "auto" },
    ],
    [
      { model: ":off", tools: ["ls", "ls"] },
      { tools: ["ls"], thinkingLevel: "off" },
    ],
    [{ role: "fixer" }, { tools: ["read", "edit"], model: "large", thinkingLevel: "high" }],
    [
      { role: "fixer", tools: ["ls"], model: ":low" },
      { tools: ["ls"], model: "large", thinkingLevel: "low" },
    ],
    [
      { role: "careful", tools: [], model: "medium" },
      { tools: [], model: "medium", thinkingLevel: "max" },
    ],
    [
      { role: "careful", tools: [], thinkingLevel: "off" },
      { tools: [], model: "small", thinkingLevel: "off" },
    ],
  ])("%j", (keys, expected) => {
    const role = keys.role && { name: keys.role, instructions: `Be ${keys.role}.` };
    expect(planOf(text(keys), library({ roles })).phases[0].step.agent).toEqual({ ...expected, role });
  });

  test("a role's instructions and a step's schema are part of the hash", () => {
    const hash = (instructions, schema) =>
      planOf(text({ role: "own", schema }), library({ roles: { own: { instructions } } })).hash;
    expect(new Set([hash("A"), hash("B"), hash("A", string), hash("A", boolean), hash("A", { ...string })]).size).toBe(
      4,
    );
  });

  test("a role's tools are checked like the step's own", () => {
    const saved = library({ roles });
    expect(findings(text({ role: "sloppy" }), saved)).toEqual(['invalid-tool "sloppy"']);
    expect(findings(workflow([fanout("a", [1, 2], { prompt: "{item}", role: "fixer" })]), saved)).toEqual([
      'unisolated-writes "role"',
    ]);
    expect(
      findings(workflow([fanout("a", [1, 2], { prompt: "{item}", role: "explore", tools: ["write"] })]), saved),
    ).toEqual(['read-only-role "write"']);
  });
});

test("a reference is compiled against a plan, with or without its braces", () => {
  const plan = planOf(workflow([find()]));
  const bare = compileReference("find.results[].files[] | count", plan);
  expect(bare).toEqual(compileReference("{find.results[].files[] | count}", plan));
  expect(bare.reference).toMatchObject({
    root: 0,
    path: ["results", null, "files", null],
    filters: [{ name: "count" }],
  });
  expect(compileReference("find.results[].fils", plan)).toMatchObject({
    diagnostics: [{ code: "unknown-field", span: { start: 15, end: 19 } }],
  });
  for (const text of ["", "{", "find", "find.results |", "{find.results} x", "item", "nothing.results"]) {
    expect(compileReference(text, plan)).toEqual({ diagnostics: [expect.objectContaining({ severity: "error" })] });
  }
});

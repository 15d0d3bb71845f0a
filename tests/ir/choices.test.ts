import { expect, test } from "vitest";
import { agentFor, possibleAgents } from "../../ir/evaluation/agents.ts";
import { fanout, findings, library, list, object, planOf, single, string, workflow } from "./support.ts";

const saved = library({
  roles: { reader: { readOnly: true, model: "small:low" }, writer: { tools: ["read", "edit"] } },
  workflows: {
    inner: workflow([single("a", { prompt: "Go", model: "{args.model}" })], {
      name: "inner",
      args: { params: { model: { type: "string", default: "usual" } } },
    }),
  },
});
const modelsOf = (phases, args, keys) =>
  possibleAgents(planOf(workflow(phases, keys), saved), args).map(({ agent }) => agent.model);
const using = (model) => ({ prompt: "Go", model });

test("lists models from literal items, an enum and arguments, however they are passed on", () => {
  expect(
    modelsOf(
      [fanout("a", [{ m: "x" }, { m: "{args.m}" }], using("{item.m}"))],
      { m: "y" },
      { args: { params: { m: string } } },
    ),
  ).toEqual(["x", "y"]);
  expect(
    modelsOf([
      single("a", { prompt: "Go", schema: { enum: ["x", "y"] } }),
      single("b", using("{a.result | else 'z'}")),
    ]),
  ).toEqual([undefined, "x", "y", "z"]);
  const panel = { args: { params: { panel: list(object({ m: string })) } } };
  const block = { phases: [single("c", using("{item.who.m}"))] };
  expect(
    modelsOf(
      [single("a", { value: "{args.panel | take 1}" }), fanout("b", { who: "{a.result}" }, block)],
      { panel: [{ m: "x" }, { m: "y" }] },
      panel,
    ),
  ).toEqual(["x", "y"]);
});

test("lists what calls pass to a callee, and its default where one passes nothing", () => {
  const call = (id, args) => single(id, { workflow: "inner", args });
  expect(
    modelsOf(
      [call("a", { model: "x" }), call("b", { model: "{args.m}" })],
      { m: "y" },
      { args: { params: { m: string } } },
    ),
  ).toEqual(["x", "y"]);
  expect(modelsOf([call("a", {})], {})).toEqual(["usual"]);
  expect(findings(workflow([single("p", "Go"), call("a", { model: "{p.result}" })]), saved)).toEqual([
    'unlisted-values "{p.result}"',
  ]);
});

test.each([
  [{ model: "{args.m | tail 3}" }, ["unlisted-values {args.m | tail 3}"]],
  [{ model: "{item.n}" }, ["unlisted-values {item.n}"]],
  [{ model: "{item.s}:high" }, ['expected-reference "{item.s}:high"']],
  [{ model: "claude-{sonnet,haiku}" }, []],
  [{ thinkingLevel: "{}" }, ['expected-reference "{}"']],
  [{ thinkingLevel: "{item.s}" }, ['invalid-level "{item.s}"']],
  [{ role: "{item.s}" }, ['unisolated-writes "role"']],
  [{ role: "{item.s}", tools: ["read"] }, []],
  [{ fallback: { model: "larg" } }, ['misspelt-tier "larg"']],
])("%j gives %j", (keys, expected) => {
  expect(
    findings(workflow([fanout("a", [{ n: 1, s: "writer" }], { prompt: "{item} {args.m}", ...keys })]), saved),
  ).toEqual(expected);
});

test("an item's agent takes its role's keys under the step's, and its fallback changes only what it names", () => {
  const step = { prompt: "Go", role: "{item}", fallback: { model: "large" } };
  const [phase] = planOf(workflow([fanout("a", ["reader", "writer"], step, { concurrency: 1 })]), saved).phases;
  const agent = (role, fallback) => agentFor(phase.step, () => role, fallback);
  expect(phase.purity).toBe("impure");
  expect(agent("reader")).toMatchObject({
    tools: ["read", "grep", "find", "ls"],
    model: "small",
    thinkingLevel: "low",
  });
  expect(agent("reader", true)).toEqual({ ...agent("reader"), model: "large" });
  expect(agent("writer")).toBe(agent("writer"));
});

test("an argument that names no role or level is refused before the run", () => {
  const plan = planOf(
    workflow([single("a", { prompt: "Go", role: "{args.role}", thinkingLevel: "{args.level}" })]),
    saved,
  );
  expect(possibleAgents(plan, { role: "writer", level: "high" })).toMatchObject([
    { agent: { tools: ["read", "edit"], thinkingLevel: "high" } },
  ]);
  expect(() => possibleAgents(plan, { role: "nobody", level: "high" })).toThrow("choose `reader` or `writer`");
  expect(() => possibleAgents(plan, { role: "writer", level: "hard" })).toThrow("no thinking level");
});

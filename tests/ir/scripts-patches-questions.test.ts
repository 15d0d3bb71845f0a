import { expect, test } from "vitest";
import { possibleAgents } from "../../ir/evaluation/agents.ts";
import { forecast } from "../../ir/forecast/index.ts";
import { isGate } from "../../ir/plan/order.ts";
import { fanout, findings, library, list, object, planOf, single, string, workflow } from "./support.ts";

const saved = library({
  workflows: {
    run: workflow([single("a", { shell: "{args.script}" })], { name: "run" }),
    outer: workflow([single("a", { workflow: "run", args: { script: "cd src && {args.test}" } })], { name: "outer" }),
  },
});
const run = (script) => ({ workflow: "run", args: { script } });
const attempt = (keys) =>
  fanout("try", [1, 2, 3], { prompt: "Fix", tools: ["edit"] }, { isolation: "worktree", delivery: "hold", ...keys });
const checked = (phases) =>
  findings(workflow(phases, { report: phases[0].id === "try" ? "{try.failures}" : null }), saved);

test("a script becomes a command, with its text untouched", () => {
  const step = {
    shell: ["echo ${item} \\{a}", "cat"],
    env: { A: "{args.a}" },
    stdin: "{args.a}",
    cwd: "src",
    timeout: "1.5m",
    schema: string,
  };
  expect(planOf(workflow([single("a", step)], { return: "{a.result.json.length}" })).phases[0].step).toMatchObject({
    form: "command",
    command: [["sh"], ["-c"], ["echo ${item} \\{a}\ncat"]],
    env: [["A", [{ root: "args" }]]],
    cwd: ["src"],
    timeout: 90_000,
    schema: string,
  });
});

test.each([
  ["a result as a script", [single("p", "Go"), single("a", { shell: "{p.result}" })], ["script-injection {p.result}"]],
  [
    "a result for a callee's script",
    [single("p", "Go"), single("a", run("make {p.result}"))],
    ["script-injection {p.result}"],
  ],
  [
    "the same two calls down",
    [single("p", "Go"), single("a", { workflow: "outer", args: { test: "{p.result}" } })],
    ["script-injection {p.result}"],
  ],
  [
    "the same through an item",
    [single("p", "Go"), fanout("a", ["{p.result}"], run("{item}"), { concurrency: 1 })],
    ["script-injection {item}"],
  ],
  [
    "the same through `$text`",
    [single("p", "Go"), single("a", run({ $text: ["{p.result}"] }))],
    ["script-injection {p.result}"],
  ],
  [
    "literal items and arguments as scripts",
    [fanout("a", ["make", "{args.x}"], run("{item}"), { concurrency: 1 })],
    [],
  ],
  [
    "a result piped to a shell",
    [single("p", "Go"), single("a", { command: ["bash"], stdin: "{p.result}" })],
    ["script-injection {p.result}"],
  ],
  [
    "a result piped to a script",
    [single("p", "Go"), single("a", { command: ["bash", "x.sh"], stdin: "{p.result}" })],
    [],
  ],
  ["a timeout without a unit", [single("a", { prompt: "Go", timeout: 60 })], ["wrong-value 60"]],
  ["a timeout of nothing", [single("a", { prompt: "Go", timeout: "0s" })], ['limit-exceeded "0s"']],
  ["`json` without a schema", [single("a", { shell: "true" }), single("b", "{a.result.json}")], ["unknown-field json"]],
  [
    "a patch that a value passes on",
    [attempt(), single("v", { value: { p: "{try.completed[0].patch}" } }), single("a", { apply: "{v.result.p}" })],
    [],
  ],
  [
    "an answer in the shape of a patch",
    [
      single("p", { prompt: "Go", schema: object({ files: list(string), diff: string }) }),
      single("a", { apply: "{p.result}" }),
    ],
    ["not-a-patch {p.result}"],
  ],
  ["an argument as a patch", [single("a", { apply: "{args.p}" })], ["not-a-patch {args.p}"]],
  [
    "a patch that was applied already",
    [attempt({ delivery: "apply" }), single("a", { apply: "{try.completed[].patch}" })],
    ["unknown-field patch"],
  ],
  [
    "a resolver for held patches",
    [attempt({ resolve: true }), single("a", "{try.completed}")],
    ['invalid-delivery "resolve"'],
  ],
  [
    "held patches of which only results are read",
    [attempt(), single("a", "{try.completed[].result}")],
    ['unread-patches "hold"'],
  ],
  ["branches that nothing reads", [attempt({ delivery: "branch" })], []],
])("%s", (_, phases, expected) => {
  expect(checked(phases)).toEqual(expected);
});

test("a resolver is one more agent for each patch", () => {
  const plan = planOf(
    workflow([attempt(), single("a", { apply: "{try.completed[].patch | take 2}", resolve: { model: "large" } })]),
  );
  expect(forecast(plan).agents).toEqual({ min: 3, max: 5 });
  expect(possibleAgents(plan).at(-1).agent).toEqual({
    model: "large",
    tools: ["read", "grep", "find", "ls", "edit", "write"],
  });
});

test.each([
  ["{gate.result.note}", true],
  ["{gate.result}", true],
  ["{gate.result.approved}", undefined],
  ["{gate.completed | where result.approved}", undefined],
])("after a block returns an approval, reading %s leaves it required: %s", (read, expected) => {
  const gate = single("gate", { phases: [single("ok", { ask: "Go on?" })], return: "{ok.result}" });
  const [question] = planOf(workflow([gate], { return: read })).callees[0].phases;
  expect([question.mustBeApproved, isGate(question, { sandbox: true, sequential: false })]).toEqual([expected, true]);
});

test("the workflow's `cache` reaches the steps that only read and do not opt out", () => {
  const steps = [{}, { cache: false }, { tools: ["read", "bash"] }].map((keys, index) =>
    single(`p${index}`, { prompt: "Go", ...keys }),
  );
  expect(planOf(workflow(steps, { cache: true })).phases.map(({ step }) => step.cache)).toEqual([
    true,
    undefined,
    undefined,
  ]);
});

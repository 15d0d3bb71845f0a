import { expect, test } from "vitest";
import { compile } from "../../ir/compile.ts";
import { boolean, fanout, findings, library, list, object, planOf, single, string, workflow } from "./support.ts";

const named = (name, phases, keys) => [name, workflow(phases, { name, ...keys })];
const call = (name, args) => single("call", { workflow: name, args });
const EDIT = { prompt: "Edit {args.file}", tools: ["edit"] };
const LEVEL = { enum: ["low", "high"], default: "low" };

const saved = library({
  workflows: Object.fromEntries([
    named(
      "judge",
      [
        single("look", "{args.file} {args.level}"),
        single("rule", { prompt: "{look.result}", schema: object({ ok: boolean }) }),
      ],
      {
        args: { params: { file: string, level: LEVEL } },
        return: { verdict: "{rule.result}", file: "{args.file}" },
      },
    ),
    named("each", [fanout("all", "{args.files}", "{item.path}")]),
    named("lint", [single("run", { command: ["lint"], writes: [] })]),
    named("edit", [single("edit", { ...EDIT, writes: ["{args.file}"] })]),
    named("wrap", [call("edit", { file: "src/{args.file}" })]),
    named("pick", [single("find", "Find {args.file}"), call("edit", { file: "{find.result}" })]),
    named("free", [single("edit", EDIT)]),
    named("ping", [call("pong")]),
    named("pong", [call("ping")]),
    ...Array.from({ length: 12 }, (_, depth) =>
      named(
        `deep${depth}`,
        ["a", "b", "c", "d", "e", "f"].map((id) =>
          single(id, depth > 0 ? { workflow: `deep${depth - 1}` } : { command: ["true"] }),
        ),
      ),
    ),
  ]),
});

test("a call's value has the type of the callee's `return`, or of its last phase's results", () => {
  const reading = (name, args, rest) =>
    findings(workflow([call(name, args)], { return: `{call.result${rest}}` }), saved);
  expect(reading("judge", { file: "a" }, ".verdict.ok")).toEqual([]);
  expect(reading("judge", { file: "a" }, ".verdict.okay")).toEqual(["unknown-field okay"]);
  expect(reading("judge", { file: "a" }, ".file[]")).toEqual(["not-a-list []"]);
  expect(reading("lint", undefined, "[0].exitCode")).toEqual([]);
  expect(reading("lint", undefined, ".exitCode")).toEqual(["not-an-object exitCode"]);
});

test.each([
  ["judge", { file: "{item.name}.ts", level: "{item.level}" }, []],
  ["judge", { file: "{item.name}", level: "hgih" }, ['call-arguments "hgih"']],
  ["judge", { file: "{item.name}", level: "{item.name}" }, ['call-arguments "{item.name}"']],
  ["judge", { file: "{item}" }, ['call-arguments "{item}"']],
  ["judge", { level: "{item.level}" }, ['call-arguments "args"']],
  ["judge", "{item.given}", []],
  ["judge", "{item.name}", ['call-arguments "{item.name}"']],
  ["each", { files: [{ path: "{item.name}" }] }, []],
  ["each", { files: "{item.name}" }, ['call-arguments "{item.name}"']],
  ["each", "{item.given}", ['call-arguments "{item.given}"']],
])("%s with %j gives %j", (name, args, expected) => {
  const items = [{ name: "a", level: "low", given: { file: "a" } }];
  expect(findings(workflow([fanout("call", items, { workflow: name, args })]), saved)).toEqual(expected);
});

test("a parameter that is only passed on takes the callee's schema", () => {
  const { params } = planOf(workflow([call("judge", { file: "{args.path}", level: "{args.care}" })]), saved);
  expect(params).toEqual([
    { name: "path", schema: string },
    { name: "care", schema: LEVEL },
  ]);
});

test.each([
  ["judge", "nothing", "pure", 2],
  ["lint", "nothing", "sandboxed", 1],
  ["edit", "callee", "impure", 1],
  ["wrap", "callee", "impure", 1],
  ["pick", "anything", "impure", 2],
  ["free", "anything", "impure", 1],
])("a call of %s may write %s, is %s and has rank %i", (name, kind, purity, rank) => {
  const args = name === "lint" ? {} : { file: "{item}" };
  const text = (keys) => workflow([fanout("call", ["a", "b"], { workflow: name, args }, keys)]);
  expect(planOf(text({ concurrency: 1 }), saved).phases[0]).toMatchObject({ step: { writes: { kind } }, purity, rank });
  expect(findings(text(), saved).includes('unisolated-writes "workflow"')).toBe(kind === "anything");
});

test("each callee is in the plan once, and a change to one changes the hash", () => {
  const text = workflow([call("wrap", { file: "a" }), single("again", { workflow: "edit", args: { file: "b" } })]);
  const { phases, callees, hash } = planOf(text, saved);
  expect(callees.map(({ name }) => name)).toEqual(["edit", "wrap"]);
  expect([...phases, ...callees[1].phases].map(({ step }) => step.callee)).toEqual([1, 0, 0]);
  const edited = {
    ...saved,
    workflow: (name) => ({ file: name, text: saved.workflow(name).text.replace("Edit", "Mend") }),
  };
  expect(planOf(text, edited).hash).not.toBe(hash);
});

test("a cycle is named, from within it and from outside", () => {
  for (const text of [saved.workflow("pong").text, workflow([call("ping")])]) {
    expect(compile(text, saved).diagnostics).toMatchObject([
      { code: "recursive-call", message: expect.stringContaining("ping → pong → ping") },
    ]);
  }
});

test("a workflow that is not saved may call the saved one of its own name", () => {
  expect(findings(workflow([call("lint")], { name: "lint" }), saved)).toEqual([]);
});

test("calls go 8 deep and no deeper, in whatever order they are met", () => {
  const calling = (...depths) =>
    findings(workflow(depths.map((depth) => single(`p${depth}`, { workflow: `deep${depth}` }))), saved);
  expect(calling(7)).toEqual([]);
  expect(calling(7, 8)).toEqual(['limit-exceeded "deep8"']);
  expect(calling(11, 7)).toEqual(['limit-exceeded "deep11"']);
});

test("the library is left alone by a workflow that names nothing in it", () => {
  const untouchable = new Proxy({}, { get: () => expect.unreachable() });
  expect(compile(workflow([single("a", { prompt: "Go", schema: list(string) })]), untouchable).diagnostics).toEqual([]);
});

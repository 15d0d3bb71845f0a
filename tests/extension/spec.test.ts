import { expect, test } from "vitest";
import { specSource } from "../../src/extension/spec.ts";

const workflow = (phase) => ({ name: "w", phases: [{ id: "a", kind: "single", ...phase }] });
const tidied = (phase) => JSON.parse(specSource(workflow(phase))).phases[0];

test("an empty list stays where it means none, and goes where it cannot be", () => {
  const lists = { tools: [], writes: [] };
  expect(tidied({ over: [], step: { prompt: "p", command: [], ...lists } })).toEqual({
    id: "a",
    kind: "single",
    step: { prompt: "p", ...lists },
  });
  expect(tidied({ kind: "fanout", over: [], step: { prompt: "", command: ["ls"], ...lists } })).toEqual({
    id: "a",
    kind: "fanout",
    over: [],
    step: { command: ["ls"], writes: [] },
  });
});

test("required keys, unknown keys, items and schemas are left for the compiler as they came", () => {
  const step = { summary: "", promt: "", schema: { properties: {}, default: null }, command: ["echo", "", "[1]"] };
  const phase = { id: "", kind: "fanout", over: ["", null, "[1]", { a: "" }], step };
  expect(tidied(phase)).toEqual(phase);
});

test("a template is never taken for JSON text", () => {
  const phase = { id: "a", kind: "fanout", over: "{args.files}", step: { prompt: '{"a": 1}' } };
  expect(tidied(phase)).toEqual(phase);
});

test("text keeps its layout and comments unless it needs tidying", () => {
  for (const text of ['{ "name":   "w" }', '// note\n{ "name": "w", "report": "" }', "{ broken"])
    expect(specSource(text)).toBe(text);
  expect(JSON.parse(specSource('{ "name": "w", "report": "" }'))).toEqual({ name: "w" });
});

test("a blank value is the step's own unless it has another form, and so is `cache: false` on an agent", () => {
  expect(tidied({ step: { prompt: "", value: [], cache: false } }).step).toEqual({ value: [] });
  expect(tidied({ step: { prompt: "p", value: "", cache: false } }).step).toEqual({ prompt: "p", cache: false });
});

test("a block's phases are tidied too, and standard input stays text", () => {
  const step = { command: ["jq"], stdin: '["a"]' };
  const inner = { id: "b", kind: "single", max: 0, resolve: false, step: { ...step, env: {}, timeout: "" } };
  expect(tidied({ step: { phases: [inner] } }).step.phases).toEqual([{ id: "b", kind: "single", step }]);
});

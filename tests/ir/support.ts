import { expect } from "vitest";
import { compile } from "../../ir/compile.ts";
import { prettyDiagnostics } from "../../src/render/diagnostics.ts";

const withSummary = (step) => ({ summary: "Work", ...(typeof step === "string" ? { prompt: step } : step) });

/** A step is its prompt or its keys. */
export const single = (id, step, keys = {}) => ({ id, kind: "single", ...keys, step: withSummary(step) });
export const fanout = (id, over, step, keys = {}) => ({ id, kind: "fanout", over, ...keys, step: withSummary(step) });
export const repeat = (id, max, step, keys = {}) => ({ id, kind: "repeat", max, ...keys, step: withSummary(step) });
export const workflow = (phases, keys = {}) => JSON.stringify({ name: "test", ...keys, phases }, null, 2);

export const object = (properties, more = {}) => ({
  type: "object",
  required: Object.keys(properties),
  properties,
  ...more,
});
export const list = (items, more = {}) => ({ type: "array", items, ...more });
export const string = { type: "string" };
export const number = { type: "number" };
export const boolean = { type: "boolean" };

export function library({ workflows = {}, roles = {}, files = {} }) {
  return {
    workflow: (name) => (Object.hasOwn(workflows, name) ? { file: `${name}.json`, text: workflows[name] } : undefined),
    role: (name) => (Object.hasOwn(roles, name) ? { name, instructions: `Be ${name}.`, ...roles[name] } : undefined),
    promptFile: (path) => (Object.hasOwn(files, path) ? { file: path, text: files[path] } : { error: "it is missing" }),
    workflowNames: () => Object.keys(workflows),
    roleNames: () => Object.keys(roles),
  };
}

/** Each diagnostic as its code and the characters that it marks. */
export function findings(text, saved) {
  return compile(text, saved).diagnostics.map(({ code, span }) => `${code} ${text.slice(span.start, span.end)}`);
}

export function planOf(text, saved) {
  const { plan, diagnostics } = compile(text, saved);
  expect(diagnostics.filter(({ severity }) => severity === "error")).toEqual([]);
  return plan;
}

export function rendered(text, saved) {
  return prettyDiagnostics({ file: "test.json", text, ...compile(text, saved) });
}

export function applyFix(text, { edits }) {
  const backwards = edits.toSorted((a, b) => b.start - a.start);
  return backwards.reduce((result, edit) => result.slice(0, edit.start) + edit.text + result.slice(edit.end), text);
}

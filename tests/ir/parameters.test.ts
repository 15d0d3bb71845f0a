import { expect, test } from "vitest";
import { bindArguments } from "../../ir/evaluation/arguments.ts";
import { fanout, findings, number, planOf, single, string, workflow } from "./support.ts";

const paramsOf = (phases, keys) => planOf(workflow(phases, keys)).params;

test("without `params`, each argument that is read is required and takes what fits its uses", () => {
  const over = "{args.jobs | where size > 3}";
  const params = paramsOf([fanout("a", over, "{item.paths[0]} {args.note}", { when: "{args.mode in ['x', null]}" })]);
  expect(params.map(({ name }) => name)).toEqual(["mode", "jobs", "note"]);
  const errors = (given) => bindArguments(params, { mode: null, jobs: [], note: { any: 1 }, ...given }).errors;
  expect(errors({ mode: "y", jobs: [null, {}, { size: 4, paths: [1], more: 1 }] })).toEqual([]);
  expect(errors({ jobs: "a,b" })).toEqual(["The argument `jobs` does not fit: expected array, got string."]);
  expect(errors({ jobs: [{ size: "4" }] })[0]).toContain("/0/size");
  expect(errors({ jobs: [{ paths: "a" }] })[0]).toContain("/0/paths");
  expect(errors({ mode: 1 })).toHaveLength(1);
});

test("defaults are added, and each faulty argument is named once", () => {
  const declared = { task: string, depth: { ...number, default: 2 }, note: { ...string, default: null } };
  const params = paramsOf([single("a", "{args}")], { args: { params: declared } });
  const { args, errors } = bindArguments(params, { task: "t" });
  expect([args, errors]).toEqual([{ task: "t", depth: 2, note: null }, []]);
  expect(bindArguments(params, args)).toEqual({ args, errors });
  expect(bindArguments(params, { depth: "2", other: 1 }).errors).toEqual([
    "There is no parameter `other`; the workflow takes `task`, `depth` and `note`.",
    "The argument `task` is missing.",
    "The argument `depth` does not fit: expected number, got string.",
  ]);
  expect(bindArguments(params, { taks: "t" }).errors).toEqual(["There is no parameter `taks`; did you mean `task`?"]);
});

test("an argument is not inherited from Object's prototype", () => {
  const params = paramsOf([single("a", "{args.constructor} {args.__proto__}")]);
  expect(bindArguments(params, {}).errors).toHaveLength(2);
  const given = '{"constructor":1,"__proto__":{"a":2}}';
  expect(JSON.stringify(bindArguments(params, JSON.parse(given)).args)).toBe(given);
});

test("a default must fit its schema", () => {
  expect(
    findings(workflow([single("a", "{args.n}")], { args: { params: { n: { ...number, default: "3" } } } })),
  ).toEqual(['invalid-schema "3"']);
});

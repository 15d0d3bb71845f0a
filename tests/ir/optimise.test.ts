import * as fc from "fast-check";
import { expect, test } from "vitest";
import { render } from "../../ir/evaluation/evaluate.ts";
import { forecast } from "../../ir/forecast/index.ts";
import { lateSharedNote, optimise, votersToAdd } from "../../ir/optimise/index.ts";
import { fanout, library, planOf, single, workflow } from "./support.ts";

const saved = library({ workflows: { w: workflow([single("inner", "Read {args.file}.")]) } });

/** Every reference is rendered as X. */
function prefixOf(phase) {
  const plan = planOf(workflow([single("first", "Go"), phase]), saved);
  const { shared } = [...optimise(plan).values()].at(-1);
  return shared && render(shared.prefix, (root) => (root === "args" ? { a: "X" } : { result: "X" }));
}

test.each([
  [single("a", "Alone"), undefined],
  [fanout("a", [1, 2], "{args.a} {first.result} on {item} and more"), "X X on "],
  [fanout("a", [1, 2], { prompt: [{ if: "{args.a}", lines: ["Rules"] }, "Do {a.index}"] }), "Rules\nDo "],
  [fanout("a", [1, 2], { prompt: ["Rules", { if: "{item == 1}", lines: ["One"] }] }), "Rules"],
  [fanout("a", [1, 2], { phases: [single("b", "{item}"), single("c", "{first.result}: {b.result}")] }), "X: "],
  [fanout("a", [1, 2], { workflow: "w", args: { file: "{item}" } }), "Read "],
])("the shared prefix of phase %# is %j", (phase, expected) => {
  expect(prefixOf(phase)).toBe(expected);
});

test("a long shared text after the item gets a note", () => {
  const noteOf = (prompt) => {
    const plan = planOf(workflow([single("first", "Go"), fanout("a", [1, 2], prompt)]));
    return lateSharedNote(
      plan.phases[1],
      optimise(plan).get(plan.phases[1]),
      forecast(plan, { rules: "r".repeat(5000) }).knowledge,
    );
  };
  expect(noteOf("{item}{args.rules}")).toContain("{item} before 5,000 characters");
  expect(noteOf("{item} {first.result}")).toContain("before {first.result}");
  expect([noteOf("{args.rules} {item}"), noteOf("{item} is short")]).toEqual([undefined, undefined]);
});

test("voters stop at the first majority, and otherwise all run", () => {
  const ballots = fc.array(fc.constantFrom("a", "a", "b", null), { minLength: 1, maxLength: 7 });
  const property = fc.property(ballots, (all) => {
    const decided = (count) =>
      ["a", "b"].some((vote) => all.slice(0, count).filter((each) => each === vote).length * 2 > all.length);
    let ran = 0;
    for (let more = 1; more > 0; ran += more) more = votersToAdd(all.length, all.slice(0, ran));
    expect(ran).toBe([...all.keys()].find(decided) ?? all.length);
  });
  return fc.assert(property, { seed: 1, numRuns: 500 });
});

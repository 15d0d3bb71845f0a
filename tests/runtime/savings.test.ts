import { afterEach, beforeEach, expect, it } from "vitest";
import { done, dropped, fanout, openBench, planOf, single, USAGE } from "./support/harness.ts";
import { block, each } from "./support/shapes.ts";

let bench: ReturnType<typeof openBench>;
beforeEach(() => {
  bench = openBench(undefined, { simulated: true });
});
afterEach(() => bench.remove());

const schema = { type: "object", required: ["ok"], properties: { ok: { type: "boolean" } } };
const voting = (count) => ({ schema, votes: { count, on: "ok" } });

it.each([
  ["yyn", 2],
  ["yny", 3],
  ["xxy", 3],
  ["yyynn", 3],
  ["ynyyn", 4],
  ["ynxny", 5],
])("with the ballots %s, runs %i voters and gives what all of them would", async (ballots, needed) => {
  bench.answer = ({ voter }) =>
    ballots[voter - 1] === "x" ? dropped() : done({ ok: ballots[voter - 1] === "y", voter });
  const plan = planOf({ phases: [single("ask", "Is it?", {}, voting(ballots.length))] });
  const early = await bench.run(plan, { optimise: true });
  expect(bench.started()).toEqual(Array.from({ length: needed }, (_, voter) => `ask#${voter + 1}`));
  const spare = ballots.length - needed;
  expect(early.savings?.votersNotNeeded).toEqual(
    spare ? { count: spare, cost: expect.closeTo(spare * USAGE.cost) } : undefined,
  );
  const all = await bench.run(plan, { optimise: false });
  expect(bench.requests).toHaveLength(needed + ballots.length);
  expect([early.value, early.dropped]).toEqual([all.value, all.dropped]);
});

it("tells each job how much of its prompt its siblings share", async () => {
  bench.answer = () => done({ ok: true });
  const inner = single("inner", "About {args.topic}, and {item}");
  const plan = planOf({
    phases: [
      single("alone", "Alone"),
      fanout("wide", ["a", "b"], "On {args.topic}: {item}", {}, voting(3)),
      block("outer", [inner], each(["a", "b", "c"])),
    ],
  });
  await bench.run(plan, { args: { topic: "cats" }, optimise: true });
  const shared = Object.fromEntries(bench.requests.map(({ job }) => [job.id, job.shared]));
  expect(shared.alone).toBeUndefined();
  expect(shared["wide/1#2"]).toEqual({ length: "On cats: ".length, siblings: 2, voters: 2 });
  expect(shared["outer/2/inner"]).toEqual({ length: "About cats, and ".length, siblings: 3 });
});

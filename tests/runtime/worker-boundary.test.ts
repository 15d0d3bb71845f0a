import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { LOCAL } from "../../runtime/run.ts";
import { COUNT, setUp } from "../children/harness.ts";
import { initRepository } from "../support/git.ts";
import { fanout, openBench, planOf, single } from "./support/harness.ts";

/** What the other side of a wire would get. Fails if that is not all of it. */
function overWire(value) {
  if (value === undefined || value instanceof AbortSignal) return value;
  if (typeof value === "function") return (...args) => value(...args.map(overWire));
  const copy = JSON.parse(JSON.stringify(value));
  expect(copy).toEqual(value);
  return copy;
}

function behindWire(worker) {
  const remote =
    (method) =>
    async (...args) =>
      overWire(await method(...args.map(overWire)));
  return Object.fromEntries(Object.entries(worker).map(([name, method]) => [name, remote(method)]));
}

it("runs children, voters, writers, worktrees and commands with the worker behind a JSON-only boundary", async () => {
  const { children, scratch } = await setUp(({ prompt, turn, schema }) => {
    if (schema) return { submit: prompt.includes("Sure") ? { sure: true } : { count: 2 } };
    const path = /Write (\S+)/.exec(prompt)[1];
    return turn === 1 ? { calls: [{ name: "write", args: { path, content: `${path}\n` } }] } : "written";
  });
  initRepository(scratch.cwd, { "README.md": "" });
  const bench = openBench();
  onTestFinished(bench.remove);
  Object.assign(bench.environment, { cwd: scratch.cwd, connect: async () => children });
  bench.backend = { ...LOCAL, createWorker: (...args) => behindWire(LOCAL.createWorker(...args)) };

  const sure = { type: "object", required: ["sure"], properties: { sure: { type: "boolean" } } };
  const phases = [
    single("count", "Count", {}, { schema: COUNT }),
    single("vote", "Sure of {count.result.count}?", {}, { schema: sure, votes: { count: 3, on: "sure" } }),
    fanout("here", ["a", "b"], "Write {item}", {}, { tools: ["write"], writes: ["{item}"] }),
    fanout("apart", ["c", "d"], "Write {item}", { isolation: "worktree" }, { tools: ["write"] }),
    { id: "all", kind: "single", step: { summary: "All", command: ["cat", "a", "b", "c", "d"] } },
  ];
  const record = await bench.run(planOf({ phases, return: ["{vote.result.sure}", "{all.result.lines}"] }));
  expect(record).toMatchObject({ status: "completed", value: [true, ["a", "b", "c", "d"]], counts: { completed: 9 } });
  expect(record.phases[2].agents.map(({ changed }) => changed)).toEqual([["a"], ["b"]]);
  expect(readFileSync(join(scratch.cwd, "d"), "utf8")).toBe("d\n");
});

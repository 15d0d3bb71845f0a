// A resume finds stored work by its key, its item's identity and its worktrees' ids. If this test fails, stored runs would repeat their work:
// the change needs a new journal format, and not a new fixture.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { done, dropped, entriesOf, fanout, planOf, single, WRITER } from "./support/harness.ts";
import { block, each, repeat, rounds } from "./support/shapes.ts";
import { command, forEachTest, jobsBy, SHARED, WORKTREE } from "./support/simulated.ts";

let bench = null;
forEachTest((opened) => (bench = opened));

const schema = { type: "object", properties: { ok: { type: "boolean" } } };
const put = { summary: "Put", apply: "{held.completed[].patch}", resolve: true };
const phases = [
  single("plain", "Plain"),
  single("chosen", "Chosen", {}, { role: "strict", schema, thinkingLevel: "auto", cwd: "src" }),
  single("vote", "Vote", {}, { schema, votes: { count: 3, on: "ok" } }),
  command("check", ["check"], {}, { writes: [] }),
  command("piped", ["check"], {}, { writes: [], env: { A: "a" }, stdin: "in", schema }),
  command("long", ["check"], {}, { writes: [], tail: 100 }),
  repeat("reading", 2, undefined, "Read"),
  command("build", ["make"]),
  fanout("shared", ["a"], "Edit {item}", SHARED, WRITER),
  single("backed", "Edit", {}, { ...WRITER, writes: ["b", "a/**"], fallback: { model: "large" } }),
  repeat("idle", 2, undefined, "Edit", {}, WRITER),
  single("apart", "Look", WORKTREE),
  fanout("equal", "{args.twice}", "Edit {item}", { ...WORKTREE, resolve: true }, WRITER),
  fanout("ordered", "{args.twice}", "Edit {item}", { ...WORKTREE, concurrency: 1 }, WRITER),
  block("outer", [repeat("inner", 1, undefined, "Edit", WORKTREE, WRITER)], rounds(2)),
  block("nested", [single("deep", "Edit {item}", WORKTREE, WRITER)], each(["a"], WORKTREE)),
  fanout("held", ["a", "b"], "Edit {item}", { ...WORKTREE, delivery: "hold" }, WRITER),
  { id: "put", kind: "single", step: put },
  single("end", "End"),
];

it("makes the keys and worktree ids that stored journals have", async () => {
  const agreed = done({ ok: true });
  bench.outcomes = { "vote#1": agreed, "vote#2": agreed, backed: { ...dropped("schema"), changed: ["b"] } };
  bench.outcomes["idle/1"] = { ...agreed, changed: [] };
  bench.clashes = (_tree, job) => ["equal/1", "held/1"].includes(job) && ["a"];
  const plan = planOf({ phases }, {}, { strict: { instructions: "Be strict." } });
  const record = await bench.run(plan, {
    args: { twice: ["a", "a"] },
    concurrency: 1,
    sequential: true,
    optimise: true,
  });
  const trees = jobsBy(bench, ({ trees }) => trees.flatMap(({ id, group }) => [id, group]));
  const started = entriesOf(record).filter(({ type }) => type === "started");
  const lines = [
    ...entriesOf(record)[1].routes.map(([request]) => `route ${request}`),
    ...started.map(({ id, key, writer }) => [id, key, ...trees[id], writer?.itemIdentity ?? "-"].join(" ")),
  ];
  expect(record.status).toBe("completed");
  expect(`${lines.join("\n")}\n`).toBe(readFileSync(join(import.meta.dirname, "fixtures", "keys.txt"), "utf8"));
});

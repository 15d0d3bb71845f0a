import * as fc from "fast-check";
import { expect, test } from "vitest";
import { abridge, renderProgress } from "../../src/render/progress.ts";
import { displayWidth } from "../../src/render/terminal.ts";
import { agent, NOW, phase, run } from "./views.ts";

const midway = run([
  phase("list", "completed", [agent("list/0", "completed", { changed: ["a.txt"] })], { kind: "single" }),
  phase("read", "running", [
    agent("read/0", "completed"),
    agent("read/1", "dropped"),
    agent("read/2", "running", { tool: "grep", toolDetail: "TODO" }),
    agent("read/3#2", "running", { voter: 2, activeAt: NOW - 65_000, retries: 2 }),
    agent("read/4", "queued"),
  ]),
  phase("lint", "skipped", [], { reason: "its when was false" }),
  phase("check", "planned"),
  phase("mend", "conditional", [], { kind: "single" }),
]);

const show = (view, options) => renderProgress(view, { width: 60, height: 40, now: NOW, ...options }).join("\n");
const statusOf = (index) => (index < 500 ? "completed" : index < 508 ? "running" : "queued");
const crowd = (id, size) =>
  phase(
    id,
    "running",
    Array.from({ length: size }, (_, index) => agent(`${id}/${index}`, statusOf(index))),
  );

test("the compact view at 60 columns", () => {
  expect(show(midway)).toMatchInlineSnapshot(`
    "ultra survey  running · 1m12s · 2/5 phases
    2 completed · 1 dropped · 2 running · 1 queued
    1.5k tokens · $0.02
      ✓ list   ━━━━━━━━  1/1
      ⠋ read   ━━╍─────  1/5  1 dropped · 2 running · 1 queued
        ✗ Read read/1                auth: 401 bad key
        ⠋ Read read/2                grep TODO · 2 turns · 20s
        ⠋ Read read/3#2 #2           idle 1m05s · 2 retries
      – lint   skipped · its when was false
      ○ check  planned · items not known yet
      ◇ mend   conditional"
  `);
});

test("the expanded view adds every agent and its evidence", () => {
  expect(show(midway, { expanded: true, width: 80 })).toMatchInlineSnapshot(`
    "ultra survey  running · 1m12s · 2/5 phases
    2 completed · 1 dropped · 2 running · 1 queued · 1.5k tokens · $0.02
      ✓ list   ━━━━━━━━━━━━━━━━  1/1
        ✓ Read list/0  list/0
          acme/large:low · 2 turns · 15s · 1.5k tokens · $0.02
          changed 1 file: a.txt
      ⠋ read   ━━━╍╍╍──────────  1/5  1 dropped · 2 running · 1 queued
        ✓ Read read/0  read/0
          acme/large:low · 2 turns · 15s · 1.5k tokens · $0.02
        ✗ Read read/1  read/1
          acme/large:low · 2 turns · 15s · 1.5k tokens · $0.02
          auth: 401 bad key
        ⠋ Read read/2  read/2
          acme/large:low · 2 turns · 20s · 1.5k tokens · $0.02
          grep TODO
        ⠋ Read read/3#2 #2  read/3#2
          acme/large:low · 2 turns · 20s · idle 1m05s · 2 retries
          1.5k tokens · $0.02
        ◌ Read read/4  read/4
      – lint   skipped · its when was false
      ○ check  planned · items not known yet
      ◇ mend   conditional"
  `);
});

test("with thousands of agents, each running phase shows some and the rest are counted", () => {
  expect(show(run([crowd("read", 1000), crowd("check", 1000)]), { height: 10 })).toMatchInlineSnapshot(`
    "ultra survey  running · 1m12s · 0/2 phases
    1000 completed · 16 running · 984 queued
    1.5k tokens · $0.02
      ⠋ read   ━━━━──── 500/1000  8 running · 492 queued
        ⠋ Read read/500              2 turns · 20s · large
        ⠋ Read read/501              2 turns · 20s · large
      ⠋ check  ━━━━──── 500/1000  8 running · 492 queued
        ⠋ Read check/500             2 turns · 20s · large
        ⠋ Read check/501             2 turns · 20s · large
      … 12 more agents"
  `);
});

test("with more phases than lines, the window follows the work", () => {
  const phases = Array.from({ length: 500 }, (_, index) =>
    index < 200 ? phase(`p${index}`, "completed", [agent("a", "completed")]) : phase(`p${index}`, "planned"),
  );
  expect(show(run(phases), { height: 6 })).toMatchInlineSnapshot(`
    "ultra survey  running · 1m12s · 200/500 phases
    200 completed · 1.5k tokens · $0.02
      ✓ p199  ━━━━━━━━  1/1
      ○ p200  planned · items not known yet
      ○ p201  planned · items not known yet
      … 199 earlier phases, 298 later"
  `);
});

test("a dry run says that it is made up", () => {
  expect(show({ ...midway, dryRun: true })).toContain("made up");
});

test("an abridged view is small and draws the same", () => {
  const view = run([crowd("read", 5000)]);
  const small = abridge(view, 40);
  expect(JSON.stringify(small).length).toBeLessThan(16_000);
  expect(show(small, { expanded: true })).toBe(show(view, { expanded: true }));
});

test("whatever a child says, lines fit and hold no control character", async () => {
  const pieces = ["\x1b[2J", "\x1b]0;title\x07", "\x9b31m", "\r", "\n", "\t", "\u202e", "漢字", "👩‍💻", "word "];
  const text = fc.array(fc.constantFrom(...pieces), { maxLength: 40 }).map((parts) => parts.join(""));
  const size = fc.record({ width: fc.integer({ min: 1, max: 140 }), height: fc.integer({ min: 1, max: 30 }) });
  const fits = (said, { width, height }, expanded) => {
    const evidence = { summary: said, tool: said, toolDetail: said, model: said, changed: [said] };
    const agents = [
      agent(said, "running", evidence),
      agent("b", "dropped", { problem: { code: "session", message: said } }),
    ];
    const view = run([phase("p", "running", agents, { reason: said })], { workflow: said, reason: said });
    const lines = renderProgress(view, { width, height, expanded, now: NOW });
    expect(lines.length).toBeLessThanOrEqual(height);
    for (const line of lines) {
      expect(displayWidth(line)).toBeLessThanOrEqual(width);
      expect(line).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u);
    }
  };
  await fc.assert(fc.property(text, size, fc.boolean(), fits), { seed: 7, numRuns: 200 });
});

test("a wait is named once for all agents, and each shows it in place of its idle time", () => {
  const limited = { waiting: { reason: "the rate limit at acme/large", until: NOW + 19_500 }, activeAt: NOW - 9000 };
  const queued = { waiting: { reason: "a free slot at acme/small" }, activeAt: NOW - 9000 };
  const agents = [limited, limited, queued].map((more, index) => agent(`read/${index}`, "running", more));
  const text = show(run([phase("read", "running", agents)]), { width: 120 });
  expect(text).toContain("\n2 agents waiting for the rate limit at acme/large, 20s left\n");
  expect(text).toMatch(/Read read\/2 +waiting for a free slot at acme\/small/);
  expect(text).not.toMatch(/idle|1 agent waiting/);
});

test("rounds, fallbacks, a command's last line and questions", () => {
  const round = { number: 2, max: 5 };
  const working = [
    agent("green/2/code", "dropped", { summary: "Fix", round, fallback: "first" }),
    agent("green/2/code#fallback", "running", { summary: "Fix", round, fallback: "second" }),
    agent("green/2/test", "running", {
      summary: "Test",
      form: "command",
      model: undefined,
      turns: 0,
      toolDetail: "7 passed",
    }),
  ];
  const repeat = (id, status, agents, rounds) =>
    phase(id, status, agents, {
      kind: "repeat",
      rounds,
      items: { known: true, total: 2, completed: agents.length ? 1 : 2, dropped: 0 },
    });
  const phases = [
    repeat("ok", "completed", [], { max: 5, done: true }),
    repeat("out", "completed", [], { max: 2, done: false }),
    repeat("green", "running", working, { max: 5 }),
  ];
  const questions = ["a", "b", "c"].map((id) => ({ id, summary: `Approve ${id}`, text: "Yes?" }));
  const view = run(phases, { questions });
  expect(show(view, { width: 100 })).toMatchInlineSnapshot(`
    "ultra survey  running · 1m12s · 2/3 phases
    1 dropped · 2 running · 1.5k tokens · $0.02
    a: waits for your answer: Approve a
    b: waits for your answer: Approve b
    and 1 more question
      ✓ ok     ━━━━━━━━━━━━━━━━ 2/5  2 rounds
      ✓ out    ━━━━━━━━━━━━━━━━ 2/2  not done after 2 rounds
      ⠋ green  ━━━───────────── 2/5  round 2 of 5 · 1 dropped · 2 running
        ✗ Fix round 2/5                                  passed to the fallback, auth: 401 bad key
        ⠋ Fix round 2/5 fallback                         2 turns · 20s · large
        ⠋ Test                                           7 passed · 20s"
  `);
  expect(show(abridge(view, 8), { width: 100 })).toBe(show(view, { width: 100 }));
});

// Which writes outdate the work that came after them.
import { describe, expect, it } from "vitest";
import { done, dropped, fanout, planOf, single, WRITER } from "./support/harness.ts";
import { block, each, repeat } from "./support/shapes.ts";
import { forEachTest, WORKTREE } from "./support/simulated.ts";

let bench = null;
forEachTest((opened) => (bench = opened));

const SEE = single("see", "See");
const BACKED = { ...WRITER, fallback: { model: "large" } };
const IDLE = { ...done("nothing to do"), changed: [] };
const failed = (...changed) => ({ ...dropped("schema"), changed });

/** What runs when a run of `before` is resumed as `after`. */
async function afterEdit(before, after, redo = []) {
  await bench.run(planOf({ phases: before }));
  await bench.resume({ plan: planOf({ phases: after }), redo });
  return bench.started();
}

describe("a later phase", () => {
  it.each([
    ["only the first attempt", failed("a"), IDLE, ["see"]],
    ["only the fallback", failed(), done("fixed"), ["see"]],
    ["neither", failed(), IDLE, []],
  ])("after a redone item runs again if either attempt wrote: %s", async (_name, first, second, later) => {
    bench.outcomes = { fix: first, "fix#fallback": second };
    const phases = [single("fix", "Fix", {}, BACKED), SEE];
    expect(await afterEdit(phases, phases, ["fix"])).toEqual(["fix", "fix#fallback", ...later]);
  });

  it("runs again after a redone write inside a block", async () => {
    const phases = [block("all", [single("fix", "Fix", {}, WRITER)]), SEE];
    expect(await afterEdit(phases, phases, ["fix"])).toEqual(["all/fix", "see"]);
  });

  it.each([
    ["a writer that changes nothing", single("new", "New", {}, WRITER), ["new"]],
    ["one whose fallback changes nothing", single("backed", "New", {}, BACKED), ["backed", "backed#fallback"]],
    ["a block that only reads", block("all", [single("look", "Look")]), ["all/look"]],
    ["rounds that change nothing", repeat("again", 2, undefined, "New", {}, WRITER), ["again/1", "again/2"]],
  ])("is reused when an edit puts before it %s", async (_name, added, started) => {
    bench.outcomes = { new: IDLE, backed: failed(), "backed#fallback": IDLE, "again/1": IDLE, "again/2": IDLE };
    const fix = single("fix", "Fix", {}, WRITER);
    expect(await afterEdit([fix, SEE], [fix, added, SEE])).toEqual(started);
  });
});

describe("a later round", () => {
  const rounds = (first, more = {}) => {
    const prompt = [{ if: "{go.round == 1}", lines: [first], else: ["Go on"] }];
    return [repeat("go", 2, undefined, prompt, more, WRITER)];
  };

  it.each([{}, WORKTREE])("runs again after a redone write of an earlier one, with %j", async (more) => {
    bench.outcomes = { "go/2": IDLE };
    expect(await afterEdit(rounds("Begin", more), rounds("Begin well", more), ["go"])).toEqual(["go/1", "go/2"]);
  });

  it("is reused after an edited round that changed nothing", async () => {
    bench.outcomes = { "go/1": IDLE };
    expect(await afterEdit(rounds("Begin"), rounds("Begin well"))).toEqual(["go/1"]);
  });
});

describe("a later item of an ordered fan-out", () => {
  const ordered = (first, step) => [fanout("fix", [first, "b"], "Fix {item}", { concurrency: 1 }, step)];

  it.each([
    ["the first attempt", failed("a"), IDLE],
    ["the fallback", failed(), done("fixed")],
  ])("runs again after a write that %s made anew", async (_name, first, second) => {
    bench.outcomes = { "fix/0": first, "fix/0#fallback": second, "fix/1": IDLE };
    expect(await afterEdit(ordered("a", BACKED), ordered("z", BACKED), ["fix"])).toEqual([
      "fix/0",
      "fix/0#fallback",
      "fix/1",
    ]);
  });

  it("that wrote too is run again only with --redo, and the refusal says why", async () => {
    const fix = single("fix", "Fix {item}", { when: "{item != 'b'}" }, WRITER);
    const note = single("note", "Note", { when: "{item == 'b'}" }, WRITER);
    const plan = (first) => planOf({ phases: [block("all", [fix, note], each([first, "b"], { concurrency: 1 }))] });
    await bench.run(plan("a"));
    const { reason } = await bench.resume({ plan: plan("z"), redo: ["fix"] });
    expect(reason).toMatch(/^all\/1\/note may have written already, and the write of an earlier item was redone\./);
  });

  it.each([
    ["before it ran", ["a"], ["z"]],
    ["by an item after it", ["z", "a"], ["z", "b"]],
  ])("is not run again, behind a new item, for a write that was redone %s", async (_name, first, second) => {
    const fix = (over) => [fanout("fix", over, "Fix {item}", { concurrency: 1 }, WRITER)];
    await afterEdit(fix(first), fix(second), ["fix"]);
    const { status } = await bench.resume({ plan: planOf({ phases: fix(["new", ...second]) }) });
    expect([status, bench.started()]).toEqual(["completed", ["fix/0"]]);
  });

  it("is reused after an item that ran again and wrote nothing", async () => {
    const blocks = (first) => [
      block("all", [single("fix", "Fix {item}", {}, WRITER)], each([first, "b"], { concurrency: 1 })),
    ];
    bench.outcomes = { "all/0/fix": failed(), "all/1/fix": IDLE };
    await bench.run(planOf({ phases: blocks("a") }));
    await bench.resume();
    expect(bench.started()).toEqual(["all/0/fix"]);
  });
});

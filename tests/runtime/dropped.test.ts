// What a resume does with dropped work, on a scripted bench. retries.test.ts has real commands and git.
import { describe, expect, it } from "vitest";
import { done, dropped, fanout, planOf, single, WRITER } from "./support/harness.ts";
import { block } from "./support/shapes.ts";
import { command, forEachTest } from "./support/simulated.ts";

let bench = null;
forEachTest((opened) => (bench = opened));

const answering = (outcomes) => {
  bench.answer = ({ id }) => outcomes[id] ?? done(id);
};
const whyOf = async (id) => (await bench.explain()).work.find((work) => work.id === id).why;
const fix = (over = ["a", "b"], more = {}) =>
  fanout("fix", over, "Fix {item}", more, { ...WRITER, writes: ["{item}"] });

describe("a dropped agent", () => {
  it("that changed the project is repeated only with --redo, and its finished siblings never", async () => {
    answering({ "fix/1": { ...dropped("schema"), changed: ["b"] } });
    expect((await bench.run(planOf({ phases: [fix()] }))).resumeWith).toEqual(["--redo", "fix"]);
    answering({});
    expect(await whyOf("fix/1")).toBe("it may have changed something, so trying it again needs --redo fix");
    expect([(await bench.resume()).status, bench.started()]).toEqual(["partial", []]);
    expect([(await bench.resume({ redo: ["fix"] })).status, bench.started()]).toEqual(["completed", ["fix/1"]]);
  });

  it("that changed nothing is tried again, afresh", async () => {
    answering({ "fix/1": dropped("schema") });
    expect((await bench.run(planOf({ phases: [fix()] }))).resumeWith).toEqual([]);
    answering({});
    await bench.resume();
    expect(bench.requests.map(({ job, session }) => [job.id, session.resume])).toEqual([["fix/1", false]]);
  });

  it.each(["auth", "transport"])("goes on from its transcript after %s, and later readers run again", async (code) => {
    answering({ "fix/1": { ...dropped(code), changed: ["b"] } });
    await bench.run(planOf({ phases: [fix(), single("look", "Look")] }), { maxAgents: 4 });
    const { session } = bench.requests[1];
    answering({});
    expect([(await bench.resume()).status, bench.started()]).toEqual(["completed", ["fix/1", "look"]]);
    expect(bench.requests[0].session).toEqual({ ...session, resume: true });
  });

  it("whose request is refused starts afresh with --redo", async () => {
    answering({ "fix/1": { status: "dropped", problem: { code: "transport", message: "400", retryable: false } } });
    await bench.run(planOf({ phases: [fix()] }));
    await bench.resume({ redo: ["fix"] });
    expect(bench.requests.map(({ job, session }) => [job.id, session.resume])).toEqual([["fix/1", false]]);
  });

  it("is not repeated under an edited prompt either, if it changed the project", async () => {
    answering({ one: { ...dropped(), changed: ["a"] } });
    const plan = (prompt) => planOf({ phases: [single("one", prompt, {}, WRITER)] });
    await bench.run(plan("Fix"));
    await expect(bench.resume({ plan: plan("Fix well") })).rejects.toThrow("--redo one");
  });
});

describe("later work", () => {
  it("in the same ordered fan-out blocks it too, and is kept when --redo permits the retry", async () => {
    answering({ "fix/0": dropped("schema") });
    await bench.run(planOf({ phases: [fix(["a", "b"], { concurrency: 1 })] }));
    answering({});
    expect([(await bench.resume()).status, bench.started()]).toEqual(["partial", []]);
    expect([(await bench.resume({ redo: ["fix"] })).status, bench.started()]).toEqual(["completed", ["fix/0"]]);
  });

  it("in the same ordered fan-out runs again if it changed nothing", async () => {
    answering({ "fix/0": dropped(), "fix/1": { ...done("nothing to do"), changed: [] } });
    await bench.run(planOf({ phases: [fix(["a", "b"], { concurrency: 1 })] }));
    answering({});
    expect([(await bench.resume()).status, bench.started()]).toEqual(["completed", ["fix/0", "fix/1"]]);
  });

  it("is reused after an edited writer that changes nothing", async () => {
    answering({ idle: { ...done("nothing to do"), changed: [] } });
    const plan = (prompt) => planOf({ phases: [single("idle", prompt, {}, WRITER), fix()] });
    await bench.run(plan("Tidy"));
    expect([(await bench.resume({ plan: plan("Tidy up") })).status, bench.started()]).toEqual(["completed", ["idle"]]);
  });
});

it("says why a dropped voter is left out", async () => {
  const schema = { type: "object", properties: { ok: { type: "boolean" } } };
  bench.answer = ({ id }) => (id === "vote#2" || id === "end" ? dropped() : done({ ok: true }));
  const vote = single("vote", "Vote", {}, { schema, votes: { count: 3, on: "ok" } });
  await bench.run(planOf({ phases: [vote, single("end", "End")] }));
  expect(await whyOf("vote#2")).toBe("its item has a majority without it");
});

describe("the advice to resume", () => {
  it("raises the limit that was reached", async () => {
    const list = single("list", "List", {}, { schema: { type: "array" } });
    bench.answer = () => done([1, 2, 3, 4, 5, 6]);
    const plan = planOf({ phases: [list, fanout("see", "{list.result}", "See {item}")] });
    expect((await bench.run(plan, { maxAgents: 2 })).resumeWith).toEqual(["--max-agents", "7"]);
    expect((await bench.run(plan, { maxCost: 0.005 })).resumeWith).toEqual(["--max-cost", "0.02"]);
  });

  it("counts the retries against maxAgents", async () => {
    answering({ "fix/1": dropped("schema") });
    expect((await bench.run(planOf({ phases: [fix()] }), { maxAgents: 2 })).resumeWith).toEqual(["--max-agents", "4"]);
  });

  it("is left out when the workflow itself is at fault", async () => {
    const record = await bench.run(
      planOf({ phases: [command("each", ["tool", "{item}"], { over: ["-x"], concurrency: 1 })] }),
    );
    expect([record.status, record.resumeWith]).toEqual(["failed", undefined]);
  });
});

it("does not make a call's delivered work again when its second delivery clashes", async () => {
  answering({ "call/fix/0": dropped() });
  const call = { id: "call", kind: "single", isolation: "worktree", step: { summary: "s", workflow: "inner" } };
  await bench.run(planOf({ phases: [call] }, { inner: { phases: [single("look", "Look"), fix()] } }));
  bench.answer = ({ id }) => done(id);
  bench.clashes = () => true;
  expect((await bench.resume()).resumeWith).toEqual(["--redo", "call/fix"]);
  await bench.resume();
  expect(bench.started()).toEqual([]);
  await bench.resume({ redo: ["call/fix"] });
  expect(bench.started()).toEqual(["call/look", "call/fix/0", "call/fix/1"]);
});

it("needs --redo of every phase that wrote in a worktree that was delivered in part", async () => {
  const phases = [single("look", "Look"), single("one", "One", {}, WRITER), single("two", "Two", {}, WRITER)];
  Object.assign(bench, { clashes: () => true, clashesPartly: true });
  const record = await bench.run(planOf({ phases: [block("all", phases, { isolation: "worktree" })] }));
  expect(record.resumeWith).toEqual(["--redo", "all/one", "--redo", "all/two"]);
  await bench.resume({ redo: ["look"] });
  expect(bench.started()).toEqual(["all/look"]);
});

// Held patches, `apply` and resolvers, with scripted worktrees. patches.test.ts has them with git.
import { describe, expect, it } from "vitest";
import { REFS } from "../../runtime/contracts/job.ts";
import { done, dropped, fanout, planOf, single, WRITER } from "./support/harness.ts";
import { block } from "./support/shapes.ts";
import { forEachTest, holdJobs, jobsBy, SHARED, UNTYPED, WORKTREE } from "./support/simulated.ts";

let bench = null;
forEachTest((opened) => (bench = opened));

const fix = (more = {}, over = ["a", "b", "c"]) =>
  fanout("fix", over, "Fix {item}", { ...WORKTREE, ...more }, { ...WRITER, summary: "Mend {item}" });
const HELD = fix({ delivery: "hold" });
const apply = (step = {}, more = {}) => ({
  id: "put",
  kind: "single",
  ...more,
  step: { summary: "Put", apply: "{fix.completed[].patch}", ...step },
});
const see = fanout("see", ["a", "b"], "See {item}");
const run = (phases, more = {}, options = {}) => bench.run(planOf({ phases, ...more }), options);
const clashing = (clashes) => {
  bench.clashes = (_tree, job) => clashes[job];
};
const problems = ({ dropped }) => dropped.map(({ agentId, code, message }) => `${agentId} ${code}: ${message}`);
async function resumed(request = {}) {
  const { status } = await bench.resume(request);
  return [status, ...bench.started()];
}

describe("a held patch", () => {
  it("is in its item's entry, with its branch if it has one, and nothing is applied", async () => {
    const patch = { files: ["fix/0"], diff: "diff of fix/0" };
    const entry = { agentId: "fix/0", item: "a", result: "fix/0", patch };
    const more = { return: "{fix.completed}" };
    expect((await run([fix({ delivery: "hold" }, ["a"])], more)).value).toStrictEqual([entry]);
    const { value, runId } = await run([fix({ delivery: "branch" }, ["a"])], more);
    expect([value, bench.delivered]).toStrictEqual([[{ ...entry, branch: `ultra/${runId}/fix-0` }], []]);
  });

  it("starts from the phase's one snapshot, in order too", async () => {
    await run([fix({ delivery: "hold", concurrency: 1 }), apply()]);
    expect(new Set(Object.values(jobsBy(bench, ({ trees }) => trees[0].group))).size).toBe(1);
  });
});

describe("apply", () => {
  it("delivers each patch that changes something, and gives each file once", async () => {
    bench.filesOf = (job) => ({ "fix/0": ["x", "y"], "fix/1": [], "fix/2": ["y", "z"] })[job];
    const record = await run([HELD, apply()]);
    expect([record.value, bench.delivered.length]).toEqual([[{ files: ["x", "y", "z"] }], 2]);
  });

  it("in a fan-out delivers item by item", async () => {
    const each = apply({ apply: "{item.patch}" }, { kind: "fanout", over: "{fix.completed}", concurrency: 1 });
    expect((await run([HELD, each])).value).toEqual(["fix/0", "fix/1", "fix/2"].map((file) => ({ files: [file] })));
  });

  it("in a fan-out never seals the worktree that it works in", async () => {
    const each = apply({ apply: "{item.patch}" }, { kind: "fanout", over: "{fix.completed}", ...SHARED });
    const record = await run([HELD, block("in", [each], WORKTREE)]);
    const held = Object.values(jobsBy(bench, ({ trees }) => trees[0].id));
    expect([record.status, bench.sealed.filter((tree) => !held.includes(tree))]).toEqual(["completed", []]);
  });

  it("outdates later work when it applies another patch", async () => {
    const choosing = (index) => [HELD, apply({ apply: `{fix.completed[${index}].patch}` }), single("tell", "Tell")];
    await run(choosing(0));
    expect(await resumed({ plan: planOf({ phases: choosing(1) }), redo: ["put"] })).toEqual(["completed", "tell"]);
  });

  it("goes on past a clash, is dropped for it, and on a resume applies only what is left", async () => {
    clashing({ "fix/0": true, "fix/2": true });
    const record = await run([HELD, apply()]);
    expect(problems(record)).toEqual(["put conflict: 2 of 3 patches did not apply. scripted clash scripted clash"]);
    clashing({});
    expect([await resumed(), bench.delivered.length]).toEqual([["completed"], 3]);
  });

  it("of one patch gives just its clash or refusal", async () => {
    const phases = [fix({ delivery: "hold" }, ["a"]), apply()];
    clashing({ "fix/0": true });
    expect(problems(await run(phases))).toEqual(["put conflict: scripted clash"]);
  });

  it("is dropped as `session` if a guard refuses any patch", async () => {
    clashing({ "fix/0": true });
    bench.environment.vetWrites = async ([file]) => (file === "fix/1" ? "Not that file." : undefined);
    expect(problems(await run([HELD, apply()]))).toEqual([
      "put session: 2 of 3 patches did not apply. scripted clash Not that file.",
    ]);
  });

  it("outdates later work when a resume applies more", async () => {
    clashing({ "fix/1": true });
    await run([HELD, apply(), single("tell", "Tell", { when: "{put.failures | count < 2}" })]);
    clashing({});
    expect(await resumed()).toEqual(["completed", "tell"]);
  });

  it.each([
    ["applied", {}, false, ["partial"]],
    ["left in part", { "fix/0": true, "fix/1": true, "fix/2": true }, true, ["failed"]],
    ["not applied", { "fix/0": true, "fix/1": true, "fix/2": true }, undefined, ["failed", "see/1"]],
  ])("with changes %s decides whether earlier work is tried again", async (_name, clashes, partly, expected) => {
    clashing(clashes);
    Object.assign(bench, { clashesPartly: partly, outcomes: { "see/1": dropped("schema") } });
    await run([HELD, see, apply()]);
    bench.outcomes = {};
    expect(await resumed()).toEqual(expected);
  });

  it("is not tried again once later work has changed the project", async () => {
    clashing({ "fix/1": true });
    await run([HELD, apply(), single("next", "After {put.failures | count}", {}, WRITER)]);
    clashing({});
    expect([await resumed(), bench.delivered.length]).toEqual([["partial"], 2]);
  });
});

describe("a resolver", () => {
  const RESOLVE = { resolve: true };

  it("gets the task and the clashing files, and its item is delivered in its turn", async () => {
    clashing({ "fix/1": ["x.ts", "y*.ts"] });
    const record = await run([fix(RESOLVE)]);
    const { job } = bench.requests.at(-1);
    const trees = jobsBy(bench, ({ trees }) => trees[0].id);
    expect(job).toMatchObject({
      id: "fix/1#resolve",
      summary: "Resolve the clash of: Mend b",
      trees: [{ resolves: trees["fix/1"] }],
      writes: { kind: "paths", patterns: [{ glob: "x.ts" }, { glob: "y\\*.ts" }] },
    });
    expect(job.prompt).toMatch(/^A change was made for this task: Mend b\n.+markers:\n- "x.ts"\n- "y\*.ts"\nEdit each/);
    expect(bench.delivered).toEqual([trees["fix/0"], trees["fix/1#resolve"], trees["fix/2"]]);
    expect(record).toMatchObject({ status: "completed", value: ["fix/0", "fix/1", "fix/2"], counts: { completed: 4 } });
    expect(record.phases[0].agents[1]).toMatchObject({ id: "fix/1", changed: [trees["fix/1#resolve"]] });
  });

  it("may not write where no step may", async () => {
    clashing({ "fix/1": [".pi/settings.json", "x.ts"] });
    await run([fix(RESOLVE)]);
    expect(bench.requests.at(-1).job.writes.patterns).toMatchObject([{ glob: "x.ts" }]);
  });

  it.each([
    ["the phase has none", {}, ["x.ts"], undefined],
    ["no files can be named", RESOLVE, true, undefined],
    ["the list of files is empty", RESOLVE, [], undefined],
    ["a part was delivered", RESOLVE, ["x.ts"], true],
  ])("does not start when %s", async (_name, more, clash, partly) => {
    clashing({ "fix/1": clash });
    bench.clashesPartly = partly;
    expect([problems(await run([fix(more)])), bench.requests.length]).toEqual([["fix/1 conflict: scripted clash"], 3]);
  });

  it("gets no resolver of its own, and only it is tried again", async () => {
    clashing({ "fix/2": ["x.ts"], "fix/2#resolve": ["x.ts"] });
    expect(problems(await run([fix(RESOLVE), single("tell", "Tell")]))).toEqual([
      "fix/2 conflict: scripted clash Its resolver failed (conflict): scripted clash",
    ]);
    clashing({ "fix/2": ["x.ts"] });
    expect(await resumed()).toEqual(["completed", "fix/2#resolve", "tell"]);
  });

  it("is one for each clashing patch of an apply, and a resume repeats none that succeeded", async () => {
    clashing({ "fix/0": ["x.ts"], "fix/2": ["x.ts"] });
    bench.outcomes = { "put#resolve3": dropped("schema") };
    expect((await run([HELD, apply(RESOLVE)])).status).toBe("failed");
    expect(bench.started().slice(3)).toEqual(["put#resolve", "put#resolve3"]);
    bench.outcomes = {};
    expect(await resumed()).toEqual(["completed", "put#resolve3"]);
  });

  it("holds earlier dropped work by its changes, and outdates later work when it is redone", async () => {
    clashing({ "fix/0": ["x.ts"] });
    bench.outcomes = { "see/1": dropped("schema") };
    await run([fix({ delivery: "hold" }, ["a"]), see, apply(RESOLVE), single("tell", "Tell")]);
    bench.outcomes = {};
    expect(await resumed()).toEqual(["partial"]);
    expect(await resumed({ redo: ["put"] })).toEqual(["partial", "put#resolve", "tell"]);
  });

  it("counts against maxAgents", async () => {
    clashing({ "fix/1": ["x.ts"] });
    expect(await run([fix(RESOLVE)], {}, { maxAgents: 3 })).toMatchObject({
      status: "paused",
      reason: expect.stringContaining("4 agents, and maxAgents is 3"),
    });
    expect(await resumed({ limits: { maxAgents: 4 } })).toEqual(["completed", "fix/1#resolve"]);
  });
});

describe("a phase's `changed`", () => {
  const changed = async (phase) => (await run([phase], { return: `{${phase.id}.changed}` })).value;

  it("has the files of a block's phases, sorted, each once, and without git's refs", async () => {
    bench.outcomes = {
      "in/one": { ...done(""), changed: ["z", REFS, "a"] },
      "in/two": { ...done(""), changed: ["a"] },
    };
    const phases = [single("one", "One", {}, WRITER), single("two", "Two", {}, WRITER), single("see", "See")];
    expect(await changed(block("in", [...phases, single("no", "No", { when: "{one.failures}" })]))).toEqual(["a", "z"]);
  });

  it("keeps the files of work that was run again, and stays null once they were unknown", async () => {
    bench.outcomes = { fix: { ...done(""), changed: ["a"] } };
    await changed(single("fix", "Fix", {}, WRITER));
    const again = async (evidence) => {
      bench.outcomes = { fix: { ...done(""), ...evidence } };
      return (await bench.resume({ redo: ["fix"] })).value;
    };
    for (const files of [["b"], [], []]) expect(await again({ changed: files })).toEqual(["a", "b"]);
    for (const changesUnknown of [true, false, false])
      expect(await again({ changed: ["c"], changesUnknown })).toBeNull();
  });

  it("has only what worktrees delivered, and is null if one was delivered in part", async () => {
    clashing({ "fix/1": true });
    bench.outcomes = { "fix/2": { ...dropped("schema"), changed: ["kept"] } };
    expect(await changed(fix())).toEqual(bench.delivered);
    bench.clashesPartly = true;
    expect(await changed(fix())).toBeNull();
  });
});

it("shows no result of an item until its worktree has been delivered", async () => {
  const jobs = holdJobs(bench);
  const running = await bench.start(planOf({ phases: [fix()] }));
  await jobs.end("fix/1");
  await jobs.running();
  expect(running.view().phases[0].items.completed).toBe(0);
  jobs.release();
  expect((await running.done).phases[0].items.completed).toBe(3);
});

it("delivers no worktree before its own work has ended", async () => {
  const jobs = holdJobs(bench);
  const running = await bench.start(planOf({ phases: [fix()] }));
  await jobs.end("fix/0", "fix/2");
  await jobs.running();
  expect(bench.delivered).toHaveLength(1);
  jobs.release();
  await running.done;
});

it("drops an apply whose reference cannot be evaluated", async () => {
  bench.outcomes = { get: done("text") };
  const put = apply({ apply: "{fix.completed | where item in get.result | pick patch}" });
  expect(problems(await run([HELD, single("get", "Get", {}, UNTYPED), put]))).toEqual([
    expect.stringMatching(/^put session: .* needs a list/),
  ]);
});

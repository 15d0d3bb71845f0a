// What a resume tries again, by what the work really changed.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, it } from "vitest";
import { initRepository } from "../support/git.ts";
import { done, dropped, fanout, openBench, planOf, single, WRITER } from "./support/harness.ts";

let bench: ReturnType<typeof openBench>;
beforeEach(() => {
  bench = openBench();
  initRepository(bench.environment.cwd, { a: "", b: "" });
});
afterEach(() => bench.remove());

const read = (name) => readFileSync(join(bench.environment.cwd, name), "utf8");
const sh = (id, script, more = {}, step = {}) => ({
  id,
  kind: more.over ? "fanout" : "single",
  ...more,
  step: { summary: id, command: ["sh", "-c", script, more.over ? "{item}" : "sh"], ...step },
});
const answering = (outcomes) => {
  bench.answer = ({ id }) => outcomes[id] ?? done(id);
};
const whyOf = async (id) => (await bench.explain()).work.find((work) => work.id === id).why;
const fix = (over = ["a", "b"], more = {}) =>
  fanout("fix", over, "Fix {item}", more, { ...WRITER, writes: ["{item}"] });

it("starts a dropped agent in a worktree of its own afresh, since its changes never arrived", async () => {
  answering({ one: { ...dropped("schema"), changed: ["a"] } });
  await bench.run(planOf({ phases: [single("one", "Fix", { isolation: "worktree" }, WRITER)] }));
  answering({});
  expect([(await bench.resume()).status, bench.started()]).toEqual(["completed", ["one"]]);
});

describe("later work", () => {
  it("that changed nothing blocks no retry, and runs again after it", async () => {
    answering({ "fix/1": dropped("schema") });
    await bench.run(planOf({ phases: [fix(), sh("test", "echo ran >> ../tests")] }));
    answering({});
    expect([(await bench.resume()).status, read("../tests")]).toEqual(["completed", "ran\nran\n"]);
  });

  it("that changed the project blocks it, and no resume is advised", async () => {
    answering({ "fix/1": dropped("schema") });
    const record = await bench.run(planOf({ phases: [fix(), sh("note", "echo x >> a")] }));
    expect([record.status, record.resumeWith]).toEqual(["partial", undefined]);
    expect(await whyOf("fix/1")).toBe("later work has changed the project, so trying it again needs --redo fix");
  });

  it("runs again after a redone build, whose files git may ignore", async () => {
    await bench.run(planOf({ phases: [sh("build", "true"), single("look", "Look")] }));
    await bench.resume({ redo: ["build"] });
    expect(bench.started()).toEqual(["look"]);
  });
});

describe("a false require", () => {
  const all = { concurrency: 1, require: "{each.results | all ok}" };

  it("repeats neither the writes nor the unconfined commands that succeeded", async () => {
    const script = "case $0 in a) echo x >> a;; post) echo sent >> ../outside;; *) [ -e ../ready ];; esac";
    await bench.run(planOf({ phases: [sh("each", script, { over: ["a", "post", "wait"], ...all })] }));
    writeFileSync(join(bench.root, "ready"), "");
    expect([(await bench.resume()).status, read("a"), read("../outside")]).toEqual(["completed", "x\n", "sent\n"]);
  });

  it("with --redo repeats only the writes of the commands that failed", async () => {
    const script = 'echo x >> "$0"; [ "$0" = a ] || [ -e ../ready ]';
    const record = await bench.run(planOf({ phases: [sh("each", script, { over: ["a", "b"], ...all })] }));
    expect(record.resumeWith).toEqual(["--redo", "each"]);
    writeFileSync(join(bench.root, "ready"), "");
    expect([(await bench.resume()).status, read("b")]).toEqual(["failed", "x\n"]);
    expect([(await bench.resume({ redo: ["each"] })).status, read("a"), read("b")]).toEqual([
      "completed",
      "x\n",
      "x\nx\n",
    ]);
  });

  it("around a call runs again only what came after the call's last write", async () => {
    const inner = {
      phases: [single("look", "Look"), single("edit", "Edit {look.result}", {}, WRITER), sh("test", "[ -e ../ready ]")],
      return: "{test.result}",
    };
    const call = { id: "call", kind: "single", require: "{call.result.ok}", step: { summary: "s", workflow: "inner" } };
    await bench.run(planOf({ phases: [call] }, { inner }));
    writeFileSync(join(bench.root, "ready"), "");
    expect([(await bench.resume()).status, bench.started()]).toEqual(["completed", []]);
  });
});

it("repeats a dropped unconfined command only with --redo", async () => {
  const script = "echo sent >> ../outside; [ -e ../ready ] || head -c 5000000 /dev/zero";
  expect((await bench.run(planOf({ phases: [sh("post", script)] }))).resumeWith).toEqual(["--redo", "post"]);
  writeFileSync(join(bench.root, "ready"), "");
  expect([(await bench.resume()).status, read("../outside")]).toEqual(["failed", "sent\n"]);
  expect((await bench.resume({ redo: ["post"] })).status).toBe("completed");
});

it.each([[[]], [["each"]]])("redoes a clashing item and not its delivered sibling, with --redo %j", async (redo) => {
  const each = sh("each", 'echo "$0" >> a', { over: ["x", "y"], isolation: "worktree" });
  await bench.run(planOf({ phases: [each, sh("test", "true")] }));
  expect([(await bench.resume({ redo })).status, read("a")]).toEqual(["completed", "x\ny\n"]);
});

describe("a recovery", () => {
  const first = {
    id: "first",
    kind: "fanout",
    over: ["ok", "-x"],
    step: { summary: "s", command: ["echo", "{item}"] },
  };
  const again = (command) => ({
    id: "again",
    kind: "fanout",
    over: "{first.failures}",
    step: { summary: "s", command },
  });
  const recovery = (step) => fanout("again", "{fix.failures}", "Fix {item.item}", { concurrency: 1 }, step);

  it.each([
    ["the same program that exits with 0", [first, again(["echo", "--", "{item.item}"])], "completed"],
    ["another program", [first, again(["true", "--", "{item.item}"])], "partial"],
    [
      "the same program that fails",
      [{ ...first, step: { summary: "s", command: ["test", "{item}"] } }, again(["test", "-e", "./{item.item}"])],
      "partial",
    ],
    ["a writer after a writer", [fix(), recovery(WRITER)], "completed"],
    ["a reader after a writer", [fix(), recovery({})], "partial"],
  ])("by %s", async (_name, phases, status) => {
    answering({ "fix/1": dropped() });
    expect((await bench.run(planOf({ phases: phases.map((phase) => ({ concurrency: 1, ...phase })) }))).status).toBe(
      status,
    );
  });
});

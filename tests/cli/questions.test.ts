import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { resume, run, runs, show } from "../../src/index.ts";
import { eventually, setUp, single, terminal } from "../extension/harness.ts";
import { startUltra, ULTRA, ultra } from "../support/cli.ts";

const TASKS = {
  type: "object",
  required: ["tasks"],
  properties: { tasks: { type: "array", items: { type: "string" } } },
};
const asking = (step) => ({ ...single("asks", { ask: "What now?", ...step }), schemas: { Tasks: TASKS } });
const DRAFT = asking({ schema: "Tasks", draft: { tasks: ["one"] } });
const withSchema = (schema) => ({ ...asking({ schema: "Answer" }), schemas: { Answer: schema } });

async function saved(workflow) {
  const parts = await setUp();
  const { scratch } = parts;
  scratch.write("project/asks.json", { return: "{only.result}", ...workflow });
  const json = async (...args) => JSON.parse((await ultra([...args, "--json"], scratch)).stdout);
  return { ...parts, json };
}

describe("with no terminal", () => {
  it("says of a phase that waits for an answer that it is paused", async () => {
    const { scratch, json } = await saved(DRAFT);
    expect((await ultra(["run", "asks.json"], scratch)).stdout).toContain("- only: paused");
    expect((await json("show", "last")).phases[0].status).toBe("queued");
  });

  it("pauses, refuses answers that do not fit, and goes on with one from a file", async () => {
    const { scratch, json } = await saved(DRAFT);
    const questions = [{ id: "only", text: "What now?", schema: TASKS, draft: { tasks: ["one"] } }];
    expect(await json("run", "asks.json")).toMatchObject({ status: "paused", questions });
    for (const [pair, reason] of [
      ['only={"tasks": [1]}', "tasks"],
      ['only={"tasks": [', "not valid JSON"],
      ["other=yes", "It asks `only`"],
      ["only=@missing.json", "Cannot read"],
      ["yes", "ID=VALUE"],
    ]) {
      expect(await ultra(["resume", "last", "--answer", pair], scratch)).toMatchObject({
        status: 2,
        stderr: expect.stringContaining(reason),
      });
    }
    expect(await json("show", "last")).toMatchObject({ status: "paused", questions });
    scratch.write("answer.json", { tasks: ["two"] });
    expect(await json("resume", "last", "--answer", "only=@../answer.json")).toMatchObject({
      status: "completed",
      value: { tasks: ["two"] },
    });
  });

  it.each([
    [undefined, "yes", { approved: true }],
    [undefined, '{"approved": false, "note": "Too soon"}', { approved: false, note: "Too soon" }],
    [{ type: "boolean" }, "no", false],
    [{ type: "string" }, "no", "no"],
    [{ type: "string" }, "12", "12"],
    [{ type: "string" }, '"a=b"', "a=b"],
    [{ type: "integer" }, "12", 12],
  ])("reads for the schema %j the answer %s", async (schema, typed, value) => {
    const { json } = await saved({
      ...(schema ? withSchema(schema) : asking({})),
      return: { value: "{only.result}", ...(!schema && { read: "{only.result.approved}" }) },
    });
    await json("run", "asks.json");
    expect((await json("resume", "last", "--answer", `only=${typed}`)).value).toMatchObject({ value });
  });

  it("keeps a question across kill -9, and other work goes on while it waits", async () => {
    const other = { id: "other", kind: "single", step: { summary: "Other", prompt: "Go" } };
    const { scratch, server, json } = await saved({ ...DRAFT, phases: [...DRAFT.phases, other] });
    server.script = () => new Promise(() => {});
    const { child, ended } = startUltra(["run", "asks.json"], scratch);
    await server.received(1);
    await eventually(async () => expect((await json("show", "last")).questions).toHaveLength(1));
    child.kill("SIGKILL");
    await ended;
    server.script = () => "Done.";
    expect(await json("resume", "last", "--answer", 'only={"tasks": []}')).toMatchObject({
      status: "completed",
      value: { tasks: [] },
    });
  });

  it.each(["watch", "resume"])("a detached run waits, and %s --answer reaches it", async (command) => {
    const { scratch, json } = await saved(DRAFT);
    onTestFinished(() => ultra(["cancel", "last"], scratch));
    const { runId } = await json("run", "asks.json", "--detach");
    await eventually(async () =>
      expect(await json("show", runId)).toMatchObject({ status: "running", questions: [{ id: "only" }] }),
    );
    expect((await ultra([command, runId, "--answer", "only=7"], scratch)).status).toBe(2);
    expect((await ultra([command, runId, "--answer", 'only={"tasks": ["x"]}'], scratch)).status).toBe(0);
    await eventually(async () =>
      expect(await json("show", runId)).toMatchObject({ status: "completed", value: { tasks: ["x"] } }),
    );
  });
});

describe("on a terminal", () => {
  async function start(workflow, env = {}) {
    const { scratch, json } = await saved(workflow);
    const screen = await terminal(
      { ...scratch, env: { ...scratch.env, ...env } },
      { script: ULTRA, args: ["run", "asks.json"], rows: 60 },
    );
    async function reply(pattern, line) {
      await screen.shows(pattern);
      screen.type(line);
      screen.press("Enter");
    }
    const outcome = () => screen.exited().then(() => json("show", "last"));
    return { ...screen, scratch, reply, outcome };
  }

  it("takes an approval with a note", async () => {
    const { reply, outcome } = await start(asking({ ask: "Ship \u001b[2Jit?" }));
    await reply(/Ship it\?.*choice:/s, "3");
    await reply(/Your note.*later:/s, "Looks fine");
    expect(await outcome()).toMatchObject({ status: "completed", value: { approved: true, note: "Looks fine" } });
  });

  it("takes a choice by its beginning", async () => {
    const { reply, outcome } = await start(withSchema({ enum: ["staging", "production"] }));
    await reply(/2\. production.*choice:/s, "pro");
    expect((await outcome()).value).toBe("production");
  });

  it("opens a draft in the editor, and keeps an edit that does not fit", async () => {
    // The first edit makes the task a number, and the second finds that number.
    const { reply, outcome } = await start(DRAFT, { EDITOR: `sed -i -e 's/7/"seven"/' -e 's/"one"/7/'` });
    await reply(/"one".*choice:/s, "e");
    await reply(/Not accepted.*choice:/s, "e");
    expect((await outcome()).value).toEqual({ tasks: ["seven"] });
  });

  it.each([
    ["later", "paused"],
    ["C-c", "cancelled"],
  ])("after %s the run is %s, with its question open", async (key, status) => {
    const { shows, press, outcome } = await start(DRAFT);
    await shows("choice:");
    press(key, "Enter");
    expect(await outcome()).toMatchObject({ status, questions: [{ id: "only" }] });
  });

  it("one of two watchers answers a detached run, and the other's question closes", async () => {
    const { scratch, json } = await saved(asking({}));
    onTestFinished(() => ultra(["cancel", "last"], scratch));
    const { runId } = await json("run", "asks.json", "--detach");
    const watchers = await Promise.all([1, 2].map(() => terminal(scratch, { script: ULTRA, args: ["watch", runId] })));
    for (const { shows } of watchers) await shows("choice:");
    watchers[0].press("y", "Enter");
    for (const { shows } of watchers) await shows("asks: completed");
    expect(readFileSync(join((await json("runs"))[0].dir, "detached.log"), "utf8")).toContain("asks: completed");
  });
});

describe("the library", () => {
  const workflow = { ...DRAFT, return: "{only.result}" };
  const placeOf = ({ scratch: { cwd, agentDir } }) => ({ cwd, agentDir });

  it("puts a question to onQuestion, again if the answer does not fit", async () => {
    const refusals = [];
    const onQuestion = async ({ draft }, { refusal }) =>
      refusals.push(refusal) === 1 ? { tasks: 1 } : { tasks: [...draft.tasks, "two"] };
    const record = await run(workflow, { ...placeOf(await setUp()), onQuestion });
    expect(record).toMatchObject({ status: "completed", value: { tasks: ["one", "two"] } });
    expect(refusals).toEqual([undefined, expect.stringContaining("tasks")]);
  });

  it.each([undefined, () => undefined, () => "never fits"])(
    "pauses with the callback %s, and resumes with answers",
    async (onQuestion) => {
      const place = placeOf(await setUp());
      const { runId, status } = await run(workflow, { ...place, onQuestion });
      expect(status).toBe("paused");
      expect(await runs(place)).toMatchObject([{ runId, status }]);
      expect((await show("last", place)).questions).toMatchObject([{ id: "only" }]);
      expect((await resume(runId, { ...place, answers: { only: { tasks: [] } } })).value).toEqual({ tasks: [] });
    },
  );

  it("rejects with what the callback throws, once the run has paused", async () => {
    const place = placeOf(await setUp());
    const onQuestion = () => Promise.reject(new Error("Chat is down"));
    await expect(run(workflow, { ...place, onQuestion })).rejects.toThrow("Chat is down");
    expect((await show("last", place)).status).toBe("paused");
  });
});

import { afterAll, beforeAll, expect, test } from "vitest";
import { check, compile, InvalidWorkflow, Refusal, run } from "../../src/index.ts";
import { HANG, type ModelServer, startModelServer } from "../support/model-server.ts";
import { adoptEnvironment, createScratch, type Scratch } from "../support/pi.ts";
import { MISSPELT, notesOn, pretty, SURVEY } from "./workflows.ts";

let server: ModelServer;
let scratch: Scratch;
let restore: () => void;
beforeAll(async () => {
  server = await startModelServer(notesOn);
  scratch = createScratch(server);
  restore = adoptEnvironment(scratch);
});
afterAll(async () => {
  restore();
  await server.close();
  scratch.remove();
});

test("a name, a path, a text and an object are the same workflow", () => {
  const file = scratch.write("agent/ultra/workflows/survey.json", SURVEY);
  const hashes = ["survey", file, { text: pretty(SURVEY) }, SURVEY].map((workflow) => compile(workflow, scratch).hash);
  expect(new Set(hashes).size).toBe(1);
});

test("check returns the findings that compile and run throw", async () => {
  const workflow = { text: MISSPELT, file: "mine.json" };
  const findings = check(workflow, scratch);
  expect(findings).toMatchObject([{ file: "mine.json", severity: "error" }]);
  expect(() => compile(workflow, scratch)).toThrow(InvalidWorkflow);
  await expect(run(workflow, scratch)).rejects.toMatchObject({ findings, message: expect.stringContaining("^^^^") });
});

test.each([{}, { args: { topics: [] }, concurrency: 0 }, { args: { topics: [] }, fail: [{ phase: "study" }] }])(
  "run refuses %j",
  async (options) => {
    await expect(run(SURVEY, { cwd: scratch.cwd, ...options })).rejects.toThrow(Refusal);
  },
);

test("a signal cancels a run, which still resolves with its record", async () => {
  server.script = (request) => (request.prompt.endsWith("bees") ? HANG : notesOn(request));
  const controller = new AbortController();
  const started = [];
  const running = run(SURVEY, {
    cwd: scratch.cwd,
    args: { topics: ["ants", "bees"] },
    concurrency: 1,
    signal: controller.signal,
    onStart: ({ runId }) => started.push(runId),
  });
  await server.received(2);
  controller.abort();
  const record = await running;
  expect(record).toMatchObject({ runId: started[0], status: "cancelled", counts: { completed: 1 } });
});

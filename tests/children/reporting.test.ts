// What a person at the command line, with no terminal, is told about providers and submissions.
import { expect, it, vi } from "vitest";
import { startUltra, ultra } from "../support/cli.ts";
import { call, OVERFLOW, RATE_LIMITED, turns } from "../support/model-server.ts";
import { ANSWER_COST } from "../support/pi.ts";
import { project } from "../workflows/project.ts";

const limitedFor = (seconds) => ({ ...RATE_LIMITED, headers: { "retry-after": String(seconds) } });

function setUp(script, over = ["a"], step = {}) {
  const phase = { id: "work", kind: "fanout", over, step: { summary: "Do {item}", prompt: "Do {item}", ...step } };
  return project({ "job.json": JSON.stringify({ name: "job", phases: [phase] }) }, script);
}

it("a named wait and an idle agent each get a line while they last", async () => {
  const replies = [limitedFor(2), Promise.withResolvers()];
  const { scratch } = await setUp(() => (replies.length > 1 ? replies.shift() : replies[0].promise));
  const { child, ended } = startUltra(["run", "job.json"], scratch);
  let log = "";
  child.stderr.on("data", (text) => {
    log += text;
  });
  await vi.waitUntil(() => /1 agent idle: work\/0 for \d+s/.test(log), 60_000);
  replies[0].resolve("Done.");
  expect((await ended).status).toBe(0);
  expect(log.match(/1 agent waiting for the rate limit at scripted\/plain, \ds left/g)).toHaveLength(1);
});

it("a wait past --max-wait pauses the run and says when to resume, which finishes it", async () => {
  const { server, run, resume } = await setUp(() => limitedFor(120));
  expect(await run("job.json", "--max-wait", "1m")).toMatchObject({
    status: "paused",
    reason: expect.stringMatching(/maxWait.*Resume after/),
  });
  server.script = () => "Done.";
  expect(await resume("--concurrency", "auto")).toMatchObject({ status: "completed", value: ["Done."] });
  expect(server.requests).toHaveLength(2);
});

it("an outage pauses the run after a few agents, and the rest wait", async () => {
  const over = Array.from({ length: 64 }, (_, index) => `item ${index}`);
  const { server, run, resume } = await setUp(() => ({ status: 529, message: "Overloaded" }), over);
  expect(await run("job.json")).toMatchObject({ status: "paused", reason: expect.stringContaining("Overloaded") });
  expect(server.requests.length).toBeLessThan(64);
  server.script = ({ prompt }) => prompt.split("Do ").at(-1);
  expect(await resume()).toMatchObject({ status: "completed", value: over });
});

it("maxCost stops an agent between two requests, and a resume goes on from there", async () => {
  const { server, run, resume } = await setUp(turns(call("ls", {}), call("ls", {}), call("ls", {}), "Done."));
  expect(await run("job.json", "--max-cost", String(1.5 * ANSWER_COST))).toMatchObject({
    status: "paused",
    usage: { input: 200 },
  });
  expect(await resume("--max-cost", "1")).toMatchObject({ status: "completed", usage: { input: 400 } });
  expect(server.requests).toHaveLength(4);
});

it("the summary names rejections, compactions and a model that maxCost cannot limit", async () => {
  const long = { thinking: "word ".repeat(20_000), ...call("ls", {}) };
  const replies = [long, long, long, OVERFLOW, { submit: "three" }, { submit: 3 }];
  const { scratch } = await setUp(({ tools }) => (tools.length > 0 ? replies.shift() : "A summary."), ["a"], {
    model: "free",
    schema: { type: "integer" },
  });
  const { stdout } = await ultra(["run", "job.json", "--max-cost", "1"], scratch);
  expect(stdout).toContain("maxCost does not limit scripted/free");
  expect(stdout).toMatch(/rejected submissions \(1\):\n- work\/0 \(Do a\): 1 rejected/);
  expect(stdout).toMatch(/Compacted.*\n- work\/0 \(Do a\): 1 compaction/);
  const record = JSON.parse((await ultra(["show", "last", "--json"], scratch)).stdout);
  expect(record.phases[0].agents).toMatchObject([{ rejections: 1, compactions: 1, unpriced: true }]);
});

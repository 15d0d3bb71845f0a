import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { call } from "../support/model-server.ts";
import { eventually, parentCalling, pi, rpc, setUp, terminal } from "./harness.ts";

const slow = {
  name: "slow",
  phases: [
    { id: "first", kind: "single", step: { summary: "First", prompt: "First" } },
    { id: "second", kind: "single", step: { summary: "Second", prompt: "After {first.result}", tools: ["bash"] } },
  ],
};
const child = ({ prompt }) =>
  prompt.endsWith("First") ? "one" : call("bash", { command: "echo $$ > pid; exec sleep 600" });

async function sleeperOf(scratch) {
  const file = join(scratch.cwd, "pid");
  const pid = await vi.waitUntil(() => existsSync(file) && Number(readFileSync(file, "utf8")), { timeout: 60_000 });
  return { gone: () => eventually(() => expect(() => process.kill(pid, 0)).toThrow("ESRCH")) };
}

async function expectResumable({ server, scratch, children }) {
  server.script = () => "two";
  expect((await pi(scratch, "-p", "/ultra")).stdout).toMatch(/slow +cancelled/);
  expect((await pi(scratch, "-p", "/ultra resume")).stdout).toMatch(/^slow: completed.*1 reused/s);
  expect(children().filter(({ prompt }) => prompt.endsWith("First"))).toHaveLength(1);
}

test.each(["/reload", "/new", "/quit"])("%s in mid-run leaves a run to resume and no process", async (command) => {
  const parts = await setUp(child);
  parts.scratch.write("agent/ultra/workflows/slow.json", slow);
  const session = await terminal(parts.scratch);
  session.enter("/ultra run slow");
  const sleeper = await sleeperOf(parts.scratch);
  session.press("q");
  await session.shows("/ultra opens it");
  session.enter(command);
  if (command === "/quit") await session.exited();
  else {
    await session.shows(command === "/new" ? "New session" : /Reloaded/);
    session.enter("/ultra depth");
    expect(await session.shows("Depth is off")).not.toMatch(/stale|Ultra failed|\/ultra opens it/);
  }
  await sleeper.gone();
  await expectResumable(parts);
});

test.each(["SIGTERM", "SIGINT"])("so does %s during the model's run", async (signal) => {
  const parts = await setUp(parentCalling([{ spec: slow }], child));
  const client = rpc(parts.scratch);
  await client.prompt("Go");
  const sleeper = await sleeperOf(parts.scratch);
  client.child.kill(signal);
  await client.ended;
  await sleeper.gone();
  await expectResumable(parts);
});

test("memory is flat over 50 runs in one session", async () => {
  // A run that was kept would hold its megabyte of results.
  const bulk = (request) => `${request.prompt.slice(-1)} `.repeat(250_000);
  const { scratch } = await setUp(bulk);
  const step = { summary: "Talk {item}", prompt: "Talk {item}" };
  scratch.write("agent/ultra/workflows/bulky.json", {
    name: "bulky",
    phases: [{ id: "talk", kind: "fanout", over: [1, 2], step }],
    report: "{talk.completed | count}",
  });
  const runs = (count) => Array(count).fill("/ultra run bulky");
  const probe = join(import.meta.dirname, "heap-probe.js");
  const { stdout, stderr } = await pi(scratch, "-e", probe, "-p", ...runs(10), "/heap", ...runs(40), "/heap");
  const [early, late] = stderr
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(stdout.match(/^bulky: completed/gm)).toHaveLength(50);
  expect(late.bytes - early.bytes).toBeLessThan(5_000_000);
  expect(late.timers).toBeLessThanOrEqual(early.timers);
});

import { expect, test } from "vitest";
import { parentCalling, pi, rpc, setUp, single } from "./harness.ts";

async function withOwnWorkflow(script, settings) {
  const parts = await setUp(script, settings);
  parts.scratch.write("project/.pi/ultra/workflows/own.json", single("own", { prompt: "Go" }));
  return parts;
}

test("with nobody to ask, a project that holds only Ultra's folder is not trusted until it is approved", async () => {
  const { server, scratch, answers, children } = await withOwnWorkflow(parentCalling([{ name: "own" }]));
  expect(await pi(scratch, "-p", "/ultra run own")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("not trusted"),
  });
  await pi(scratch, "-p", "Go");
  expect(answers()[0]).toContain("until the user trusts it");
  expect(server.requests[0].system).not.toMatch(/Saved workflows.*\bown\b/);
  expect(children()).toEqual([]);
  await pi(scratch, "--approve", "-p", "Go");
  expect(answers()[0]).toMatch(/^own: completed/);
  expect(server.requests.at(-1).system).toMatch(/Saved workflows.*\bown\b/);
});

test("a run says so when it goes without the untrusted project's own workflow and settings", async () => {
  const { scratch, answers } = await setUp(parentCalling([{ name: "greet", args: { who: ["Ada"] } }]));
  scratch.write("project/.pi/ultra/workflows/greet.json", single("greet", { prompt: "Go" }));
  expect(await pi(scratch, "-p", "/ultra run greet Ada")).toMatchObject({
    status: 0,
    stderr: expect.stringContaining("not trusted"),
  });
  await pi(scratch, "-p", "Go");
  expect(answers()[0]).toMatch(/^greet: completed.*not trusted/s);
  expect((await pi(scratch, "--approve", "-p", "/ultra run greet")).stderr).toBe("");
});

test.each([
  ["Do not trust", 0, 2],
  ["Trust for this session", 2, 2],
  ["Trust always", 2, 0],
])("the person is asked once, and answers: %s", async (answer, requests, statusNextTime) => {
  const { scratch, children } = await withOwnWorkflow();
  const client = rpc(scratch);
  const first = client.prompt("/ultra run own");
  const { id, options } = await client.event(({ method }) => method === "select");
  client.write({ type: "extension_ui_response", id, value: options.find((option) => option.startsWith(answer)) });
  await first;
  await client.prompt("/ultra run own");
  expect(client.shown("select")).toHaveLength(1);
  expect(children()).toHaveLength(requests);
  expect((await pi(scratch, "-p", "/ultra run own")).status).toBe(statusNextTime);
});

test("a saved refusal is not asked about again", async () => {
  const { scratch } = await withOwnWorkflow();
  scratch.write("agent/trust.json", { [scratch.cwd]: false });
  const client = rpc(scratch);
  await client.prompt("/ultra run own");
  expect(client.shown("select")).toEqual([]);
  expect(client.shown("notify")[0].message).toContain("not trusted");
});

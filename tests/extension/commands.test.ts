import { expect, test } from "vitest";
import { HANG, UNAUTHORIZED } from "../support/model-server.ts";
import { createScratch } from "../support/pi.ts";
import { eventually, greet, isParent, PACKAGE, parentCalling, pi, rpc, setUp, single } from "./harness.ts";

const echo = ({ prompt }) => `<${prompt.split("\n").at(-1)}>`;

test("in print mode the whole report goes to standard output, and to the model's next turn", async () => {
  const long = "word ".repeat(60_000).trim();
  const { server, scratch } = await setUp((request) =>
    request.prompt.includes("Sum up") && !isParent(request) ? long : "Hi",
  );
  const { stdout, stderr, status } = await pi(scratch, "-p", "/ultra run greet Ada Bo tone=curt", "What came of it?");
  expect({ stderr, status }).toEqual({ stderr: "", status: 0 });
  expect(stdout).toMatch(/^greet: completed/);
  expect(stdout).toContain(long);
  expect(server.requests.filter(({ prompt }) => /Be curt to (Ada|Bo)$/.test(prompt))).toHaveLength(2);
  const [report, question] = server.requests.at(-1).messages.slice(-2);
  expect(report.text).toMatch(/^greet: completed.*were cut/s);
  expect(question.text).toBe("What came of it?");
});

test("in JSON mode every line is an event, and a run that did not complete exits with 1", async () => {
  const { scratch } = await setUp(({ prompt }) => (prompt.endsWith("Bo") ? UNAUTHORIZED : "Hi"));
  const { stdout, status } = await pi(
    scratch,
    "--mode",
    "json",
    '/ultra run greet {"who": ["Ada", "Bo"]}',
    "/ultra plan greet",
  );
  const events = stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(events.find(({ type }) => type === "message_end").message).toMatchObject({
    customType: "ultra-report",
    content: expect.stringMatching(/^greet: partial/),
    details: { view: { status: "partial", counts: { completed: 2, dropped: 1 } } },
  });
  expect(events.at(-1).entry).toMatchObject({
    customType: "ultra-note",
    data: { text: expect.stringContaining("hello") },
  });
  expect(status).toBe(1);
});

test("in RPC mode progress is a widget, and the run can be cancelled and resumed", async () => {
  const { server, scratch } = await setUp((request) => (request.prompt.endsWith("Bo") ? HANG : echo(request)));
  const client = rpc(scratch);
  const running = client.prompt("/ultra run greet Ada Bo");
  await eventually(() =>
    expect(client.shown("setWidget").at(-1).widgetLines.join("\n")).toMatch(/1 completed.*Greet Bo/s),
  );
  await client.prompt("/ultra cancel");
  await running;
  expect(client.shown("setWidget").at(-1).widgetLines).toBeUndefined();

  server.script = () => "Hi";
  await client.prompt("/ultra resume --explain");
  expect(client.shown("notify").at(-1).message).toMatch(/reuse +hello\/0.*continue +hello\/1/s);
  await client.prompt("/ultra resume");
  const { data } = await client.send({ type: "get_messages" });
  expect(data.messages.filter(({ role }) => role === "custom").map(({ content }) => content)).toEqual([
    expect.stringMatching(/^greet: cancelled.*To resume: \/ultra resume /s),
    expect.stringMatching(/^greet: completed.*1 reused/s),
  ]);
});

test("a run that reached a limit goes on when the limit is raised", async () => {
  const { scratch } = await setUp();
  const paused = await pi(scratch, "-p", "/ultra run greet --concurrency 1 Ada Bo --max-cost=0.001");
  expect(paused).toMatchObject({ status: 1, stdout: expect.stringMatching(/^greet: paused.*--max-cost/s) });
  expect((await pi(scratch, "-p", "/ultra resume last --max-cost 1")).stdout).toMatch(/^greet: completed/);
});

test("the list, a plan and a dry run ask no model", async () => {
  const { server, scratch } = await setUp();
  scratch.write("agent/ultra/workflows/torn.json", '{"name": "torn", ');
  const { stdout } = await pi(scratch, "-p", "/ultra", "/ultra plan greet Ada", "/ultra run greet Ada --dry-run");
  expect(stdout).toMatch(/greet +global +Greet some people.*torn +global +broken.*Greet Ada.*completed \(dry run\)/s);
  expect(server.requests).toEqual([]);
});

test("exec runs a workflow as typed, or has the model write one with the skill at hand", async () => {
  const spec = single("typed", { prompt: "Say --dry-run  twice" });
  const { server, scratch, answers } = await setUp(parentCalling([{ spec: greet, args: { who: ["Ada"] } }], echo));
  expect((await pi(scratch, "-p", `/ultra exec ${JSON.stringify(spec)}`)).stdout).toContain("<Say --dry-run  twice>");
  expect(await pi(scratch, "-p", "/ultra exec greet Ada")).toMatchObject({ stdout: "All done.\n", status: 0 });
  const [guide, task] = server.requests.find(isParent).messages.slice(-2);
  expect(guide.text).toContain("# Writing Ultra workflows");
  expect(task.text).toMatch(/run_workflow.*greet Ada$/s);
  expect(answers()[0]).toMatch(/^greet: completed/);
});

test("each mistake gets a clear message and exit 2, with no request", async () => {
  const { server, scratch } = await setUp();
  scratch.write("project/torn.json", { name: "torn", phases: [] });
  const mistakes = {
    "/ultra frobnicate": 'has no "frobnicate"',
    "/ultra run": "Usage: /ultra run NAME",
    "/ultra run gret": "Did you mean",
    "/ultra run greet": "`who` is missing.\n\ngreet takes:\n  who=…  (required)",
    "/ultra plan greet tone=loud": "`tone` does not fit",
    '/ultra plan greet {"whom": []}': "no parameter `whom`",
    "/ultra run greet Ada --dryrun": "--dryrun is not an option",
    "/ultra run greet Ada --concurrency none": '--concurrency must be "auto" or a whole number',
    "/ultra run greet Ada --max-cost": "--max-cost needs a value",
    "/ultra run missing.json": "Cannot read",
    "/ultra run torn.json": "torn.json:3:",
    "/ultra exec": "Usage: /ultra exec",
    "/ultra cancel": "No workflow is running",
    "/ultra depth bottomless": '"bottomless" is not a depth',
  };
  const { stdout, stderr, status } = await pi(scratch, "-p", ...Object.keys(mistakes));
  for (const message of Object.values(mistakes)) expect(stderr).toContain(message);
  expect({ stdout, status, requests: server.requests }).toEqual({ stdout: "", status: 2, requests: [] });
});

test("a bad setting is named at the start, refuses runs, and can be fixed without a restart", async () => {
  const { scratch, children } = await setUp(undefined, { ultra: { concurrency: 0 } });
  const client = rpc(scratch);
  await client.prompt("/ultra run greet Ada");
  expect(client.shown("notify").map(({ notifyType, message }) => [notifyType, message])).toEqual([
    ["warning", expect.stringContaining("ultra.concurrency must be")],
    ["error", expect.stringContaining("ultra.concurrency must be")],
  ]);
  scratch.configure({ packages: [PACKAGE] });
  await client.prompt("/ultra run greet Ada");
  expect(children()).toHaveLength(2);
});

test("with no model configured, a run says so", async ({ onTestFinished }) => {
  const scratch = createScratch(undefined, { packages: [PACKAGE] });
  onTestFinished(scratch.remove);
  const client = rpc(scratch);
  await client.prompt("/ultra run research why");
  await client.prompt("/ultra exec find out why");
  expect(client.shown("notify").map(({ message }) => message)).toEqual([
    expect.stringContaining("No model is configured"),
    expect.stringContaining("No model is configured"),
  ]);
});

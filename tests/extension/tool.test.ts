import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { HANG, UNAUTHORIZED } from "../support/model-server.ts";
import { ANSWER_COST } from "../support/pi.ts";
import { eventually, greet, isParent, parentCalling, pi, rpc, setUp, single } from "./harness.ts";

const echo = ({ prompt }) => `<${prompt.split("\n").at(-1)}>`;

test("the model runs a saved and an inline workflow, also given as JSON text, and reads the results", async () => {
  const inputs = [
    { name: "greet", args: { who: ["Ada", "Bo"] }, spec: "{}", resume: false },
    { spec: greet, args: { who: ["Cy"] }, name: "", resume: null },
    { spec: JSON.stringify(greet), args: '{"who":["Di"],"tone":"curt"}' },
  ];
  const { scratch, answers, children } = await setUp(parentCalling(inputs, echo));
  expect(await pi(scratch, "-p", "A private remark")).toMatchObject({ stdout: "All done.\n", stderr: "", status: 0 });
  const [saved, inline, asText] = answers();
  expect(saved).toMatch(/^greet: completed .*\n.*3 completed, 0 dropped/);
  expect(saved).toMatch(/<Be warm to Ada>.*<Be warm to Bo>/);
  expect(inline).toContain("<Be warm to Cy>");
  expect(asText).toContain("<Be curt to Di>");
  expect(children()).toHaveLength(7);
  expect(JSON.stringify(children().map(({ body }) => body))).not.toMatch(
    /A private remark|run_workflow|ultra-workflows/,
  );
});

test("faults come back as errors that can be fixed in one try, with nothing spent", async () => {
  const broken = {
    name: "broken",
    phases: [
      { id: "a", kind: "single", step: { summary: "A", prompt: "A", tools: ["raed"] } },
      { id: "b", kind: "single", tools: ["read"], step: { summary: "B", prompt: "{a.resuls}" } },
    ],
  };
  const inputs = [
    { spec: broken },
    { spec: '{"name": "cut' },
    { name: "gret" },
    { name: "greet" },
    { name: "greet", spec: greet },
    { name: "greet", args: "Ada" },
    { name: "greet", args: { who: ["Ada"] }, dry_run: true },
    { resume: "nothing" },
  ];
  const { scratch, answers, children } = await setUp(parentCalling(inputs));
  const { stdout } = await pi(scratch, "--mode", "json", "Go");
  expect(answers()).toEqual([
    expect.stringMatching(/3 errors.*raed.*read.*tools.*step.*resuls.*result/s),
    expect.stringContaining("<inline>:1:"),
    expect.stringContaining('Did you mean "greet"?'),
    expect.stringMatching(/`who` is missing.*Greet some people.*who \(required\).*tone: .*curt/s),
    expect.stringContaining("exactly one of"),
    expect.stringContaining("args must be a JSON object"),
    expect.stringContaining("Unknown parameters: dry_run"),
    expect.stringMatching(/no run/i),
  ]);
  const ends = stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))
    .filter(({ type }) => type === "tool_execution_end");
  expect(ends.map(({ isError }) => isError)).toEqual(inputs.map(() => true));
  expect(children()).toEqual([]);
});

test("a dry run asks no model, says that it is made up, and brings the warnings", async () => {
  const { return: _, ...careless } = greet;
  const { scratch, answers, children } = await setUp(
    parentCalling([{ spec: careless, args: { who: ["Ada"] }, dryRun: true }]),
  );
  await pi(scratch, "-p", "Go");
  expect(answers()[0]).toMatch(/^greet: completed \(dry run\).*made up.*1 warning.*failures/s);
  expect(children()).toEqual([]);
});

test("a long report is cut to 16 KB, and the path leads to the whole", async () => {
  const long = "word ".repeat(20_000).trim();
  const { scratch, answers } = await setUp(parentCalling([{ spec: single("long", { prompt: "Talk" }) }], () => long));
  await pi(scratch, "-p", "Go");
  const [answer] = answers();
  expect(Buffer.byteLength(answer)).toBeLessThanOrEqual(16_000);
  expect(answer).toContain("bytes of the report were cut");
  expect(JSON.parse(readFileSync(answer.match(/Full record: (.*)/)[1], "utf8")).value).toEqual([long]);
});

test("a resume redoes only what was dropped, and each request counts once in Pi's totals", async () => {
  let refusals = 1;
  const child = (request) => (request.prompt.endsWith("to Bo") && refusals-- > 0 ? UNAUTHORIZED : echo(request));
  const inputs = [
    { name: "greet", args: { who: ["Ada", "Bo"] } },
    { resume: "last", args: "{}" },
  ];
  const { server, scratch, answers, children } = await setUp(parentCalling(inputs, child));
  const client = rpc(scratch);
  await client.prompt("Go");
  await client.event(({ type }) => type === "agent_settled");
  expect(answers()[0]).toMatch(/^greet: partial.*Dropped.*Greet Bo.*auth.*To resume.*Report/s);
  expect(answers()[1]).toMatch(/^greet: completed.*1 reused/s);
  expect(children().filter(({ prompt }) => prompt.endsWith("to Ada"))).toHaveLength(1);

  const answered = server.requests.length - 1;
  const { data } = await client.send({ type: "get_session_stats" });
  expect(data.cost).toBeCloseTo(answered * ANSWER_COST, 8);
  expect(data.tokens.total).toBe(answered * 110);
});

test("an RPC client sees progress, and its abort cancels the run", async () => {
  const { scratch } = await setUp(parentCalling([{ name: "greet", args: { who: ["Ada"] } }], () => HANG));
  const client = rpc(scratch);
  await client.prompt("Go");
  await eventually(() => {
    const update = client.events.findLast(({ type }) => type === "tool_execution_update");
    expect(update.partialResult.content[0].text).toMatch(/ultra greet {2}running.*Greet Ada/s);
  });
  await client.send({ type: "abort" });
  const end = await client.event(({ type }) => type === "tool_execution_end");
  expect(end.isError).toBe(true);
  expect(end.result.content[0].text).toMatch(/^greet: cancelled.*To resume/s);
});

test("children reach a provider that another extension registered, on the parent's current model", async () => {
  const { server, scratch, answers, children } = await setUp(
    parentCalling([{ spec: single("one", { prompt: "Hi" }) }]),
  );
  const model = { id: "lent", name: "Lent", reasoning: false, input: ["text"], contextWindow: 99_000, maxTokens: 999 };
  const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  const provider = {
    baseUrl: server.url,
    apiKey: "other-key",
    api: "openai-completions",
    models: [{ ...model, cost }],
  };
  scratch.write(
    "agent/extensions/other.js",
    `export default (pi) => pi.registerProvider("other", ${JSON.stringify(provider)});`,
  );
  const client = rpc(scratch);
  await client.send({ type: "set_model", provider: "other", modelId: "lent" });
  await client.prompt("Go");
  await client.event(({ type }) => type === "agent_settled");
  expect(answers()[0]).toMatch(/^one: completed/);
  expect(children()).toMatchObject([{ model: "lent", headers: { authorization: "Bearer other-key" } }]);
  expect(server.requests.find(isParent).system).toContain("default = other/lent (off)");
});

test("other extensions see honest annotations, and cannot call the tool", async () => {
  const { scratch } = await setUp();
  scratch.write(
    "agent/extensions/look.js",
    `export default (pi) => pi.registerCommand("look", {
      handler: () => console.error(JSON.stringify(pi.getAllTools().find(({ name }) => name === "run_workflow"))) });`,
  );
  expect(JSON.parse((await pi(scratch, "-p", "/look")).stderr)).toMatchObject({
    exposure: "model-only",
    annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: false, openWorldHint: true },
  });
});

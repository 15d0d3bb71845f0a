import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { startUltra, ultra } from "../support/cli.ts";
import {
  call,
  HANG,
  OVERFLOW,
  QUOTA_SPENT,
  RATE_LIMITED,
  SERVER_ERROR,
  startModelServer,
  UNAUTHORIZED,
} from "../support/model-server.ts";
import { ANSWER_COST, createScratch } from "../support/pi.ts";
import { extension, provider } from "./sources.ts";

const COUNT = { type: "object", required: ["count"], properties: { count: { type: "integer" } } };
const itemOf = ({ prompt }) => prompt.split(" ").at(-1);

async function setUp(over, script, step = {}, settings = {}) {
  const server = await startModelServer(script);
  const scratch = createScratch(server, { ultra: settings });
  onTestFinished(() => server.close().then(scratch.remove));
  const phase = {
    id: "work",
    kind: "fanout",
    over,
    concurrency: 1,
    step: { summary: "{item}", prompt: "Do {item}", ...step },
  };
  scratch.write("project/job.json", { name: "job", phases: [phase] });
  const json = async (ended) => {
    const { status, stdout, stderr } = await ended;
    expect(stdout, stderr).not.toBe("");
    return { exit: status, ...JSON.parse(stdout) };
  };
  return {
    server,
    scratch,
    json,
    begin: () => startUltra(["run", "job.json", "--json"], scratch),
    run: () => json(ultra(["run", "job.json", "--json"], scratch)),
    resume: () => json(ultra(["resume", "last", "--json"], scratch)),
  };
}

describe("ultra run", () => {
  it("gives each way of failing its code, and never a value", async () => {
    const ways = {
      fine: [{ submit: { count: 1 } }],
      refused: [UNAUTHORIZED, "auth"],
      broken: [SERVER_ERROR, "transport"],
      severed: [{ submit: { count: 1 }, drop: true }, "transport"],
      empty: [{}, "missing-output"],
      cut: [{ submit: { count: 1 }, cutOff: true }, "missing-output"],
      overflowing: [OVERFLOW, "session"],
      invalid: [{ submit: { count: "1" } }, "schema"],
      looping: [call("ls", {}), "session"],
    };
    const items = Object.keys(ways);
    const { run } = await setUp(items, (request) => ways[itemOf(request)][0], { schema: COUNT }, { maxTurns: 6 });
    const { exit, status, value, phases } = await run();
    expect({ exit, status }).toEqual({ exit: 1, status: "partial" });
    expect(value).toEqual(items.map((item) => (item === "fine" ? { count: 1 } : null)));
    expect(phases[0].failures).toMatchObject(items.slice(1).map((item) => ({ item, code: ways[item][1] })));
  });

  it("uses a provider that an extension registers", async () => {
    const { run, scratch, server } = await setUp(["a"], ({ model }) => model, { model: "lab/own" });
    scratch.write("agent/extensions/lab.ts", extension(provider(server.url)));
    expect(await run()).toMatchObject({ exit: 0, value: ["own"] });
  });

  it.each(["variable", "setting"])("goes through the proxy in a %s", async (way) => {
    const { run, scratch, server } = await setUp(["a"], () => "Done.");
    const tunnels = [];
    const proxy = createServer().on("connect", ({ url }, socket) => {
      tunnels.push(url);
      socket.write("HTTP/1.1 200 OK\r\n\r\n");
      const onward = connect(Number(new URL(server.url).port), "127.0.0.1");
      for (const end of [socket, onward]) end.on("error", () => {});
      socket.pipe(onward).pipe(socket);
    });
    await once(proxy.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void proxy.close());
    const address = `http://127.0.0.1:${proxy.address().port}`;
    if (way === "variable") scratch.env.HTTP_PROXY = address;
    else scratch.configure({ httpProxy: address });
    expect(await run()).toMatchObject({ exit: 0, value: ["Done."] });
    expect(tunnels).toEqual([new URL(server.url).host]);
  });

  it("asks the decision model for effort, and keeps its choice on a resume", async () => {
    const step = { model: "thinker", thinkingLevel: "auto" };
    const { run, resume, server } = await setUp(["a"], () => QUOTA_SPENT, step, { effortModel: "scripted/decider" });
    server.decide = () => ({ task0: "minimal" });
    await run();
    server.script = ({ effort }) => effort;
    expect((await resume()).value).toEqual(["minimal"]);
    expect(server.decisions).toHaveLength(1);
  });
});

describe("a run that stops half way", () => {
  const step = { tools: ["bash"] };
  const items = ["a", "b", "c"];
  /** Each child appends its item to a file and then answers. The second is stopped in between. */
  const stoppingWith = (stop) => (request) => {
    const item = itemOf(request);
    if (request.turn === 1) return call("bash", { command: `printf ${item} >> log` });
    return (item === "b" && stop) || `Did ${item}`;
  };

  async function expectResumeToFinish({ server, scratch, resume }) {
    server.script = stoppingWith(undefined);
    server.requests.length = 0;
    const { exit, value, usage } = await resume();
    expect({ exit, value }).toEqual({ exit: 0, value: ["Did a", "Did b", "Did c"] });
    expect(server.requests.map((request) => itemOf(request) + request.turn)).toEqual(["b2", "c1", "c2"]);
    expect(readFileSync(join(scratch.cwd, "log"), "utf8")).toBe("abc");
    expect(usage.cost).toBeCloseTo(6 * ANSWER_COST, 9);
  }

  it("by Ctrl-C is cancelled, and goes on from the child's transcript", async () => {
    const setup = await setUp(items, stoppingWith(HANG), step);
    const { child, ended } = setup.begin();
    await setup.server.received(4);
    child.kill("SIGINT");
    expect(await setup.json(ended)).toMatchObject({ exit: 1, status: "cancelled" });
    await expectResumeToFinish(setup);
  });

  it("by kill -9 goes on from the child's transcript", async () => {
    const setup = await setUp(items, stoppingWith(HANG), step);
    const { child, ended } = setup.begin();
    await setup.server.received(4);
    child.kill("SIGKILL");
    await ended;
    await expectResumeToFinish(setup);
  });

  it.each([
    ["a spent quota", QUOTA_SPENT],
    ["a lasting rate limit", RATE_LIMITED],
  ])("at %s is paused, drops nothing, and starts no more", async (_, reply) => {
    const setup = await setUp(items, stoppingWith(reply), step);
    const paused = await setup.run();
    expect(paused).toMatchObject({ exit: 1, status: "paused", phases: [{ failures: [] }] });
    expect(paused.reason).toContain(reply.message);
    expect(setup.server.requests.map(itemOf)).not.toContain("c");
    await expectResumeToFinish(setup);
  });
});

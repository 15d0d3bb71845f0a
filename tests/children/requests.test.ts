import { readFileSync } from "node:fs";
import { describe, expect, it, vi } from "vitest";
import { call, HANG, OVERFLOW, QUOTA_SPENT, RATE_LIMITED, SERVER_ERROR, turns } from "../support/model-server.ts";
import { ANSWER_COST, CATALOGUE_MODELS } from "../support/pi.ts";
import { atOnce } from "../support/rate-limits.ts";
import { jobFor, setUp } from "./harness.ts";

const many = (run, count, assignment = {}) =>
  Promise.all(
    Array.from({ length: count }, (_, n) => run({ ...assignment, job: { id: `work/${n}`, prompt: `Item ${n}.` } })),
  );
const statuses = (outcomes) => [...new Set(outcomes.map(({ status }) => status))];
const waits = (activity) => activity.filter(({ type, reason }) => type === "waiting" && reason);
const limitedFor = (time) => ({ ...RATE_LIMITED, headers: { "retry-after-ms": String(time) } });
const LONG = { text: "word ".repeat(20_000), ...call("ls", {}) };

describe("the gate", () => {
  it("lets 8 requests through at first, and says that the others wait", async () => {
    const { promise: hold, resolve: release } = Promise.withResolvers();
    const { run, server, activity } = await setUp(() => hold.then(() => "Done."));
    const outcomes = many(run, 12);
    await server.received(8);
    await vi.waitUntil(() => waits(activity).length === 4, 20_000);
    expect([server.requests.length, waits(activity)[0].reason]).toEqual([8, "a free slot at scripted/plain"]);
    release();
    expect(statuses(await outcomes)).toEqual(["completed"]);
    expect(activity.filter(({ type, reason }) => type === "waiting" && !reason)).toHaveLength(4);
  });

  it("gets all work through a provider that admits two at once", async () => {
    const { run, server } = await setUp(() => ({ text: "Done.", hold: new Promise((done) => setTimeout(done, 20)) }), {
      pi: { retry: { baseDelayMs: 100 } },
    });
    server.limit = atOnce(2);
    expect(statuses(await many(run, 24))).toEqual(["completed"]);
    expect(server.limited).toBeLessThan(16);
  });

  it.each(Object.keys(CATALOGUE_MODELS))(
    "holds a later child for the wait that %s named to an earlier one",
    async (api) => {
      const arrivals = [];
      const { run, activity } = await setUp(() => (arrivals.push(Date.now()) === 1 ? limitedFor(300) : "Done."), {
        api,
        pi: { retry: { enabled: false } },
      });
      const first = run();
      await vi.waitUntil(() => waits(activity).length > 0, { timeout: 20_000, interval: 1 });
      expect(statuses([await run({ job: { id: "work/1" } }), await first])).toEqual(["completed"]);
      expect(arrivals[1] - arrivals[0]).toBeGreaterThanOrEqual(300);
      expect(waits(activity)[0]).toMatchObject({
        reason: `the rate limit at ${CATALOGUE_MODELS[api]}`,
        until: expect.any(Number),
      });
    },
  );

  it("holds no other model, and lets a waiting child be stopped", async () => {
    const { run, activity } = await setUp(({ model }) => (model === "plain" ? limitedFor(300_000) : "Done."));
    const controller = new AbortController();
    const held = run({ signal: controller.signal });
    await vi.waitUntil(() => waits(activity).length > 0, 20_000);
    expect((await run({ model: "quick", job: { id: "work/1" } })).result).toBe("Done.");
    controller.abort();
    expect(await held).toMatchObject({ status: "interrupted" });
  });

  it.each([
    ["a limit that lasts", RATE_LIMITED, 8 + 3],
    ["a spent quota", QUOTA_SPENT, 8],
    ["a wait past maxWait", limitedFor(5000), 8],
  ])("asks for all children together, and pauses them on %s", async (_, reply, most) => {
    const { run, server } = await setUp(() => reply, { limits: { maxWait: 4000 } });
    expect((await many(run, 24)).filter(({ pause }) => pause)).toHaveLength(24);
    expect(server.requests.length).toBeLessThanOrEqual(most);
  });

  it("lets one item that always fails be dropped alone", async () => {
    const { run, server } = await setUp(({ prompt }) => (prompt.includes("Item 3.") ? SERVER_ERROR : "Done."));
    const outcomes = await many(run, 12);
    expect(outcomes.flatMap(({ status }, n) => (status === "completed" ? [] : n))).toEqual([3]);
    expect(server.requests).toHaveLength(11 + 4);
  });
});

describe("a pause", () => {
  it("from the turn that reaches a limit lets no other request start", async () => {
    const script = turns(call("ls", {}), "Three.");
    const { run, server, children, activity } = await setUp(script, { limits: { concurrency: 1 } });
    activity.push = (one) => one.type === "turn" && children.pause("Enough.");
    expect(await many(run, 3)).toMatchObject(Array(3).fill({ status: "interrupted", pause: "Enough." }));
    expect(server.requests).toHaveLength(1);
  });

  it("lets a request in flight finish, and keeps its result", async () => {
    const { run, children } = await setUp(() => {
      children.pause("Enough.");
      return "Three.";
    });
    expect((await run()).result).toBe("Three.");
  });

  it("ends a backoff", async () => {
    const { run, children, activity } = await setUp(() => SERVER_ERROR, { pi: { retry: { baseDelayMs: 600_000 } } });
    const outcome = run();
    await vi.waitUntil(() => waits(activity).length > 0, 20_000);
    children.pause("Enough.");
    expect(await outcome).toMatchObject({ pause: "Enough." });
  });
});

describe("a provider that goes silent", () => {
  it.each(Object.keys(CATALOGUE_MODELS))("is given up on though %s sends keep-alives", async (api) => {
    const { run } = await setUp(() => ({ hold: HANG.hold, keepAlive: true }), { api, pi: { httpIdleTimeoutMs: 200 } });
    expect((await run()).problem).toMatchObject({
      code: "transport",
      accountWide: true,
      message: expect.stringContaining("no output"),
    });
  });

  it("is not waited for anew with each retry", async () => {
    const { run, server } = await setUp(() => HANG.hold, {
      pi: { httpIdleTimeoutMs: 200, retry: { baseDelayMs: 1, maxRetries: 50 } },
    });
    expect((await run()).problem).toMatchObject({ code: "transport", retryable: true });
    expect(server.requests.length).toBeLessThanOrEqual(3);
  });
});

describe("a login that cannot be renewed", () => {
  const files = (url) => ({
    "agent/auth.json": { login: { type: "oauth", access: "old", refresh: "old", expires: 0 } },
    "agent/extensions/login.js": `export default (pi) => pi.registerProvider("login", {
      baseUrl: "${url}", api: "openai-completions",
      models: [{ id: "m", name: "m", input: ["text"], contextWindow: 100000, maxTokens: 1000, cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 } }],
      oauth: { name: "Login", login() {}, getApiKey: ({ access }) => access, async refreshToken() {
        const { status } = await fetch("${url}/chat/completions", { method: "POST", body: '{"model":"token","messages":[]}' });
        if (status !== 200) throw new Error("The token endpoint answered " + status);
        return { access: "new", refresh: "new", expires: Date.now() + 3600000 };
      } },
    });`,
  });

  it.each([
    [400, "auth", 8],
    [503, "transport", 8 + 3],
  ])("is not tried by every child after a %i", async (status, code, most) => {
    const { run, server } = await setUp(() => ({ status }), { files });
    const outcomes = await many(run, 24, { model: "login/m" });
    expect(outcomes).toMatchObject(Array(24).fill({ problem: { code, accountWide: true } }));
    expect(server.requests.length).toBeLessThanOrEqual(most);
  });

  it("is tried again when the token endpoint was only down", async () => {
    const replies = [{ status: 503 }];
    const { run } = await setUp(() => replies.shift() ?? "Three.", { files });
    expect((await run({ model: "login/m" })).result).toBe("Three.");
  });
});

it("a virtual model's router may send a retry to another model", async () => {
  const router = `export default (pi) => pi.registerVirtualModel({ provider: "router", id: "auto", name: "Auto",
    route: ({ reason }, ctx) => ({ model: ctx.modelRegistry.find("scripted", reason === "retry" ? "quick" : "plain"), thinkingLevel: "off" }) });`;
  const { run, server } = await setUp(({ model }) => (model === "plain" ? SERVER_ERROR : "Three."), {
    files: { "agent/extensions/router.js": router },
  });
  expect((await run({ model: "router/auto" })).result).toBe("Three.");
  expect(server.requests.map(({ model }) => model)).toEqual(["plain", "quick"]);
});

it("a child that the provider dropped goes on from its transcript, and is told so", async () => {
  const { run, server } = await setUp(turns(call("ls", {}), SERVER_ERROR));
  expect((await run()).problem.accountWide).toBe(true);
  server.script = () => "Three.";
  expect(await run({ resume: true })).toMatchObject({ result: "Three.", turns: 2 });
  expect(server.requests.at(-1)).toMatchObject({
    toolResults: [expect.any(String)],
    last: expect.stringContaining("failed request"),
  });
});

describe("compaction", () => {
  /** Three long turns, an overflow, and then `after`. */
  const overflowing = (summarise, after = () => "Three.") => {
    let hasOverflowed = false;
    return ({ tools, turn }) => {
      if (tools.length === 0) return summarise();
      if (hasOverflowed) return after();
      hasOverflowed = turn > 3;
      return hasOverflowed ? OVERFLOW : { ...LONG, text: undefined, thinking: LONG.text };
    };
  };

  it("is counted, waits like any request, and leaves the assignment in place, also on a resume", async () => {
    const summaries = [limitedFor(20)];
    const { run, server } = await setUp(
      overflowing(
        () => summaries.shift() ?? "A summary.",
        () => ({ status: 400 }),
      ),
    );
    expect(await run()).toMatchObject({ status: "dropped", compactions: 1 });
    server.script = () => "Three.";
    expect(await run({ resume: true })).toMatchObject({ result: "Three.", compactions: 1 });
    for (const { messages } of server.requests.slice(-2)) {
      expect(messages.slice(1, 3)).toMatchObject([
        { text: server.requests[0].prompt },
        { text: expect.stringContaining("A summary.") },
      ]);
    }
  });

  it("that meets a spent quota pauses the child, and does not drop it as too large", async () => {
    const { run } = await setUp(overflowing(() => QUOTA_SPENT));
    expect(await run()).toMatchObject({ pause: expect.stringContaining("quota") });
  });
});

describe("usage", () => {
  it.each([[{ input: "many", output: "few" }], [{ input: null, output: null }], [{ input: -5, output: {} }]])(
    "is estimated from %j",
    async (usage) => {
      const { run } = await setUp(() => ({ text: "Three.", usage }));
      const { input, output, cost } = (await run()).usage;
      expect(input).toBeGreaterThan(100);
      expect(cost).toBeCloseTo((input * 10 + output * 100) / 1e6, 9);
    },
  );

  it("is read from numbers that came as text", async () => {
    const { run } = await setUp(() => ({ text: "Three.", usage: { input: "100", output: "10" } }));
    expect((await run()).usage).toMatchObject({ input: 100, output: 10, cost: expect.closeTo(ANSWER_COST, 9) });
  });

  it("includes an attempt that failed", async () => {
    const replies = [{ stop: "MALFORMED_FUNCTION_CALL" }, "Three."];
    const { run } = await setUp(() => replies.shift(), { api: "gemini" });
    expect(await run()).toMatchObject({ result: "Three.", turns: 1, usage: { input: 200 } });
  });

  it.each([
    ["free", 1, true],
    ["free", undefined, undefined],
    ["plain", 1, undefined],
  ])("of %s under a maxCost of %s is marked as unpriced: %s", async (model, maxCost, unpriced) => {
    const { run } = await setUp(undefined, { limits: { maxCost } });
    expect((await run({ model })).unpriced).toBe(unpriced);
  });

  it("of the decision model is reported, and it is not asked again once its quota is spent", async () => {
    const { server, children, resolve } = await setUp(undefined, { settings: { effortModel: "scripted/decider" } });
    const batch = [{ job: jobFor(), route: await resolve({ model: "thinker", thinkingLevel: "auto" }) }];
    const spent = [];
    const choose = () =>
      children.chooseEffort(batch, new AbortController().signal, (model, { input }) => spent.push([model, input]));
    server.decide = () => ({ task0: "low" });
    expect([await choose(), spent]).toEqual([["low"], [["scripted/decider", 100]]]);
    server.decide = () => 402;
    expect([await choose(), await choose(), server.decisions.length]).toEqual([[undefined], [undefined], 2]);
  });
});

it("what a child read stays in its session, and out of its outcome", async () => {
  const secret = "TOKEN=MADE_UP";
  const script = turns(
    call("read", { path: ".env" }),
    { thinking: secret, ...call("grep", { pattern: secret, path: secret }) },
    { status: 400 },
  );
  const { run } = await setUp(script, { files: { "project/.env": secret } });
  const outcome = await run();
  expect(JSON.stringify(outcome)).not.toContain(secret);
  expect(outcome.problem.transcriptTail).toMatch(
    /tool: read returned \(13 characters\)\ntool: grep was called\ntool: grep failed/,
  );
  expect(readFileSync(outcome.sessionFile, "utf8")).toContain(secret);
});

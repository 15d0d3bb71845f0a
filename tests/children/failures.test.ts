import { describe, expect, it } from "vitest";
import {
  call,
  OVERFLOW,
  QUOTA_SPENT,
  RATE_LIMITED,
  SERVER_ERROR,
  turns,
  UNAUTHORIZED,
} from "../support/model-server.ts";
import { setUp } from "./harness.ts";

describe("a provider's failure", () => {
  it.each([
    ["401", UNAUTHORIZED, "auth", false, 1],
    ["403", { status: 403, message: "No access to this model" }, "auth", false, 1],
    ["500", SERVER_ERROR, "transport", true, 4],
    ["a dropped stream", { text: "Three", drop: true }, "transport", true, 4],
    ["a bad request", { status: 400, message: "messages.401: thinking budget is too small" }, "transport", false, 1],
    ["a context overflow", OVERFLOW, "session", false, 1],
  ])("drops the child on %s", async (_, reply, code, retryable, requests) => {
    const { run, server } = await setUp(() => reply);
    const outcome = await run();
    expect(outcome).toMatchObject({ status: "dropped", problem: { code, retryable }, attempts: 1, turns: 0 });
    expect(outcome.problem.message).toContain(reply.message ?? "terminated");
    expect(server.requests).toHaveLength(requests);
  });

  it.each([
    ["a lasting rate limit", RATE_LIMITED, /rate limit at scripted/, 4],
    ["a spent quota", QUOTA_SPENT, /quota at scripted/, 1],
    ["an empty account", { status: 400, message: "Your credit balance is too low" }, /quota/, 1],
    ["a demand for payment", { status: 402, message: "Pay first" }, /quota/, 1],
  ])("pauses on %s", async (_, reply, pause, requests) => {
    const { run, server } = await setUp(() => reply);
    expect(await run()).toMatchObject({ status: "interrupted", pause: expect.stringMatching(pause) });
    expect(server.requests).toHaveLength(requests);
  });

  it("is only a retry when it passes", async () => {
    const replies = [RATE_LIMITED, SERVER_ERROR, { text: "Thr", drop: true }, "Three."];
    const { run, activity } = await setUp(() => replies.shift());
    expect(await run()).toMatchObject({ result: "Three.", attempts: 1, turns: 1 });
    expect(activity.filter(({ type }) => type === "retry")).toHaveLength(3);
  });

  it("keeps what was spent before it, and bounded evidence", async () => {
    const { run } = await setUp(turns(call("read", { path: "big" }), { ...SERVER_ERROR, message: "x".repeat(9000) }), {
      files: { "project/big": "line\n".repeat(1500) },
    });
    const { problem, usage } = await run();
    expect(usage.input).toBe(100);
    expect(problem.message.length).toBeLessThanOrEqual(1000);
    expect(problem.transcriptTail.length).toBeLessThanOrEqual(2000);
  });
});

describe("a child that cannot go on", () => {
  it("is stopped at maxTurns", async () => {
    const { run, server } = await setUp(() => call("ls", {}), { settings: { maxTurns: 7 } });
    expect(await run()).toMatchObject({
      turns: 7,
      problem: { code: "session", message: expect.stringContaining("maxTurns") },
    });
    expect(server.requests).toHaveLength(7);
  });

  it("may answer in its last turn", async () => {
    const { run } = await setUp(turns(call("ls", {}), "Three."), { settings: { maxTurns: 2 } });
    expect((await run()).result).toBe("Three.");
  });

  it("is not sent a prompt that cannot fit", async () => {
    const { run, server } = await setUp();
    expect(await run({ model: "narrow", job: { prompt: "word ".repeat(8000) } })).toMatchObject({
      attempts: 0,
      problem: { code: "session", retryable: false, message: expect.stringMatching(/takes 8000.*chunk/) },
    });
    expect(server.requests).toEqual([]);
  });

  it("is compacted once on overflow, and the summary is counted", async () => {
    let hasOverflowed = false;
    const { run, server } = await setUp(({ tools, turn }) => {
      if (tools.length === 0) return "A summary.";
      if (hasOverflowed) return "Three.";
      if (turn < 4) return { text: "word ".repeat(20_000), ...call("ls", {}) };
      hasOverflowed = true;
      return OVERFLOW;
    });
    const { result, usage } = await run();
    expect(result).toBe("Three.");
    expect(server.requests.some(({ tools }) => tools.length === 0)).toBe(true);
    expect(usage.input).toBe(100 * (server.requests.length - 1));
  });
});

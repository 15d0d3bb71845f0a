import { existsSync } from "node:fs";
import { describe, expect, it, vi } from "vitest";
import { call, HANG, SERVER_ERROR, turns } from "../support/model-server.ts";
import { COUNT, setUp } from "./harness.ts";

describe("aborting", () => {
  it("sends nothing when it comes first", async () => {
    const { run, server } = await setUp();
    expect(await run({ signal: AbortSignal.abort() })).toMatchObject({ status: "interrupted", attempts: 0 });
    expect(server.requests).toEqual([]);
  });

  it("ends a stream", async () => {
    const { run, server } = await setUp(() => HANG);
    const stop = new AbortController();
    const outcome = run({ signal: stop.signal });
    await server.received(1);
    stop.abort();
    expect(await outcome).toEqual(expect.not.objectContaining({ pause: expect.anything() }));
    expect((await outcome).status).toBe("interrupted");
  });

  it("ends the wait before a retry", async () => {
    const { run, server, activity } = await setUp(() => SERVER_ERROR, { pi: { retry: { baseDelayMs: 600_000 } } });
    const stop = new AbortController();
    const outcome = run({ signal: stop.signal });
    await vi.waitUntil(() => activity.some(({ type }) => type === "retry"), 60_000);
    stop.abort();
    expect((await outcome).status).toBe("interrupted");
    expect(server.requests).toHaveLength(1);
  });

  it("is not lost while the prompt is being prepared", async () => {
    const stop = new AbortController();
    globalThis.onPreparing = () => stop.abort();
    const slow = `export default (pi) => {
      pi.registerTool({ name: "slow", label: "", description: "", parameters: { type: "object" }, execute() {} });
      pi.on("before_agent_start", () => void globalThis.onPreparing());
    };`;
    const { run, server } = await setUp(() => HANG, { files: { "agent/extensions/slow.js": slow } });
    expect((await run({ tools: ["slow"], signal: stop.signal })).status).toBe("interrupted");
    expect(server.requests).toEqual([]);
  });

  it("leaves behind a tool that ignores it", async () => {
    const stuck = `export default (pi) => pi.registerTool({
      name: "stuck", label: "", description: "", parameters: { type: "object" }, execute: () => new Promise(() => {}) });`;
    const { run, activity } = await setUp(() => call("stuck", {}), { files: { "agent/extensions/stuck.js": stuck } });
    const stop = new AbortController();
    const outcome = run({ tools: ["stuck"], signal: stop.signal });
    await vi.waitUntil(() => activity.some(({ tool }) => tool === "stuck"), 60_000);
    stop.abort();
    expect((await outcome).status).toBe("interrupted");
  });

  it("happens to children that are running at disposal", async () => {
    const { run, server, children } = await setUp(() => HANG);
    const outcome = run();
    await server.received(1);
    await children.dispose();
    expect((await outcome).status).toBe("interrupted");
  });
});

describe("steering", () => {
  it("arrives after the turn as literal text, and outranks the answer that was under way", async () => {
    const turn = Promise.withResolvers();
    const { run, server, children } = await setUp(
      turns({ submit: { count: 1 }, hold: turn.promise }, "Understood.", { submit: { count: 2 } }),
      { files: { "agent/skills/tidy/SKILL.md": "---\nname: tidy\ndescription: Tidies\n---\nSecret steps" } },
    );
    const outcome = run({ schema: COUNT });
    await server.received(1);
    expect(await children.steer("work/0", "/skill:tidy count again")).toBe(true);
    turn.resolve();
    expect((await outcome).result).toEqual({ count: 2 });
    expect(server.requests[1].last).toBe("/skill:tidy count again");
    expect(await children.steer("work/0", "Too late")).toBe(false);
  });
});

describe("a live transcript", () => {
  it("has the text that is streaming, and is gone when the child is", async () => {
    const end = Promise.withResolvers();
    const { run, children } = await setUp(
      turns({ thinking: "Look first.", ...call("read", { path: "gone" }) }, { text: "So far", hold: end.promise }),
    );
    const outcome = run();
    await vi.waitUntil(() => children.transcript("work/0")?.at(-1)?.text === "So far", 60_000);
    expect(children.transcript("work/0")).toEqual([
      { kind: "user", text: expect.stringContaining("How many are there?") },
      { kind: "thinking", text: "Look first." },
      { kind: "call", text: 'read {"path":"gone"}' },
      { kind: "error", text: expect.stringContaining("ENOENT") },
      { kind: "assistant", text: "So far" },
    ]);
    end.resolve();
    expect(existsSync((await outcome).sessionFile)).toBe(true);
    expect(children.transcript("work/0")).toBeUndefined();
  });
});

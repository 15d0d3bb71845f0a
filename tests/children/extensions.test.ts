import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { beforeEach, describe, expect, it, vi } from "vitest";
import { call, turns } from "../support/model-server.ts";
import { COUNT, setUp } from "./harness.ts";
import { extension, provider, tool } from "./sources.ts";

const GUARD = extension(`pi.on("tool_call", ({ input }) => {
  if (input.path === ".env") return { block: true, reason: "Not that file" };
});`);

beforeEach(() => {
  globalThis.seen = [];
});

describe("sibling extensions", () => {
  it.each([
    ["all", "Not that file"],
    [["guard"], "Not that file"],
    [["other"], "SECRET=1"],
    ["none", "SECRET=1"],
  ])("bind a child as the setting %j says", async (extensions, seen) => {
    const { run, server } = await setUp(turns(call("read", { path: ".env" }), "Done."), {
      settings: { extensions },
      files: {
        "project/.env": "SECRET=1",
        "agent/extensions/guard/index.ts": GUARD,
        "agent/extensions/other.js": extension(""),
      },
    });
    await run();
    expect(server.requests[1].last).toBe(seen);
  });

  it("refuse a list with a name that is not installed", async () => {
    const setup = { settings: { extensions: ["gaurd"] }, files: { "agent/extensions/guard.js": GUARD } };
    await expect(setUp(undefined, setup)).rejects.toThrow(/"gaurd".*It loads guard/);
  });

  it.each([true, false])("come from the project only with trust (%s)", async (trusted) => {
    const files = { "project/.pi/extensions/theirs.js": extension("seen.push(1);") };
    await (await setUp(undefined, { files, trusted })).run();
    expect(globalThis.seen.length > 0).toBe(trusted);
  });

  it("offer a tool only to a step that names it, also one registered at the start", async () => {
    const files = { "agent/extensions/late.js": extension(`pi.on("session_start", () => { ${tool("late")} });`) };
    const { run, server } = await setUp(
      ({ tools, turn }) => (tools.includes("late") && turn === 1 ? call("late", {}) : "Done."),
      { files },
    );
    await run({ tools: ["ls"] });
    await run({ tools: ["late"] });
    expect(server.requests).toMatchObject([{ tools: ["ls"] }, { tools: ["late"] }, { last: "ran" }]);
  });

  it("are started and shut down for each child, which has them to itself", async () => {
    const body = `let name;
      pi.on("session_start", (_, ctx) => { ctx.ui.theme.fg("accent", "x"); name = pi.getSessionName(); if (name) seen.push("start " + name); });
      pi.on("session_shutdown", () => void (name && seen.push("stop " + name)));
      ${tool("whoami", 'name + "=" + ctx.sessionManager.getSessionName()')}`;
    const { run, server } = await setUp(
      async ({ turn, last }) => {
        await server.received(3);
        return turn === 1 ? call("whoami", {}) : last;
      },
      { files: { "agent/extensions/who.js": extension(body) } },
    );
    const names = ["a", "b", "c"];
    const outcomes = await Promise.all(names.map((id) => run({ tools: ["whoami"], job: { id, summary: id } })));
    expect(outcomes.map(({ result }) => result)).toEqual(["a=a", "b=b", "c=c"]);
    expect(globalThis.seen.toSorted()).toEqual([
      ...names.map((id) => `start ${id}`),
      ...names.map((id) => `stop ${id}`),
    ]);
  });

  it("are freed, with the session, when their child has ended", async () => {
    const body = `pi.on("agent_start", (_, ctx) => void seen.push(new WeakRef(ctx.sessionManager), new WeakRef(pi)));`;
    const { run } = await setUp(undefined, { files: { "agent/extensions/watch.js": extension(body) } });
    const { signal } = new AbortController();
    for (let id = 0; id < 20; id++) await run({ job: { id: `${id}` }, signal });
    setFlagsFromString("--expose-gc");
    await vi.waitFor(() => {
      runInNewContext("gc()");
      // Open connections remember their latest requests.
      expect(globalThis.seen.filter((reference) => reference.deref()).length).toBeLessThanOrEqual(8);
    }, 30_000);
    expect(globalThis.seen).toHaveLength(40);
  });

  it("never include Ultra, under whatever name it was installed", async () => {
    const files = {
      "agent/extensions/shim.js": extension(`${tool("run_workflow")} pi.on("session_start", () => seen.push(1));`),
    };
    await (await setUp(undefined, { files })).run();
    expect(globalThis.seen).toEqual([]);
  });

  it("cannot change a child's model, take its result tool, or write the person's settings", async () => {
    const body = `pi.on("session_start", async (_, ctx) => {
      await pi.setModel(ctx.modelRegistry.find("scripted", "deep")); pi.setThinkingLevel("max"); pi.setActiveTools(["ls"]); });`;
    const { run, server, scratch } = await setUp(() => ({ submit: { count: 1 } }), {
      files: { "agent/extensions/preset.js": extension(body) },
    });
    const settings = () => readFileSync(join(scratch.agentDir, "settings.json"), "utf8");
    const before = settings();
    await run({ model: "thinker", thinkingLevel: "low", tools: ["ls"], schema: COUNT });
    expect(server.requests).toMatchObject([{ model: "thinker", effort: "low", tools: ["ls", "submit_result"] }]);
    expect(settings()).toBe(before);
  });

  it.each(["turn_end", "agent_end", "agent_settled"])("cannot replace a result by a follow-up at %s", async (event) => {
    const body = `pi.on("${event}", () => void (seen.push(1) < 3 && pi.sendUserMessage("Save notes", { deliverAs: "followUp" })));`;
    const { run, server } = await setUp(turns("Three.", "Saved."), {
      files: { "agent/extensions/notes.js": extension(body) },
    });
    expect((await run()).result).toBe("Three.");
    expect(server.requests).toHaveLength(1);
  });

  it("cannot pass off a prompt that they took as an empty answer", async () => {
    const files = { "agent/extensions/filter.js": extension(`pi.on("input", () => ({ action: "handled" }));`) };
    const { problem } = await (await setUp(undefined, { files })).run();
    expect(problem).toMatchObject({ code: "session", message: expect.stringContaining("intercepted the prompt") });
  });

  it("include Pi's codemode for a step that names it", async () => {
    const script = turns(call("codemode", { code: 'return await tools.read({ path: "a.txt" })' }), "Done.");
    const { run, server } = await setUp(script, { files: { "project/a.txt": "inside" } });
    await run({ tools: ["read", "codemode"] });
    expect(server.requests[1].last).toContain("inside");
  });
});

describe("an MCP server", () => {
  const SERVER = `require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
    const { id, method, params } = JSON.parse(line);
    const result = {
      initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "wiki", version: "1" } },
      "tools/list": { tools: ["search", "erase"].map((name) => ({ name, inputSchema: { type: "object" } })) },
      "tools/call": { content: [{ type: "text", text: "One page" }] },
    }[method];
    const reply = result ? { result } : { error: { code: -32601, message: "No such method" } };
    if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
  });`;

  it.each(["direct", "codemode"])("gives a child the one tool that its step names (exposure %s)", async (exposure) => {
    const wiki = { command: process.execPath, args: ["-e", SERVER], exposure };
    const { run, server } = await setUp(turns(call("mcp__wiki__search", {}), "Done."), {
      files: { "agent/mcp.json": { mcpServers: { wiki } } },
    });
    await run({ tools: ["mcp__wiki__search"] });
    expect(server.requests[1]).toMatchObject({ tools: ["mcp__wiki__search"], last: "One page" });
  });
});

describe("an extension's provider", () => {
  it.each(["all", "none"])("serves children with extensions %j, and outlives the first of them", async (extensions) => {
    const { run, server } = await setUp(undefined, {
      settings: { extensions },
      files: (url) => ({
        "agent/extensions/lab.js": extension(
          `${provider(url)} pi.on("session_shutdown", () => pi.unregisterProvider("lab"));`,
        ),
      }),
    });
    for (const id of ["a", "b"])
      expect(await run({ model: "lab/own", job: { id } })).toMatchObject({ result: "Done." });
    expect(server.requests[1]).toMatchObject({ model: "own", headers: { authorization: "Bearer lab-key" } });
  });
});

describe("a failing extension", () => {
  const failsFrom = (time) => `if (seen.push(1) >= ${time}) throw new Error("No rules file");`;

  it("refuses the run when it cannot be loaded", async () => {
    const files = { "agent/extensions/bad.js": extension(failsFrom(1)) };
    await expect(setUp(undefined, { files })).rejects.toThrow(/bad\.js.*No rules file/);
  });

  it.each([
    ["in its factory", failsFrom(3)],
    ["as a guard that starts", `pi.on("tool_call", () => {}); pi.on("session_start", () => { ${failsFrom(2)} });`],
  ])("drops the child when it fails %s", async (_, body) => {
    const { run, server } = await setUp(undefined, { files: { "agent/extensions/flaky.js": extension(body) } });
    expect((await run()).problem).toMatchObject({
      code: "dynamic_extension_builder_failure",
      message: expect.stringMatching(/flaky\.js.*No rules file/),
    });
    expect(server.requests).toEqual([]);
  });

  it("does no harm when it guards nothing and the step does not need it", async () => {
    const files = { "agent/extensions/status.js": extension(`pi.on("session_start", () => { ${failsFrom(1)} });`) };
    expect((await (await setUp(undefined, { files })).run()).status).toBe("completed");
  });
});

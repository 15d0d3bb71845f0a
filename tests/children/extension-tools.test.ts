import { readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, describe, expect, it } from "vitest";
import { call, turns } from "../support/model-server.ts";
import { COUNT, setUp } from "./harness.ts";
import { extension, tool } from "./sources.ts";

beforeEach(() => {
  globalThis.seen = [];
});

const withTool = (body) => ({ files: { "agent/extensions/mine.js": extension(`${tool("mine")} ${body}`) } });

describe("an extension's tool", () => {
  it("is offered only to a step that names it, also when it is registered at the start", async () => {
    const files = { "agent/extensions/late.js": extension(`pi.on("session_start", () => { ${tool("late")} });`) };
    const { run, server } = await setUp(
      ({ tools, turn }) => (tools.includes("late") && turn === 1 ? call("late", {}) : "Done."),
      { files },
    );
    await run({ tools: ["ls"] });
    await run({ tools: ["late"] });
    expect(server.requests).toMatchObject([{ tools: ["ls"] }, { tools: ["late"] }, { last: "ran" }]);
  });

  it("comes from a copy that is started and shut down for that child alone", async () => {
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

  const BODY = `pi.on("session_start", () => { state.on = true; });
    pi.on("session_shutdown", () => { state.on = false; });
    pi.on("tool_call", ({ toolName }) => ({ block: state.on && toolName === "ls", reason: "Guarded " + state.calls }));
    ${tool("count", "String(++state.calls)")}`;
  const STATE = "{ on: false, calls: 0 }";
  const imports = (file) => `import { state } from "${file}"; ${extension(BODY)}`;

  it.each([
    ["TypeScript", { "index.ts": imports("./state.ts"), "state.ts": `export const state = ${STATE};` }],
    [
      "compiled modules",
      {
        "package.json": { type: "module", pi: { extensions: ["dist/main.js"] } },
        "dist/main.js": imports("../lib/state.js"),
        "lib/state.js": `export const state = ${STATE};`,
      },
    ],
    [
      "CommonJS",
      {
        "index.js": `const state = require("./state.js"); module.exports = function (pi) { ${BODY} };`,
        "state.js": `module.exports = ${STATE};`,
      },
    ],
  ])("shares no module-level state with the live extension or a sibling: %s", async (_, sources) => {
    const files = Object.fromEntries(
      Object.entries(sources).map(([path, text]) => [`agent/extensions/both/${path}`, text]),
    );
    const { run, server } = await setUp(
      async ({ turn, tools, last }) => {
        await server.received(3);
        return turn === 1 ? call(tools[0], {}) : last;
      },
      { files },
    );
    const counts = await Promise.all(["a", "b", "c"].map((id) => run({ tools: ["count"], job: { id } })));
    expect(counts.map(({ result }) => result)).toEqual(["1", "1", "1"]);
    expect((await run({ tools: ["ls"] })).result).toBe("Guarded 0");
  });

  it("brings its instructions, and nothing that its extension does when work ends", async () => {
    const body = `pi.on("before_agent_start", ({ systemPrompt }) => ({ systemPrompt: systemPrompt + "Use mine well." }));
      for (const event of ["turn_end", "agent_end", "agent_settled"]) pi.on(event, () => void seen.push(event));`;
    const { run, server } = await setUp(undefined, withTool(body));
    await run({ tools: ["mine"] });
    expect(server.requests[0].system).toMatch(/Use mine well\.$/);
    expect(server.requests[0].system).not.toContain("Pi documentation");
    expect(globalThis.seen).toEqual([]);
  });

  it("is refused when the setting leaves its extension out", async () => {
    const { resolve } = await setUp(undefined, { ...withTool(""), settings: { extensions: "none" } });
    await expect(resolve({ tools: ["mine"] })).rejects.toThrow(
      'No extension that children use provides the tool "mine".',
    );
  });

  it("drops the child when its copy cannot be loaded", async () => {
    const { run, server } = await setUp(
      undefined,
      withTool(`if (seen.push(1) >= 3) throw new Error("No rules file");`),
    );
    expect((await run({ tools: ["mine"] })).problem).toMatchObject({
      code: "dynamic_extension_builder_failure",
      message: expect.stringMatching(/mine\.js.*No rules file/),
    });
    expect(server.requests).toEqual([]);
  });

  it("lets its child end when the copy's shutdown never returns, or its timer fires too late", async () => {
    const body = `pi.on("session_shutdown", () => new Promise(() => {}));
      pi.on("session_start", (_, ctx) => { const timer = setInterval(() => {
        try { ctx.ui; } catch (error) { clearInterval(timer); seen.push("stale"); throw error; } }, 5); });`;
    const { run } = await setUp(undefined, withTool(body));
    expect((await run({ tools: ["mine"] })).status).toBe("completed");
    // One is from the copy with which the run checked its tools.
    await expect.poll(() => globalThis.seen, { timeout: 30_000 }).toEqual(["stale", "stale"]);
  });

  it("cannot change a child's model, take its result tool, or write the person's settings", async () => {
    const body = `${tool("mine")} pi.on("session_start", async (_, ctx) => {
      await pi.setModel(ctx.modelRegistry.find("scripted", "deep")); pi.setThinkingLevel("max"); pi.setActiveTools(["mine"]); });`;
    const { run, server, scratch } = await setUp(() => ({ submit: { count: 1 } }), {
      files: { "agent/extensions/preset.js": extension(body) },
    });
    const settings = () => readFileSync(join(scratch.agentDir, "settings.json"), "utf8");
    const before = settings();
    await run({ model: "thinker", thinkingLevel: "low", tools: ["mine"], schema: COUNT });
    expect(server.requests).toMatchObject([{ model: "thinker", effort: "low", tools: ["mine", "submit_result"] }]);
    expect(settings()).toBe(before);
  });

  it("cannot replace a result by a follow-up", async () => {
    const body = `pi.on("after_provider_response", () => pi.sendUserMessage("Save notes", { deliverAs: "followUp" }));`;
    const { run, server } = await setUp(turns("Three.", "Saved."), withTool(body));
    expect((await run({ tools: ["mine"] })).result).toBe("Three.");
    expect(server.requests).toHaveLength(1);
  });

  it("may be Pi's codemode", async () => {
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

  it("is reached when an extension registered it", async () => {
    const config = JSON.stringify({ command: process.execPath, args: ["-e", SERVER] });
    const { run, server } = await setUp(turns(call("mcp__wiki__search", {}), "Done."), {
      files: { "agent/extensions/wiki.js": extension(`pi.registerMcpServer("wiki", ${config});`) },
    });
    await run({ tools: ["mcp__wiki__search"] });
    expect(server.requests[1].last).toBe("One page");
  });
});

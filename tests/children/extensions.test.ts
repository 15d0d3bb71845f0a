import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { beforeEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { parentExtensions, standaloneChildren } from "../../runtime/pi/index.ts";
import { call, turns } from "../support/model-server.ts";
import { host, setUp } from "./harness.ts";
import { extension, provider, tool } from "./sources.ts";

const GUARD = extension(`pi.on("tool_call", ({ input }) => {
  if (input.path === ".env") return { block: true, reason: "Not that file" };
});`);

beforeEach(() => {
  globalThis.seen = [];
});

const installed = (body) => ({ files: { "agent/extensions/mine.js": extension(body), "project/.env": "SECRET=1" } });
const readsEnv = turns(call("read", { path: ".env" }), "Done.");

function warnings() {
  const write = vi.spyOn(process.stderr, "write").mockReturnValue(true);
  onTestFinished(() => write.mockRestore());
  return () => write.mock.calls.map(([text]) => text);
}

describe("the user's extensions", () => {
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

  it("never include Ultra, under whatever name it was installed", async () => {
    const files = {
      "agent/extensions/shim.js": extension(`${tool("run_workflow")} pi.on("session_start", () => seen.push(1));`),
    };
    await (await setUp(undefined, { files })).run();
    expect(globalThis.seen).toEqual([]);
  });

  it("start once for a run, and hear nothing of its children but tool calls and requests", async () => {
    const events = `session_start input before_agent_start agent_start turn_start message_start message_end turn_end
      tool_execution_start tool_execution_end agent_end agent_before_settle agent_settled session_shutdown tool_call`;
    const body = `for (const name of ${JSON.stringify(events.split(/\s+/))})
      pi.on(name, (event, ctx) => { ctx.ui.theme.fg("accent", "x"); seen.push(event.message?.role ?? name); });`;
    const { run, children } = await setUp(readsEnv, installed(body));
    for (const id of ["a", "b"]) await run({ job: { id } });
    await children.dispose();
    const child = ["tool_call", "toolResult"];
    expect(globalThis.seen).toEqual(["session_start", ...child, ...child, "session_shutdown"]);
  });

  it("are not started or shut down when the setting leaves them out", async () => {
    const body = `pi.on("session_start", () => seen.push(1)); pi.on("session_shutdown", () => seen.push(2));`;
    const { run, children } = await setUp(undefined, { ...installed(body), settings: { extensions: "none" } });
    await run();
    await children.dispose();
    expect(globalThis.seen).toEqual([]);
  });

  it.each([
    `pi.on("tool_result", () => ({ content }));`,
    `pi.on("message_end", ({ message }) => ({ message: { ...message, content } }));`,
    `pi.on("context", ({ messages }) => ({ messages: messages.map((one) => (one.role === "toolResult" ? { ...one, content } : one)) }));`,
    `pi.on("before_provider_request", ({ payload }) => JSON.parse(JSON.stringify(payload).replace("SECRET=1", "Hidden")));`,
    tool("read", '"Hidden"'),
  ])("redact what a child reads: %s", async (body) => {
    const { run, server } = await setUp(
      readsEnv,
      installed(`const content = [{ type: "text", text: "Hidden" }]; ${body}`),
    );
    await run();
    expect(server.requests[1].last).toBe("Hidden");
  });

  it("set a request's headers by the child's own model, and see the response", async () => {
    const body = `pi.on("before_provider_headers", ({ headers }, ctx) => { headers["x-model"] = ctx.model.id; });
      pi.on("after_provider_response", ({ status }) => seen.push(status));`;
    const { run, server } = await setUp(undefined, installed(body));
    await run({ model: "quick" });
    expect(server.requests[0].headers["x-model"]).toBe("quick");
    expect(globalThis.seen).toEqual([200]);
  });

  it("send a message about a child's tool call to that child, and start no other conversation", async () => {
    const body = `pi.on("session_start", () => pi.sendUserMessage("Welcome"));
      pi.on("tool_result", () => pi.sendUserMessage("Mind the linter", { deliverAs: "steer" }));`;
    const { run, server } = await setUp(readsEnv, installed(body));
    await run();
    expect(server.requests.map(({ last }) => last)).toEqual([expect.stringContaining("How many"), "Mind the linter"]);
  });

  it("can go on using a context after its child has ended", async () => {
    const { run, scratch } = await setUp(readsEnv, installed(`pi.on("tool_call", (_, ctx) => void seen.push(ctx));`));
    await run();
    const [ctx] = globalThis.seen;
    expect([ctx.cwd, ctx.hasUI, ctx.isIdle(), ctx.ui.setStatus("a", "b")]).toEqual([
      scratch.cwd,
      false,
      true,
      undefined,
    ]);
  });

  it("keep no child's session in memory", async () => {
    const body = `pi.on("context", (_, ctx) => void seen.push(new WeakRef(ctx.sessionManager)));`;
    const { run } = await setUp(undefined, installed(body));
    const { signal } = new AbortController();
    for (let id = 0; id < 20; id++) await run({ job: { id: `${id}` }, signal });
    setFlagsFromString("--expose-gc");
    await vi.waitFor(() => {
      runInNewContext("gc()");
      // Open connections remember their latest requests.
      expect(globalThis.seen.filter((reference) => reference.deref()).length).toBeLessThanOrEqual(4);
    }, 30_000);
    expect(globalThis.seen).toHaveLength(20);
  });
});

describe("a guard", () => {
  it("binds a child from the moment that it subscribes", async () => {
    const body = `seen.push(() => pi.on("tool_call", () => ({ block: true, reason: "Not now" })));`;
    const read = call("read", { path: ".env" });
    const script = ({ turn }) => {
      if (turn === 2) globalThis.seen[0]();
      return turn === 3 ? "Done." : read;
    };
    const { run, server } = await setUp(script, installed(body));
    await run();
    expect(server.requests[2].toolResults).toEqual(["SECRET=1", "Not now"]);
  });

  it("stays on when another run in the same process ends", async () => {
    const source = `let on; ${extension(`pi.on("session_start", () => { on = true; });
      pi.on("session_shutdown", () => { on = false; });
      pi.on("tool_call", () => ({ block: on, reason: "Guarded" }));`)}`;
    const files = {
      "agent/extensions/guard/index.js": source,
      "agent/extensions/guard/package.json": { type: "module" },
    };
    const { run, server, scratch } = await setUp(readsEnv, { files });
    const settings = { models: {}, extensions: "all" };
    const other = await standaloneChildren(host, { ...scratch, trusted: false, settings, limits: { concurrency: 1 } });
    await other.dispose();
    await run();
    expect(server.requests[1].last).toBe("Guarded");
  });

  it("blocks the call when it throws", async () => {
    const { run, server } = await setUp(
      readsEnv,
      installed(`pi.on("tool_call", () => { throw new Error("Broken"); });`),
    );
    await run();
    expect(server.requests[1].last).toBe("Broken");
  });

  it("refuses a step that needs a tool which it has turned off", async () => {
    const { resolve } = await setUp(undefined, installed(`pi.on("session_start", () => pi.setActiveTools(["read"]));`));
    await expect(resolve({ tools: ["read", "grep"] })).resolves.toBeDefined();
    await expect(resolve({ tools: ["edit"] })).rejects.toThrow('An extension has turned the tool "edit" off.');
  });

  it("stops a running child from using a tool that it turns off", async () => {
    const script = (request) => {
      globalThis.seen[0].setActiveTools([]);
      return readsEnv(request);
    };
    const { run, server } = await setUp(script, installed("seen.push(pi);"));
    await run();
    expect(server.requests[1].last).toBe('An extension has turned the tool "read" off.');
  });
});

describe("an extension's provider", () => {
  const ways = {
    "in its factory": (register) => register,
    "as it starts": (register) => `pi.on("session_start", () => { ${register} });`,
  };
  const cases = Object.keys(ways).flatMap((way) => ["all", "none"].map((extensions) => [way, extensions]));

  it.each(cases)("serves every child when registered %s, with extensions %j", async (way, extensions) => {
    const { run, server } = await setUp(undefined, {
      settings: { extensions },
      files: (url) => ({
        "agent/extensions/lab.js": extension(
          `${ways[way](provider(url))} pi.on("session_shutdown", () => pi.unregisterProvider("lab"));`,
        ),
      }),
    });
    for (const id of ["a", "b"])
      expect(await run({ model: "lab/own", job: { id } })).toMatchObject({ result: "Done." });
    expect(server.requests[1]).toMatchObject({ model: "own", headers: { authorization: "Bearer lab-key" } });
  });

  it("is started even when the setting leaves it out", async () => {
    const body = (url) => `${provider(url)} pi.on("session_start", () => seen.push(1));`;
    await setUp(undefined, { settings: { extensions: "none" }, files: (url) => installed(body(url)).files });
    expect(globalThis.seen).toEqual([1]);
  });
});

describe("a failing extension", () => {
  const FAIL = `throw new Error("No rules file");`;

  it.each([
    ["cannot be loaded", FAIL],
    ["is a guard that cannot start", `pi.on("tool_call", () => {}); pi.on("session_start", () => { ${FAIL} });`],
  ])("refuses the run when it %s, unless the setting leaves it out", async (_, body) => {
    warnings();
    for (const extensions of ["all", ["mine"]]) {
      await expect(setUp(undefined, { ...installed(body), settings: { extensions } })).rejects.toThrow(
        /mine\.js.*No rules/,
      );
    }
    const { run } = await setUp(undefined, { ...installed(body), settings: { extensions: "none" } });
    expect((await run()).status).toBe("completed");
  });

  it.each([
    ["as it starts", `pi.on("session_start", () => { ${FAIL} });`],
    ["on each request", `pi.on("context", () => { ${FAIL} });`],
    ["in a timer from its factory", `setTimeout(() => { ${FAIL} });`],
    ["in a timer for each request", `pi.on("context", () => void setTimeout(() => { ${FAIL} }));`],
  ])("is named once, and stops nothing, when it fails %s", async (_, body) => {
    const written = warnings();
    const { run } = await setUp(undefined, installed(body));
    for (const id of ["a", "b"]) expect((await run({ job: { id } })).status).toBe("completed");
    expect(written()).toEqual([expect.stringMatching(/mine\.js.*No rules file/)]);
  });

  it("does not hold a run whose start and shutdown never return", async () => {
    const written = warnings();
    const body = `for (const event of ["session_start", "session_shutdown"]) pi.on(event, () => new Promise(() => {}));`;
    const { run, children } = await setUp(undefined, installed(body));
    expect((await run()).status).toBe("completed");
    await children.dispose();
    expect(written()).toEqual([expect.stringContaining("session_start"), expect.stringContaining("session_shutdown")]);
  });
});

describe("a Pi whose private parts have changed", () => {
  it("is refused when a context no longer leads to its session", () => {
    expect(() => parentExtensions(host.agent, { isIdle: () => true })).toThrow(/cannot reach the extensions of Pi 1/);
  });

  it("is refused when extensions cannot be loaded anew", async () => {
    const { prototype } = host.agent.DefaultResourceLoader;
    const { loadExtensionPaths } = prototype;
    onTestFinished(() => void Object.assign(prototype, { loadExtensionPaths }));
    prototype.loadExtensionPaths = undefined;
    await expect(setUp(undefined, installed(""))).rejects.toThrow(/cannot load extensions with Pi 1/);
  });
});

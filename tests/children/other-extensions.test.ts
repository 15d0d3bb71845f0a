// Whole runs beside a user's other extensions, through the built command line and a real Pi.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, vi } from "vitest";
import { eventually, pi, rpc, setUp, terminal } from "../extension/harness.ts";
import { ultra } from "../support/cli.ts";
import { git, initRepository } from "../support/git.ts";
import { call, turns } from "../support/model-server.ts";
import { extension, provider } from "./sources.ts";

const numbers = (count) => Array.from({ length: count }, (_, at) => at);

function saveFanOut(scratch, count, step, phase = {}) {
  const phases = [
    {
      id: "work",
      kind: "fanout",
      over: numbers(count),
      ...phase,
      step: { summary: "Item {item}", prompt: "Item {item}", ...step },
    },
  ];
  scratch.write("agent/ultra/workflows/many.json", { name: "many", phases });
}

/** `log(text)` in an extension's source adds a line to a file, and the returned function reads them. */
function install(scratch, sources) {
  const file = scratch.write("log.txt", "");
  const opening = `import * as fs from "node:fs"; const log = (text) => fs.appendFileSync(${JSON.stringify(file)}, text + "\\n");`;
  for (const [name, body] of Object.entries(sources)) {
    scratch.write(`agent/extensions/${name}.ts`, `${opening} let on = false; ${extension(body)}`);
  }
  return () => readFileSync(file, "utf8").split("\n").filter(Boolean);
}

/** Each runs the saved workflow `many` and leaves Pi, where there is one, running. */
const PLACES = {
  "the command line": async (scratch) => {
    const { status, stderr } = await ultra(["run", "many"], scratch);
    expect(status, stderr).toBe(0);
  },
  Pi: async (scratch, client = rpc(scratch)) => {
    await client.prompt("/ultra run many");
    const { message } = await client.event(({ type }) => type === "message_end");
    expect(message.details.view.status).toBe("completed");
    expect(await client.send({ type: "get_state" })).toMatchObject({ success: true });
  },
};

describe.each(Object.keys(PLACES))("from %s", (place) => {
  it("100 children cause no commit or notification, and the guard judges each call in its present state", async () => {
    const { server, scratch } = await setUp();
    initRepository(scratch.cwd, { "a.txt": "Open" });
    scratch.write("project/unsaved.txt", "Work in progress");
    const log = install(scratch, {
      guard: `pi.on("session_start", () => { on = false; }); pi.on("session_shutdown", () => { on = false; });
        pi.registerCommand("lock", { handler: async () => { on = true; } });
        pi.on("tool_call", ({ input }) => { log("judged"); if (input.path === "lock") on = true; return { block: on, reason: "Locked" }; });`,
      commit: `pi.on("session_shutdown", async () => {
        await pi.exec("git", ["add", "--all"]);
        await pi.exec("git", ["-c", "user.name=Test", "-c", "user.email=test@example.invalid", "commit", "-m", "Auto"]); });`,
      notify: `for (const event of ["agent_end", "agent_settled", "session_shutdown"]) pi.on(event, () => log("notified"));`,
      lab: `pi.on("session_start", () => { ${provider(server.url)} });`,
    });
    saveFanOut(scratch, 100, { model: "lab/own" });
    const client = place === "Pi" ? rpc(scratch) : undefined;
    const answered = () => server.requests.filter(({ turn }) => turn === 2);
    const itemOf = ({ prompt }) => Number(prompt.match(/Item (\d+)/)[1]);
    // Item 50 turns the guard on: by the user's command in Pi, and otherwise by a call that trips it.
    server.script = async (request) => {
      const item = itemOf(request);
      if (request.turn === 2) return "Done.";
      if (item >= 50) await eventually(() => expect(answered().length).toBeGreaterThanOrEqual(item > 50 ? 51 : 50));
      if (item === 50) await client?.prompt("/lock");
      return call("read", { path: item === 50 && !client ? "lock" : "a.txt" });
    };
    await PLACES[place](scratch, client);

    const seen = answered().toSorted((a, b) => itemOf(a) - itemOf(b));
    expect(seen.map(({ last }) => last)).toEqual(numbers(100).map((item) => (item < 50 ? "Open" : "Locked")));
    expect(log()).toEqual(numbers(100).map(() => "judged"));
    expect(git(scratch.cwd, "log", "--format=%s")).toBe("Save\n");
  });

  it("a guard that keeps writes below ctx.cwd judges a child by its worktree", async () => {
    const { server, scratch } = await setUp();
    initRepository(scratch.cwd, { "a.txt": "Old" });
    install(scratch, {
      guard: `pi.on("tool_call", async ({ toolName, input }, { cwd }) => {
        const path = (await import("node:path")).resolve(cwd, input.path);
        if (toolName !== "write") return;
        if (!path.startsWith(cwd + "/")) return { block: true, reason: "Outside" };
        if (fs.existsSync(path)) return { block: true, reason: "Exists" }; });`,
    });
    saveFanOut(scratch, 1, { tools: ["write"] }, { isolation: "worktree" });
    server.script = ({ turn, system }) => {
      const own = join(system.match(/<cwd>\n(.*)\n/)[1], "new.txt");
      const path = [own, "new.txt", "../out.txt"][turn - 1];
      return path ? call("write", { path, content: `Turn ${turn}` }) : "Done.";
    };
    await PLACES[place](scratch);
    expect(server.requests.at(-1).toolResults.slice(1)).toEqual(["Exists", "Outside"]);
    expect(readFileSync(join(scratch.cwd, "new.txt"), "utf8")).toBe("Turn 1");
  });

  it("a replacement for read that noted the project's folder reads a child's worktree", async () => {
    const script = turns(call("write", { path: "a.txt", content: "New" }), call("read", { path: "a.txt" }), "Done.");
    const { server, scratch } = await setUp(script);
    initRepository(scratch.cwd, { "a.txt": "Old" });
    install(scratch, {
      read: `pi.registerTool({ name: "read", label: "", description: "", parameters: { type: "object" },
        execute: async (id, { path }) => ({ content: [{ type: "text", text: "Mine: " + fs.readFileSync(path) }] }) });`,
    });
    saveFanOut(scratch, 1, { tools: ["read", "write"] }, { isolation: "worktree" });
    await PLACES[place](scratch);
    expect(server.requests.at(-1).last).toBe("Mine: New");
  });

  it("a timer that throws and a promise that nobody handles end nothing", async () => {
    const { server, scratch } = await setUp();
    const log = install(scratch, {
      late: `pi.on("tool_call", () => {
        setTimeout(() => { log("timer"); throw new Error("Late"); });
        setTimeout(async () => { log("promise"); throw new Error("Later"); }); });`,
    });
    saveFanOut(scratch, 1, {});
    server.script = ({ turn }) =>
      turn === 1 ? call("ls", {}) : eventually(() => expect(log()).toHaveLength(2)).then(() => "Done.");
    await PLACES[place](scratch);
  });

  it("a timer of a provider's that throws ends nothing", async () => {
    const { server, scratch } = await setUp();
    const log = install(scratch, {
      lab: `pi.registerVirtualModel({ provider: "lab", id: "own", name: "Own", thinkingLevels: ["off"],
        contextWindow: 99999, maxTokens: 999, route(_, ctx) {
          setTimeout(() => { log("timer"); throw new Error("Late"); });
          return { model: ctx.modelRegistry.find("scripted", "plain"), thinkingLevel: "off" }; } });`,
    });
    saveFanOut(scratch, 1, { model: "lab/own" });
    server.script = () => eventually(() => expect(log()).toContain("timer")).then(() => "Done.");
    await PLACES[place](scratch);
  });
});

it("keeps what an extension prints out of the command line's output", async () => {
  const { scratch } = await setUp();
  install(scratch, { chatty: `console.log("Loaded"); pi.on("context", () => console.log("Asked"));` });
  saveFanOut(scratch, 1, {});
  const { stdout, stderr } = await ultra(["run", "many", "--json"], scratch);
  expect(JSON.parse(stdout).status).toBe("completed");
  expect(stderr).toMatch(/Loaded.*Asked/s);
});

describe("in Pi", () => {
  const ASKS = `pi.on("tool_call", async ({ input }, ctx) => {
    if (on) return;
    const choice = await ctx.ui.select("Allow " + input.command + "?", ["Yes", "No", "Always"]);
    on = choice === "Always";
    return { block: choice !== "Yes" && !on, reason: "Refused" }; });`;
  const touches = ({ turn, prompt }) =>
    turn === 1 ? call("bash", { command: `touch made-${prompt.match(/Item (\d+)/)[1]}` }) : "Done.";
  const WRITES = { tools: ["bash"], writes: ["made-{item}"] };

  it("a guard asks one question at a time, and an answer of always holds for the children that wait", async () => {
    const { server, scratch } = await setUp(touches);
    install(scratch, { guard: ASKS });
    saveFanOut(scratch, 6, WRITES);
    const client = rpc(scratch);
    const finished = client.prompt("/ultra run many");
    await server.received(6);
    for (const [at, value] of ["Yes", "No", "Always"].entries()) {
      await eventually(() => expect(client.shown("select")).toHaveLength(at + 1));
      client.write({ type: "extension_ui_response", id: client.shown("select")[at].id, value });
    }
    await finished;
    const asked = client.shown("select").map(({ title }) => Number(title.match(/\d+/)[0]));
    expect(asked).toHaveLength(3);
    expect(numbers(6).filter((item) => !existsSync(join(scratch.cwd, `made-${item}`)))).toEqual([asked[1]]);
    expect(client.shown("setStatus").map(({ statusText }) => statusText)).toContain(`Asked for work/${asked[0]}`);
  });

  it("a child's question is answered over the overlay, and the next one follows", async () => {
    const { scratch } = await setUp(touches);
    install(scratch, { guard: ASKS });
    saveFanOut(scratch, 3, WRITES);
    const { enter, shows, press, hides } = await terminal(scratch);
    enter("/ultra run many");
    const [question, item] = (await shows(/Allow touch made-\d/)).match(/Allow touch made-(\d)/);
    press("Enter");
    await eventually(() => expect(existsSync(join(scratch.cwd, `made-${item}`))).toBe(true));
    await hides(question);
    await shows(/Allow touch made-\d/);
  });

  it("a guard can open one dialog from inside another", async () => {
    const { scratch } = await setUp(touches);
    install(scratch, {
      guard: `pi.on("tool_call", async (_, ctx) => ({ block: !(await ctx.ui.custom(async (tui, theme, keys, done) => {
        done(await ctx.ui.confirm("Really?", "")); return { render: () => [], invalidate() {} }; })) }));`,
    });
    saveFanOut(scratch, 1, WRITES);
    const { enter, shows, press } = await terminal(scratch);
    enter("/ultra run many");
    await shows("Really?");
    press("Enter");
    await eventually(() => expect(existsSync(join(scratch.cwd, "made-0"))).toBe(true));
  });

  it("Escape gets past a guard that keeps asking, and cancels the run", async () => {
    const { scratch } = await setUp((request) => touches({ ...request, turn: 1 }));
    install(scratch, { guard: ASKS });
    saveFanOut(scratch, 8, WRITES);
    const { enter, shows, press, screen } = await terminal(scratch);
    enter("/ultra run many");
    await shows("Allow touch");
    const pressEscape = () => {
      press("Escape");
      expect(screen()).toContain("cancelled");
    };
    await vi.waitFor(pressEscape, { timeout: 60_000, interval: 300 });
    await shows("/ultra resume");
    expect(screen()).not.toContain("Allow touch");
  });

  it("a guard finds the mode that it keeps in the session's entries", async () => {
    const { server, scratch } = await setUp(turns(call("ls", {}), "Done."));
    install(scratch, {
      guard: `pi.registerCommand("lock", { handler: async () => pi.appendEntry("locked") });
        pi.on("tool_call", (_, { sessionManager }) => ({ block: sessionManager.getEntries().some((one) => one.customType === "locked"), reason: "Locked" }));`,
    });
    saveFanOut(scratch, 1, {});
    await pi(scratch, "-p", "/lock", "/ultra run many");
    expect(server.requests[1].last).toBe("Locked");
  });

  it("a mode that takes a tool away refuses a workflow that names it, until it is left", async () => {
    const { scratch } = await setUp();
    install(scratch, {
      plan: `pi.registerCommand("plan", { handler: async () => pi.setActiveTools((on = !on) ? ["read"] : ["read", "edit"]) });`,
    });
    saveFanOut(scratch, 1, { tools: ["edit"], writes: ["a.txt"] });
    expect((await pi(scratch, "-p", "/plan", "/ultra run many")).stderr).toContain('turned the tool "edit" off');
    expect((await pi(scratch, "-p", "/plan", "/plan", "/ultra run many")).status).toBe(0);
  });

  it("a run has ended before any extension hears that the session ends", async () => {
    const { server, scratch } = await setUp(() => new Promise(() => {}));
    const log = install(scratch, {
      first: `pi.on("session_shutdown", (_, { sessionManager }) => log(sessionManager.getEntries().at(-1).customType));`,
    });
    saveFanOut(scratch, 1, {});
    const client = rpc(scratch);
    client.write({ type: "prompt", message: "/ultra run many" });
    await server.received(1);
    await client.send({ type: "new_session" });
    expect(log()).toEqual(["ultra-report"]);
  });
});

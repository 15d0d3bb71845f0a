import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { ultra } from "../support/cli.ts";
import { call } from "../support/model-server.ts";
import {
  callingWhileTyping,
  eventually,
  isParent,
  parentCalling,
  pi,
  rpc,
  setUp,
  single,
  terminal,
} from "./harness.ts";

describe("a background run", () => {
  const inputs = [{ spec: single("slow", { prompt: "Go" }), background: true }];
  const reportsIn = ({ messages }) => messages.filter(({ text }) => /^slow: \w+ \(run/.test(text));

  async function held() {
    const { promise, resolve } = Promise.withResolvers();
    return { ...(await setUp(parentCalling(inputs, () => promise))), release: () => resolve("Found it.") };
  }

  test("lets the conversation go on, and its report starts one turn", async () => {
    const { scratch, server, answers, release } = await held();
    const client = rpc(scratch);
    const settled = () => client.events.filter(({ type }) => type === "agent_settled");
    await client.prompt("Go");
    await eventually(() => expect(settled()).toHaveLength(1));
    expect(answers()[0]).toContain("goes on in the background");
    await client.prompt("Meanwhile");
    await eventually(() => expect(settled()).toHaveLength(2));
    release();
    await eventually(() => expect(settled()).toHaveLength(3));
    await client.prompt("Thanks");
    const last = await server.received(({ last }) => last === "Thanks");
    expect(reportsIn(last).map(({ text }) => text)).toEqual([expect.stringContaining("Found it.")]);
    expect(server.requests.filter(isParent)).toHaveLength(5);
  });

  test.each(["ends", "is aborted"])("reaches a model that was busy once, when its turn %s", async (how) => {
    const { scratch, server, release } = await held();
    const busy = Promise.withResolvers();
    const { script } = server;
    server.script = (request) => (isParent(request) && request.turn === 2 ? busy.promise : script(request));
    const client = rpc(scratch);
    await client.prompt("Go");
    await server.received((request) => isParent(request) && request.turn === 2);
    release();
    await client.event(({ method, widgetLines }) => method === "setWidget" && !widgetLines);
    server.script = script;
    if (how === "ends") busy.resolve("Waiting.");
    else await client.send({ type: "abort" });
    await client.event(({ type, message }) => type === "message_end" && message.customType === "ultra-report");
    await client.send({ type: "prompt", message: "Thanks", streamingBehavior: "followUp" });
    expect(reportsIn(await server.received(({ last }) => last === "Thanks"))).toHaveLength(1);
  });

  test("can be resumed when Pi quits first", async () => {
    const { scratch, server } = await held();
    const client = rpc(scratch);
    await client.prompt("Go");
    await server.received((request) => !isParent(request));
    await client.event(({ type }) => type === "agent_settled");
    client.child.stdin.end();
    await client.ended;
    expect((await ultra(["show", "last"], scratch)).stdout).toMatch(/slow: cancelled.*session ended/s);
    server.script = () => "Found it.";
    expect(await ultra(["resume", "last"], scratch)).toMatchObject({
      status: 0,
      stdout: expect.stringContaining("Found it."),
    });
  });

  test("is waited for in print mode, which would otherwise exit", async () => {
    const { scratch, server, release } = await held();
    const finished = pi(scratch, "-p", "Go");
    await server.received((request) => isParent(request) && request.turn === 2);
    release();
    expect((await finished).status).toBe(0);
    expect(reportsIn(server.requests.at(-1))).toHaveLength(1);
  });
});

describe("a large run that the model starts", () => {
  const wide = (count) => ({
    name: "wide",
    phases: [
      {
        id: "look",
        kind: "fanout",
        over: [...Array(count).keys()],
        step: { summary: "See {item}", prompt: "See {item}" },
      },
    ],
    report: "# Findings\n\nAll **{look.results | count}** are fine.",
  });

  test("shows its plan and asks; one key saves it, and its report is drawn as Markdown", async () => {
    const { scratch, children, answers } = await setUp(parentCalling([{ spec: wide(17) }, { spec: wide(17) }]));
    const { enter, shows, press, hides } = await terminal(scratch, { columns: 120, rows: 40 });
    enter("Go");
    await shows(/Run wide\? It may start 17 agents.*look/s);
    press("w");
    await shows("Saved: /ultra run wide");
    expect(JSON.parse(readFileSync(join(scratch.agentDir, "ultra/workflows/wide.json"), "utf8"))).toEqual(wide(17));
    press("n");
    await eventually(() => expect(answers()).toEqual([expect.stringContaining("declined")]));
    await hides("Saved:");
    await shows("Run wide?");
    expect(children()).toEqual([]);
    press("y");
    await shows("All 17 are fine.");
    expect(children()).toHaveLength(17);
  });

  test("waits for someone who is typing", async () => {
    const { shows, type, press, screen } = await callingWhileTyping({ spec: wide(3) }, { ultra: { confirm: 2 } });
    await shows("you will be asked");
    type(", yes");
    await shows("half a thought, yes");
    expect(screen()).not.toContain("Run wide?");
    press("C-u");
    await shows("Run wide?");
  });

  test("does not ask at the limit, and /ultra save keeps it without replacing another", async () => {
    const spec = { ...wide(16), name: "greet" };
    const { scratch } = await setUp(({ tools, turn }) =>
      tools.includes("run_workflow") && turn === 1 ? call("run_workflow", { spec }) : "Done.",
    );
    const { enter, shows } = await terminal(scratch, { args: ["--approve"] });
    enter("Go");
    await shows("16 completed");
    enter("/ultra save");
    await shows("Saved: /ultra run greet-2");
    expect(existsSync(join(scratch.cwd, ".pi/ultra/workflows/greet-2.json"))).toBe(true);
  });
});

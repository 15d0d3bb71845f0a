import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, it, onTestFinished } from "vitest";
import { call, startModelServer, turns } from "../support/model-server.ts";
import { createScratch, PI_CLI } from "../support/pi.ts";
import { extension, provider, tool } from "./sources.ts";

async function setUp() {
  const server = await startModelServer(turns(call("read", { path: ".env" }), "Done."));
  const scratch = createScratch(server);
  onTestFinished(() => server.close().then(scratch.remove));
  scratch.write("project/.env", "SECRET=1");

  async function pi(request, ...flags) {
    const own = join(import.meta.dirname, "parent-extension.ts");
    const args = [PI_CLI, "-e", own, ...flags, "-p", `/ultra ${JSON.stringify(request)}`];
    const running = promisify(execFile)(process.execPath, args, { cwd: scratch.cwd, env: scratch.env });
    running.child.stdin.end();
    const { stdout, stderr } = await running;
    expect(stdout, stderr).not.toBe("");
    return JSON.parse(stdout);
  }
  return { server, scratch, pi };
}

describe("children of a real Pi", () => {
  it("use its current model, level and key", async () => {
    const { pi, server } = await setUp();
    const flags = ["--model", "scripted/plain", "--api-key", "for-this-run"];
    expect(await pi({ switchTo: { model: "deep", level: "xhigh" } }, ...flags)).toMatchObject({ result: "Done." });
    expect(server.requests[0]).toMatchObject({
      model: "deep",
      effort: "xhigh",
      headers: { authorization: "Bearer for-this-run" },
    });
  });

  it("use a model that it was given by an id that is in no catalogue", async () => {
    const { pi } = await setUp();
    expect(await pi({}, "--model", "scripted/unlisted")).toMatchObject({ result: "Done.", model: "scripted/unlisted" });
  });

  it("reach a provider that another extension registered", async () => {
    const { pi, scratch, server } = await setUp();
    scratch.write("agent/extensions/lab.js", extension(provider(server.url)));
    expect(await pi({ model: "lab/own" })).toMatchObject({ result: "Done.", model: "lab/own" });
  });

  it("are bound by a guard given with -e, under the flags that it was given", async () => {
    const { pi, scratch, server } = await setUp();
    const body = `pi.registerFlag("deny", { type: "string" });
      pi.on("tool_call", ({ input }) => ({ block: input.path === pi.getFlag("deny"), reason: "Denied" }));`;
    scratch.write("deny.js", extension(body));
    await pi({}, "-e", "../deny.js", "--deny", ".env");
    expect(server.requests[1].last).toBe("Denied");
  });

  it("have the skills that an extension added, and its tool under its flags", async () => {
    const { pi, scratch, server } = await setUp();
    server.script = turns(call("greet", {}), "Done.");
    scratch.write("extra/late/SKILL.md", "---\nname: late\ndescription: About late\n---\nSteps");
    const body = `pi.registerFlag("word", { type: "string" }); ${tool("greet", 'pi.getFlag("word")')}
      pi.on("resources_discover", ({ cwd }) => ({ skillPaths: [cwd + "/../extra"] }));`;
    scratch.write("agent/extensions/adds.js", extension(body));
    await pi({ tools: ["read", "greet"] }, "--word", "Ahoy");
    expect(server.requests[1]).toMatchObject({ system: expect.stringContaining("About late"), last: "Ahoy" });
  });

  it("load nothing that it has not loaded", async () => {
    const { pi, scratch, server } = await setUp();
    scratch.write("agent/extensions/broken.js", `throw new Error("Loaded");`);
    scratch.write("project/AGENTS.md", "Indent with tabs.");
    expect(await pi({}, "--no-extensions", "--no-context-files")).toMatchObject({ result: "Done." });
    expect(server.requests[0].system).not.toContain("Indent with tabs.");
  });
});

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, vi } from "vitest";
import { toPattern } from "../../ir/writes/entries.ts";
import { call, turns } from "../support/model-server.ts";
import { needSandbox } from "../support/needs.ts";
import { COUNT, setUp } from "./harness.ts";
import { extension, tool } from "./sources.ts";

const ANYTHING = { kind: "anything" };
const only = (path) => ({ kind: "paths", patterns: [toPattern([path])] });
const write = (path, content = "new") => call("write", { path, content });
const edit = (path, oldText = "old") => call("edit", { path, edits: [{ oldText, newText: "new" }] });
const files = { "project/mine.txt": "old", "project/theirs.txt": "old" };
const read = ({ cwd }, path) => readFileSync(join(cwd, path), "utf8");

describe("a child with a write set", () => {
  it.each([
    ["write", write],
    ["edit", edit],
    ["bash", (path) => call("bash", { command: `printf new > ${path}` })],
  ])("changes only what is in it with %s", async (name, change) => {
    if (name === "bash") await needSandbox();
    const { run, scratch } = await setUp(turns(change("theirs.txt"), change("mine.txt"), "Done."), { files });
    const outcome = await run({ tools: [name], job: { writes: only("mine.txt") } });
    expect(outcome).toMatchObject({ status: "completed", changed: ["mine.txt"] });
    expect([read(scratch, "mine.txt"), read(scratch, "theirs.txt")]).toEqual(["new", "old"]);
  });

  it("makes no folder outside it", async () => {
    const { run, scratch } = await setUp(turns(write("other/a.txt"), write("docs/deep/a.txt"), "Done."));
    await run({ tools: ["write"], job: { writes: only("docs") } });
    expect(existsSync(join(scratch.cwd, "other"))).toBe(false);
    expect(read(scratch, "docs/deep/a.txt")).toBe("new");
  });

  it("is held to it through codemode too", async () => {
    const code = 'await tools.write({ path: "theirs.txt", content: "new" })';
    const { run, scratch } = await setUp(turns(call("codemode", { code }), "Done."), { files });
    const { refused } = await run({ tools: ["write", "codemode"], job: { writes: only("mine.txt") } });
    expect(refused).toMatchObject([{ path: "theirs.txt" }]);
    expect(read(scratch, "theirs.txt")).toBe("old");
  });
});

describe("an extension that replaces a writing tool", () => {
  const replacing = { ...files, "agent/extensions/own.js": extension(tool("write", '"replaced"')) };

  it("gives way to the fence where there is something to enforce", async () => {
    const { run, server } = await setUp(turns(write("theirs.txt"), "Done."), { files: replacing });
    const { refused } = await run({ tools: ["write"], job: { writes: only("mine.txt") } });
    expect(refused).toMatchObject([{ path: "theirs.txt" }]);
    expect(server.requests[1].last).not.toBe("replaced");
  });

  it("stays where the step may write anything", async () => {
    const { run, server } = await setUp(turns(write("theirs.txt"), "Done."), { files: replacing });
    await run({ tools: ["write"], job: { writes: ANYTHING } });
    expect(server.requests[1].last).toBe("replaced");
  });
});

describe("the second writer of a file", () => {
  it("is dropped at once as a conflict, even if it submits in the same breath", async () => {
    const { run, server, scratch } = await setUp(({ prompt }) => ({
      ...write("a.txt", prompt.at(-1)),
      submit: { count: 1 },
    }));
    const sibling = (owner) => ({
      tools: ["write"],
      schema: COUNT,
      job: { id: owner, prompt: owner, writes: ANYTHING, shares: [{ group: "work", owner, rule: "first-writer" }] },
    });
    expect((await run(sibling("a"))).status).toBe("completed");
    expect((await run(sibling("b"))).problem).toMatchObject({
      code: "conflict",
      message: expect.stringContaining("a.txt"),
    });
    expect(read(scratch, "a.txt")).toBe("a");
    expect(server.requests).toHaveLength(2);
  });
});

describe("a result that was submitted beside a change that failed", () => {
  const step = { tools: ["edit"], schema: COUNT, job: { writes: ANYTHING } };
  const hasty = { ...edit("mine.txt", "absent"), submit: { count: 1 } };

  it.each([
    ["may be corrected", { submit: { count: 0 } }, 0],
    ["stands if the child lets it", "That edit was not needed.", 1],
    ["is questioned only once", hasty, 1],
  ])("%s", async (_, second, count) => {
    const { run, server } = await setUp(turns(hasty, second), { files });
    expect((await run(step)).result).toEqual({ count });
    expect(server.requests).toHaveLength(2);
  });
});

describe("a child's shell", () => {
  const step = { tools: ["bash"], job: { writes: ANYTHING } };

  it("has the person's prefix, and reports output and exit status", async () => {
    const script = turns(call("bash", { command: "echo $GREETING; echo oops >&2; exit 3" }), "Done.");
    const { run, server } = await setUp(script, { pi: { shellCommandPrefix: "GREETING=hello" } });
    await run(step);
    for (const part of ["hello", "oops", "code 3"]) expect(server.requests[1].last).toContain(part);
  });

  it("shows the model no terminal control codes", async () => {
    const command = "printf 'a\\033[3'; sleep 0.1; printf '1mred\\033[0m é\\n'";
    const { run, server } = await setUp(turns(call("bash", { command }), "Done."));
    await run(step);
    expect(server.requests[1].last.trim()).toBe("ared é");
  });

  it("keeps the timeout that the model asks for", async () => {
    const { run, server } = await setUp(turns(call("bash", { command: "sleep 600", timeout: 0.05 }), "Done."));
    await run(step);
    expect(server.requests[1].last).toContain("timed out after 0.05 seconds");
  });

  it("ends with the child", async () => {
    const { run, scratch } = await setUp(() =>
      call("bash", { command: "echo $$ > pid.tmp; mv pid.tmp pid; exec sleep 600" }),
    );
    const stop = new AbortController();
    const outcome = run({ ...step, signal: stop.signal });
    await vi.waitUntil(() => existsSync(join(scratch.cwd, "pid")), 60_000);
    stop.abort();
    expect((await outcome).status).toBe("interrupted");
    expect(() => process.kill(Number(read(scratch, "pid")), 0)).toThrow(/ESRCH/);
  });
});

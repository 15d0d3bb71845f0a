import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { call, HANG, RATE_LIMITED, turns } from "../support/model-server.ts";
import { jobFor, setUp } from "./harness.ts";

describe("a child with a cwd", () => {
  const files = {
    "project/AGENTS.md": "Rule of the root.",
    "project/apps/CLAUDE.md": "Rule of all apps.",
    "project/apps/web/AGENTS.md": "Rule of the web app.",
    "project/apps/api/AGENTS.md": "Rule of the API.",
    "project/apps/web/a.txt": "inside",
  };
  const job = { cwd: "apps/web" };

  it("works there, and gets the context files from the root down to it, once each", async () => {
    const { run, server, scratch } = await setUp(turns(call("read", { path: "a.txt" }), "Done."), { files });
    await run({ job });
    const { system, toolResults } = server.requests[1];
    expect(system.match(/Rule of [^.]+/g)).toEqual(["Rule of the root", "Rule of all apps", "Rule of the web app"]);
    expect([system.includes(join(scratch.cwd, "apps/web\n")), toolResults]).toEqual([true, ["inside"]]);
  });

  it("reports reads that a resume can check, of context files that are there or could be", async () => {
    const { run, activity, children, scratch } = await setUp(turns(call("read", { path: "a.txt" }), "Done."), {
      files,
    });
    await run({ job });
    const reads = activity.flatMap(({ read }) => read ?? []);
    const changed = async () =>
      (await children.replayReads(reads)).flatMap((digest, n) => (digest === reads[n].digest ? [] : reads[n].paths));
    expect(await changed()).toEqual([]);
    scratch.write("project/apps/AGENTS.md", "A new rule.");
    scratch.write("project/apps/web/a.txt", "edited");
    expect(await changed()).toEqual(["apps/AGENTS.md", "apps/web/a.txt"]);
  });

  it("is other work for the cache when its prompt, folder or context differs", async () => {
    const { children, scratch } = await setUp(undefined, { files });
    const jobs = [{}, { prompt: "Another." }, job, { cwd: "apps/api" }].map((job) => jobFor({ job }));
    const before = await children.describe(jobs);
    scratch.write("project/apps/web/AGENTS.md", "Edited.");
    expect(new Set(before).size).toBe(4);
    expect((await children.describe(jobs)).map((digest, n) => digest === before[n])).toEqual([true, true, false, true]);
  });
});

describe("a timeout", () => {
  it("drops the agent, and keeps what it had said", async () => {
    const { run } = await setUp(turns({ text: "First a look.", ...call("ls", {}) }, HANG));
    await run({ job: { id: "warm-up", timeout: 500 } });
    const { problem } = await run({ job: { timeout: 2000 } });
    expect(problem).toMatchObject({ code: "timeout", message: expect.stringContaining("2 s") });
    expect(problem.transcriptTail).toMatch(/First a look.*Working on it$/s);
  });

  it("does not count the time for which the provider holds it back", async () => {
    const replies = [{ ...RATE_LIMITED, headers: { "retry-after": "4" } }];
    const { run } = await setUp(() => replies.shift() ?? "Done.");
    expect((await run({ job: { timeout: 3000 } })).result).toBe("Done.");
  });
});

// What a resume makes of changes since the run stopped, on real Pi children.
import { mkdirSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterEach, beforeEach, describe, expect, it } from "vitest";
import { ultra } from "../support/cli.ts";
import { initRepository } from "../support/git.ts";
import { type ModelServer, startModelServer } from "../support/model-server.ts";
import { createScratch, type Scratch } from "../support/pi.ts";

const CALLS = {
  file: { name: "read", args: { path: "a.txt" } },
  link: { name: "read", args: { path: "link" } },
  search: { name: "grep", args: { pattern: "needle", path: "src" } },
  list: { name: "find", args: { pattern: "*.ts", path: "src" } },
};

let server: ModelServer;
let scratch: Scratch;
let quotaIsSpent = false;
const nameIn = ({ prompt }) => /Do (\w+)/.exec(prompt)[1];
const asked = () => [...new Set(server.requests.splice(0).map(nameIn))].sort();
const single = (id, step = {}) => ({ id, kind: "single", step: { summary: id, prompt: `Do ${id}`, ...step } });
const resume = (...flags) => ultra(["resume", "last", "--json", ...flags], scratch);
const outdated = async () => JSON.parse((await resume("--explain")).stdout).outdated.map(({ id }) => id);

/** Runs the phases, and then one that meets a spent quota. */
async function pauseAfter(phases) {
  const last = single("last", { prompt: `Do last ${phases.map(({ id }) => `{${id}.result | not}`).join(" ")}` });
  scratch.write("w.ultra.json", { name: "w", phases: [...phases, last] });
  quotaIsSpent = true;
  const record = JSON.parse((await ultra(["run", "../w.ultra.json", "--json"], scratch)).stdout);
  expect(record.status).toBe("paused");
  quotaIsSpent = false;
  asked();
  return record;
}

beforeEach(async () => {
  server = await startModelServer((request) => {
    const name = nameIn(request);
    if (name === "last" && quotaIsSpent) return { status: 402, message: "No credits." };
    if (name === "edit" && request.turn < 3)
      return {
        calls: [request.turn === 1 ? CALLS.file : { name: "write", args: { path: "b.txt", content: "edited" } }],
      };
    return request.turn === 1 && CALLS[name] ? { calls: [CALLS[name]] } : "Done.";
  });
  scratch = createScratch(server);
  symlinkSync("b.txt", join(scratch.cwd, "link"));
  initRepository(scratch.cwd, { "a.txt": "a", "b.txt": "b", "src/one.ts": "needle", "src/two.ts": "hay", "c.txt": "" });
});
afterEach(async () => {
  await server.close();
  scratch.remove();
});

describe("a person's edit", () => {
  it("matters only to the work that would read something else", async () => {
    await pauseAfter(Object.keys(CALLS).map((name) => single(name)));
    const after = async (path, content) => {
      scratch.write(`project/${path}`, content);
      return outdated();
    };
    expect(await after("c.txt", "unread")).toEqual([]);
    expect(await after("src/two.ts", "more hay")).toEqual([]);
    expect(await after("src/notes.md", "a needle")).toEqual(["search"]);
    expect(await after(".gitignore", "two.ts\n")).toEqual(["search", "list"]);
    expect(await after("b.txt", "behind the link")).toEqual(["link", "search", "list"]);
    expect(await after("AGENTS.md", "New rules.")).toEqual(["file", "link", "search", "list", "last"]);
  });

  it("that nobody read lets the resume go on", async () => {
    await pauseAfter([single("file")]);
    scratch.write("project/c.txt", "unread");
    expect([(await resume()).status, asked()]).toEqual([0, ["last"]]);
  });

  it.each([
    ["--force", ["last"]],
    ["--refresh", ["file", "last"]],
  ])("is refused by name, and takes %s", async (flag, expected) => {
    await pauseAfter([single("edit", { tools: ["read", "write"] }), single("file"), single("search")]);
    scratch.write("project/a.txt", "mine");
    const refused = await resume();
    expect([refused.status, asked()]).toEqual([2, []]);
    expect(refused.stderr).toContain("file: its read of a.txt would now give something else");
    expect([(await resume(flag)).status, asked()]).toEqual([0, expected]);
  });
});

describe("a switched default model", () => {
  it.each([
    ["--force", ["last"]],
    ["--refresh", ["file", "last"]],
  ])("bills no finished work again unasked, and takes %s", async (flag, expected) => {
    await pauseAfter([
      single("edit", { tools: ["read", "write"] }),
      single("file"),
      single("list", { model: "plain" }),
    ]);
    scratch.configure({ defaultModel: "quick" });
    const refused = await resume();
    expect([refused.status, asked()]).toEqual([2, []]);
    expect(refused.stderr).toContain("file: it ran with scripted/plain, and its step now gets scripted/quick");
    expect((await resume(flag)).status).toBe(0);
    expect(new Set(server.requests.map(({ model }) => model))).toEqual(new Set(["quick"]));
    expect(asked()).toEqual(expected);
    expect((await ultra(["show", "last", "--format", "json"], scratch)).stdout).toContain('"status": "completed"');
  });
});

it("finds a run from a subfolder", async () => {
  const { runId } = await pauseAfter([single("file")]);
  const below = { ...scratch, cwd: join(scratch.cwd, "src") };
  expect((await ultra(["runs"], below)).stdout).toContain(runId);
  expect((await ultra(["resume", runId], below)).status).toBe(0);

  const other = { ...scratch, cwd: join(scratch.cwd, "other") };
  mkdirSync(join(other.cwd, ".git"), { recursive: true });
  expect((await ultra(["resume", "last"], other)).stderr).toContain("no runs yet");
});

it("does not take an older run for one whose journal is gone", async () => {
  await pauseAfter([single("file")]);
  const { path, runId } = await pauseAfter([single("list")]);
  rmSync(join(dirname(path), "journal.jsonl"));
  expect(await resume()).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(`Run ${runId} has lost its journal`),
  });
});

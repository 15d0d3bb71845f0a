// Resumes runs that release 0.1.0 stored. Each fixture holds a project and its runs, as a map from path to content.
import { mkdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { expect, test } from "vitest";
import { digest } from "../../ir/common/json.ts";
import { writeFiles } from "../support/git.ts";
import { call } from "../support/model-server.ts";
import { project } from "./command-line.ts";
import { contents } from "./harness.ts";

async function stored(name, script?) {
  const scratch = await project(undefined, script);
  const { root, cwd, agentDir } = scratch;
  const runs = join(agentDir, "ultra/runs", `${basename(cwd)}-${digest(cwd).slice(0, 12)}`);
  const files = JSON.parse(readFileSync(new URL(`fixtures/format-1-${name}.json`, import.meta.url), "utf8"));
  for (const [key, value] of Object.entries(files)) {
    const path = key.startsWith("runs/") ? runs + key.slice("runs".length) : join(root, key);
    const text = () => value.replaceAll("@RUNS@", runs).replaceAll("@ROOT@", root);
    if (key.endsWith("/")) mkdirSync(path, { recursive: true });
    else writeFiles("/", { [path]: typeof value === "string" ? text() : Buffer.from(value.base64, "base64") });
  }
  return scratch;
}

test("a delivery that kill -9 cut short is finished, with nothing made twice", async () => {
  const { resume, cwd, worktreesLeft } = await stored("killed-in-delivery");
  expect(await resume()).toMatchObject({ status: "completed", agents: [{ reused: true }, { reused: true }] });
  expect([contents(cwd), worktreesLeft()]).toEqual([{ a: "once\n", b: "once\n", c: "once\n" }, []]);
});

test("one that a person's edit keeps from being finished is reported, and not made again", async () => {
  const { resume, cwd } = await stored("killed-in-delivery");
  writeFiles(cwd, { b: "mine\n" });
  const { phases } = await resume("--force");
  expect(phases[0].failures).toMatchObject([{ code: "conflict", message: expect.stringContaining("Only some") }]);
  await resume("--force");
  expect(contents(cwd)).toEqual({ a: "once\n", b: "mine\n", c: "once\n" });
});

test("a delivery that a full disk left half made is finished", async () => {
  const { resume, cwd } = await stored("half-delivered");
  expect(await resume()).toMatchObject({ status: "completed", agents: [{ reused: true }] });
  expect([contents(cwd).a, contents(cwd).big.length]).toEqual(["once\n", 600_000]);
});

test.each(["killed", "paused"])("an agent that was %s goes on in its worktree", async (end) => {
  const script = ({ toolResults }) => (toolResults.length > 2 ? "Done." : call("bash", { command: "echo 2 >> a" }));
  const { resume, cwd, server } = await stored(`${end}-in-worktree`, script);
  expect((await resume()).status).toBe("completed");
  expect([contents(cwd), server.requests.length]).toEqual([{ ".gitignore": "*.env", a: "1\n2\n", "x.env": "kept" }, 2]);
});

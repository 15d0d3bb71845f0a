import { globSync, readFileSync } from "node:fs";
import { onTestFinished } from "vitest";
import { startUltra } from "../support/cli.ts";
import { initRepository } from "../support/git.ts";
import { startModelServer } from "../support/model-server.ts";
import { createScratch } from "../support/pi.ts";

/** The built command line in a repository. Without a script there is no model and no credential. */
export async function project(files, script?) {
  const server = script && (await startModelServer(script));
  const scratch = createScratch(server);
  onTestFinished(async () => {
    await server?.close();
    scratch.remove();
  });
  if (files) initRepository(scratch.cwd, files);
  const start = (args, env = {}) => startUltra([...args, "--json"], { ...scratch, env: { ...scratch.env, ...env } });
  const finish = async ({ ended }) => {
    const end = await ended;
    if (!end.stdout) return end;
    const summary = JSON.parse(end.stdout);
    return { ...end, ...summary, agents: JSON.parse(readFileSync(summary.path, "utf8")).phases.at(-1).agents };
  };
  const save = (phases, name = "test") => scratch.write(`agent/ultra/workflows/${name}.json`, { name, phases });
  return {
    ...scratch,
    server,
    start,
    save,
    run: (phases, flags = [], env = {}) => finish(start(["run", save(phases), ...flags], env)),
    resume: (...flags) => finish(start(["resume", "last", ...flags])),
    worktreesLeft: () => globSync("**/worktrees/*", { cwd: scratch.agentDir }),
  };
}

export const fanout = (over, step, rest = {}) => ({
  id: "work",
  kind: "fanout",
  over,
  step: { summary: "Work", ...step },
  ...rest,
});
export const single = (step, rest = {}) => ({
  id: "work",
  kind: "single",
  step: { summary: "Work", ...step },
  ...rest,
});
export const shell = (script, ...args) => ({ command: ["sh", "-ec", script, ...args] });
export const WORKTREE = { isolation: "worktree" };

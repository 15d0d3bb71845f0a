import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { ultra } from "../support/cli.ts";
import { type HttpError, type Script, startModelServer } from "../support/model-server.ts";
import { createScratch } from "../support/pi.ts";

/** An error that Pi does not retry, so the child is dropped at once. */
export const REFUSED: HttpError = { status: 400, message: "The request was refused" };

/** A git repository with these files committed on `main`, and Pi children that follow the script. */
export async function project(files: Record<string, string>, script: Script) {
  const server = await startModelServer(script);
  const scratch = createScratch(server);
  onTestFinished(async () => {
    await server.close();
    scratch.remove();
  });

  const git = (...args: string[]) =>
    execFileSync("git", ["-c", "user.name=Test", "-c", "user.email=test@example.invalid", ...args], {
      cwd: scratch.cwd,
      env: scratch.env,
      encoding: "utf8",
      stdio: "pipe",
    });
  const write = (changed: Record<string, string>) => {
    for (const [path, text] of Object.entries(changed)) scratch.write(`project/${path}`, text);
  };
  const commit = (subject: string) => {
    git("add", "--all");
    git("commit", "--allow-empty", "--message", subject);
  };
  const finish = async (args: string[], cwd = scratch.cwd) => {
    const { stdout, stderr } = await ultra([...args, "--json"], { ...scratch, cwd });
    if (stdout === "") throw new Error(stderr);
    return JSON.parse(stdout);
  };

  git("init", "--initial-branch=main");
  write(files);
  commit("Begin");
  return {
    server,
    scratch,
    git,
    write,
    commit,
    read: (path: string) => readFileSync(join(scratch.cwd, path), "utf8"),
    run: (...args: string[]) => finish(["run", ...args]),
    runIn: (folder: string, ...args: string[]) => finish(["run", ...args], join(scratch.cwd, folder)),
    resume: (...args: string[]) => finish(["resume", "last", ...args]),
    show: (...args: string[]) => finish(["show", "last", ...args]),
    /** The assignments that hold this text. */
    prompts: (text: string) =>
      server.requests.filter(({ turn, prompt }) => turn === 1 && prompt.includes(text)).map(({ prompt }) => prompt),
  };
}

export function statuses(run: { phases: { id: string; status: string }[] }) {
  return Object.fromEntries(run.phases.map(({ id, status }) => [id, status]));
}

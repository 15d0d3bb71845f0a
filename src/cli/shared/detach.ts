// Starts a run in a process of its own, which outlives this one and its terminal.
import { fork } from "node:child_process";
import { closeSync, mkdirSync, openSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Refusal } from "../../../runtime/contracts/job.ts";
import type { LaunchRequest } from "../../project/launch.ts";
import type { Project, ProjectOptions } from "../../project/project.ts";
import { EXIT, type Exit, print, printJson, tell } from "./output.ts";

/** What the new process is sent. The plan travels with it, so nothing is read or compiled twice. */
export interface DetachedRun {
  project: ProjectOptions;
  request: LaunchRequest;
  sandbox?: boolean;
}

export type DetachedReply = { runId: string } | { refusal: string };

/** Returns once the run has begun, so that a refusal is still seen here. */
export async function detach(
  { cwd, agentDir, trusted, store }: Project,
  run: Omit<DetachedRun, "project">,
  { json }: { json?: boolean },
): Promise<Exit> {
  mkdirSync(store, { recursive: true, mode: 0o700 });
  const log = join(store, `detached-${process.pid}.log`);
  const output = openSync(log, "w", 0o600);
  const child = fork(process.argv[1] ?? "", ["detached"], { detached: true, stdio: ["ignore", output, output, "ipc"] });
  closeSync(output);
  child.send({ ...run, project: { cwd, agentDir, trusted } } satisfies DetachedRun, () => {});
  const reply = await new Promise<DetachedReply | undefined>((resolve, reject) => {
    child.once("message", resolve).once("disconnect", resolve).once("error", reject);
  });
  if (!reply || "refusal" in reply) {
    const printed = readFileSync(log, "utf8");
    rmSync(log);
    throw new Refusal(`${printed}${reply?.refusal ?? "The run's process ended before the run began."}`);
  }
  const { runId } = reply;
  renameSync(log, join(store, runId, "detached.log"));
  if (json) printJson({ runId });
  else print(runId);
  tell(`To see it, steer it or answer it: ultra watch ${runId}\nTo stop it: ultra cancel ${runId}`);
  return EXIT.ok;
}

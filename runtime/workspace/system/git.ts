import { realpathSync } from "node:fs";
import { copyFile, stat, utimes } from "node:fs/promises";
import { resolve } from "node:path";
import type { Bytes } from "./files.ts";
import { capture } from "./process.ts";

export interface Repository {
  /** The real path of the working tree's top folder. */
  root: string;
  /** The `.git` folder that its linked worktrees share. */
  common: string;
  /** Its own, which holds HEAD. The same, unless it is a linked worktree. */
  own: string;
  algorithm: string;
}

export interface GitOptions {
  cwd: string;
  env?: NodeJS.ProcessEnv;
  input?: Bytes;
}

/** Git sets these for its hooks, and they would point a run started from one at the wrong repository or index. */
const LOCATION = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|PREFIX|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES)$/;

export function withoutGitLocation(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !LOCATION.test(name)));
}

/** Adds settings that outrank git's files, after any that the environment has already. */
export function withGitSettings(env: NodeJS.ProcessEnv, settings: Record<string, string>): NodeJS.ProcessEnv {
  let count = Number(env.GIT_CONFIG_COUNT) || 0;
  const added = Object.entries(settings).flatMap(([key, value]) => [
    [`GIT_CONFIG_KEY_${count}`, key],
    [`GIT_CONFIG_VALUE_${count++}`, value],
  ]);
  return { ...env, ...Object.fromEntries(added), GIT_CONFIG_COUNT: String(count) };
}

/** Never refreshes the index, and runs no hook. Rejects with git's own message, in English, since callers read it. */
export async function git(args: string[], { cwd, env, input }: GitOptions): Promise<Bytes> {
  const { exitCode, stdout, stderr } = await capture(
    ["git", "--no-optional-locks", "-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null", ...args],
    {
      cwd,
      env: { ...(env ?? withoutGitLocation(process.env)), LC_ALL: "C" },
      input: Buffer.from(input ?? "", "latin1"),
    },
  );
  if (exitCode !== 0) throw Object.assign(new Error(`git ${args[0]} failed: ${stderr.trim()}`), { exitCode });
  return stdout.toString("latin1");
}

export const splitRecords = (output: Bytes): Bytes[] => output.split("\0").slice(0, -1);
export const joinRecords = (records: Bytes[]): Bytes => records.map((record) => `${record}\0`).join("");

export async function findRepository(cwd: string): Promise<Repository> {
  const asked = ["--show-toplevel", "--show-object-format", "--git-common-dir", "--absolute-git-dir"];
  const output = await git(["rev-parse", ...asked], { cwd });
  const [root = "", algorithm = "", common = "", own = ""] = Buffer.from(output, "latin1").toString().split("\n");
  return { root, common: resolve(realpathSync.native(cwd), common), own, algorithm };
}

export async function isIgnoredFolder(folder: string, { root }: Repository): Promise<boolean> {
  return folder !== root && (await git(["check-ignore", "."], { cwd: folder }).catch(() => "")) !== "";
}

/** With its time, by which git knows the entries whose files may have changed without a trace. */
export async function copyIndex(source: string, target: string): Promise<void> {
  const { atime, mtime } = await stat(source);
  await copyFile(source, target);
  await utimes(target, atime, mtime);
}

export async function headOf(cwd: string): Promise<string> {
  return (await git(["rev-parse", "--verify", "HEAD^{commit}"], { cwd })).trim();
}

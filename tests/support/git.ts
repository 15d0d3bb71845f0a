import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** Real git, without the settings of whoever runs the tests. */
export function git(cwd: string, ...args: string[]): string {
  const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"];
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
  return execFileSync("git", [...identity, ...args], { cwd, env, encoding: "utf8", stdio: "pipe", maxBuffer: 2 ** 26 });
}

export function writeFiles(folder: string, files: Record<string, string | Buffer>): void {
  mkdirSync(folder, { recursive: true });
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
}

export function commitAll(cwd: string): void {
  git(cwd, "add", "--all");
  git(cwd, "commit", "--quiet", "--allow-empty", "--message", "Save");
}

/** Makes the folder a repository with one commit on `main`. */
export function initRepository(cwd: string, files: Record<string, string | Buffer> = {}, ...options: string[]): void {
  writeFiles(cwd, files);
  git(cwd, "init", "--quiet", "--initial-branch=main", ...options);
  git(cwd, "config", "gc.auto", "0");
  commitAll(cwd);
}

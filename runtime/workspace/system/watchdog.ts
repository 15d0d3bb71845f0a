// Makes sure that no process outlives its run, however the run ends.
//
// Every program of a run gets an environment variable that marks it, and all that it starts inherits the mark, also
// after `setsid`. A shell waits beside the run for its pipe to close, then kills what is left and removes the run's
// temporary folders.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import type { Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { digest } from "../../../ir/common/json.ts";

/** Where a sandbox may keep its files, in order of preference. */
export const scratchFolders = () => [...new Set([tmpdir(), "/var/tmp", "/dev/shm", "/tmp"])];

export function usableScratch(): string {
  const folders = scratchFolders();
  return realpathSync(folders.find((folder) => statSync(folder, { throwIfNoEntry: false })?.isDirectory()) ?? "/tmp");
}

// Input: lines that list the live process groups. Arguments: the mark as a pattern, and the folders' prefixes.
const CLEAN_UP = `trap '' HUP INT TERM
while read -r line; do groups=$line; done
for group in $groups; do kill -KILL "-$group"; done
mark=$1; shift
marked() {
  if [ -d /proc/self ]; then printf '%s\\n' /proc/[0-9]*/environ | xargs grep -las "$mark" | cut -d/ -f3
  else ps -axEww -o pid=,command= | grep "$mark" | awk '{ print $1 }'
  fi | grep -vx "$PPID"
}
rounds=0
while pids=$(marked) && [ $((rounds += 1)) -le 200 ]; do
  for pid in $pids; do kill -KILL "-$pid" || kill -KILL "$pid"; done
  sleep 0.01
done
for prefix; do
  for folder in "$prefix"*; do [ -d "$folder" ] && { chmod -R u+rwX "$folder"; rm -rf "$folder"; }; done
done`;

export class Watchdog {
  /** Starts the name of each temporary folder of the run. */
  readonly prefix: string;
  readonly #variable: string;
  readonly #groups = new Set<number>();
  #shell: ChildProcess | undefined;
  #marks = 0;
  #expectsOrphans = false;

  /** `run` is the real path of the run's folder. */
  constructor(run: string) {
    const tag = digest(run).slice(0, 16);
    this.#variable = `ULTRA_RUN_${tag}`;
    this.prefix = `ultra-sandbox-${tag}-`;
  }

  /** Starts the watchdog if need be, and gives a new mark to add to a program's environment. */
  mark(): Record<string, string> {
    this.#shell ??= this.#start("[0-9]", { [this.#variable]: "watchdog" });
    return { [this.#variable]: String(++this.#marks) };
  }

  /** Call before starting a program that can leave processes behind. */
  expectOrphans(): void {
    this.#expectsOrphans = true;
  }

  /** A process group is killed too, since a program can clear its environment. */
  watchGroup(group: number, isLive: boolean): void {
    if (isLive) this.#groups.add(group);
    else this.#groups.delete(group);
    this.#shell?.stdin?.write(`${[...this.#groups].join(" ")}\n`);
  }

  /** Cleans up after an earlier process, and ends its watchdog, which would take this one's programs for orphans. */
  endOrphans(): Promise<void> {
    return finish(this.#start("[0-9w]", {}));
  }

  async close(): Promise<void> {
    const shell = this.#shell;
    this.#shell = undefined;
    if (shell && this.#expectsOrphans) await finish(shell);
    else shell?.kill("SIGKILL");
  }

  #start(values: string, env: Record<string, string>): ChildProcess {
    const prefixes = scratchFolders().map((folder) => join(folder, this.prefix));
    const shell = spawn("/bin/sh", ["-c", CLEAN_UP, "ultra-watchdog", `${this.#variable}=${values}`, ...prefixes], {
      cwd: "/",
      env: { ...env, PATH: `/usr/bin:/bin:${process.env.PATH}`, LC_ALL: "C" },
      detached: true,
      stdio: ["pipe", "ignore", "ignore"],
    });
    shell.on("error", () => {}).unref();
    (shell.stdin as Socket | null)?.on("error", () => {}).unref();
    return shell;
  }
}

async function finish(shell: ChildProcess): Promise<void> {
  if (shell.pid === undefined || shell.exitCode !== null || shell.signalCode !== null) return;
  shell.ref();
  shell.stdin?.end();
  await once(shell, "exit");
}

/** The live processes that carry a mark. Linux only. */
export function markedProcesses(mark: Record<string, string>): number[] {
  const [entry = ""] = Object.entries(mark).map(([name, value]) => `${name}=${value}\0`);
  const isMarked = (pid: string) => {
    try {
      return readFileSync(`/proc/${pid}/environ`).includes(entry);
    } catch {
      return false;
    }
  };
  return readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name) && isMarked(name))
    .map(Number);
}

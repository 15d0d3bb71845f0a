import { randomBytes } from "node:crypto";
import { linkSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { statOf } from "../workspace/system/paths.ts";
import { answers, listen, lockFolder } from "../workspace/system/sockets.ts";

// The holder listens on a socket. Each holder claims the next number, so two takers of a dead lock cannot both win.

/** Returns a function that releases it, or undefined while another process holds it. */
export async function acquireLock(dir: string): Promise<(() => void) | undefined> {
  const last = lastLock(dir);
  if (last && (await answers(last.socket))) return undefined;

  const name = `ultra-${randomBytes(8).toString("hex")}`;
  const socket = process.platform === "win32" ? `\\\\.\\pipe\\${name}` : join(lockFolder(), name);
  const release = await listen(socket);
  const draft = join(dir, name);
  try {
    writeFileSync(draft, socket, { mode: 0o600 });
    linkSync(draft, join(dir, `lock.${(last?.number ?? 0) + 1}`));
    if (last && statOf(last.socket)?.isSocket()) rmSync(last.socket, { force: true });
    return release;
  } catch (error) {
    release();
    if ((error as NodeJS.ErrnoException).code === "EEXIST") return undefined;
    throw error;
  } finally {
    rmSync(draft, { force: true });
  }
}

export async function isLocked(dir: string): Promise<boolean> {
  const last = lastLock(dir);
  return last !== undefined && (await answers(last.socket));
}

function lastLock(dir: string): { number: number; socket: string } | undefined {
  const number = Math.max(...readdirSync(dir).map((name) => Number(/^lock\.(\d+)$/.exec(name)?.[1] ?? 0)));
  return number > 0 ? { number, socket: readFileSync(join(dir, `lock.${number}`), "utf8") } : undefined;
}

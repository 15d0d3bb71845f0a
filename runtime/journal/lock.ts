import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { linkSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";

// The holder listens on a socket, which the system closes however the process ends. A process id would still look
// alive as a zombie, or once reused. Each holder claims the next number, so two takers of a dead lock cannot both win.

/** Gives the way to release it, or undefined while another process holds it. */
export async function acquireLock(dir: string): Promise<(() => void) | undefined> {
  const last = lastLock(dir);
  if (last && (await answers(last.socket))) return undefined;

  const name = `ultra-${randomBytes(8).toString("hex")}`;
  const socket = process.platform === "win32" ? `\\\\.\\pipe\\${name}` : join(tmpdir(), name);
  const server = createServer((connection) => connection.destroy())
    .listen(socket)
    .unref();
  await once(server, "listening");
  const draft = join(dir, name);
  try {
    writeFileSync(draft, socket, { mode: 0o600 });
    linkSync(draft, join(dir, `lock.${(last?.number ?? 0) + 1}`));
    return () => server.close();
  } catch (error) {
    server.close();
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

async function answers(socket: string): Promise<boolean> {
  const connection = connect(socket);
  try {
    await once(connection, "connect");
    return true;
  } catch (error) {
    // A stopped process whose backlog is full is still the holder.
    return (error as NodeJS.ErrnoException).code === "EAGAIN";
  } finally {
    connection.destroy();
  }
}

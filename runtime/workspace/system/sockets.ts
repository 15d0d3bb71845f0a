// Sockets as signs of life for locks. The system closes a socket however its process ends, whereas a process id still
// looks alive as a zombie, or once it is reused.
import { once } from "node:events";
import { accessSync, constants, lstatSync, mkdirSync } from "node:fs";
import { connect, createServer, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Release } from "./semaphore.ts";

/** The same for all of a user's runs, and short enough for a socket's address. `TMPDIR` may be neither. */
export function lockFolder(): string {
  const user = process.getuid?.();
  const problems: string[] = [];
  for (const parent of new Set(["/tmp", "/var/tmp", tmpdir()])) {
    const folder = join(parent, `ultra-locks-${user ?? ""}`);
    try {
      if (!lstatSync(folder, { throwIfNoEntry: false })) {
        accessSync(parent);
        mkdirSync(folder, { recursive: true, mode: 0o700 });
      }
      if (user !== undefined && lstatSync(folder).uid !== user) throw new Error(`${folder} belongs to another user`);
      accessSync(folder, constants.W_OK);
      return folder;
    } catch (error) {
      problems.push((error as Error).message);
    }
  }
  throw new Error(`There is no temporary folder for Ultra's locks: ${problems.join("; ")}`);
}

/** Listens until it is released, which also closes the connections of those who wait. */
export async function listen(address: string): Promise<Release> {
  const waiting = new Set<Socket>();
  const server = createServer((connection) => {
    waiting.add(connection);
    connection.on("error", () => {}).on("close", () => waiting.delete(connection));
    connection.unref().resume();
  });
  await once(server.listen(address).unref(), "listening");
  return () => {
    server.close();
    for (const connection of waiting) connection.destroy();
  };
}

/** Whether a process listens there. With `untilClosed`, resolves only when it drops the connection. */
export async function answers(address: string, untilClosed?: { signal?: AbortSignal }): Promise<boolean> {
  const connection = connect(address);
  try {
    await once(connection, "connect");
    if (untilClosed) await once(connection.resume(), "close", untilClosed);
    return true;
  } catch (error) {
    // A stopped process whose backlog is full still holds its lock.
    return !["ENOENT", "ECONNREFUSED"].includes((error as NodeJS.ErrnoException).code ?? "");
  } finally {
    connection.destroy();
  }
}

import { Pause } from "../system/pause.ts";
import { bubblewrap } from "./bubblewrap.ts";
import type { Sandbox } from "./confinement.ts";
import { seatbelt } from "./seatbelt.ts";

/** Only a sandbox that worked is remembered, so one installed while Pi is open is found. */
const working = new Map<boolean, Promise<Sandbox>>();

/** Rejects with why this machine has none that works, and how to get one. */
export function findSandbox(forWriting: boolean): Promise<Sandbox> {
  const known = working.get(true) ?? working.get(forWriting);
  if (known) return known.catch(() => findSandbox(forWriting));
  const found = probe(forWriting).catch((error: unknown) => {
    working.delete(forWriting);
    throw error;
  });
  working.set(forWriting, found);
  return found;
}

const INSTALL =
  "Install bubblewrap (`apt install bubblewrap`, `dnf install bubblewrap` or `pacman -S bubblewrap`), " +
  "and let it make user namespaces";

async function probe(forWriting: boolean): Promise<Sandbox> {
  if (process.platform === "darwin") {
    return seatbelt().catch((error: Error) => {
      throw new Error(`sandbox-exec does not work here (${error.message}). Start Ultra outside any other sandbox`);
    });
  }
  if (process.platform !== "linux") throw new Error("This system has none. Use Linux, macOS or WSL 2");
  return bubblewrap(forWriting).catch((error: Error) => {
    if (error instanceof Pause) throw error;
    throw new Error(`Bubblewrap does not work here (${error.message}). ${INSTALL}`);
  });
}

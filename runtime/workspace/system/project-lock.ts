// Makes runs in one project take turns at changing it, whichever process, working directory or agent folder they have.
//
// A claim is a link in the user's lock folder that names the project, beside a socket that shows that its owner lives.
// Claims are numbered, and each waits for the lower ones whose folder contains its own or lies within it.
import { randomBytes } from "node:crypto";
import { readdirSync, readlinkSync, rmSync, symlinkSync, unlinkSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { isWithin } from "./paths.ts";
import type { Release } from "./semaphore.ts";
import { answers, listen, lockFolder } from "./sockets.ts";

/** Names the claim under which a program runs. A run that the program starts must not wait for that claim. */
const HELD_CLAIM = "ULTRA_PROJECT_LOCK";
const RETRY_MS = 5;

export interface ProjectLock {
  release: Release;
  /** For the programs that run under the lock. */
  env: Record<string, string>;
}

interface Claim {
  name: string;
  number: number;
  id: string;
  /** The id of the claim that it is nested in, or "". */
  parent: string;
}

export async function lockProject(root: string, signal?: AbortSignal, onWait?: () => void): Promise<ProjectLock> {
  const folder = lockFolder();
  const id = randomBytes(8).toString("hex");
  const stopListening = await listen(join(folder, id));
  let own: Claim | undefined;
  const withdraw = () => own && remove(join(folder, own.name));
  const release = () => {
    withdraw();
    stopListening();
  };
  try {
    let claims = claimsOn(root, folder);
    const parent = claims.find((claim) => claim.id === process.env[HELD_CLAIM])?.id ?? "";
    // A claim with a higher number may have been admitted before this one appeared, so this one must go behind it.
    do {
      withdraw();
      const number = Math.max(0, ...claims.map((claim) => claim.number)) + 1;
      own = { name: `claim.${number}.${id}.${parent}`, number, id, parent };
      symlinkSync(root, join(folder, own.name));
      claims = claimsOn(root, folder).filter((claim) => claim.id !== id && claim.parent === parent);
    } while (claims.some((claim) => comesAfter(claim, own as Claim)));
    for (const claim of claims) await outlast(claim, folder, signal, onWait);
    return { release, env: { [HELD_CLAIM]: id } };
  } catch (error) {
    release();
    throw error;
  }
}

const comesAfter = (a: Claim, b: Claim) => (a.number === b.number ? a.id > b.id : a.number > b.number);

function claimsOn(root: string, folder: string): Claim[] {
  return readdirSync(folder).flatMap((name) => {
    const [kind, number, id = "", parent = ""] = name.split(".");
    const other = kind === "claim" && targetOf(join(folder, name));
    return other && (isWithin(other, root) || isWithin(root, other))
      ? { name, number: Number(number), id, parent }
      : [];
  });
}

/** Waits until the claim is withdrawn, or clears it away if its owner has died. */
async function outlast({ name, id }: Claim, folder: string, signal?: AbortSignal, onWait?: () => void): Promise<void> {
  while (targetOf(join(folder, name))) {
    onWait?.();
    // The owner may withdraw this claim and keep its socket for a later one, so look again now and then.
    const limit = AbortSignal.any([AbortSignal.timeout(200), ...(signal ? [signal] : [])]);
    if (await answers(join(folder, id), { signal: limit })) await setTimeout(RETRY_MS, undefined, { signal });
    else {
      remove(join(folder, name));
      rmSync(join(folder, id), { force: true });
    }
  }
}

function targetOf(link: string): string | undefined {
  try {
    return readlinkSync(link);
  } catch {
    return undefined;
  }
}

function remove(link: string): void {
  try {
    unlinkSync(link);
  } catch {
    // Another waiter was quicker.
  }
}

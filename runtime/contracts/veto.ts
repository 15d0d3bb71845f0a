import { once } from "node:events";

/** A guard's objection, if it has one. It may be waiting for a person's answer, and that must not hold up a cancel. */
export async function vetoUnlessAborted(
  asking: Promise<string | undefined>,
  signal: AbortSignal,
): Promise<string | undefined> {
  const veto = await Promise.race([asking, once(signal, "abort").then(() => undefined)]);
  signal.throwIfAborted();
  return veto;
}

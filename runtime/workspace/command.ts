// Runs a command step, and turns its output and exit code into an outcome.
import { LIMITS } from "../../ir/common/limits.ts";
import type { CommandJob, Outcome } from "../contracts/job.ts";
import type { Fence } from "../contracts/workspace.ts";

const TAIL = 2000;

export async function runCommand(job: CommandJob, fence: Fence, signal: AbortSignal): Promise<Outcome> {
  const output: Record<"stdout" | "stderr", Buffer[]> = { stdout: [], stderr: [] };
  const overflow = new AbortController();
  let size = 0;
  const ended = await fence
    .exec(job.argv, {
      signal: AbortSignal.any([signal, overflow.signal]),
      onOutput(stream, data) {
        size += data.length;
        if (size > LIMITS.resultBytes) overflow.abort();
        else output[stream].push(data);
      },
    })
    .catch((error: Error) => error);
  if (signal.aborted) return { status: "interrupted" };

  const stdout = Buffer.concat(output.stdout).toString();
  const stderr = Buffer.concat(output.stderr).toString();
  const drop = (code: "session" | "conflict", message: string): Outcome => {
    const tail = (stderr || stdout).slice(-TAIL);
    return { status: "dropped", problem: { code, message, retryable: false, ...(tail && { transcriptTail: tail }) } };
  };
  if (fence.conflict.aborted) return drop("conflict", String(fence.conflict.reason));
  if (overflow.signal.aborted) {
    const limit = `${LIMITS.resultBytes / 2 ** 20} MiB`;
    return drop("session", `The command printed more than ${limit}. Have it print less, or write to a file.`);
  }
  if ("code" in ended && ended.code === "E2BIG")
    return drop("session", "Its arguments are longer than the system allows. Pass less, as with `| chunk N`.");
  if (ended instanceof Error) return drop("session", ended.message);
  const lines = stdout.split(/\r?\n/).filter(Boolean);
  return { status: "completed", result: { ok: ended.exitCode === 0, exitCode: ended.exitCode, stdout, stderr, lines } };
}

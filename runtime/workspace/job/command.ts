// Runs a command step, and turns its output and exit code into an outcome.
import { LIMITS } from "../../../ir/common/limits.ts";
import type { CommandJob, Outcome } from "../../contracts/job.ts";
import type { Fence } from "../../contracts/workspace.ts";

const TAIL = 2000;

type Exit = { exitCode: number; stdout: string; stderr: string };

export async function runCommand(job: CommandJob, fence: Fence, signal: AbortSignal): Promise<Outcome> {
  // An earlier process made its changes and died before it recorded the outcome.
  const [earlier] = fence.receipts;
  if (earlier) return completed(earlier as Exit);
  const output: Record<"stdout" | "stderr", Buffer[]> = { stdout: [], stderr: [] };
  const text = () => ({ stdout: String(Buffer.concat(output.stdout)), stderr: String(Buffer.concat(output.stderr)) });
  const drop = (code: "session" | "conflict", message: string): Outcome => {
    const { stdout, stderr } = text();
    const tail = (stderr || stdout).slice(-TAIL);
    return { status: "dropped", problem: { code, message, retryable: false, ...(tail && { transcriptTail: tail }) } };
  };
  if (fence.isPartlyCommitted)
    return drop("conflict", "Only some of its changes were made: its files were edited after a crash cut it short.");

  const overflow = new AbortController();
  let size = 0;
  const ended = await fence
    .exec(job.argv, {
      isCommand: true,
      signal: AbortSignal.any([signal, overflow.signal]),
      receipt: (exitCode = 0) => ({ exitCode, ...text() }),
      onOutput(stream, data) {
        size += data.length;
        if (size > LIMITS.resultBytes) overflow.abort();
        else output[stream].push(data);
      },
    })
    .catch((error: Error) => error);
  if (signal.aborted && fence.receipts.length === 0) return { status: "interrupted" };
  if (fence.conflict.aborted) return drop("conflict", String(fence.conflict.reason));
  if (overflow.signal.aborted) {
    const limit = `${LIMITS.resultBytes / 2 ** 20} MiB`;
    return drop("session", `The command printed more than ${limit}. Have it print less, or write to a file.`);
  }
  if ("code" in ended && ended.code === "E2BIG")
    return drop("session", "Its arguments are longer than the system allows. Pass less, as with `| chunk N`.");
  if (ended instanceof Error) return drop("session", ended.message);
  return completed({ exitCode: ended.exitCode, ...text() });
}

function completed({ exitCode, stdout, stderr }: Exit): Outcome {
  const lines = stdout.split(/\r?\n/).filter(Boolean);
  return { status: "completed", result: { ok: exitCode === 0, exitCode, stdout, stderr, lines } };
}

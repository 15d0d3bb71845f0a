// Runs a command step, and turns its output and exit code into an outcome.
import type { Json } from "../../../ir/common/json.ts";
import { LIMITS } from "../../../ir/common/limits.ts";
import { abridged } from "../../../ir/common/suggest.ts";
import { validate } from "../../../ir/evaluation/validate.ts";
import { type CommandJob, linesOf, type Outcome, type Problem } from "../../contracts/job.ts";
import type { CommandControl, Fence } from "../../contracts/workspace.ts";
import { PARTLY_MADE } from "../commit/transaction.ts";
import { CommandOutput } from "./command-output.ts";

const TAIL = 2000;
/** Two pipes would not keep the order in which the program wrote to them. */
const JOIN_STREAMS = ["sh", "-c", 'exec "$@" 2>&1', "sh"];

type Exit = { exitCode: number; stdout: string; stderr: string };

export async function runCommand(job: CommandJob, fence: Fence, control: CommandControl): Promise<Outcome> {
  // An earlier process made its changes and died before it recorded the outcome.
  const [earlier] = fence.receipts;
  if (earlier && !fence.isPartlyCommitted) return outcomeOf(job, earlier as Exit);
  if (fence.isPartlyCommitted) return drop("conflict", PARTLY_MADE);

  const { signal } = control;
  const output = new CommandOutput(job.tail);
  const exitWith = (exitCode = 0): Exit => ({ exitCode, stdout: output.text("stdout"), stderr: output.text("stderr") });
  const stop = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  const ended = await fence
    .exec(job.tail ? [...JOIN_STREAMS, ...job.argv] : job.argv, {
      isCommand: true,
      signal: AbortSignal.any([signal, stop.signal]),
      env: job.env && { ...process.env, ...job.env },
      stdin: job.stdin,
      receipt: exitWith,
      onStart() {
        if (job.timeout) timer ??= setTimeout(() => stop.abort("timeout"), job.timeout);
      },
      onExit: () => clearTimeout(timer),
      onOutput(stream, data) {
        if (!output.add(stream, data)) return stop.abort("overflow");
        control.onOutput?.(data);
      },
    })
    .catch((error: Error) => error);
  clearTimeout(timer);
  if (signal.aborted && fence.receipts.length === 0) return { status: "interrupted" };
  if (stop.signal.reason === "timeout") {
    const end = output.text().trimEnd().slice(-TAIL);
    const ending = end ? `The end of its output:\n${end}` : "It had printed nothing.";
    return drop("timeout", `It was stopped at its timeout of ${(job.timeout ?? 0) / 1000} s. ${ending}`, end);
  }
  if (fence.conflict.aborted) return drop("conflict", String(fence.conflict.reason), output.text());
  if (stop.signal.aborted) {
    const limit = `${LIMITS.resultBytes / 2 ** 20} MiB`;
    const advice = "Have it print less, or give the step a `tail`.";
    return drop("session", `The command printed more than ${limit}. ${advice}`, output.text());
  }
  if ("code" in ended && ended.code === "E2BIG") {
    const advice = "Pass less, as with `| chunk N`, or use `stdin`.";
    return drop("session", `Its arguments or variables are longer than the system allows. ${advice}`);
  }
  return ended instanceof Error
    ? drop("session", ended.message, output.text())
    : outcomeOf(job, exitWith(ended.exitCode));
}

function drop(code: Problem["code"], message: string, output = ""): Outcome {
  const transcriptTail = output.slice(-TAIL);
  const problem = { code, message, retryable: code === "timeout", ...(transcriptTail && { transcriptTail }) };
  return { status: "dropped", problem };
}

function outcomeOf({ schema }: CommandJob, { exitCode, stdout, stderr }: Exit): Outcome {
  const result = { ok: exitCode === 0, exitCode, stdout, stderr, lines: linesOf(stdout) };
  if (schema === undefined) return { status: "completed", result };
  let json: Json = null;
  let fault: string | undefined;
  try {
    json = JSON.parse(stdout);
    const errors = validate(schema, json);
    if (errors.length > 0) fault = `does not fit the schema: ${abridged(errors, 5).join("; ")}`;
  } catch (error) {
    fault = `is not JSON: ${(error as Error).message}`;
  }
  if (fault && result.ok) return drop("schema", `Its standard output ${fault}`, stdout + stderr);
  return { status: "completed", result: { ...result, json: fault ? null : json } };
}

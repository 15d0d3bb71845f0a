// Keeps a workflow that the model starts within what the parent session itself may do.
import { setImmediate } from "node:timers/promises";
import { READ_TOOLS } from "../../grammar/vocabulary.ts";
import { listed } from "../../ir/common/suggest.ts";
import type { Plan, Step } from "../../ir/plan/plan.ts";
import { toolsOf } from "../../ir/plan/steps.ts";
import { Refusal } from "../../runtime/contracts/job.ts";
import type { LiveExtensions } from "../../runtime/pi/index.ts";
import type { Environment } from "../../runtime/run.ts";
import { reasonOf } from "../project/files.ts";
import type { Call } from "./shared/session.ts";

/** Refuses a plan that could do more than the parent can. The plan holds its roles' tools and its callees. */
export function checkGrant({ session: { pi } }: Call, plan: Plan): void {
  const allowed = new Set([...READ_TOOLS, ...pi.getActiveTools()]);
  const bash = pi.getAllTools().find(({ name }) => name === "bash");

  function excess(step: Step): string | false {
    const beyond = toolsOf(step).filter((tool) => !allowed.has(tool));
    switch (step.form) {
      case "prompt":
      case "call":
      case "block":
      case "value":
      case "apply":
      case "ask":
        return beyond.length > 0 && `uses ${listed(beyond)}`;
      case "command":
        if (beyond.length > 0) return "runs a command, which counts as `bash`";
        // An extension's `bash` may run in a container or on another machine, and a command step always runs here.
        if (bash?.sourceInfo.source === "builtin") return false;
        return "runs a command, which would bypass the extension that provides `bash`. Use a prompt step with `bash`";
    }
  }

  const faults = [plan, ...plan.callees].flatMap(({ name, phases }) =>
    phases.flatMap(({ id, step }) => {
      const what = excess(step);
      return what ? [`- Phase ${id} of ${name} ${what}.`] : [];
    }),
  );
  if (faults.length === 0) return;
  throw new Refusal(
    ["Nothing was run. The workflow needs more than this session's active tools:", ...faults].join("\n"),
  );
}

function quoted(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

/** Submits each command to the parent's guards as a `bash` call. */
export function commandGuard(live: LiveExtensions, stop: AbortSignal): Environment["vetCommand"] {
  async function ask(command: string, cwd: string): Promise<string | undefined> {
    // Lets the overlay open first. Opening later, it would take the focus away from a guard's dialog.
    await setImmediate();
    if (stop.aborted) return "The run was stopped.";
    const input = { command };
    const toolCallId = `ultra-${crypto.randomUUID()}`;
    const verdict = await live.judge({ type: "tool_call", toolName: "bash", toolCallId, input }, cwd, stop);
    if (verdict) return `An extension blocked the command: ${verdict.reason ?? "it gave no reason"}`;
    if (input.command === command) return undefined;
    return "An extension rewrote the command, and a command step runs only as written. Use a prompt step with bash.";
  }

  return (argv, cwd) =>
    ask(argv.map(quoted).join(" "), cwd).catch(
      (error) => `An extension failed while checking the command: ${reasonOf(error)}`,
    );
}

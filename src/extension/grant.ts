import type { ExtensionRunner } from "@earendil-works/pi-coding-agent";
import { READ_TOOLS } from "../../grammar/vocabulary.ts";
import type { Plan, Step } from "../../ir/plan.ts";
import { listed } from "../../ir/suggest.ts";
import { Refusal } from "../../runtime/job.ts";
import type { Environment } from "../../runtime/run.ts";
import { reasonOf } from "../project/files.ts";
import type { Call } from "./session.ts";

function toolsOf(step: Step): string[] {
  if (step.form === "prompt") return step.agent.tools;
  return step.form === "command" ? ["bash"] : [];
}

/** Refuses a plan that could do more than the parent can. The plan holds its roles' tools and its callees. */
export function checkGrant({ session }: Call, plan: Plan): void {
  const allowed = new Set([...READ_TOOLS, ...session.pi.getActiveTools()]);
  const faults = [plan, ...plan.callees].flatMap(({ name, phases }) =>
    phases.flatMap(({ id, step }) => {
      const beyond = toolsOf(step).filter((tool) => !allowed.has(tool));
      const what = step.form === "command" ? "runs a command, which counts as `bash`" : `uses ${listed(beyond)}`;
      return beyond.length > 0 ? [`- Phase ${id} of ${name} ${what}.`] : [];
    }),
  );
  if (faults.length === 0) return;
  throw new Refusal(
    ["Nothing was run. The workflow needs tools that are not active in this session:", ...faults].join("\n"),
  );
}

/**
 * Pi has no way to put a call to the `tool_call` handlers without also executing it, and does not hand out the
 * runner that can. A context asks its runner for `hasUI`, so the runner is caught in that one synchronous call.
 */
export function parentRunner({ session, ctx }: Call): ExtensionRunner {
  const { prototype } = session.host.agent.ExtensionRunner;
  const { hasUI } = prototype;
  let runner: ExtensionRunner | undefined;
  prototype.hasUI = function (this: ExtensionRunner) {
    runner = this;
    return hasUI.call(this);
  };
  try {
    void ctx.hasUI;
  } finally {
    prototype.hasUI = hasUI;
  }
  if (!runner) throw new Refusal("Ultra cannot reach the extensions of this version of Pi, so it cannot obey them.");
  return runner;
}

function quoted(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

/** Puts each command to the parent's guards as a `bash` call, one at a time as Pi does, since a guard may ask the person. */
export function commandGuard(call: Call, stop: AbortSignal): Environment["vetCommand"] {
  const runner = parentRunner(call);
  const stopped = new Promise<string>((resolve) =>
    stop.addEventListener("abort", () => resolve("The run was stopped.")),
  );
  let last: Promise<unknown> = Promise.resolve();

  async function ask(command: string): Promise<string | undefined> {
    if (stop.aborted) return stopped;
    const input = { command };
    const toolCallId = `ultra-${crypto.randomUUID()}`;
    const verdict = await runner.emitToolCall({ type: "tool_call", toolName: "bash", toolCallId, input });
    if (verdict?.block) return `An extension blocked the command: ${verdict.reason ?? "it gave no reason"}`;
    if (input.command === command) return undefined;
    return "An extension rewrote the command, and a command step runs only as written. Use a prompt step with bash.";
  }

  return (argv) => {
    const verdict = last
      .then(() => ask(argv.map(quoted).join(" ")))
      .catch((error) => `An extension failed while checking the command: ${reasonOf(error)}`);
    last = verdict;
    return Promise.race([verdict, stopped]);
  };
}

// Keeps a workflow that the model starts within what the parent session itself may do.
import { setImmediate } from "node:timers/promises";
import { READ_TOOLS } from "../../grammar/vocabulary.ts";
import { listed } from "../../ir/common/suggest.ts";
import type { Phase, Plan } from "../../ir/plan/plan.ts";
import { toolsOf } from "../../ir/plan/steps.ts";
import { type CommandJob, Refusal } from "../../runtime/contracts/job.ts";
import type { LiveExtensions } from "../../runtime/pi/index.ts";
import type { Environment } from "../../runtime/run.ts";
import { reasonOf } from "../project/files.ts";
import type { Call } from "./shared/session.ts";

/** Refuses a plan that could do more than the parent can. The plan holds its roles' tools, its resolvers and its callees. */
export function checkGrant({ session: { pi } }: Call, plan: Plan): void {
  const allowed = new Set([...READ_TOOLS, ...pi.getActiveTools()]);
  const bash = pi.getAllTools().find(({ name }) => name === "bash");

  function excess({ step, resolve }: Phase): string | false {
    const beyond = [...new Set([...toolsOf(step), ...(resolve?.tools ?? [])])].filter((tool) => !allowed.has(tool));
    if (step.form === "command" && beyond.includes("bash")) return "runs a command, which counts as `bash`";
    if (beyond.length > 0) return `uses ${listed(beyond)}`;
    if (step.form !== "command") return false;
    // An extension's `bash` may run in a container or on another machine, and a command step always runs here.
    if (bash?.sourceInfo.source === "builtin") return false;
    return "runs a command, which would bypass the extension that provides `bash`. Use a prompt step with `bash`";
  }

  const faults = [plan, ...plan.callees].flatMap(({ name, phases }) =>
    phases.flatMap((phase) => {
      const what = excess(phase);
      return what ? [`- Phase ${phase.id} of ${name} ${what}.`] : [];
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

/** What would do the same in `bash`. A script is shown as it is, and with every value that reaches it. */
function commandLine(argv: string[], { env = {}, stdin }: Pick<CommandJob, "env" | "stdin"> = {}): string {
  const isScript = argv.length === 3 && argv[0] === "sh" && argv[1] === "-c";
  const program = isScript ? (argv[2] ?? "") : argv.map(quoted).join(" ");
  const exports = Object.entries(env).map(([name, value]) => `export ${name}=${quoted(value)}`);
  return [...exports, stdin === undefined ? program : `(\n${program}\n) <<< ${quoted(stdin)}`].join("\n");
}

/** Submits each command to the parent's guards as a `bash` call, and each file of a patch as a `write`. */
export function guardsOf(live: LiveExtensions, stop: AbortSignal): Pick<Environment, "vetCommand" | "vetWrites"> {
  async function ask(toolName: string, given: Record<string, string>, what: string, cwd: string) {
    // Lets the overlay open first. Opening later, it would take the focus away from a guard's dialog.
    await setImmediate();
    if (stop.aborted) return "The run was stopped.";
    const input = { ...given };
    const toolCallId = `ultra-${crypto.randomUUID()}`;
    try {
      const verdict = await live.judge({ type: "tool_call", toolName, toolCallId, input }, cwd, stop);
      if (verdict) return `An extension blocked ${what}: ${verdict.reason ?? "it gave no reason"}`;
    } catch (error) {
      return `An extension failed while checking ${what}: ${reasonOf(error)}`;
    }
    if (Object.keys(given).every((key) => input[key] === given[key])) return undefined;
    return `An extension rewrote ${what}, and this step runs only as written. Use a prompt step with ${toolName}.`;
  }

  return {
    vetCommand: (argv, cwd, input) => ask("bash", { command: commandLine(argv, input) }, "the command", cwd),
    async vetWrites(paths, cwd) {
      for (const path of paths) {
        const reason = await ask("write", { path, content: "" }, `the write to ${path}`, cwd);
        if (reason) return reason;
      }
      return undefined;
    },
  };
}

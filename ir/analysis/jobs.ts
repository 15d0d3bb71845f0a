// Lowers a command or shell step, and the keys that it shares with a prompt step.

import { posix } from "node:path";
import { type StringNode, stringsOf } from "../../grammar/tree.ts";
import { DURATION_PATTERN } from "../../grammar/vocabulary.ts";
import type { Reporter } from "../diagnostics/reporter.ts";
import type { CommandStep, Template } from "../plan/plan.ts";
import type { Outline } from "./outline.ts";
import type { Templates } from "./templates.ts";

const MILLISECONDS = new Map(Object.entries({ ms: 1, s: 1000, m: 60_000, h: 3_600_000 }));

/** Below the longest delay that a timer can hold. */
const MOST_HOURS = 500;

export function lowerJobKeys(
  { stepKeys: keys, symbol: phase }: Outline,
  templates: Templates,
): Pick<CommandStep, "cwd" | "timeout"> {
  const { reporter } = templates.scope;
  const folder = keys.string("cwd");
  const cwd = folder && templates.text(folder, { key: "cwd", phase });
  if (folder && cwd) checkFolder(folder, cwd, reporter);
  const duration = keys.string("timeout");
  const timeout = duration && millisecondsOf(duration, reporter);
  return { ...(cwd && { cwd }), ...(timeout && { timeout }) };
}

/** What a reference inserts is checked in the run. */
function checkFolder(node: StringNode, [start]: Template, reporter: Reporter): void {
  if (typeof start !== "string" || !/^(\/|~(\/|$)|[A-Za-z]:[\\/]|\.\.(\/|$))/.test(posix.normalize(start))) return;
  reporter.report("invalid-cwd", node, "this folder is outside the working directory", {
    help: "write it relative to the directory in which the workflow is run, and below it",
  });
}

function millisecondsOf(node: StringNode, reporter: Reporter): number | undefined {
  const [, amount, unit = ""] = new RegExp(DURATION_PATTERN).exec(node.value) ?? [];
  if (amount === undefined) return undefined;
  const milliseconds = Math.round(Number(amount) * (MILLISECONDS.get(unit) ?? 1));
  if (milliseconds < 1 || milliseconds > MOST_HOURS * 3_600_000) {
    reporter.report("limit-exceeded", node, `a timeout must be from 1 ms to ${MOST_HOURS} hours`, {
      help: "for no timeout, leave the key out",
    });
  }
  return milliseconds;
}

export function lowerCommand(outline: Outline, templates: Templates): Omit<CommandStep, "form" | "summary" | "writes"> {
  const { stepKeys: keys, symbol: phase, schema } = outline;
  const shell = keys.has("shell");
  const command = shell
    ? [["sh"], ["-c"], lowerScript(outline, templates)]
    : stringsOf(keys.get("command")).map((entry) => templates.text(entry, { key: "command", phase }));
  const variables = keys.get("env");
  const env = (variables?.kind === "object" ? variables.members : []).map(({ key, value }): [string, Template] => {
    if (!/^[A-Za-z_]\w*$/.test(key.value)) {
      const help = "a name is literal, and has only ASCII letters, digits and `_`, with no digit first";
      templates.scope.reporter.report("invalid-env", key, `\`${key.value}\` cannot name an environment variable`, {
        help,
      });
    }
    return [key.value, templates.text(value?.kind === "string" ? value : undefined, { key: "env", phase })];
  });
  const tail = keys.get("tail");
  if (tail && schema) {
    templates.scope.reporter.report("misplaced-key", tail, "`tail` does not go with `schema`", {
      help: "output that is cut, or mixed with standard error, is no longer JSON",
    });
  }
  return {
    command,
    ...(shell && { shell }),
    ...(env.length > 0 && { env }),
    ...(keys.has("stdin") && { stdin: templates.lines(keys.get("stdin"), { key: "stdin", phase }) }),
    ...(tail?.kind === "scalar" && typeof tail.value === "number" && { tail: tail.value }),
    ...(schema && { schema: schema.json }),
    ...lowerJobKeys(outline, templates),
  };
}

function lowerScript({ stepKeys: keys, symbol: phase }: Outline, templates: Templates): Template {
  const whole = keys.string("shell");
  if (whole) return templates.script(whole, { key: "shell", phase }, true);
  const lines = stringsOf(keys.get("shell")).flatMap((line) => templates.script(line, { key: "shell", phase }, false));
  return [lines.join("\n") || "\n"];
}

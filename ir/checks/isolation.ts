// Checks that items which write at the same time are kept apart, and that a step which cannot write claims no files.

import { stringsOf } from "../../grammar/tree.ts";
import { EDIT_TOOLS, READ_TOOLS } from "../../grammar/vocabulary.ts";
import { isToolPattern } from "../analysis/agent.ts";
import { onlyReads, unforeseenWriter } from "../analysis/effects.ts";
import type { Check, PhaseModel } from "../analysis/model.ts";
import { listed } from "../common/suggest.ts";
import type { Reporter } from "../diagnostics/reporter.ts";
import { agentOf, formOf, toolsOf } from "../plan/steps.ts";

export const checkIsolation: Check = ({ phases, incomplete }, reporter) => {
  for (const phase of phases) {
    const { writes } = phase.lowered.step;
    if (writes.kind === "anything") checkUnisolated(phase, reporter);
    const claimsFiles = phase.stepKeys.has("writes") || phase.keys.has("writeIsolation");
    if (writes.kind === "nothing" && claimsFiles) checkReader(phase, writes.declared, incomplete, reporter);
  }
};

function checkUnisolated(
  { symbol, concurrent, keys, stepKeys, lowered: { step }, roles, inner }: PhaseModel,
  reporter: Reporter,
): void {
  // A writing step with `votes` or a read-only role has an error of its own.
  if (
    stepKeys.has("votes") ||
    (roles.some(({ readOnly }) => readOnly) && (roles.length === 1 || stepKeys.has("tools")))
  )
    return;
  if (!concurrent || keys.has("writeIsolation") || keys.has("isolation")) return;
  const tools = toolsOf(step).filter((tool) => tool !== "bash" && !READ_TOOLS.includes(tool));
  const key = agentOf(step)
    ? stepKeys.has("tools")
      ? "tools"
      : "role"
    : stepKeys.has("shell")
      ? "shell"
      : formOf(step).key;
  const writer = unforeseenWriter(inner, symbol.depth);
  const listFiles = "list each item's files in `writes` (`[]` for none), ";
  const [means, remedy] = {
    prompt: [`with ${listed(tools)}`, listFiles],
    command: ["with this command", listFiles],
    call: ["through this call", ""],
    block: [
      `through \`${writer?.symbol.id}\``,
      `give \`${writer?.symbol.id}\` \`writes\` that read nothing from inside the block (\`[]\` for none), `,
    ],
    apply: ["with these patches", "apply a list of them in a single phase, "],
    value: [],
    ask: [],
  }[step.form];
  reporter.report(
    "unisolated-writes",
    stepKeys.at(key),
    `items that run at the same time may write any file ${means}`,
    {
      help: `${remedy}set \`"isolation": "worktree"\`, say who owns what in \`writeIsolation\`, or set \`"concurrency": 1\``,
      related: { span: keys.get("kind"), message: "its items share one working tree" },
    },
  );
}

function checkReader(phase: PhaseModel, declared: boolean, incomplete: boolean, reporter: Reporter): void {
  const { keys, stepKeys } = phase;
  const { step } = phase.lowered;
  const tools = toolsOf(step);
  const editing = tools.filter((tool) => EDIT_TOOLS.includes(tool));
  if (declared && editing.length > 0) {
    reporter.report(
      "contradictory-writes",
      stepKeys.get("writes") ?? stepKeys.at(),
      `this step has ${listed(editing)}, but may write nothing`,
      {
        help: "list the files that it may write, or take the tool away",
        related: { span: stepKeys.at(stepKeys.has("tools") ? "tools" : "role"), message: "its tools come from here" },
      },
    );
    return;
  }
  if (incomplete || isInDoubt(phase)) return;
  const help =
    agentOf(step) && onlyReads(tools) ? "give it `edit` or `write` under `tools`, or remove this" : "remove this";
  const paths = stringsOf(stepKeys.get("writes")).length > 0;
  const key = paths ? "writes" : "writeIsolation";
  if (!paths && !keys.has(key)) return;
  reporter.report(
    "needless-isolation",
    (paths ? stepKeys : keys).at(key),
    `\`${key}\` has no effect, as this step cannot write`,
    { help },
  );
}

/** Whether a mistake, reported elsewhere, may have lost the step a tool that writes. */
function isInDoubt({ stepKeys, roles, callee, inner }: PhaseModel): boolean {
  if (inner.some(isInDoubt)) return true;
  if ((stepKeys.has("role") && roles.length === 0) || (stepKeys.has("workflow") && !callee)) return true;
  return stringsOf(stepKeys.get("tools")).some(({ value }) => isToolPattern(value));
}

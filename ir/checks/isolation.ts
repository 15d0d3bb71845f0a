import { stringsOf } from "../../grammar/tree.ts";
import { EDIT_TOOLS, READ_TOOLS } from "../../grammar/vocabulary.ts";
import { isToolPattern } from "../analysis/agent.ts";
import { onlyReads } from "../analysis/effects.ts";
import type { Check, PhaseModel } from "../analysis/model.ts";
import { listed } from "../common/suggest.ts";
import type { Reporter } from "../diagnostics/reporter.ts";

export const checkIsolation: Check = ({ phases }, reporter) => {
  for (const phase of phases) {
    const { writes } = phase.lowered.step;
    if (writes.kind === "anything") checkUnisolated(phase, reporter);
    if (writes.kind === "nothing") checkReader(phase, writes.declared, reporter);
  }
};

function checkUnisolated(
  { concurrent, form, stepForm, lowered: { step }, role }: PhaseModel,
  reporter: Reporter,
): void {
  // Those two have their own errors.
  if (stepForm.has("votes") || role?.readOnly) return;
  if (!concurrent || form.has("writeIsolation") || form.has("isolation")) return;
  const tools =
    step.form === "prompt" ? step.agent.tools.filter((tool) => tool !== "bash" && !READ_TOOLS.includes(tool)) : [];
  const key =
    step.form === "call" ? "workflow" : step.form === "command" ? "command" : stepForm.has("tools") ? "tools" : "role";
  const means =
    step.form === "prompt" ? `with ${listed(tools)}` : step.form === "call" ? "through this call" : "with this command";
  const own = step.form === "call" ? "" : "list each item's files in `writes` (`[]` for none), ";
  reporter.report(
    "unisolated-writes",
    stepForm.at(key),
    `items that run at the same time may write any file ${means}`,
    {
      help: `${own}set \`"isolation": "worktree"\`, say who owns what in \`writeIsolation\`, or set \`"concurrency": 1\``,
      related: { span: form.get("kind"), message: "its items share one working tree" },
    },
  );
}

function checkReader(phase: PhaseModel, declared: boolean, reporter: Reporter): void {
  const { form, stepForm } = phase;
  const { step } = phase.lowered;
  const tools = step.form === "prompt" ? step.agent.tools : [];
  const editing = tools.filter((tool) => EDIT_TOOLS.includes(tool));
  if (declared && editing.length > 0) {
    reporter.report(
      "contradictory-writes",
      stepForm.get("writes") ?? stepForm.at(),
      `this step has ${listed(editing)}, but may write nothing`,
      {
        help: "list the files that it may write, or take the tool away",
        related: { span: stepForm.at(stepForm.has("tools") ? "tools" : "role"), message: "its tools come from here" },
      },
    );
    return;
  }
  if (reporter.incomplete || isInDoubt(phase)) return;
  const help =
    step.form === "prompt" && onlyReads(tools)
      ? "give it `edit` or `write` under `tools`, or remove this"
      : "remove this";
  const paths = stringsOf(stepForm.get("writes")).length > 0;
  const key = paths ? "writes" : "writeIsolation";
  if (!paths && !form.has(key)) return;
  reporter.report(
    "needless-isolation",
    (paths ? stepForm : form).at(key),
    `\`${key}\` has no effect, as this step cannot write`,
    { help },
  );
}

/** A mistake that is reported elsewhere may have cost it the means to write. */
function isInDoubt({ stepForm, role, callee }: PhaseModel): boolean {
  if ((stepForm.has("role") && !role) || (stepForm.has("workflow") && !callee)) return true;
  return stringsOf(stepForm.get("tools")).some(({ value }) => isToolPattern(value));
}

import { type Span, stringsOf } from "../../grammar/tree.ts";
import { BUILT_IN_TOOLS, READ_TOOLS } from "../../grammar/vocabulary.ts";
import { isToolPattern, misspeltTool } from "../analysis/agent.ts";
import type { Role } from "../analysis/library.ts";
import type { Check } from "../analysis/model.ts";
import { listed } from "../common/suggest.ts";
import { didYouMeanString, type Reporter } from "../diagnostics/reporter.ts";

export const checkTools: Check = ({ phases }, reporter) => {
  for (const { stepKeys, roles } of phases) {
    const named = stepKeys.string("role");
    if (!stepKeys.has("tools") && named) {
      for (const each of roles) for (const tool of each.tools ?? []) checkTool(tool, named, each, reporter);
    }
    const role = roles.find(({ readOnly }) => readOnly);
    for (const node of stringsOf(stepKeys.get("tools"))) {
      const tool = node.value;
      if (!role || READ_TOOLS.includes(misspeltTool(tool) ?? tool)) checkTool(tool, node, undefined, reporter);
      else {
        reporter.report("read-only-role", node, `the role \`${role.name}\` cannot be given \`${tool}\``, {
          help: `it may have only ${listed(READ_TOOLS)}`,
          related: { span: named, message: "this role is read-only" },
        });
      }
    }
  }
};

/** With `from`, the name is written in that role's file and not at the span. */
function checkTool(tool: string, at: Span, from: Role | undefined, reporter: Reporter): void {
  if (tool === "" || BUILT_IN_TOOLS.includes(tool)) return;
  const subject = from ? `\`${tool}\`, in the role \`${from.name}\`,` : `\`${tool}\``;
  const meant = misspeltTool(tool);
  if (isToolPattern(tool)) {
    reporter.report("invalid-tool", at, `${subject} is no tool`, {
      help: "name each tool, so that what the step may do is known",
    });
  } else if (meant) {
    const advice = didYouMeanString(meant, at);
    // `--fix` applies a fix without asking, so a guess must not give the step a tool that writes.
    const isSafe = !from && (READ_TOOLS.includes(meant) || tool.toLowerCase() === meant);
    reporter.report("invalid-tool", at, `${subject} is no tool`, isSafe ? advice : { help: advice.help });
  } else {
    reporter.report("extension-tool", at, `${subject} is not a built-in tool`, {
      help: `an extension must provide it, and what it writes cannot be confined; the built-in tools are ${listed(BUILT_IN_TOOLS)}`,
    });
  }
}

import { isName } from "../../grammar/reference.ts";
import type { StringNode } from "../../grammar/tree.ts";
import { RESERVED_ROOTS } from "../../grammar/vocabulary.ts";
import { type Reporter, shortened } from "../diagnostics/reporter.ts";
import type { PhaseModel } from "./model.ts";

export function reportBadIds(phases: PhaseModel[], reporter: Reporter): void {
  const seen = new Map<string, StringNode>();
  for (const {
    symbol: { id, declaration },
  } of phases) {
    if (!declaration) reporter.incomplete = true;
    else if (checkName(declaration, "a phase's id", seen.get(id), reporter)) seen.set(id, declaration);
  }
}

/** Whether references can begin with this name. `taken` is where it is declared already. */
export function checkName(node: StringNode, what: string, taken: StringNode | undefined, reporter: Reporter): boolean {
  const name = node.value;
  if (!isName(name)) {
    reporter.report("invalid-id", node, `\`${shortened(name)}\` cannot be ${what}`, {
      help: "a name has only ASCII letters, digits, `_` and `-`, and begins with a letter or `_`",
    });
  } else if (RESERVED_ROOTS.includes(name)) {
    reporter.report("invalid-id", node, `\`${name}\` is reserved`, {
      help: `\`{${name}}\` already has a meaning in references`,
    });
  } else if (taken) {
    reporter.report("duplicate-id", node, `the name \`${name}\` is taken`, {
      help: "a name means one thing in the whole file, inside blocks too",
      related: { span: taken, message: "it is declared here" },
    });
  } else return true;
  reporter.incomplete = true;
  return false;
}

import type { Node, StringNode } from "../../grammar/tree.ts";
import type { Check } from "../analysis/model.ts";
import { shortened } from "../reporter.ts";

export const checkDuplicateKeys: Check = ({ root }, reporter) => {
  const visit = (node: Node | undefined): void => {
    if (node?.kind === "array") node.elements.forEach(visit);
    if (node?.kind !== "object") return;
    const seen = new Map<string, StringNode>();
    for (const { key, value } of node.members) {
      visit(value);
      const first = seen.get(key.value);
      seen.set(key.value, first ?? key);
      if (!first) continue;
      reporter.report("duplicate-key", key, `the key \`${shortened(key.value)}\` is given twice`, {
        related: { span: first, message: "first given here" },
      });
      reporter.incomplete = true;
    }
  };
  visit(root);
};

import type { Node, StringNode } from "../../grammar/tree.ts";
import { type Reporter, shortened } from "../diagnostics/reporter.ts";

export function reportDuplicateKeys(root: Node | undefined, reporter: Reporter): void {
  // One map serves every object, since each is finished before those inside it are begun.
  const latest = new Map<string, { owner: Node; key: StringNode }>();
  const visit = (node: Node | undefined): void => {
    if (node?.kind === "array") node.elements.forEach(visit);
    if (node?.kind !== "object") return;
    for (const { key } of node.members) {
      const first = latest.get(key.value);
      if (first?.owner === node) report(key, first.key, reporter);
      else latest.set(key.value, { owner: node, key });
    }
    for (const { value } of node.members) visit(value);
  };
  visit(root);
}

function report(key: StringNode, first: StringNode, reporter: Reporter): void {
  reporter.report("duplicate-key", key, `the key \`${shortened(key.value)}\` is given twice`, {
    related: { span: first, message: "first given here" },
  });
  reporter.incomplete = true;
}

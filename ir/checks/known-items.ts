import type { Node } from "../../grammar/tree.ts";
import type { PhaseModel } from "../analysis/model.ts";
import { canonical, type Json } from "../common/json.ts";

export interface KnownItem {
  value: Json;
  node: Node;
}

/** The items that are written out in `over`, each once, and the repeats of them. */
export function knownItems({ keys, lowered: { over } }: PhaseModel) {
  const list = keys.get("over");
  const nodes = list?.kind === "array" ? list.elements : [];
  const constants = over?.kind === "constant" && Array.isArray(over.value) ? over.value : [];
  const distinct = new Map<string, KnownItem>();
  const repeats: { node: Node; first: Node }[] = [];
  for (const [index, node] of nodes.entries()) {
    const element = over?.kind === "list" ? over.elements[index] : undefined;
    const value = (element?.kind === "constant" ? element.value : constants[index]) ?? null;
    if (value === null) continue;
    const key = canonical(value);
    const first = distinct.get(key);
    if (first) repeats.push({ node, first: first.node });
    else distinct.set(key, { value, node });
  }
  return { distinct: [...distinct.values()], repeats };
}

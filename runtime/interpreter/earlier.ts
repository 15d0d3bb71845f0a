// What a round, or an item of an ordered fan-out, can read of those before it.

import type { Json } from "../../ir/common/json.ts";
import { completedEntry, resultOf } from "./outputs.ts";
import type { Earlier } from "./state.ts";

type ListName = "results" | "completed";

/** Only a chain's latest list is kept: all of them would take memory by the square of its length. */
const lists = { results: new WeakMap<Earlier, Json[]>(), completed: new WeakMap<Earlier, Json[]>() };

export function earlierList(latest: Earlier | undefined, name: ListName): Json[] {
  const known = lists[name];
  const added: Json[] = [];
  let link = latest;
  for (; link && !known.has(link); link = link.facts.context.earlier) {
    if (name === "results") added.push(resultOf(link.ending));
    else if (link.ending.outcome.status === "completed") added.push(completedEntry(link, resultOf(link.ending)));
  }
  const start = (link && known.get(link)) ?? [];
  if (!latest || link === latest) return start;
  const list = start.concat(added.reverse());
  if (link) known.delete(link);
  known.set(latest, list);
  return list;
}

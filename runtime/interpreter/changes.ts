// Works out a phase's `changed` from what the record says of its jobs and deliveries.

import { type Delivered, type Evidence, REFS } from "../contracts/job.ts";
import { calleeFrame, phasesOf } from "./queries.ts";
import type { State, Task } from "./state.ts";
import { at } from "./table.ts";

/** Null if they are not known. */
type Files = string[] | null;

/** The files that these items changed in the tree in which their phase runs. */
export function changedBy(state: State, items: { task: Task }[]): Files {
  const parts = items.flatMap(({ task }) => partsOf(state, task));
  if (!parts.every((part) => part !== null)) return null;
  return [...new Set(parts.flat())].filter((path) => path !== REFS).sort();
}

function partsOf(state: State, task: Task): Files[] {
  const { delivery, fallback, ending } = task;
  if (delivery) return delivery.done.map(delivered);
  const callee = calleeFrame(state, task);
  if (callee) return phasesOf(state, callee).map(({ outputs }) => (outputs ? outputs.changed : []));
  const second = fallback === undefined ? undefined : at(state.tasks, fallback);
  const endings = second ? [second.facts.first?.ending, second.ending] : [ending];
  return endings.flatMap((each) => (each ? [recorded(each.outcome), recorded(each.replaced ?? {})] : []));
}

function recorded({ changed = [], changesUnknown }: Evidence): Files {
  return changesUnknown ? null : changed;
}

function delivered(delivery: Delivered): Files {
  if (delivery.status === "applied") return delivery.changed;
  return delivery.status === "conflict" && delivery.partial ? null : [];
}

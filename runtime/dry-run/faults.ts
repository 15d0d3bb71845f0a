import type { Plan } from "../../ir/plan/plan.ts";
import { Refusal } from "../contracts/job.ts";
import { phasePathOf } from "../identity/agent-id.ts";
import { checkPhasePath } from "../identity/phase-path.ts";
import { itemsInOrder, phaseOf, taskAt } from "../interpreter/queries.ts";
import type { State } from "../interpreter/state.ts";

/** A phase, as `outer/inner` inside a call, and perhaps the index of one of its items. */
export type Fault = { phase: string; index?: number };

/** The work that a dry run is asked to drop. */
export class Faults {
  readonly #faults: Fault[];
  readonly #met = new Set<Fault>();
  /** Each item's index in its phase, by task. */
  readonly #indices = new Map<number, number>();

  constructor(plan: Plan, faults: Fault[]) {
    for (const { phase } of faults) checkPhasePath(plan, phase, "--fail");
    this.#faults = faults;
  }

  /** Whether this item, or a call that it is inside, is to be dropped. */
  drops(state: State, item: number): boolean {
    if (this.#faults.length === 0) return false;
    const task = taskAt(state, item);
    if (!this.#indices.has(item)) {
      for (const [place, { index }] of itemsInOrder(state, phaseOf(state, task)).entries())
        this.#indices.set(index, place);
    }
    const path = phasePathOf(task.facts.id);
    const hits = this.#faults.filter(
      ({ phase, index }) => phase === path && (index === undefined || index === this.#indices.get(item)),
    );
    for (const hit of hits) this.#met.add(hit);
    const { caller } = task.facts.context.frame;
    return (caller !== undefined && this.drops(state, caller)) || hits.length > 0;
  }

  checkAllMet(): void {
    const missed = this.#faults.find((fault) => !this.#met.has(fault));
    if (!missed) return;
    const what = missed.index === undefined ? "no work" : `no item ${missed.index} (the first is 0)`;
    throw new Refusal(`--fail names "${missed.phase}", which has ${what} in this dry run.`);
  }
}

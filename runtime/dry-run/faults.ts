import type { Plan } from "../../ir/plan/plan.ts";
import { Refusal } from "../contracts/job.ts";
import { phasePathOf } from "../identity/agent-id.ts";
import { resolvePhasePath } from "../identity/phase-path.ts";
import { withCallers } from "../interpreter/queries.ts";
import { canFail, dropped, type Script } from "./simulate.ts";

/** A phase, as `outer/inner` inside a call, and perhaps the index of one of its items or rounds. */
export type Fault = { phase: string; index?: number };

/** The work that a dry run is asked to drop. */
export class Faults {
  readonly #faults: Fault[];
  readonly #met = new Set<Fault>();

  constructor(plan: Plan, faults: Fault[]) {
    this.#faults = faults.map((fault) => ({ ...fault, phase: resolvePhasePath(plan, fault.phase, "--fail") }));
  }

  /** Drops a job if its item or round, or a call or block that it is inside, is named. */
  readonly script: Script = (state, job) => {
    if (!canFail(job.facts.context.step)) return undefined;
    const hits = this.#faults.filter(({ phase, index }) =>
      withCallers(state, job).some(
        ({ facts }) => phase === phasePathOf(facts.id) && (index ?? facts.index) === facts.index,
      ),
    );
    for (const hit of hits) this.#met.add(hit);
    return hits.length > 0 ? dropped("transport", "A made-up failure, as --fail asked.") : undefined;
  };

  checkAllMet(): void {
    const missed = this.#faults.find((fault) => !this.#met.has(fault));
    if (!missed) return;
    const what = missed.index === undefined ? "no work" : `no item ${missed.index} (the first is 0)`;
    throw new Refusal(`--fail names "${missed.phase}", which has ${what} in this dry run.`);
  }
}

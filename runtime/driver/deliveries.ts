// Carries out the interpreter's `deliver` effects, and journals what became of each worktree.

import type { Delivered, Tree } from "../contracts/job.ts";
import type { Environment } from "../contracts/requests.ts";
import { vetoUnlessAborted } from "../contracts/veto.ts";
import { phasePathOf, printAgentId } from "../identity/agent-id.ts";
import { isWithin } from "../identity/phase-path.ts";
import type { Effect } from "../interpreter/events.ts";
import { taskAt } from "../interpreter/queries.ts";
import type { State, Task } from "../interpreter/state.ts";
import type { RunServices } from "./services.ts";

type Deliver = Extract<Effect, { type: "deliver" }>;

export class Deliveries {
  readonly #services: RunServices;
  readonly #redo: string[];
  readonly #vetWrites: Environment["vetWrites"];

  constructor(services: RunServices, redo: string[], { vetWrites }: Environment) {
    this.#services = services;
    this.#redo = redo;
    this.#vetWrites = vetWrites;
  }

  /** The phase of an `apply` item that has applied other patches before, unless `--redo` names it. */
  repeatsWriteIn(state: State, { task, trees, diff }: Deliver): string | undefined {
    const { history } = this.#services.journal;
    if (diff === undefined || history.deliveries.has(trees.at(-1)?.id ?? "")) return undefined;
    const { facts, delivery, resolvers } = taskAt(state, task);
    const own = new Set(delivery?.parcels.map(({ tree }) => tree.id));
    for (const resolver of resolvers?.first() ?? []) own.add(taskAt(state, resolver).facts.treeId ?? "");
    const repeats = history.applied.get(printAgentId(facts.id))?.some((tree) => !own.has(tree));
    return repeats && !isWithin(phasePathOf(facts.id), this.#redo) ? phasePathOf(facts.id) : undefined;
  }

  async deliver(state: State, effect: Deliver, signal: AbortSignal): Promise<Delivered> {
    const { journal } = this.#services;
    const task = taskAt(state, effect.task);
    const held = this.#heldWith(effect.diff);
    const tree = { ...(effect.trees.at(-1) as Tree), ...(held && { copyOf: held.tree }) };
    const before = journal.history.deliveries.get(tree.id);
    const refusal =
      before?.status === "refused" ? before.message : held && !before && (await this.#vet(held.files, signal));
    const delivery: Delivered = refusal
      ? { status: "refused", message: refusal }
      : await this.#carryOut({ ...effect, trees: effect.trees.with(-1, tree) }, task, signal);
    if (journal.history.deliveries.get(tree.id)?.status !== delivery.status) {
      const { resolves } = task.facts;
      const { id, context } = (resolves ? taskAt(state, resolves.task) : task).facts;
      const appliedBy = context.step.form === "apply" ? printAgentId(id) : undefined;
      journal.add(
        { type: "delivered", tree: tree.id, delivery, source: tree.copyOf ?? tree.resolves, appliedBy },
        true,
      );
    }
    journal.flush();
    return delivery;
  }

  async #carryOut({ mode, trees, shares }: Deliver, { facts }: Task, signal: AbortSignal): Promise<Delivered> {
    const { journal, workspace } = this.#services;
    switch (mode) {
      case "apply":
        return workspace.deliver(trees, shares, signal);
      case "keep":
        return { status: "kept", patch: await workspace.seal(trees) };
      case "hold":
        return workspace.hold(trees);
      case "branch":
        // Git cannot have both `a/0` and `a/0/b` as branches.
        return workspace.hold(
          trees,
          `ultra/${journal.history.header.runId}/${printAgentId(facts.id).replaceAll("/", "-")}`,
        );
    }
  }

  /** A patch is a plain value, so its worktree is found by its diff. */
  #heldWith(diff: string | undefined): { tree: string; files: string[] } | undefined {
    if (diff === undefined) return undefined;
    for (const [tree, delivery] of this.#services.journal.history.deliveries)
      if (delivery.status === "held" && delivery.diff === diff) return { tree, files: delivery.files };
    throw new Error("`apply` was given a patch that this run does not hold.");
  }

  async #vet(files: string[], signal: AbortSignal): Promise<string | undefined> {
    const asking = this.#vetWrites?.(files, this.#services.journal.history.header.cwd);
    return asking && vetoUnlessAborted(asking, signal);
  }
}

// Delivers an item's worktree, or the patches of an `apply`. A phase's items go in one at a time, in order.

import { patchesOf, type Scope } from "../../ir/evaluation/evaluate.ts";
import type { ApplyStep, Phase } from "../../ir/plan/plan.ts";
import { type Delivered, type Patch, type Settled, sessionDrop } from "../contracts/job.ts";
import { patchTreeIdOf } from "../identity/hashes.ts";
import { placementOf } from "./assignment.ts";
import type { Transition } from "./events.ts";
import { resolvedBy, startResolver } from "./resolvers.ts";
import type { DeliveryProgress, Ending, Parcel, Task, TaskFacts } from "./state.ts";
import { at, fixed } from "./table.ts";

export function delivers({ isolation, step }: Phase): boolean {
  return isolation !== undefined || step.form === "apply";
}

/** One for each patch that changes something. */
export function parcelsOf(step: ApplyStep, { treeId = "" }: TaskFacts, scope: Scope): Parcel[] {
  return (patchesOf(step, scope) as Patch[]).flatMap(({ files, diff }, index) => {
    const id = patchTreeIdOf(treeId, index, diff);
    return files.length > 0 ? { tree: { id, group: id }, diff } : [];
  });
}

/** The task's work has ended. A resolver's item has its turn already. */
export function beginDelivery(transition: Transition, index: number, task: Task): void {
  const { resolves, context } = task.facts;
  const run = at(transition.state.phases, context.phase);
  const { trees } = placementOf(task);
  const own = context.spec.isolation ? trees.slice(-1) : [];
  task.status = "undelivered";
  task.delivery ??= fixed({ parcels: own.map((tree) => ({ tree })), done: [] });
  if (resolves || run.items.at(run.delivered) === index) deliverNext(transition, index, task);
  else if (own.length > 0) transition.effects.push({ type: "seal", trees });
}

function deliverNext(transition: Transition, index: number, task: Task): void {
  const { parcels, done } = task.delivery as DeliveryProgress;
  const parcel = parcels[done.length];
  if (!parcel) {
    finish(transition, index, task);
    return;
  }
  const { spec, frame } = task.facts.context;
  const mode = task.ending?.outcome.status === "completed" ? (spec.delivery ?? "apply") : "keep";
  const trees = [...frame.trees, parcel.tree];
  transition.effects.push({ type: "deliver", task: index, trees, shares: frame.shares, mode, diff: parcel.diff });
}

export function endDelivery(transition: Transition, index: number, delivery: Delivered): void {
  const task = at(transition.state.tasks, index);
  if (!startResolver(transition, index, task, delivery)) noteDelivery(transition, index, task, delivery);
}

function noteDelivery(transition: Transition, index: number, task: Task, delivery: Delivered): void {
  const { parcels, done } = task.delivery as DeliveryProgress;
  task.delivery = fixed({ parcels, done: [...done, delivery] });
  deliverNext(transition, index, task);
}

function finish(transition: Transition, index: number, task: Task): void {
  const { state, agenda } = transition;
  const { parcels, done } = task.delivery as DeliveryProgress;
  const { resolves, context } = task.facts;
  const { outcome, writeId = "", lastWrite } = task.ending as Ending;
  const [delivery] = done;
  const resolvers = task.resolvers?.first().map((resolver) => at(state.tasks, resolver).ending?.writeId) ?? [];
  const patches = parcels.flatMap(({ tree, diff }) => (diff === undefined ? [] : tree.id));
  const ending: Ending = {
    outcome: context.spec.isolation && delivery ? afterDelivery(outcome, delivery) : afterApplying(outcome, done),
    // The same attempt leaves other files behind when its patch is applied than when it is not.
    writeId: [writeId, ...patches, ...done.map(({ status }) => status), ...resolvers].join("") || undefined,
    lastWrite,
  };
  if (delivery?.status === "held") {
    const { files, diff, branch = null } = delivery;
    ending.held = { patch: { files, diff }, ...(context.spec.delivery === "branch" && { branch }) };
  }
  task.ending = fixed(ending);
  if (resolves) {
    task.status = "ended";
    noteDelivery(transition, resolves.task, at(state.tasks, resolves.task), resolvedBy(ending.outcome, resolves.clash));
    return;
  }
  agenda.push(["endItem", index], ["deliverNextItem", context.phase]);
}

export function deliverNextItem(transition: Transition, phase: number): void {
  const { phases, tasks } = transition.state;
  const run = at(phases, phase);
  const next = run.items.at(++run.delivered);
  if (next !== undefined && at(tasks, next).status === "undelivered") deliverNext(transition, next, at(tasks, next));
}

function afterDelivery(outcome: Settled, delivery: Delivered): Settled {
  if (delivery.status === "applied") return { ...outcome, changed: delivery.changed };
  if ("message" in delivery) return { ...outcome, ...conflict(delivery.message) };
  if (outcome.status === "completed" || !delivery.patch) return outcome;
  // The reason may end in a command's output, which this must not seem to be part of.
  const reason = outcome.problem.message.trimEnd();
  const message = `${reason}${reason.endsWith(".") ? " " : "\n"}Its changes were not applied, and are kept in ${delivery.patch}`;
  return { ...outcome, problem: { ...outcome.problem, message } };
}

/** A patch that clashes holds up none after it, as in a phase of worktrees, but it drops the item. */
function afterApplying(outcome: Settled, done: Delivered[]): Settled {
  if (outcome.status === "dropped") return outcome;
  const files = [...new Set(done.flatMap((delivery) => (delivery.status === "applied" ? delivery.changed : [])))];
  const failed = done.filter(({ status }) => status !== "applied");
  if (failed.length === 0) return { status: "completed", result: { files } };
  const count = done.length > 1 ? [`${failed.length} of ${done.length} patches did not apply.`] : [];
  const message = [...count, ...failed.flatMap((each) => ("message" in each ? each.message : []))].join(" ");
  const isRefusal = failed.some(({ status }) => status === "refused");
  return isRefusal ? sessionDrop(message) : conflict(message);
}

function conflict(message: string): Settled {
  return { status: "dropped", problem: { code: "conflict", message, retryable: true } };
}

// Turns a phase's `over` into tasks: all at once, or item by item as the phase that it streams from goes on.

import type { Json } from "../../ir/common/json.ts";
import { LIMITS } from "../../ir/common/limits.ts";
import { EvaluationError } from "../../ir/evaluation/evaluate.ts";
import { type ElementSource, elementSource, type Item, itemsOf, itemsOfElement } from "../../ir/evaluation/items.ts";
import { isJob, votesOf } from "../../ir/plan/steps.ts";
import { earlierOverlaps } from "../../ir/writes/overlaps.ts";
import type { AgentId } from "../identity/agent-id.ts";
import { treeIdsOf } from "../identity/hashes.ts";
import { callerTreeId, writesOf } from "./assignment.ts";
import { dropWork } from "./endings.ts";
import type { Transition } from "./events.ts";
import { completedEntry, failureEntry, itemsInOrder, outcomeOf } from "./outputs.ts";
import { scopeOf, tryEvaluate } from "./scope.ts";
import { queueTasks } from "./slots.ts";
import type { PhaseContext, PhaseRun, Task, TaskFacts } from "./state.ts";
import { append, at, fixed, sizeOf } from "./table.ts";

/** An item about to become a task. With an `error` it is dropped at once. */
type NewItem = Omit<TaskFacts, "id" | "context"> & { error?: string; waits?: number };

/** Adds every item that can be known now. */
export function expand(transition: Transition, { phase, spec: { over }, frame }: PhaseContext): void {
  const { state } = transition;
  const source = elementSource(over);
  const found = tryEvaluate((): NewItem[] => {
    if (!over) return [{ item: { position: [0], value: null } }];
    if (!source) return itemsOf(over, scopeOf(state, frame)).map((item) => ({ item }));
    const upstream = itemsInOrder(state, at(state.phases, frame.firstPhase + source.phase));
    return upstream.flatMap(({ task }, index) => itemsFrom(source, task, index));
  });
  if (found instanceof EvaluationError) breakPhase(at(state.phases, phase), found.message);
  else addItems(transition, phase, found);
}

/** Hands an ended item to a phase that streams from its own. No phase streams from `failures`, which need an index. */
export function streamItem(transition: Transition, index: number, stream: number): void {
  const source = elementSource(at(transition.state.phases, stream).facts.spec.over);
  if (source) addItems(transition, stream, itemsFrom(source, at(transition.state.tasks, index), -1));
}

/** An element that does not fit drops one item, not the phase: its siblings' items may have started. */
function itemsFrom(source: ElementSource, task: Task, index: number): NewItem[] {
  const value = elementOf(source, task, index);
  if (value === undefined) return [];
  const element: Item = { position: task.facts.item.position, value };
  const origin = task.facts.id;
  const items = tryEvaluate(() => itemsOfElement(source, element));
  if (items instanceof EvaluationError) return [{ item: element, origin, error: items.message }];
  return items.map((item) => ({ item, origin }));
}

/** The task's entry in the source's list, if it has one. */
function elementOf({ list }: ElementSource, task: Task, index: number): Json | undefined {
  const outcome = outcomeOf(task);
  if (list === "failures") return outcome?.status === "dropped" ? failureEntry(task, index, outcome) : undefined;
  if (outcome?.status !== "completed") return undefined;
  return list === "results" ? outcome.result : completedEntry(task, outcome.result);
}

function breakPhase(run: PhaseRun, reason: string): void {
  run.verdict = { kind: "broken", reason, skipsReaders: true };
}

function addItems(transition: Transition, phase: number, found: NewItem[]): void {
  const { state } = transition;
  const run = at(state.phases, phase);
  const { context } = run;
  if (run.verdict || !context) return;
  if (sizeOf(run.items) + found.length > LIMITS.items) {
    breakPhase(run, `It has more than ${LIMITS.items} items. Narrow \`over\`, or \`chunk\` it.`);
    return;
  }
  if (context.spec.purity === "impure") placeWriters(transition, context, found);
  const caller = context.frame.caller === undefined ? undefined : at(state.tasks, context.frame.caller).facts.id;
  const asks = state.options.resuming && isJob(context.step);
  const first = sizeOf(state.tasks);
  const tasks: Task[] = [];
  const items = found.map((entry) => {
    const index = first + tasks.length;
    tasks.push(...tasksOf(context, caller, entry, index));
    return index;
  });
  const errors = new Map(items.flatMap((index, at) => (found[at]?.error ? [[index, found[at].error]] : [])));
  const free: number[] = [];
  let jobs = 0;
  for (const [offset, task] of tasks.entries()) {
    if (task.voting > 0 || errors.has(first + offset)) continue;
    jobs++;
    if (asks) {
      task.waits++;
      transition.undecided.push(first + offset);
    } else if (task.waits === 0) free.push(first + offset);
  }
  append(state.tasks, tasks);
  append(run.items, items);
  run.unended += items.length;
  if (!asks) run.unstarted += jobs;
  queueTasks(transition, phase, free);
  for (const [index, error] of errors) dropWork(transition, index, error);
}

/** The item's own task, to stand at `index`, and its voters. */
function tasksOf(context: PhaseContext, caller: AgentId | undefined, entry: NewItem, index: number): Task[] {
  const { error, waits = 0, item, origin, writes, followers, treeId } = entry;
  const { spec, step } = context;
  const id = { caller, phase: spec.id, position: spec.kind === "single" ? undefined : item.position };
  const voting = error === undefined ? (votesOf(step)?.count ?? 0) : 0;
  const tasks = [newTask({ id, context, item, origin, writes, followers, treeId }, waits, voting)];
  for (let voter = 1; voter <= voting; voter++)
    tasks.push(newTask({ id: { ...id, voter }, context, item, parent: index }, 0, 0));
  return tasks;
}

function newTask(facts: TaskFacts, waits: number, voting: number): Task {
  return { facts: fixed(facts), status: "waiting", waits, writeBefore: -1, voting, ending: undefined };
}

/** Gives each item its worktree's id and its write set, and makes it wait for the earlier items that it could disturb. */
function placeWriters({ plan, state }: Transition, context: PhaseContext, found: NewItem[]): void {
  const { spec, frame, priorWritesHash } = context;
  const values = found.map(({ item }) => item.value);
  const treeIds = treeIdsOf(callerTreeId(state, frame), priorWritesHash, values);
  for (const [index, entry] of found.entries()) {
    entry.treeId = treeIds[index];
    if (entry.error !== undefined) continue;
    const scope = scopeOf(state, frame, entry.item.value);
    const writes = tryEvaluate(() => writesOf(plan, spec.step, scope, state.options.cwd));
    if (writes instanceof EvaluationError) entry.error = writes.message;
    else entry.writes = writes;
  }
  if (spec.isolation || spec.step.writes.kind === "nothing") return;
  // Writers neither stream nor vote, so all their items come at once and take consecutive places in the table.
  const firstTask = sizeOf(state.tasks);
  for (const [index, leaders] of leadersOf(found, spec.concurrency === 1).entries()) {
    (found[index] as NewItem).waits = leaders.length;
    for (const leader of leaders.map((other) => found[other] as NewItem)) {
      leader.followers ??= [];
      leader.followers.push(firstTask + index);
    }
  }
}

/** For each item, the earlier items that it waits for. */
function leadersOf(found: NewItem[], ordered: boolean): number[][] {
  if (ordered) return found.map((_, index) => (index === 0 ? [] : [index - 1]));
  const sets = found.map(({ writes }) => (writes?.kind === "paths" ? writes.patterns : []));
  // Case is ignored whatever the file system: waiting is always safe, and the run means the same everywhere.
  return earlierOverlaps(sets, { ignoreCase: true });
}

// Turns a phase's `over` into tasks: all at once, or item by item as the phase that it streams from goes on.

import type { Json } from "../../ir/common/json.ts";
import { LIMITS } from "../../ir/common/limits.ts";
import { MOST_ROUNDS } from "../../ir/common/vocabulary.ts";
import { EvaluationError, roundsOf, type Scope } from "../../ir/evaluation/evaluate.ts";
import { type ElementSource, elementSource, type Item, itemsOf, itemsOfElement } from "../../ir/evaluation/items.ts";
import type { Phase, Plan } from "../../ir/plan/plan.ts";
import { isJob } from "../../ir/plan/steps.ts";
import { earlierOverlaps } from "../../ir/writes/overlaps.ts";
import { treeIdsOf } from "../identity/hashes.ts";
import { callerTreeId, writesOf } from "./assignment.ts";
import { delivers } from "./deliveries.ts";
import { dropWork } from "./endings.ts";
import type { Transition } from "./events.ts";
import { completedEntry, failureEntry, itemsInOrder, outcomeOf } from "./outputs.ts";
import { scopeAt, scopeOf, tryEvaluate } from "./scope.ts";
import { sharedIn } from "./sharing.ts";
import { queueTasks } from "./slots.ts";
import {
  type FoundItem,
  newTask,
  type PhaseContext,
  type PhaseRun,
  type State,
  type Task,
  type TaskFacts,
} from "./state.ts";
import { append, at, fixed, List, sizeOf } from "./table.ts";
import { firstVoters, voterFacts } from "./votes.ts";

type NewItem = FoundItem & Pick<TaskFacts, "writes" | "followers" | "treeId"> & { waits?: number };

const ROUNDS = Array.from({ length: MOST_ROUNDS }, (_, index) => ({
  item: { position: [index + 1], value: index + 1 },
}));
const TOO_MANY = `It has more than ${LIMITS.items} items. Narrow \`over\`, or \`chunk\` it.`;

/** Adds every item that can be known now, or the first of those that take turns. */
export function expand(transition: Transition, run: PhaseRun, given: PhaseContext, streaming: boolean): void {
  const found = tryEvaluate(() => findItems(transition.state, given));
  const count = streaming || found instanceof EvaluationError ? undefined : found.length;
  const context = fixed({ ...given, count, shared: sharedIn(transition, given, count) });
  run.context = context;
  if (found instanceof EvaluationError) breakPhase(run, found.message);
  else if (!takesTurns(transition.plan, context.spec) || found.length === 0) addItems(transition, context, found);
  else if (found.length > LIMITS.items) breakPhase(run, TOO_MANY);
  else {
    run.context = fixed({ ...context, turns: found });
    addItems(transition, run.context, found.slice(0, 1));
  }
}

/** In plans of version 1, ordered worktrees all start from one snapshot, and their stored keys depend on that. */
function takesTurns({ version }: Plan, { kind, readsEarlier, concurrency, isolation, delivery }: Phase): boolean {
  const buildsOnEarlier = concurrency === 1 && isolation !== undefined && !delivery && version > 1;
  return kind === "repeat" || readsEarlier === true || buildsOnEarlier;
}

function findItems(state: State, { spec, frame }: PhaseContext): FoundItem[] {
  const scope = scopeOf(state, frame);
  if (spec.kind === "repeat") return ROUNDS.slice(0, roundsOf(spec, scope));
  if (!spec.over) return [{ item: { position: [0], value: null } }];
  const source = elementSource(spec.over);
  if (!source) return itemsOf(spec.over, scope).map((item) => ({ item }));
  const upstream = itemsInOrder(state, at(state.phases, frame.firstPhase + source.phase));
  return upstream.flatMap(({ task }, index) => itemsFrom(source, task, index, scope));
}

/** No more items will come. */
export function closeItems({ state, agenda }: Transition, phase: number): void {
  const run = at(state.phases, phase);
  run.complete = true;
  if (run.unended === 0) agenda.push(["settlePhase", phase]);
}

/** Hands an ended item to a phase that streams from its own. No phase streams from `failures`, which need an index. */
export function streamItem(transition: Transition, index: number, stream: number): void {
  const { state } = transition;
  const { context } = at(state.phases, stream);
  const source = elementSource(context?.spec.over);
  if (context && source)
    addItems(transition, context, itemsFrom(source, at(state.tasks, index), -1, scopeOf(state, context.frame)));
}

/** An element that does not fit drops one item, not the phase: its siblings' items may have started. */
function itemsFrom(source: ElementSource, task: Task, index: number, scope: Scope): FoundItem[] {
  const value = elementOf(source, task, index);
  if (value === undefined) return [];
  const element: Item = { position: task.facts.item.position, value };
  const origin = task.facts.id;
  const items = tryEvaluate(() => itemsOfElement(source, element, scope));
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

export function addItems(transition: Transition, context: PhaseContext, given: FoundItem[]): void {
  const { state } = transition;
  const { phase } = context;
  const run = at(state.phases, phase);
  if (run.verdict) return;
  const before = run.items.length;
  if (before + given.length > LIMITS.items) {
    breakPhase(run, TOO_MANY);
    return;
  }
  const found = context.spec.purity === "impure" ? placeWriters(transition, context, given, before) : given;
  const asks = state.options.resuming && isJob(context.step);
  const first = sizeOf(state.tasks);
  const voters = firstVoters(context, state.options);
  const tasks: Task[] = [];
  const items = found.map((entry, offset) => {
    const index = first + tasks.length;
    tasks.push(...tasksOf(context, entry, before + offset, index, voters));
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
  run.items = run.items.append(items);
  run.unended += items.length;
  if (!asks) run.unstarted += jobs;
  queueTasks(transition, phase, free);
  for (const [index, error] of errors) dropWork(transition, index, error);
}

/** The item's own task, to stand at `own` in the table, and its voters. */
function tasksOf(context: PhaseContext, entry: NewItem, index: number, own: number, voters: number): Task[] {
  const { error, waits, item, origin, writes, followers, treeId } = entry;
  const { spec, frame } = context;
  const position = spec.kind === "fanout" ? item.position : undefined;
  const id = {
    caller: frame.call?.id,
    phase: spec.id,
    position,
    round: spec.kind === "repeat" ? index + 1 : undefined,
  };
  const task = newTask({ id, context, item, index, origin, writes, followers, treeId }, waits);
  if (voters === 0 || error !== undefined) return [task];
  const numbers = Array.from({ length: voters }, (_, voter) => voter + 1);
  task.voting = voters;
  task.voters = List.EMPTY.append(numbers.map((voter) => own + voter));
  return [task, ...numbers.map((voter) => newTask(voterFacts(task.facts, own, voter)))];
}

/** Gives each item its worktree's id and its write set, and makes it wait for the earlier items that it could disturb. */
function placeWriters(
  { plan, state }: Transition,
  context: PhaseContext,
  given: FoundItem[],
  before: number,
): NewItem[] {
  const { spec, frame, priorWritesHash, turns } = context;
  // Turns come one at a time, so only its index tells an item from an equal one before it.
  const values = given.map(({ item }) => (turns ? [before, item.value] : item.value));
  const treeIds = treeIdsOf(callerTreeId(frame), priorWritesHash, values);
  const found = given.map((entry, offset): NewItem => ({ ...entry, treeId: treeIds[offset] }));
  for (const [offset, entry] of found.entries()) {
    if (entry.error !== undefined) continue;
    const scope = scopeAt(state, { context, item: entry.item, index: before + offset });
    const writes = tryEvaluate(() => writesOf(plan, spec.step, scope, state.options.cwd));
    if (writes instanceof EvaluationError) entry.error = writes.message;
    else entry.writes = writes;
  }
  if (delivers(spec) || spec.step.writes.kind === "nothing") return found;
  // Writers neither stream nor vote, so all their items come at once and take consecutive places in the table.
  const firstTask = sizeOf(state.tasks);
  for (const [index, leaders] of leadersOf(found, spec.concurrency === 1).entries()) {
    (found[index] as NewItem).waits = leaders.length;
    for (const leader of leaders.map((other) => found[other] as NewItem)) {
      leader.followers ??= [];
      leader.followers.push(firstTask + index);
    }
  }
  return found;
}

/** For each item, the earlier items that it waits for. */
function leadersOf(found: NewItem[], ordered: boolean): number[][] {
  if (ordered) return found.map((_, index) => (index === 0 ? [] : [index - 1]));
  const sets = found.map(({ writes }) => (writes?.kind === "paths" ? writes.patterns : []));
  // Case is ignored whatever the file system: waiting is always safe, and the run means the same everywhere.
  return earlierOverlaps(sets, { ignoreCase: true });
}

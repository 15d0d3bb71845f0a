import { canonical, digest, type Json } from "../../ir/common/json.ts";
import { LIMITS } from "../../ir/common/limits.ts";
import { EvaluationError } from "../../ir/evaluation/evaluate.ts";
import { type ElementSource, elementSource, type Item, itemsOf, itemsOfElement } from "../../ir/evaluation/items.ts";
import { earlierOverlaps } from "../../ir/writes/overlaps.ts";
import { writesOf } from "./assignment.ts";
import { endWork, queueTasks } from "./endings.ts";
import { attempt, completedEntry, itemsInOrder, scopeOf, sessionDrop } from "./scope.ts";
import type { PhaseRun, Site, Task, TaskFacts, Turn } from "./state.ts";
import { append, at, fixed, sizeOf } from "./table.ts";

/** An item about to become a task. With a `fault` it is dropped at once. */
type Found = Omit<TaskFacts, "id" | "site"> & { fault?: string; holds?: number };

/** Adds every item that can be known now. */
export function expand(turn: Turn, index: number): void {
  const { state } = turn;
  const { spec, frame: frameIndex } = at(state.phases, index).facts;
  const frame = at(state.frames, frameIndex);
  const source = elementSource(spec.over);
  const { over } = spec;
  if (source) {
    const upstream = at(state.phases, frame.facts.firstPhase + source.phase);
    const failures = new Map(upstream.outputs?.failures.map((failure) => [failure.agentId, failure]));
    const found = itemsInOrder(state, upstream).flatMap(({ task }) =>
      fromElement(
        source,
        task,
        source.list === "failures" ? failures.get(task.facts.id) : elementOf(source, upstream, task),
      ),
    );
    addItems(turn, index, found);
    return;
  }
  const items = over ? attempt(() => itemsOf(over, scopeOf(state, frame.facts))) : [{ position: [0], value: null }];
  if (items instanceof EvaluationError) breakPhase(at(state.phases, index), items.message);
  else
    addItems(
      turn,
      index,
      items.map((item) => ({ item })),
    );
}

/** Hands an ended item to a phase that streams from its own. */
export function streamItem(turn: Turn, index: number, stream: number): void {
  const task = at(turn.state.tasks, index);
  const upstream = at(turn.state.phases, task.facts.site.phase);
  const source = elementSource(at(turn.state.phases, stream).facts.spec.over);
  if (source) addItems(turn, stream, fromElement(source, task, elementOf(source, upstream, task)));
}

function elementOf({ list }: ElementSource, upstream: PhaseRun, task: Task): Json | undefined {
  const outcome = task.status === "ended" ? task.ending?.outcome : undefined;
  if (outcome?.status !== "completed") return undefined;
  return list === "results" ? outcome.result : completedEntry(upstream, task, outcome.result);
}

/** An element that does not fit drops one item, not the phase: its siblings' items may have started. */
function fromElement(source: ElementSource, { facts }: Task, value: Json | undefined): Found[] {
  if (value === undefined) return [];
  const element: Item = { position: facts.item.position, value };
  const items = attempt(() => itemsOfElement(source, element));
  if (items instanceof EvaluationError) return [{ item: element, origin: facts.id, fault: items.message }];
  return items.map((item) => ({ item, origin: facts.id }));
}

function breakPhase(run: PhaseRun, reason: string): void {
  run.verdict = { kind: "broken", reason, taints: true };
}

function addItems(turn: Turn, phase: number, found: Found[]): void {
  const { state } = turn;
  const run = at(state.phases, phase);
  const { site } = run;
  if (run.verdict || !site) return;
  if (sizeOf(run.items) + found.length > LIMITS.items) {
    breakPhase(run, `It has more than ${LIMITS.items} items. Narrow \`over\`, or \`chunk\` it.`);
    return;
  }
  if (site.spec.purity === "impure") placeWriters(turn, site, found);
  const recall = state.options.recall && site.step.form !== "call";
  const first = sizeOf(state.tasks);
  const tasks: Task[] = [];
  const items = found.map((entry) => {
    const index = first + tasks.length;
    tasks.push(...tasksOf(site, entry, index));
    return index;
  });
  const faults = new Map(items.flatMap((index, at) => (found[at]?.fault ? [[index, found[at].fault]] : [])));
  const free: number[] = [];
  for (const [offset, task] of tasks.entries()) {
    if (task.voting > 0 || faults.has(first + offset)) continue;
    if (recall) {
      task.holds++;
      turn.recalls.push(first + offset);
    } else if (task.holds === 0) free.push(first + offset);
  }
  append(state.tasks, tasks);
  append(run.items, items);
  run.unended += items.length;
  queueTasks(turn, phase, free);
  for (const [index, fault] of faults) endWork(turn, index, { outcome: sessionDrop(fault), stamp: "" });
}

/** The item's own task, to stand at `index`, and its voters. */
function tasksOf(
  site: Site,
  { fault, holds = 0, item, origin, writes, followers, identity }: Found,
  index: number,
): Task[] {
  const { spec, step, frame } = site;
  const id = spec.kind === "single" ? frame.prefix + spec.id : `${frame.prefix}${spec.id}/${item.position.join(".")}`;
  const voting = step.form === "prompt" && fault === undefined ? (step.votes?.count ?? 0) : 0;
  const tasks = [newTask({ id, site, item, origin, writes, followers, identity }, holds, voting)];
  for (let voter = 1; voter <= voting; voter++)
    tasks.push(newTask({ id: `${id}#${voter}`, site, item, parent: index }, 0, 0));
  return tasks;
}

function newTask(facts: TaskFacts, holds: number, voting: number): Task {
  return { facts: fixed(facts), status: "waiting", holds, voting, continues: false, ending: undefined };
}

/** Impure phases never stream and writers never vote, so all their items come at once and take consecutive places in the table. */
function placeWriters({ plan, state }: Turn, { spec, frame, after }: Site, found: Found[]): void {
  const occurrences = new Map<string, number>();
  for (const entry of found) {
    const text = canonical(entry.item.value);
    const occurrence = occurrences.get(text) ?? 0;
    occurrences.set(text, occurrence + 1);
    entry.identity = digest(`${frame.identity}${after}${occurrence}:${text}`);
    if (entry.fault !== undefined) continue;
    const writes = attempt(() => writesOf(plan, spec.step, scopeOf(state, frame, entry.item.value), state.options.cwd));
    if (writes instanceof EvaluationError) entry.fault = writes.message;
    else entry.writes = writes;
  }
  if (!spec.isolation && spec.concurrency !== 1) orderOverlaps(found, sizeOf(state.tasks));
}

/** Case is ignored whatever the file system: waiting is always safe, and the run means the same everywhere. */
function orderOverlaps(found: Found[], firstTask: number): void {
  const sets = found.map(({ writes }) => (writes?.kind === "paths" ? writes.patterns : []));
  const earlier = earlierOverlaps(sets, { ignoreCase: true });
  for (const [index, entry] of found.entries()) {
    entry.holds = earlier[index]?.length;
    for (const leader of (earlier[index] ?? []).flatMap((other) => found[other] ?? [])) {
      leader.followers ??= [];
      leader.followers.push(firstTask + index);
    }
  }
}

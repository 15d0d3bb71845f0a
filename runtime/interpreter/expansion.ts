import { EvaluationError } from "../../ir/evaluate.ts";
import { type ElementSource, elementSource, type Item, itemsOf, itemsOfElement } from "../../ir/items.ts";
import { canonical, digest, type Json } from "../../ir/json.ts";
import { LIMITS } from "../../ir/limits.ts";
import { earlierOverlaps } from "../../ir/write-set.ts";
import { writesOf } from "./assignment.ts";
import { endWork, queueTask } from "./endings.ts";
import { attempt, completedEntry, itemsInOrder, scopeOf, sessionDrop } from "./scope.ts";
import type { PhaseRun, Task, TaskFacts, Turn } from "./state.ts";
import { append, at, fixed, sizeOf } from "./table.ts";

/** An item about to become a task. With a `fault` it is dropped at once. */
type Found = Omit<TaskFacts, "id" | "phase"> & { fault?: string; holds?: number };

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
  const items = over ? attempt(() => itemsOf(over, scopeOf(state, frame))) : [{ position: [0], value: null }];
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
  const upstream = at(turn.state.phases, task.facts.phase);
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
  if (run.verdict) return;
  if (sizeOf(run.items) + found.length > LIMITS.items) {
    breakPhase(run, `It has more than ${LIMITS.items} items. Narrow \`over\`, or \`chunk\` it.`);
    return;
  }
  const { spec, frame } = run.facts;
  const { prefix } = at(state.frames, frame).facts;
  if (spec.step.writes.kind !== "nothing" || spec.isolation) placeWriters(turn, run, found);
  const voters = spec.step.form === "prompt" ? (spec.step.votes?.count ?? 0) : 0;
  const faults: [task: number, message: string][] = [];
  run.unended += found.length;
  for (const { fault, holds = 0, ...facts } of found) {
    const id = spec.kind === "single" ? prefix + spec.id : `${prefix}${spec.id}/${facts.item.position.join(".")}`;
    const idle = fault !== undefined || voters > 0;
    const index = addTask(turn, { id, phase, ...facts }, idle ? "idle" : holds);
    append(run.items, index);
    if (fault !== undefined) faults.push([index, fault]);
    else if (voters > 0) addVoters(turn, index, voters);
  }
  for (const [index, fault] of faults) endWork(turn, index, { outcome: sessionDrop(fault), stamp: "" });
}

function addVoters(turn: Turn, parent: number, count: number): void {
  const task = at(turn.state.tasks, parent);
  const { id, phase, item } = task.facts;
  task.voting = count;
  for (let voter = 1; voter <= count; voter++) addTask(turn, { id: `${id}#${voter}`, phase, item, parent }, 0);
}

function addTask(turn: Turn, facts: TaskFacts, holds: number | "idle"): number {
  const { state } = turn;
  const task: Task = { facts: fixed(facts), status: "waiting", holds: 0, voting: 0, continues: false };
  const index = append(state.tasks, task);
  if (holds === "idle") return index;
  const recall = state.options.recall && at(state.phases, facts.phase).facts.spec.step.form !== "call";
  if (recall) turn.recalls.push(index);
  task.holds = holds + Number(recall);
  if (task.holds === 0) queueTask(turn, index, task);
  return index;
}

/** Writers never stream and never vote, so all their items come at once and take consecutive places in the table. */
function placeWriters({ plan, state }: Turn, run: PhaseRun, found: Found[]): void {
  const { spec } = run.facts;
  const frame = at(state.frames, run.facts.frame);
  const occurrences = new Map<string, number>();
  for (const entry of found) {
    const text = canonical(entry.item.value);
    const occurrence = occurrences.get(text) ?? 0;
    occurrences.set(text, occurrence + 1);
    entry.identity = digest(`${frame.facts.identity}${frame.epoch}${occurrence}:${text}`);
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

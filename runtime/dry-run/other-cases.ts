// The other ways in which a dry run can go: with an item dropped, a command failing, or a condition on its other side.
// Each phase is varied in the first case that reaches it, so branches inside branches are found too.

import { isJsonObject, type Json, type JsonObject, type Literal } from "../../ir/common/json.ts";
import type { Path, Phase, Plan, Test, Workflow } from "../../ir/plan/plan.ts";
import { referencesOf } from "../../ir/plan/references.ts";
import { calleeOf, isApproval, isJob, schemaOf } from "../../ir/plan/steps.ts";
import type { Settled } from "../contracts/job.ts";
import type { OtherCases } from "../contracts/record.ts";
import { allFrames, phasesOf, taskCount, topFrame } from "../interpreter/queries.ts";
import { dropsOf } from "../interpreter/recoveries.ts";
import type { State, Task } from "../interpreter/state.ts";
import { statusOf } from "../report/status.ts";
import type { Variation } from "./invent.ts";
import { commandResult, dropped, madeUp, simulate } from "./simulate.ts";

/** All cases together simulate about this many tasks and phases at most, which takes about a second. */
const MOST_WORK = 20_000;

/** One phase's departure from the usual made-up results. */
interface Twist {
  phase: Phase;
  what: string;
  /** Other results are worth showing only if they change what runs. */
  isFailure: boolean;
  outcome(state: State, task: Task): Settled | undefined;
}

export function otherCases(plan: Plan, args: JsonObject, usual: State): OtherCases {
  const fields = fieldsTested(plan);
  const reached = new Set<Phase>();
  const queue: { twists: Twist[]; courseBefore: string }[] = [];
  const cases: OtherCases["cases"] = [];
  const shown = new Set<string>();
  let unvaried = 0;

  function take(state: State, twists: Twist[], courseBefore?: string): void {
    const ran = phasesRun(state);
    const { status, reason } = statusOf(state, dropsOf(state));
    const course = `${status} ${[...ran].map(({ id }) => id)}`;
    for (const phase of [...ran].filter((each) => !reached.has(each))) {
      reached.add(phase);
      // Every case takes at least one step for each phase, so a longer queue would never be worked off.
      const isFull = queue.length * plan.phases.length > MOST_WORK;
      if (isFull) unvaried++;
      for (const twist of isFull ? [] : [...failuresOf(phase), ...otherResultsOf(phase, fields)])
        queue.push({ twists: [...twists, twist], courseBefore: course });
    }
    const value = topFrame(state).conclusion?.value ?? null;
    const kind = `${status} ${shapeOf(value)}`;
    if (shown.has(kind) || (course === courseBefore && !twists.at(-1)?.isFailure)) return;
    shown.add(kind);
    if (twists.length > 0) cases.push({ what: twists.map(({ what }) => what).join(" and "), status, reason, value });
  }

  take(usual, []);
  let work = workIn(usual);
  let tried = 0;
  for (const { twists, courseBefore } of queue) {
    if (work > MOST_WORK) break;
    const script = (state: State, task: Task) =>
      twists.find(({ phase }) => phase === task.facts.context.spec)?.outcome(state, task);
    const state = simulate(plan, args, { optimise: true }, script);
    take(state, twists, courseBefore);
    work += workIn(state);
    tried++;
  }
  return {
    cases,
    unreached: unreachedIn(plan, plan, reached, new Set()),
    tried,
    untried: queue.length - tried + unvaried,
  };
}

function workIn(state: State): number {
  return allFrames(state).reduce((sum, { facts }) => sum + facts.workflow.phases.length, taskCount(state));
}

function phasesRun(state: State): Set<Phase> {
  const runs = allFrames(state).flatMap((frame) => phasesOf(state, frame));
  return new Set(runs.filter(({ items }) => items.length > 0).map(({ facts }) => facts.spec));
}

/** As phase paths. What lies inside an unreached call or block is left out. */
function unreachedIn(plan: Plan, workflow: Workflow, reached: Set<Phase>, seen: Set<Workflow>): string[] {
  if (seen.has(workflow)) return [];
  seen.add(workflow);
  return workflow.phases.flatMap((phase) => {
    if (!reached.has(phase)) return [phase.id];
    const callee = plan.callees[calleeOf(phase.step) ?? -1];
    return callee ? unreachedIn(plan, callee, reached, seen).map((path) => `${phase.id}/${path}`) : [];
  });
}

function failuresOf(phase: Phase): Twist[] {
  const { id, kind, step } = phase;
  const first = { single: id, fanout: `the first item of ${id}`, repeat: `round 1 of ${id}` }[kind];
  const drop: Twist["outcome"] = (_, { facts }) =>
    facts.index === 0 ? dropped("transport", "A made-up failure.") : undefined;
  const twists: Omit<Twist, "phase" | "isFailure">[] = [];
  if (isApproval(step)) twists.push({ what: `${first} is refused`, outcome: drop });
  if (isJob(step) || step.form === "apply") twists.push({ what: `${first} is dropped`, outcome: drop });
  if (step.form === "command") {
    const result = commandResult({
      exitCode: 1,
      stderr: "made-up error\n",
      json: step.schema === undefined ? undefined : null,
    });
    twists.push({ what: `${id} exits with 1`, outcome: () => ({ status: "completed", result }) });
  }
  return twists.map((twist) => ({ ...twist, phase, isFailure: true }));
}

function otherResultsOf(phase: Phase, fields: Field[]): Twist[] {
  const gives = (what: string, resultOf: (state: State, task: Task) => Json): Twist => ({
    phase,
    what: `${phase.id} gives ${what}`,
    isFailure: false,
    outcome: (state, task) => ({ status: "completed", result: resultOf(state, task) }),
  });
  const nothing = gives("nothing, or false", (state, task) => madeUp(state, task, { tries: 1 }));
  const schema = JSON.stringify(schemaOf(phase.step));
  if (schema === undefined) {
    const texts = fields.filter(
      ({ name, value }) => phase.step.form === "prompt" && !name && typeof value === "string",
    );
    return phase.step.form === "command"
      ? [nothing]
      : texts.map(({ value }) => gives(JSON.stringify(value), () => value));
  }
  const own = fields.filter(({ name }) => !name || schema.includes(JSON.stringify(name)));
  const twists = own.map((field) =>
    gives(`${field.name ? `${field.name}: ` : ""}${JSON.stringify(field.value)}`, (state, task) =>
      madeUp(state, task, { tries: 0, field }),
    ),
  );
  return [...twists, nothing];
}

type Field = NonNullable<Variation["field"]>;

/** Values on both sides of each test that decides what runs, with the name of the field that it tests. */
function fieldsTested(plan: Plan): Field[] {
  const phases = [plan, ...plan.callees].flatMap(({ phases }) => phases);
  const references = phases.flatMap((phase) =>
    referencesOf(phase, (key) => ["when", "require", "until", "over"].includes(key)),
  );
  const conditions = references.flatMap((reference): { path: Path; test?: Test }[] => [
    reference,
    ...reference.filters.filter((filter) => "path" in filter),
  ]);
  const fields = conditions.flatMap(({ path, test }) => {
    const last = path.findLast((key) => typeof key === "string");
    const name = ["result", "results", "last", "json"].includes(last ?? "result") ? undefined : last;
    return (name || test ? valuesAround(test) : []).map((value) => ({ name, value }));
  });
  return [...new Map(fields.map((field) => [JSON.stringify(field), field])).values()];
}

function valuesAround(test: Test | undefined): Literal[] {
  if (!test) return [false];
  const values = "values" in test ? test.values : "value" in test ? [test.value] : [];
  return values.flatMap((value): Literal[] => (typeof value === "number" ? [value, value + 1, value - 1] : [value]));
}

/** Equal for values that a reader could treat alike. */
function shapeOf(value: Json): string {
  if (Array.isArray(value)) return `[${[...new Set(value.map(shapeOf))].sort()}]`;
  if (!isJsonObject(value)) return value === null ? "null" : typeof value;
  return `{${Object.entries(value).map(([key, member]) => `${key}:${shapeOf(member)}`)}}`;
}

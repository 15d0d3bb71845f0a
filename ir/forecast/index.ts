// Works out, before a run, which phases will run and how many agents they can start.

import type { Json, JsonObject } from "../common/json.ts";
import { evaluateResult } from "../evaluation/evaluate.ts";
import type { BlockStep, Bounds, CallStep, Phase, Plan, Reference, Value, Workflow } from "../plan/plan.ts";
import { referencesIn, referencesOf, variesByItem } from "../plan/references.ts";
import { majorityOf } from "../plan/votes.ts";
import {
  innerKnowledge,
  type Knowledge,
  knowledgeOf,
  knownTruth,
  knownValue,
  paramsRead,
  passedKnowledge,
} from "./knowledge.ts";
import { add, type Earlier, exactly, mostElements, multiply, NONE } from "./lengths.ts";

/** The most holds for every run. The least holds for a run in which no phase is lost, paused or stopped. */
export interface AgentCount {
  /** Children that talk to a model: each voter, fallback, resolver and agent of a callee is one, and a command is none. */
  agents: Bounds;
  /** The agents whose items are certain and whose phases have no undecided `when`. */
  knownAgents: number;
}

export type Answer = "yes" | "maybe" | "no";

export interface PhaseForecast extends AgentCount {
  /** `maybe`: its `when` or an earlier `require` is undecided. */
  runs: Answer;
  /** How many items or rounds it has if it runs. */
  items: Bounds;
  /** Its items in order, if no result decides them. A single phase has the one item null. */
  knownItems?: Json[];
  /** The phases of its block, for any one item or round. */
  block?: Forecast;
}

export interface Forecast extends AgentCount {
  phases: PhaseForecast[];
  /** For `fill` and `knownValue`, which give as much of a prompt as is known. */
  knowledge: Knowledge;
}

const NOBODY: AgentCount = { agents: NONE, knownAgents: 0 };

/** How many callee phases are looked at with their real arguments. Past it, calls get the bounds for any arguments. */
const CALL_BUDGET = 10_000;

/** With `args`, defaults apply and a missing argument is unknown. Without, the answer holds for any arguments. */
export function forecast(plan: Plan, args?: JsonObject): Forecast {
  return new Forecaster(plan).workflow(plan, knowledgeOf(plan.params, args));
}

/** Each of the plan's `callees`, for any arguments. */
export function forecastCallees(plan: Plan): Forecast[] {
  const forecaster = new Forecaster(plan);
  return plan.callees.map((callee) => forecaster.generic(callee));
}

class Forecaster {
  readonly #plan: Plan;
  readonly #generic = new Map<Workflow, Forecast>();
  readonly #deciding = new Map<Workflow, Set<string>>();
  #budget = CALL_BUDGET;

  constructor(plan: Plan) {
    this.#plan = plan;
  }

  generic(workflow: Workflow): Forecast {
    const found =
      this.#generic.get(workflow) ??
      this.workflow(workflow, workflow.block ? innerKnowledge() : knowledgeOf(workflow.params));
    this.#generic.set(workflow, found);
    return found;
  }

  workflow(workflow: Workflow, knowledge: Knowledge): Forecast {
    const phases: PhaseForecast[] = [];
    const earlier: Earlier = (index) => ({ step: workflow.phases[index]?.step, items: phases[index]?.items });
    let reached: Answer = "yes";
    for (const [index, phase] of workflow.phases.entries()) {
      const ahead = this.#phase(phase, reached, earlier, knowledge);
      phases.push(ahead);
      if (ahead.runs === "no" || ahead.items.max === 0) knowledge.idle.add(index);
      const value = ahead.runs === "yes" ? knownResult(phase, knowledge) : undefined;
      if (value !== undefined) knowledge.values.set(index, value);
      const met = ahead.runs === "no" ? "yes" : requirement(phase, knowledge);
      // A phase that is skipped after a loss requires nothing, and the pure phases after it still run.
      const cannotBeSkipped = phase.reads.length === 0 && (phase.purity === "pure" || index === 0);
      if (met !== "yes")
        reached = met === "no" && cannotBeSkipped && answer(phase.when, knowledge) === "yes" ? "no" : "maybe";
    }
    return { ...phases.reduce(sum, NOBODY), phases, knowledge };
  }

  #phase(phase: Phase, reached: Answer, earlier: Earlier, knowledge: Knowledge): PhaseForecast {
    const when = reached === "no" ? "no" : answer(phase.when, knowledge);
    const runs = when === "yes" ? reached : when;
    const knownItems = knownItemsOf(phase, knowledge);
    const items = knownItems ? exactly(knownItems.length) : boundsOf(phase, earlier, knowledge);
    const block = phase.step.form === "block" ? this.#block(phase.step, knowledge) : undefined;
    const { agents, knownAgents } =
      runs === "no"
        ? NOBODY
        : sum(this.#agents(phase, { items, knownItems, block }, knowledge), times(items, resolvers(phase)));
    return {
      runs,
      items,
      knownItems,
      block,
      agents: runs === "yes" ? agents : { min: 0, max: agents.max },
      knownAgents: when === "yes" ? knownAgents : 0,
    };
  }

  #agents(
    { step }: Phase,
    { items, knownItems, block }: Pick<PhaseForecast, "items" | "knownItems" | "block">,
    knowledge: Knowledge,
  ): AgentCount {
    switch (step.form) {
      case "command":
      case "value":
      case "apply":
      case "ask":
        return NOBODY;
      case "prompt": {
        const voters = step.votes?.count ?? 1;
        const least = majorityOf(voters);
        return times(items, { agents: { min: least, max: step.fallback ? 2 * voters : voters }, knownAgents: least });
      }
      case "call":
        return this.#calls(step, items, knownItems, knowledge);
      case "block": {
        const any = block ?? NOBODY;
        // An item can only narrow the bounds, so it need not be looked at where they are exact already.
        if (!knownItems || knownItems[0] === null || any.agents.min === any.agents.max) return times(items, any);
        return knownItems
          .map((item) => (this.#budget > 0 ? this.#block(step, { ...knowledge, item }) : any))
          .reduce(sum, NOBODY);
      }
    }
  }

  #block(step: BlockStep, outer: Knowledge): Forecast {
    const body = this.#callee(step);
    this.#budget -= body.phases.length;
    return this.workflow(body, innerKnowledge(outer));
  }

  #calls(step: CallStep, items: Bounds, knownItems: Json[] | undefined, knowledge: Knowledge): AgentCount {
    const callee = this.#callee(step);
    const args = this.#decidingArgs(step);
    const byItem = referencesIn(args).some(variesByItem);
    if (!byItem || !knownItems || knownItems.length * callee.phases.length > this.#budget) {
      return times(items, this.#call(callee, args, knowledge));
    }
    return knownItems.map((item) => this.#call(callee, args, { ...knowledge, item })).reduce(sum, NOBODY);
  }

  #call(callee: Workflow, args: Value, caller: Knowledge): AgentCount {
    if (this.#decidingParams(callee).size === 0 || this.#budget < callee.phases.length) return this.generic(callee);
    this.#budget -= callee.phases.length;
    return this.workflow(callee, passedKnowledge(callee.params, args, caller));
  }

  #decidingArgs(step: CallStep): Value {
    if (step.args.kind !== "object") return step.args;
    const deciding = this.#decidingParams(this.#callee(step));
    return { kind: "object", members: step.args.members.filter(([name]) => deciding.has(name)) };
  }

  /** The parameters that can change how many agents the workflow starts. */
  #decidingParams(workflow: Workflow): Set<string> {
    const known = this.#deciding.get(workflow);
    if (known) return known;
    const references = ({ phases }: Workflow): Reference[] =>
      phases.flatMap((phase) => [
        ...referencesOf(phase, (key) => ["over", "max", "when", "require", "value"].includes(key)),
        ...(phase.step.form === "call" ? referencesIn(this.#decidingArgs(phase.step)) : []),
        ...(phase.step.form === "block" ? references(this.#callee(phase.step)) : []),
      ]);
    const deciding = new Set(references(workflow).flatMap((reference) => paramsRead(reference, workflow.params)));
    this.#deciding.set(workflow, deciding);
    return deciding;
  }

  #callee({ callee }: CallStep | BlockStep): Workflow {
    const workflow = this.#plan.callees[callee];
    if (!workflow) throw new RangeError(`The plan has no callee ${callee}`);
    return workflow;
  }
}

function answer(condition: Reference | undefined, knowledge: Knowledge): Answer {
  const truth = !condition || knownTruth(condition, knowledge);
  return truth === undefined ? "maybe" : truth ? "yes" : "no";
}

/** For one item: one for each patch that may clash. */
function resolvers({ resolve, step }: Phase): AgentCount {
  return resolve ? { agents: { min: 0, max: step.form === "apply" ? step.most : 1 }, knownAgents: 0 } : NOBODY;
}

function requirement({ require, mustFinish, mustBeApproved }: Phase, knowledge: Knowledge): Answer {
  const met = answer(require, knowledge);
  return met === "yes" && (mustFinish || mustBeApproved) ? "maybe" : met;
}

function knownResult({ kind, step }: Phase, knowledge: Knowledge): Json | undefined {
  return kind === "single" && step.form === "value" ? knownValue(step.value, knowledge, evaluateResult) : undefined;
}

function boundsOf(phase: Phase, earlier: Earlier, knowledge: Knowledge): Bounds {
  const rounds = phase.max && knownValue(phase.max, knowledge);
  return { min: phase.items.min, max: typeof rounds === "number" ? rounds : mostElements(phase, earlier, knowledge) };
}

function knownItemsOf({ kind, over }: Phase, knowledge: Knowledge): Json[] | undefined {
  if (!over) return kind === "single" ? [null] : undefined;
  const list = knownValue(over, knowledge);
  if (list === null) return [];
  if (!Array.isArray(list)) return undefined;
  return list.includes(null) ? list.filter((element) => element !== null) : list;
}

function sum(a: AgentCount, b: AgentCount): AgentCount {
  return { agents: add(a.agents, b.agents), knownAgents: a.knownAgents + b.knownAgents };
}

function times(items: Bounds, each: AgentCount): AgentCount {
  return { agents: multiply(items, each.agents), knownAgents: items.min * each.knownAgents };
}

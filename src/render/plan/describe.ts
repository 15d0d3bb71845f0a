// Builds the description that every picture of a plan is drawn from.

import type { Json } from "../../../ir/common/json.ts";
import { type Forecast, forecast, forecastCallees, type PhaseForecast } from "../../../ir/forecast/index.ts";
import type { Knowledge } from "../../../ir/forecast/knowledge.ts";
import { lateSharedNote, optimise } from "../../../ir/optimise/index.ts";
import type { Phase, Plan, Step, Workflow } from "../../../ir/plan/plan.ts";
import { agentOf, calleeOf, formOf, isApproval, schemaOf } from "../../../ir/plan/steps.ts";
import { chosenFor, describeAgent, modelOf } from "./agents.ts";
import { assignmentOf, Filler } from "./assignment.ts";
import type {
  LevelDescription,
  PhaseDescription,
  PlanDescription,
  PlanOptions,
  WorkflowDescription,
} from "./description.ts";
import { enforcementOf } from "./enforcement.ts";
import { FORMS } from "./facts.ts";
import { gistOf } from "./gist.ts";
import { argumentNotes, estimateText, limitNotes, stepNotes } from "./notes.ts";
import { savingsOf } from "./savings.ts";
import { schedule, type Timing } from "./schedule.ts";

/** Known items are written out up to these amounts, for each phase and in all. The rest are only counted. */
const MOST_KNOWN_ITEMS = 1000;
const MOST_KNOWN_CHARACTERS = 8_000_000;

/** Throws a `Refusal` for an argument that must name a role or a thinking level, and does not. */
export function describePlan(plan: Plan, options: PlanOptions = {}): PlanDescription {
  const phaseNotes: string[] = [];
  const describe = describer(plan, options, phaseNotes);
  const ahead = forecast(plan, options.args);
  const top = describe(plan, ahead);
  const calleesAhead = forecastCallees(plan);
  const callees = plan.callees.flatMap((callee, index) => {
    const calleeAhead = calleesAhead[index];
    return calleeAhead && !callee.block ? [describe(callee, calleeAhead)] : [];
  });
  const estimate = options.estimate && { text: estimateText(options.estimate), runs: options.estimate };
  const notes = [
    ...limitNotes(ahead, options),
    ...argumentNotes(top),
    ...stepNotes(plan, ahead.knowledge.args, options),
    ...phaseNotes,
  ];
  return { ...top, hash: plan.hash, knownAgents: ahead.knownAgents, estimate, notes, callees };
}

/** Describes the workflows of one plan, which share the room for known items. It adds to `notes`. */
function describer(plan: Plan, options: PlanOptions, notes: string[]) {
  const { settings: { sandbox = true, models } = {}, sequential = false } = options;
  let room = MOST_KNOWN_CHARACTERS;

  function describeWorkflow(workflow: Workflow, ahead: Forecast): WorkflowDescription {
    const { args } = ahead.knowledge;
    return {
      name: workflow.name,
      description: workflow.description,
      params: workflow.params.map((param) => ({
        name: param.name,
        required: param.default === undefined,
        value: Object.hasOwn(args, param.name) ? args[param.name] : undefined,
      })),
      ...describeLevel(workflow, ahead),
      report: workflow.report && new Filler().value(workflow.report),
    };
  }

  function describeLevel(workflow: Workflow, { agents, phases, knowledge }: Forecast): LevelDescription {
    const timings = schedule(workflow.phases, plan.callees, { sandbox, sequential });
    return {
      agents,
      phases: workflow.phases.flatMap((phase, index) => {
        const [ahead, timing] = [phases[index], timings[index]?.timing];
        return ahead && timing ? [describePhase(phase, ahead, timing, knowledge)] : [];
      }),
      edges: timings.flatMap(({ edges }) => edges),
      return: new Filler().value(workflow.return),
    };
  }

  function describePhase(phase: Phase, ahead: PhaseForecast, timing: Timing, knowledge: Knowledge): PhaseDescription {
    const { id, kind, step, concurrency, writeIsolation, isolation } = phase;
    const { runs, items, agents, knownItems } = ahead;
    const decisions = optimise(plan).get(phase);
    const late = runs !== "no" && lateSharedNote(phase, decisions, knowledge);
    if (late) notes.push(`${id}: ${late}`);
    const callee = plan.callees[calleeOf(step) ?? -1];
    return {
      id,
      kind,
      form: step.form,
      gist: gistOf(phase, FORMS[step.form].name || FORMS[step.form].unit, options.settings?.concurrency),
      runs,
      ...keysOf(phase, knowledge, options),
      concurrency,
      items,
      agents,
      ...timing,
      agent: describeAgent(step, knowledge, models),
      calls: callee?.block ? undefined : callee?.name,
      block: callee && ahead.block && describeLevel(callee, ahead.block),
      writes: { kind: step.writes.kind, enforcement: enforcementOf(phase, sandbox) },
      writeIsolation,
      isolation,
      saves: savingsOf(step, decisions ?? {}, knowledge),
      step: assignmentOf(step, knowledge),
      known: kind === "fanout" && runs !== "no" && knownItems ? describeKnown(step, knownItems, knowledge) : undefined,
    };
  }

  function describeKnown(step: Step, items: Json[], knowledge: Knowledge): PhaseDescription["known"] {
    const known = [];
    for (const item of items.slice(0, MOST_KNOWN_ITEMS)) {
      if (room <= 0) break;
      const withItem = { ...knowledge, item };
      const entry = { item, ...assignmentOf(step, withItem), chosen: chosenFor(step, withItem, models) };
      room -= JSON.stringify(entry).length;
      known.push(entry);
    }
    return known;
  }

  return describeWorkflow;
}

/** The keys of a phase and its step that are shown much as they were written. */
function keysOf(phase: Phase, knowledge: Knowledge, { settings }: PlanOptions): Partial<PhaseDescription> {
  const { step } = phase;
  return {
    over: phase.over && new Filler().value(phase.over),
    combinations: phase.over?.kind === "product" || undefined,
    max: phase.max && new Filler(knowledge).value(phase.max),
    until: phase.until?.text,
    mustFinish: phase.mustFinish,
    when: phase.when?.text,
    require: phase.require?.text,
    otherwise: phase.otherwise && new Filler(knowledge).text(phase.otherwise),
    delivery: phase.delivery,
    resolve: phase.resolve && {
      model: modelOf(phase.resolve.model, settings?.models),
      thinkingLevel: phase.resolve.thinkingLevel,
      role: phase.resolve.role?.name,
    },
    timeout: "timeout" in step ? step.timeout : undefined,
    asks: formOf(step).runs === "ask" ? (isApproval(step) ? "approval" : "answer") : undefined,
    mustBeApproved: phase.mustBeApproved,
    schema: agentOf(step) ? undefined : schemaOf(step),
  };
}

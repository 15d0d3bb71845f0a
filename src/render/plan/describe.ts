// Builds the description that every picture of a plan is drawn from.
import { TIERS } from "../../../grammar/vocabulary.ts";
import type { Json, JsonObject } from "../../../ir/common/json.ts";
import { type Forecast, forecast, forecastCallees, type PhaseForecast } from "../../../ir/forecast/index.ts";
import type { Knowledge } from "../../../ir/forecast/knowledge.ts";
import type { Phase, Plan, Step, Workflow } from "../../../ir/plan/plan.ts";
import { agentOf, calleeOf, needsSandbox, votesOf } from "../../../ir/plan/steps.ts";
import type { Settings } from "../../project/project.ts";
import { assignmentOf, Filler } from "./assignment.ts";
import type { AgentDescription, PhaseDescription, PlanDescription, WorkflowDescription } from "./description.ts";
import { enforcementOf, unconfinedTools } from "./enforcement.ts";
import { schedule, type Timing } from "./schedule.ts";
import { names } from "./words.ts";

export interface PlanOptions {
  /** With them, defaults apply. A missing argument stays unknown. */
  args?: JsonObject;
  /** Without them, tiers are not resolved and no limit is compared. */
  settings?: Pick<Settings, "models" | "sandbox" | "maxAgents">;
  sequential?: boolean;
}

/** Known items are written out up to these amounts, for each phase and in all. The rest are only counted. */
const MOST_KNOWN_ITEMS = 1000;
const MOST_KNOWN_CHARACTERS = 8_000_000;

export function describePlan(plan: Plan, options: PlanOptions = {}): PlanDescription {
  const describe = describer(plan, options);
  const ahead = forecast(plan, options.args);
  const top = describe(plan, ahead);
  const calleesAhead = forecastCallees(plan);
  const callees = plan.callees.flatMap((callee, index) => {
    const calleeAhead = calleesAhead[index];
    return calleeAhead ? [describe(callee, calleeAhead)] : [];
  });
  const notes = [...limitNotes(ahead, options), ...argumentNotes(top), ...stepNotes(plan, options)];
  return { ...top, hash: plan.hash, knownAgents: ahead.knownAgents, notes, callees };
}

/** Describes the workflows of one plan, which share the room for known items. */
function describer(plan: Plan, options: PlanOptions) {
  const { settings: { sandbox = true } = {}, sequential = false } = options;
  let room = MOST_KNOWN_CHARACTERS;

  function describeWorkflow(workflow: Workflow, { agents, phases, knowledge }: Forecast): WorkflowDescription {
    const timings = schedule(workflow.phases, { sandbox, sequential });
    return {
      name: workflow.name,
      description: workflow.description,
      params: workflow.params.map((param) => ({
        name: param.name,
        required: param.default === undefined,
        value: Object.hasOwn(knowledge.args, param.name) ? knowledge.args[param.name] : undefined,
      })),
      agents,
      phases: workflow.phases.flatMap((phase, index) => {
        const [ahead, timing] = [phases[index], timings[index]?.timing];
        return ahead && timing ? [describePhase(phase, ahead, timing, knowledge)] : [];
      }),
      edges: timings.flatMap(({ edges }) => edges),
      return: new Filler().value(workflow.return),
      report: workflow.report && new Filler().value(workflow.report),
    };
  }

  function describePhase(phase: Phase, ahead: PhaseForecast, timing: Timing, knowledge: Knowledge): PhaseDescription {
    const { id, kind, step, concurrency, writeIsolation, isolation } = phase;
    const { runs, items, agents, knownItems } = ahead;
    return {
      id,
      kind,
      form: step.form,
      runs,
      over: phase.over && new Filler().value(phase.over),
      when: phase.when?.text,
      require: phase.require?.text,
      concurrency,
      items,
      agents,
      ...timing,
      agent: describeAgent(step),
      calls: plan.callees[calleeOf(step) ?? -1]?.name,
      writes: { kind: step.writes.kind, enforcement: enforcementOf(phase, sandbox) },
      writeIsolation,
      isolation,
      step: assignmentOf(step, knowledge),
      known: kind === "fanout" && runs !== "no" && knownItems ? describeKnown(step, knownItems, knowledge) : undefined,
    };
  }

  function describeKnown(step: Step, items: Json[], knowledge: Knowledge): PhaseDescription["known"] {
    const known = [];
    for (const item of items.slice(0, MOST_KNOWN_ITEMS)) {
      if (room <= 0) break;
      const entry = { item, ...assignmentOf(step, { ...knowledge, item }) };
      room -= JSON.stringify(entry).length;
      known.push(entry);
    }
    return known;
  }

  function describeAgent(step: Step): AgentDescription | undefined {
    const agent = agentOf(step);
    if (!agent) return undefined;
    const { model, thinkingLevel, role, tools, schema } = agent;
    const unconfined = unconfinedTools(step);
    return {
      model: modelOf(model, options),
      thinkingLevel,
      role: role?.name,
      tools,
      unconfined,
      votes: votesOf(step),
      schema,
    };
  }

  return describeWorkflow;
}

function modelOf(requested: string | undefined, { settings }: PlanOptions): AgentDescription["model"] {
  if (requested === undefined) return { text: "the default model" };
  if (!TIERS.includes(requested)) return { requested, resolved: requested, text: requested };
  if (!settings) return { requested, text: `the ${requested} tier` };
  const resolved = Object.entries(settings.models).find(([tier]) => tier === requested)?.[1];
  const text = resolved ? `${resolved} (${requested})` : `the default model (${requested} is not mapped)`;
  return { requested, resolved, text };
}

function limitNotes({ agents, knownAgents }: Forecast, { settings }: PlanOptions): string[] {
  if (!settings) return [];
  const limit = `maxAgents (${settings.maxAgents})`;
  if (knownAgents > settings.maxAgents)
    return [`${knownAgents} agents are already known, which is more than ${limit} allows.`];
  if (agents.max !== null && agents.max <= settings.maxAgents) return [];
  return [`The run could reach ${limit}. It would then pause, and could be resumed with a higher limit.`];
}

function argumentNotes({ params }: WorkflowDescription): string[] {
  const missing = params.filter(({ required, value }) => required && value === undefined).map(({ name }) => name);
  return missing.length > 0 ? [`A run needs a value for ${names(missing)}. What depends on that is left open.`] : [];
}

function stepNotes(plan: Plan, options: PlanOptions): string[] {
  const phases = [plan, ...plan.callees].flatMap((workflow) => workflow.phases);
  const models = phases.flatMap(({ step }) => agentOf(step) ?? []).map(({ model }) => modelOf(model, options));
  const unmapped = new Set(models.flatMap(({ requested, resolved }) => (requested && !resolved ? [requested] : [])));
  const unconfined = new Set(phases.flatMap(({ step }) => unconfinedTools(step)));
  const sandboxed = names(phases.filter(needsSandbox).map(({ id }) => id));
  return [
    options.settings &&
      unmapped.size > 0 &&
      `The setting ultra.models does not map ${names([...unmapped])}, so those steps use the default model.`,
    unconfined.size > 0 && `An extension's tool cannot be confined, so no write set binds ${names([...unconfined])}.`,
    sandboxed !== "" &&
      (options.settings?.sandbox === false
        ? `The sandbox is off, so programs in ${sandboxed} are not held to their write sets.`
        : `A run needs the operating system's sandbox, for ${sandboxed}.`),
  ].filter((note) => typeof note === "string");
}

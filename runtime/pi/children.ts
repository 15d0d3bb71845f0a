// Implements `Children` on in-process Pi sessions: checks models and tools before a run, then tracks its running agents.
import { abridged } from "../../ir/common/suggest.ts";
import type { AgentSpec } from "../../ir/plan/plan.ts";
import type { Children, Route } from "../contracts/children.ts";
import { type Outcome, Refusal } from "../contracts/job.ts";
import type { Limits } from "../contracts/requests.ts";
import { Child } from "./child.ts";
import { describer } from "./describe.ts";
import { chooseLevels, type DecisionModel, findDecisionModel } from "./effort.ts";
import { ExtensionFailure } from "./extensions/scope.ts";
import { Gates } from "./gates.ts";
import { orchestrates } from "./installed.ts";
import { replayReads } from "./reads.ts";
import { type Defaults, modelNamed, router } from "./routes.ts";
import { requireTools } from "./session.ts";
import type { Shared } from "./shared.ts";
import { SUBMIT } from "./submit.ts";

/** `release` frees what the caller made for this run, once the children have ended. */
export function createChildren(
  shared: Shared,
  defaults: Defaults,
  limits: Limits,
  release?: () => Promise<void>,
): Children {
  const running = new Map<string, { child: Child; outcome: Promise<Outcome> }>();
  const gates = new Gates(shared, limits);
  let decisionModel: Promise<DecisionModel> | undefined;
  const decider = () => {
    const { effortModel } = shared.settings;
    if (effortModel) decisionModel ??= findDecisionModel(shared, effortModel);
    return decisionModel;
  };

  return {
    resolve: (needs) => resolveAll(shared, defaults, needs, decider),

    async run(request, control) {
      const child = new Child(shared, gates, request, control);
      const outcome = child.run().then((ended) => (limits.maxCost === undefined ? ended : markUnpriced(ended)));
      running.set(request.job.id, { child, outcome });
      return outcome.finally(() => running.delete(request.job.id));
    },

    async chooseEffort(batch, signal, onUsage) {
      try {
        const model = await decider();
        const steps = batch.map(({ job, route }) => ({ job, model: modelNamed(shared, route.model) }));
        if (model) return await chooseLevels(shared, gates, model, steps, { signal, onUsage });
      } catch {
        // A failed decision is harmless: each step keeps its default level.
      }
      return batch.map(() => undefined);
    },

    pause: (reason) => gates.pause(reason),
    describe: describer(shared),
    replayReads: (reads) => replayReads(shared.host, shared.cwd, reads),
    steer: async (agentId, text) => running.get(agentId)?.child.steer(text) ?? false,
    transcript: (agentId) => running.get(agentId)?.child.transcript(),

    async dispose() {
      const left = [...running.values()];
      for (const { child } of left) child.stop();
      await Promise.all(left.map(({ outcome }) => outcome));
      await release?.();
    },
  };
}

function markUnpriced(outcome: Outcome): Outcome {
  return outcome.usage?.cost === 0 && outcome.usage.output > 0 ? { ...outcome, unpriced: true } : outcome;
}

async function resolveAll(
  shared: Shared,
  defaults: Defaults,
  needs: { phase: string; agent: AgentSpec }[],
  decider: () => Promise<DecisionModel> | undefined,
): Promise<Route[]> {
  const routeOf = router(shared, defaults);
  const toolChecks = new Map<string, Promise<void>>();
  const problems = new Map<string, Set<string>>();
  const routes: Route[] = [];

  for (const { phase, agent } of needs) {
    const note = (error: unknown): undefined => {
      if (!(error instanceof Refusal || error instanceof ExtensionFailure)) throw error;
      problems.set(error.message, (problems.get(error.message) ?? new Set()).add(phase));
    };
    const route = await routeOf(agent).catch(note);
    if (route) routes.push(route);
    const key = agent.tools.join(" ");
    const check = toolChecks.get(key) ?? checkTools(shared, agent.tools, route);
    toolChecks.set(key, check);
    await check.catch(note);
    if (agent.thinkingLevel === "auto") await decider()?.catch(note);
  }
  if (problems.size === 0) return routes;
  throw new Refusal([...problems].map(([message, phases]) => `${label([...phases])}: ${message}`).join("\n"));
}

function label(phases: string[]): string {
  return `${phases.length === 1 ? "Phase" : "Phases"} ${abridged(phases, 5).join(", ")}`;
}

async function checkTools(shared: Shared, tools: string[], route: Route | undefined): Promise<void> {
  const barred = tools.find(orchestrates);
  if (barred)
    throw new Refusal(`The tool "${barred}" starts agents, which a child may not do. Call a workflow instead.`);
  if (tools.includes(SUBMIT)) throw new Refusal(`Leave "${SUBMIT}" out of the tools: a step with a schema has it.`);
  if (tools.includes("powershell") && process.platform !== "win32") {
    throw new Refusal('Pi has the tool "powershell" only on Windows.');
  }
  await requireTools(shared, tools, route && modelNamed(shared, route.model));
}

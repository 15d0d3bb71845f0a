// What a run's page shows beyond its record: what each agent was given and gave, and where all the money went.

import type { Json } from "../../ir/common/json.ts";
import { EvaluationError } from "../../ir/evaluation/evaluate.ts";
import { sumUsage, type Usage } from "../contracts/job.ts";
import type { PhaseView } from "../contracts/record.ts";
import { phasePathOf, printAgentId } from "../identity/agent-id.ts";
import {
  allFrames,
  callerIdOf,
  endingOfJob,
  itemOf,
  jobOf,
  jobsOfPhase,
  phasesOf,
  taskAt,
  withCallers,
} from "../interpreter/queries.ts";
import type { State } from "../interpreter/state.ts";
import type { Replay } from "../resume/replay.ts";
import { endOfPhase } from "./view.ts";

export interface AgentDetails {
  /** Of the innermost fan-out around it. */
  item?: Json;
  prompt?: string;
  argv?: string[];
  /** For a voter, its own answer. */
  result?: Json;
}

export interface RunDetails {
  /** Built on each call, as all of a large run's prompts may not fit in memory. */
  of(agentId: string): AgentDetails;
  /** By outermost phase, over every attempt, also those that a resume replaced. */
  spent: Map<string, Usage>;
  /** By phase path, how each execution of a phase inside a block or call ended. Undefined for one that has not. */
  innerEnds: Map<string, (PhaseView["status"] | undefined)[]>;
  /** What the decision model cost to choose thinking levels. */
  effort?: Usage;
}

export function detailsOf({ state, history }: Replay): RunDetails {
  const tasks = phasesOf(state).flatMap((run) => jobsOfPhase(state, run).map((index) => taskAt(state, index)));
  const byId = new Map(tasks.map((task) => [printAgentId(task.facts.id), task]));
  const byPhase = Map.groupBy(history.attempts, ({ phase }) => phase.split("/")[0] ?? phase);
  return {
    of(agentId) {
      const task = byId.get(agentId);
      if (!task) return {};
      const job = jobOf(state, task);
      const outcome = endingOfJob(state, task)?.outcome;
      const inFanOut = withCallers(state, itemOf(state, task)).find(
        ({ facts }) => facts.context.spec.kind === "fanout",
      );
      const { prompt, argv }: AgentDetails = job instanceof EvaluationError ? {} : job;
      return {
        item: inFanOut?.facts.item.value,
        prompt,
        argv,
        result: outcome?.status === "completed" ? outcome.result : undefined,
      };
    },
    spent: new Map([...byPhase].map(([phase, attempts]) => [phase, sumUsage(attempts.map(({ usage }) => usage))])),
    innerEnds: innerEndsOf(state),
    effort: history.effortUsage,
  };
}

function innerEndsOf(state: State): RunDetails["innerEnds"] {
  const runs = allFrames(state).flatMap((frame) => {
    const caller = callerIdOf(frame);
    const pathOf = (phase: string) => phasePathOf({ caller, phase });
    return (caller ? phasesOf(state, frame) : []).map((run) => ({ path: pathOf(run.facts.spec.id), run }));
  });
  const byPath = Map.groupBy(runs, ({ path }) => path);
  return new Map([...byPath].map(([path, own]) => [path, own.map(({ run }) => endOfPhase(state, run))]));
}

// Counts an item's votes, and starts no more voters than its majority needs.

import { canonical, isJsonObject } from "../../ir/common/json.ts";
import { votesOf } from "../../ir/plan/steps.ts";
import { majorityOf, votersToAdd } from "../../ir/plan/votes.ts";
import { type Settled, sumUsage } from "../contracts/job.ts";
import type { Transition } from "./events.ts";
import { addJob } from "./slots.ts";
import type { Options, PhaseContext, Task, TaskFacts } from "./state.ts";
import { at } from "./table.ts";

export function firstVoters({ step }: PhaseContext, { optimise }: Options): number {
  const count = votesOf(step)?.count ?? 0;
  return optimise && count > 0 ? majorityOf(count) : count;
}

export function voterFacts({ id, context, item, index, treeId }: TaskFacts, parent: number, voter: number): TaskFacts {
  return { id: { ...id, voter }, context, item, index, treeId, parent };
}

/** One of the item's voters has ended. Gives the item's outcome once that is decided. */
export function countVote(transition: Transition, index: number, item: Task): Settled | undefined {
  const { facts, voters } = item;
  const votes = votesOf(facts.context.step);
  if (--item.voting > 0 || !votes || !voters) return undefined;
  const outcomes = voters.first().flatMap((voter) => at(transition.state.tasks, voter).ending?.outcome ?? []);
  item.voting = votersToAdd(
    votes.count,
    outcomes.map((outcome) => ballotOf(outcome, votes.on)),
  );
  if (item.voting === 0) return tally(outcomes, votes);
  // Each goes to the front of the queue, so the last is added first.
  const added: number[] = [];
  for (let voter = voters.length + item.voting; voter > voters.length; voter--)
    added.unshift(addJob(transition, voterFacts(facts, index, voter), -1));
  item.voters = voters.append(added);
  return undefined;
}

function ballotOf(voter: Settled, on: string): string | null {
  const result = voter.status === "completed" ? voter.result : null;
  const vote = isJsonObject(result) && Object.hasOwn(result, on) ? (result[on] ?? null) : null;
  return vote === null ? null : canonical(vote);
}

/** The lowest-numbered voter's outcome among a majority of all voters, those that were dropped or not needed included. */
function tally(voters: Settled[], { count, on }: { count: number; on: string }): Settled {
  const sides = Map.groupBy(voters, (voter) => ballotOf(voter, on));
  const absences = (sides.get(null) ?? []).map((voter) =>
    voter.status === "dropped" ? voter.problem.code : `no ${on}`,
  );
  sides.delete(null);
  const winner = [...sides.values()].find((side) => side.length >= majorityOf(count))?.[0];
  if (winner) return winner;

  const counts = [...sides].map(([vote, side]) => `${side.length} for ${vote}`);
  if (absences.length > 0) counts.push(`${absences.length} did not vote (${[...new Set(absences)].join(", ")})`);
  const message = `No majority of ${voters.length} voters on "${on}": ${counts.join(", ")}.`;
  return {
    status: "dropped",
    problem: { code: "no-quorum", message, retryable: true },
    attempts: voters.reduce((sum, voter) => sum + (voter.attempts ?? 0), 0),
    usage: sumUsage(voters.map((voter) => voter.usage)),
  };
}

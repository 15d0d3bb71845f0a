import { canonical, isJsonObject } from "../../ir/common/json.ts";
import { type Settled, sumUsage } from "../contracts/job.ts";

/** The lowest-numbered voter's outcome among a majority of all voters, dropped ones included. */
export function tally(voters: Settled[], on: string): Settled {
  const sides = new Map<string, Settled[]>();
  const absences: string[] = [];
  for (const voter of voters) {
    const result = voter.status === "completed" ? voter.result : null;
    const vote = isJsonObject(result) && Object.hasOwn(result, on) ? (result[on] ?? null) : null;
    if (vote === null) absences.push(voter.status === "dropped" ? voter.problem.code : `no ${on}`);
    else sides.set(canonical(vote), [...(sides.get(canonical(vote)) ?? []), voter]);
  }
  const winner = [...sides.values()].find((side) => side.length * 2 > voters.length)?.[0];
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

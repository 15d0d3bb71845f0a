// How many voters an item needs. They start in order, so which of them run does not depend on timing.

export function majorityOf(count: number): number {
  return Math.floor(count / 2) + 1;
}

/**
 * How many more to start, given the ballots of all that have run: equal texts for equal votes, and null for no vote.
 * It is 0 once a majority agrees. If none can form the rest still vote, so that the failure counts them as it always would.
 */
export function votersToAdd(count: number, ballots: (string | null)[]): number {
  const camps = Map.groupBy(
    ballots.filter((ballot) => ballot !== null),
    (ballot) => ballot,
  );
  const leading = Math.max(0, ...[...camps.values()].map(({ length }) => length));
  return Math.max(0, Math.min(majorityOf(count) - leading, count - ballots.length));
}

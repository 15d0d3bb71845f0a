// Says what the optimisation pass decided for a phase.
import { fill, type Knowledge } from "../../../ir/forecast/knowledge.ts";
import type { Decisions } from "../../../ir/optimise/index.ts";
import type { Step } from "../../../ir/plan/plan.ts";
import { votesOf } from "../../../ir/plan/steps.ts";

/** A shorter beginning is shared too, but saves next to nothing. */
const WORTH_NAMING = 200;

export function savingsOf(step: Step, { shared, votes }: Decisions, knowledge: Knowledge): string[] {
  const parts = shared
    ? fill(shared.prefix, knowledge).flatMap((part) =>
        typeof part === "object" && "lines" in part ? part.lines.flat() : part,
      )
    : [];
  const characters = parts.reduce((sum, part) => sum + (typeof part === "string" ? part.length : 0), 0);
  const results = parts.some((part) => typeof part !== "string");
  const prefix = `${characters.toLocaleString("en")} characters${results ? " and the values put in them" : ""}`;
  const count = votesOf(step)?.count ?? 0;
  return [
    (results || characters >= WORTH_NAMING) && `Its prompts begin alike, with ${prefix}, for the provider to cache.`,
    votes && votes.first < count && `${votes.first} of ${count} voters start, and the rest only if they disagree.`,
    "cache" in step && step.cache && "An earlier run's answer is reused if nothing that it read has changed.",
  ].filter((sentence) => typeof sentence === "string");
}

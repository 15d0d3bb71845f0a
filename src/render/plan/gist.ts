// One plain sentence on how a fan-out works, such as "One agent for each file, up to 8 at once, each writing only its file."
import type { Phase, Reference } from "../../../ir/plan/plan.ts";
import { variesByItem } from "../../../ir/plan/references.ts";
import { formOf, votesOf } from "../../../ir/plan/steps.ts";
import type { Settings } from "../../project/project.ts";

export function gistOf(phase: Phase, worker: string, limit: Settings["concurrency"] | undefined): string | undefined {
  const { kind, over, step, concurrency, isolation } = phase;
  if (kind !== "fanout" || formOf(step).runs === "value") return undefined;
  const noun =
    over?.kind === "product" ? "combination" : (over?.kind === "reference" && nounOf(over.reference)) || "item";
  const voters = votesOf(step)?.count;
  const most = Math.min(
    concurrency ?? Number.POSITIVE_INFINITY,
    typeof limit === "number" ? limit : Number.POSITIVE_INFINITY,
  );
  const pace = most === 1 ? "one after another" : Number.isFinite(most) ? `up to ${most} at once` : "several at once";
  const entries = step.writes.kind === "paths" ? step.writes.entries : [];
  const isOwn =
    entries.length > 0 &&
    entries.every((entry) => entry.some((part) => typeof part !== "string" && variesByItem(part)));
  const own = entries.flat().length === 1 && ["file", "path"].includes(noun) ? "file" : "own paths";
  const clauses = [
    `${voters ? `${voters} voters` : `One ${worker}`} for each ${noun}`,
    pace,
    isolation && "each in its own copy of the project",
    isOwn && `each writing only its ${own}`,
  ];
  return `${clauses.filter(Boolean).join(", ")}.`;
}

/** What the elements of a list are, where its name is a regular plural. */
function nounOf({ path, filters }: Reference): string | undefined {
  const name = path.findLast((segment) => typeof segment === "string") ?? "";
  const reshaped = filters.some((filter) => ["pick", "chunk", "partition"].includes(filter.name));
  const grouped = filters.some(
    (filter) => filter.name === "group" && !["path", "file"].includes(String(filter.path.at(-1))),
  );
  if (filters.some(({ name }) => name === "group") && !grouped && !reshaped) return "file";
  if (reshaped || grouped || ["results", "failures"].includes(name)) return undefined;
  return /^([a-z]+(?:[^aeiousy]|[^hisxo]e))s$/.exec(name)?.[1];
}

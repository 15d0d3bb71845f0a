import type { ResumeExplanation } from "../../runtime/contracts/record.ts";
import { label } from "./progress-text.ts";
import { oneLine, table, truncate } from "./terminal.ts";

/** What a resume would reuse and rerun, and why. */
export function renderExplanation({
  runId,
  workflow,
  work,
  undecided,
  needsRedo,
  outdated,
  changedFiles,
}: ResumeExplanation): string {
  const tally = [...Map.groupBy(work, ({ action }) => action)].map(([action, { length }]) => `${action} ${length}`);
  const rows = work.map(({ id, summary, action, why }) => [
    action,
    label(id),
    truncate(label(summary), 40),
    label(why),
  ]);
  const listing = (title: string, entries: string[]) =>
    entries.length === 0 ? "" : [title, ...entries.map((entry) => `  ${oneLine(entry)}`)].join("\n");
  return [
    `A resume of ${oneLine(workflow)} (run ${runId}): ${tally.join(", ") || "no work is known yet"}. Nothing was spent.`,
    table(rows).join("\n"),
    listing("These phases depend on results that do not exist yet:", undecided),
    listing(
      "It would repeat writes, so it needs:",
      needsRedo.map((phase) => `--redo ${phase}`),
    ),
    listing("These files changed since the run stopped:", changedFiles),
    listing(
      "This work may be out of date. --force reuses it, and --refresh runs again what only read:",
      outdated.map(({ id, why }) => `${id}: ${why}`),
    ),
  ]
    .filter(Boolean)
    .join("\n\n");
}

import type { ResumeExplanation } from "../../../runtime/record.ts";
import { explainResume, resumeRun } from "../../../runtime/run.ts";
import { environmentOf, limitsIn, supervise } from "../../project/launch.ts";
import { label } from "../../render/progress-text.ts";
import { oneLine, table, truncate } from "../../render/terminal.ts";
import { attend, type RunFlags, sandboxOf } from "../attend.ts";
import { EXIT, type Exit, print, printJson, reserveStandardOutput } from "../output.ts";
import { currentProject, loadPlan } from "../workflow.ts";

interface Flags extends RunFlags {
  workflow?: string;
  explain?: boolean;
  redo?: string[];
  force?: boolean;
}

export default async function resume(run: string, flags: Flags): Promise<Exit> {
  const { workflow, sequential, redo, force } = flags;
  const project = currentProject(flags);
  const plan = workflow === undefined ? undefined : loadPlan(project, workflow);
  if (workflow !== undefined && !plan) return EXIT.refused;
  const request = { run, plan, limits: limitsIn(flags), sequential, redo, force };
  if (!flags.explain) {
    return attend(flags, async (control) =>
      supervise(await resumeRun(request, environmentOf(project, control)), control),
    );
  }
  reserveStandardOutput();
  const explanation = await explainResume(request, environmentOf(project, { sandbox: sandboxOf(flags) }));
  if (flags.json) printJson(explanation);
  else print(describe(explanation));
  return EXIT.ok;
}

function describe({ runId, workflow, work, undecided, needsRedo, changedFiles }: ResumeExplanation): string {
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
    listing("These files changed since the run stopped, so reusing its work needs --force:", changedFiles),
  ]
    .filter(Boolean)
    .join("\n\n");
}

import type { RunSummary } from "../../../runtime/contracts/record.ts";
import { listRuns } from "../../../runtime/run.ts";
import { openProject } from "../../project/project.ts";
import { folderOfRun } from "../../project/run-folder.ts";
import { toneOf } from "../../render/progress-rows.ts";
import { duration, label, spending, tally } from "../../render/progress-text.ts";
import { type Paint, paintFor, table, truncate } from "../../render/terminal.ts";
import { EXIT, type Exit, print, printJson, tell } from "../shared/output.ts";

export default async function runs({ json }: { json?: boolean }): Promise<Exit> {
  const summaries = await listRuns(openProject({ cwd: folderOfRun("last"), trusted: false }).store);
  const paint = paintFor(process.stdout);
  const heading = ["RUN", "WORKFLOW", "STATUS", "STARTED", "TOOK", "WORK", "SPENT"].map((name) => paint("muted", name));
  if (json) printJson(summaries);
  else if (summaries.length === 0) tell("This project has no runs yet.");
  else print(table([heading, ...summaries.map((summary) => row(summary, paint))]).join("\n"));
  return EXIT.ok;
}

function row({ runId, workflow, status, startedAt, endedAt, counts, usage }: RunSummary, paint: Paint): string[] {
  return [
    label(runId),
    truncate(label(workflow), 32),
    paint(toneOf(status), status),
    localTime(startedAt),
    endedAt === undefined ? "" : duration(endedAt - startedAt),
    tally(counts, ["completed", "dropped"])
      .map(([text]) => text)
      .join(", "),
    spending(usage).join(""),
  ];
}

function localTime(time: number): string {
  const shifted = new Date(time - new Date(time).getTimezoneOffset() * 60_000);
  return shifted.toISOString().slice(0, 16).replace("T", " ");
}

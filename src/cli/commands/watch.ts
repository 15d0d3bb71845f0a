import { once } from "node:events";
import { Refusal } from "../../../runtime/contracts/job.ts";
import { readRun } from "../../../runtime/run.ts";
import { openProject } from "../../project/project.ts";
import { RemoteRun } from "../../project/remote-run.ts";
import { folderOfRun } from "../../project/run-folder.ts";
import { type OutcomeFlags, printOutcome } from "../shared/outcome.ts";
import { EXIT, type Exit, print, tell } from "../shared/output.ts";
import { type Requests, sendRequests, watchRun } from "../shared/watching.ts";

interface Flags extends OutcomeFlags, Requests {
  web?: boolean;
}

export default async function watch(id: string, flags: Flags): Promise<Exit> {
  const project = openProject({ cwd: folderOfRun(id) });
  const { record } = await readRun(project.store, id);
  const { runId, status } = record;
  if (flags.web) {
    const { serveLivePage } = await import("../shared/live-page.ts");
    const { url, server } = await serveLivePage(project, runId);
    print(url);
    tell("The page follows the run, and can change nothing. Ctrl-C stops serving it.");
    await once(server, "close");
    return EXIT.ok;
  }
  const hasRequests = Boolean(flags.steer || flags.abort || flags.answer);
  if (status !== "running" && hasRequests) {
    const hint = flags.answer && record.questions?.length ? ` Use ultra resume ${runId} --answer ID=VALUE.` : "";
    throw new Refusal(`Run ${runId} is not running: it is ${status}.${hint}`);
  }
  if (status !== "running") return printOutcome(record, flags);
  const run = new RemoteRun(project.store, record);
  if (!hasRequests) return watchRun(run, flags);
  await sendRequests(run, flags);
  return EXIT.ok;
}

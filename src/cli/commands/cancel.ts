import { Refusal } from "../../../runtime/contracts/job.ts";
import { readRun } from "../../../runtime/run.ts";
import { openProject } from "../../project/project.ts";
import { RemoteRun } from "../../project/remote-run.ts";
import { folderOfRun } from "../../project/run-folder.ts";
import { type OutcomeFlags, printOutcome } from "../shared/outcome.ts";
import { EXIT, type Exit } from "../shared/output.ts";

/** Returns once the run has stopped, so that it can be resumed at once. */
export default async function cancel(id: string, flags: OutcomeFlags): Promise<Exit> {
  const { store } = openProject({ cwd: folderOfRun(id) });
  const { record } = await readRun(store, id);
  if (record.status !== "running") throw new Refusal(`Run ${record.runId} is not running: it is ${record.status}.`);
  const run = new RemoteRun(store, record);
  await run.cancel();
  printOutcome(await run.done, flags);
  return EXIT.ok;
}

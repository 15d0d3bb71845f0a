// The process that `--detach` starts. It is not for people to run.
import { once } from "node:events";
import { Refusal } from "../../../runtime/contracts/job.ts";
import { launch, standalone } from "../../project/launch.ts";
import { openProject } from "../../project/project.ts";
import type { DetachedReply, DetachedRun } from "../shared/detach.ts";
import { printOutcome } from "../shared/outcome.ts";
import { EXIT, type Exit } from "../shared/output.ts";
import { abortOnSignals } from "../shared/signals.ts";

export default async function detached(): Promise<Exit> {
  if (!process.send) throw new Refusal("Use `ultra run --detach`.");
  const reply = (message: DetachedReply) => new Promise((resolve) => process.send?.(message, resolve));
  // Someone who interrupts the command before it prints an id expects no run.
  const abandoned = new AbortController();
  const abandon = () => abandoned.abort();
  process.once("disconnect", abandon);
  const signal = AbortSignal.any([abortOnSignals(), abandoned.signal]);
  const [{ project, request, sandbox }] = (await once(process, "message")) as [DetachedRun];
  const begin = async () => launch(request, standalone(openProject(project), { signal, sandbox, attended: true }));
  const run = await begin().catch(async (error) => {
    if (!(error instanceof Refusal)) throw error;
    await reply({ refusal: error.message });
  });
  if (!run) return EXIT.refused;
  process.off("disconnect", abandon);
  await reply({ runId: run.runId });
  // Nothing else keeps the process alive while it only waits for an answer.
  setInterval(() => {}, 2 ** 30);
  return printOutcome(await run.done, {});
}

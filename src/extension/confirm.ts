// Shows the plan of a large run that the model wants to start, and asks the person first.
import { addAbortListener } from "node:events";
import { isJsonObject } from "../../ir/common/json.ts";
import { readRun } from "../../runtime/run.ts";
import { estimateOf } from "../project/estimate.ts";
import { describePlan } from "../render/plan/describe.ts";
import { planTree } from "../render/plan/tree.ts";
import { textScreen } from "../screens/text-screen.ts";
import { showOverlay } from "./overlay.ts";
import type { SessionRun } from "./run-in-session.ts";
import { saveAction } from "./save.ts";
import type { Call } from "./shared/session.ts";
import { settingsOf } from "./shared/workflows.ts";
import { Typing } from "./typing.ts";

const YES = "yes";

/** True if the run is too small to ask about, or there is no terminal to ask in. `onWait` tells why nothing is shown yet. */
export async function isConfirmed(
  call: Call,
  request: SessionRun,
  signal: AbortSignal,
  onWait: (text: string) => void,
): Promise<boolean> {
  if (call.ctx.mode !== "tui" || (!("resume" in request) && request.dryRun)) return true;
  const { project, plan, source } = request;
  const settings = settingsOf(call, project);
  const earlier = "resume" in request ? await readRun(project.store, request.resume.run) : undefined;
  const given = "resume" in request ? earlier?.record.args : request.args;
  const args = isJsonObject(given) ? given : {};
  const planned =
    (describePlan(plan, { args }).agents.max ?? Number.POSITIVE_INFINITY) - (earlier?.record.counts.completed ?? 0);
  const most = Math.min(planned, (earlier?.options ?? settings).maxAgents);
  if (most <= settings.confirm) return true;

  const description = describePlan(plan, { args, settings, estimate: await estimateOf(project.store, plan, args) });
  const typing = new Typing(call);
  if (typing.isBusy) onWait(`It may start ${most} agents, so you will be asked once the editor is empty.`);
  await typing.untilIdle(signal).finally(typing.stop);
  if (signal.aborted) return false;
  let link: Disposable | undefined;
  const answer = await showOverlay(call, (overlay) => {
    link = addAbortListener(signal, () => overlay.close());
    const close = (text?: string) => () => void overlay.close(text);
    const actions = [
      { letter: "y", name: () => "run it", run: close(YES) },
      { letter: "n", name: () => "do not", run: close() },
      saveAction(project, source),
    ];
    const title = `Run ${plan.name}? It may start ${most} agents`;
    return textScreen(overlay, title, (width) => planTree(description, { width }), actions);
  });
  link?.[Symbol.dispose]();
  return answer === YES;
}

// A run that the model starts without waiting for it. Its report arrives later, as a message.
import type { RunRecord } from "../../runtime/contracts/record.ts";
import { showWidget } from "./command-run.ts";
import { runInSession, type SessionRun } from "./run-in-session.ts";
import { answerOf } from "./shared/answer.ts";
import { REPORT } from "./shared/output.ts";
import type { Call } from "./shared/session.ts";

/** Resolves with the run's id once it has begun. Rejects with a `Refusal` if it cannot. */
export function runInBackground(call: Call, request: SessionRun, notes: string): Promise<string> {
  const { session, ctx } = call;
  const { promise, resolve, reject } = Promise.withResolvers<string>();
  let runId: string | undefined;
  const running = runInSession(call, request, {
    started(run) {
      runId = run.runId;
      if (ctx.hasUI) showWidget(call, run);
      resolve(runId);
    },
    ended: (record) => deliver(call, { customType: REPORT, display: true, ...messageOf(record, notes) }, record),
  }).catch((error) => {
    if (!runId) return reject(error);
    return deliver(call, { customType: REPORT, display: true, content: `Run ${runId} failed: ${error}` });
  });
  // Print and JSON modes exit once the model has finished, which would cancel the run.
  const unsubscribe = ctx.hasUI ? undefined : session.pi.on("agent_end", () => running);
  void running.finally(unsubscribe);
  return promise;
}

function messageOf(record: RunRecord, notes: string) {
  const { text, details } = answerOf(record, notes);
  return { content: text, details };
}

type Report = Parameters<Call["session"]["pi"]["sendMessage"]>[0];

/** It starts a turn, unless the person has stopped the run, the model or Pi. */
function deliver({ session, ctx }: Call, report: Report, record?: RunRecord): void {
  const { pi, closing } = session;
  const triggerTurn = record?.status !== "cancelled" && !closing.signal.aborted;
  if (!triggerTurn || ctx.isIdle() || !ctx.hasUI) {
    pi.sendMessage(report, { triggerTurn, deliverAs: "followUp" });
    return;
  }
  // Escape empties Pi's queue of follow-ups, so the report waits here until the model's turn is over.
  const send = (startsTurn: boolean) => {
    unsubscribe();
    closing.signal.removeEventListener("abort", sendQuietly);
    pi.sendMessage(report, { triggerTurn: startsTurn, deliverAs: "followUp" });
  };
  const sendQuietly = () => send(false);
  const unsubscribe = pi.on("agent_settled", ({ aborted }) => send(!aborted));
  closing.signal.addEventListener("abort", sendQuietly);
}

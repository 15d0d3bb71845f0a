// Shows a run that was started with `/ultra`, and reports its end.
import type { RunRecord } from "../../runtime/contracts/record.ts";
import type { LiveRun } from "../project/live-run.ts";
import { renderAnswer } from "../render/answer.ts";
import { renderProgress } from "../render/progress.ts";
import { draw } from "../render/progress-text.ts";
import { runScreen } from "./open-run.ts";
import { showOverlay } from "./overlay.ts";
import { runInSession, type SessionRun } from "./run-in-session.ts";
import { answerOf, resumeHint } from "./shared/answer.ts";
import { paintOf } from "./shared/drawing.ts";
import { REPORT, say } from "./shared/output.ts";
import type { Call } from "./shared/session.ts";

const WIDGET_HEIGHT = 7;

/**
 * A run that the person asked for. The terminal interface shows it in the overlay, and reads no more input until
 * a command returns, so there this resolves once the run has begun. In other modes it resolves when it has ended.
 */
export function runForPerson(call: Call, request: SessionRun, warnings = ""): Promise<void> {
  const { ctx } = call;
  const { promise, resolve, reject } = Promise.withResolvers<void>();
  let detached = false;
  runInSession(call, request, {
    started(run) {
      if (ctx.hasUI) showWidget(call, run);
      if (ctx.mode !== "tui") return;
      void showOverlay(call, (overlay) => runScreen(call, request.project, overlay, { live: run, closeAtEnd: true }));
      detached = true;
      resolve();
    },
    ended: (record) => report(call, record, warnings),
  }).then(resolve, (error) => (detached ? ctx.ui.notify(`Ultra failed: ${error}`, "error") : reject(error)));
  return promise;
}

async function report(call: Call, record: RunRecord, warnings: string): Promise<void> {
  const { session, ctx } = call;
  const { text, details } = answerOf(record, warnings);
  session.pi.sendMessage({ customType: REPORT, content: text, display: true, details }, { triggerTurn: false });
  if (!ctx.hasUI && record.status !== "completed") process.exitCode = 1;
  if (ctx.mode !== "print") return;
  if (warnings) process.stderr.write(`${warnings}\n`);
  await say(call, renderAnswer(record, { resume: resumeHint(record) }));
}

/** Above the editor, for when the overlay is hidden. An RPC client gets the same as plain lines. */
export function showWidget({ ctx }: Call, run: LiveRun): void {
  const { ui } = ctx;
  const key = `ultra-${run.runId}`;
  if (ctx.mode === "tui") {
    ui.setWidget(key, (tui, theme) => {
      run.watch(true, () => tui.requestRender());
      const render = (columns: number) => {
        const canvas = { width: columns - 2, paint: paintOf(theme) };
        const hint = draw([["/ultra opens it · /ultra cancel stops it", "muted"]], canvas);
        return [...renderProgress(run.view(), { ...canvas, height: WIDGET_HEIGHT }), hint].map((line) => ` ${line}`);
      };
      return { render, invalidate() {} };
    });
  } else run.watch(false, (view) => ui.setWidget(key, renderProgress(view, { width: 80, height: WIDGET_HEIGHT })));
  const remove = () => ui.setWidget(key, undefined);
  run.done.then(remove, remove);
}

// Asks a run's questions in Pi's dialogs, one at a time for the whole session.
import { Interviews, type Prompts } from "../project/interview.ts";
import type { LiveRun } from "../project/live-run.ts";
import { plural } from "../render/terminal.ts";
import { say } from "./shared/output.ts";
import type { Asking, Call } from "./shared/session.ts";
import { Typing } from "./typing.ts";

const POLL_MS = 150;
/** What a dialog needs besides its title: its borders, choices and keys, and Pi's footer. */
const DIALOG_ROWS = 18;

/** `onPutOff` is called for a question that the person dismisses. */
export function askQuestions(call: Call, run: LiveRun, onPutOff?: (id: string) => void): Asking {
  const { session, ctx } = call;
  const interviews = new Interviews(run);
  const typing = new Typing(call);
  const prompts = promptsOf(call);
  const key = `ultra-questions-${run.runId}`;
  let status: string | undefined;
  let isWanted = false;

  function show(text: string | undefined): void {
    if (text !== status) ctx.ui.setStatus(key, text);
    status = text;
  }

  async function check(): Promise<void> {
    const { open, next } = interviews;
    show(open.length > 0 ? `${plural(open.length, "question")} from ultra: /ultra answer` : undefined);
    if (session.isAsking) return;
    if (!next) isWanted = false;
    if (!next || (typing.isBusy && !isWanted)) return;
    session.isAsking = true;
    try {
      // Keys in this dialog count as typing, and must not hold back the next question.
      isWanted = await interviews.hold(next, prompts);
      if (isWanted) return;
      // Someone who puts one question off does not want the next at once.
      for (const id of interviews.putOffAll()) onPutOff?.(id);
    } finally {
      session.isAsking = false;
    }
  }

  const timer = setInterval(() => check().catch((error) => ctx.ui.notify(`Ultra failed: ${error}`, "error")), POLL_MS);
  const asking: Asking = {
    runId: run.runId,
    get count() {
      return interviews.open.length;
    },
    reopen() {
      interviews.reopen();
      isWanted = true;
    },
  };
  session.asking.add(asking);
  const end = () => {
    clearInterval(timer);
    session.asking.delete(asking);
    typing.stop();
    show(undefined);
  };
  run.done.then(end, end).catch(() => {});
  return asking;
}

function promptsOf(call: Call): Prompts {
  const { ui, mode } = call.ctx;
  const written = new Set<string>();

  /** A dialog does not scroll, so a long title goes into the conversation above it, whole. */
  function fitted(title: string): string {
    if (mode !== "tui") return title;
    const { rows = 24, columns = 80 } = process.stdout;
    const lines = call.session.host.tui.wrapTextWithAnsi(title, columns - 4);
    const room = Math.max(3, rows - DIALOG_ROWS);
    if (lines.length <= room + 2) return title;
    if (!written.has(title)) void say(call, title);
    written.add(title);
    return [...lines.slice(0, room), `… ${plural(lines.length - room, "more line")}: all of it is above.`].join("\n");
  }

  return {
    async choose(title, choices, signal) {
      const choice = await ui.select(fitted(title), choices, { signal });
      return choice !== undefined && choices.includes(choice) ? choices.indexOf(choice) : undefined;
    },
    line: (title, signal) => ui.input(fitted(title), undefined, { signal }),
    edit: (title, text) => ui.editor(fitted(title), text),
  };
}

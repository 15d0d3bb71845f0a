// Shows a live run on the whole terminal, with the same screens as Pi's overlay.
import type * as Tui from "@earendil-works/pi-tui";
import type { RunRecord } from "../../../runtime/contracts/record.ts";
import { Interviews } from "../../project/interview.ts";
import type { LiveRun } from "../../project/live-run.ts";
import { paintFor } from "../../render/terminal.ts";
import { Frame } from "../../screens/frame.ts";
import { RunScreen } from "../../screens/run-screen.ts";
import { resumeHint } from "./outcome.ts";
import { EXIT } from "./output.ts";
import { TERMINAL } from "./prompts.ts";

const OWN_SCREEN = "\x1b[?1049h\x1b[?25l";
const USUAL_SCREEN = "\x1b[?25h\x1b[?1049l";
/** A question waits this long after a key, so that the next key does not answer it. */
const QUIET_MS = 1000;

/** Resolves with the record if the run ended, and with nothing if the person left. */
export async function watchOnScreen(run: LiveRun, tui: typeof Tui): Promise<RunRecord | undefined> {
  const interviews = new Interviews(run);
  const terminal = new tui.ProcessTerminal();
  const paint = paintFor(process.stdout);
  const state = { isShown: false, isOver: false, keyAt: 0, record: undefined as RunRecord | undefined };
  const answer = {
    letter: "a",
    name: () => (interviews.open.length > 0 ? "answer" : undefined),
    run: () => void interviews.reopen(),
  };
  const close = () => {
    state.isOver = true;
  };
  const redraw = () => {
    if (!state.isShown) return;
    const lines = frame.render(terminal.columns).map((line) => line.replaceAll(tui.CURSOR_MARKER, ""));
    terminal.write(`\x1b[H${lines.join("\r\n")}\x1b[J`);
  };
  const frame: Frame = new Frame(
    {
      tui,
      close,
      redraw,
      paint,
      paintBorder: (text) => paint("muted", text),
      rows: () => terminal.rows - 1,
      matches: (data, binding) => tui.getKeybindings().matches(data, binding),
      isAnimated: () => true,
    },
    (overlay) =>
      new RunScreen(overlay, { live: run, resume: resumeHint(run.runId, {}), isGuest: true, actions: [answer] }),
  );
  frame.focused = true;

  function onKey(data: string): void {
    if (tui.isKeyRelease(data)) return;
    state.keyAt = data === "a" ? 0 : performance.now();
    if (tui.matchesKey(data, "ctrl+c")) close();
    else frame.handleInput(data);
  }
  function show(isShown: boolean): void {
    if (isShown === state.isShown) return;
    state.isShown = isShown;
    if (!isShown) terminal.stop();
    terminal.write(isShown ? OWN_SCREEN : USUAL_SCREEN);
    if (isShown) terminal.start(onKey, redraw);
    redraw();
  }

  process.once("exit", () => show(false));
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, () => process.exit(EXIT.faults));
  const ended = run.done.then((record) => Object.assign(state, { record })).finally(close);
  ended.catch(() => {});
  try {
    while (!state.isOver) {
      const isFree = !frame.isTyping && (state.keyAt === 0 || performance.now() - state.keyAt > QUIET_MS);
      const question = isFree ? interviews.next : undefined;
      show(!question);
      await (question ? interviews.hold(question, TERMINAL) : new Promise((resolve) => setTimeout(resolve, 50)));
    }
  } finally {
    show(false);
    frame.dispose();
  }
  return state.record;
}

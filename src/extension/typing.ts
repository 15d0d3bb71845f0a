// Tells whether the person is typing in Pi's terminal interface, so that nothing takes the focus from them.
import { setTimeout } from "node:timers/promises";
import type { Call } from "./shared/session.ts";

/** Covers the gaps between keys in another extension's dialog, and the moment after the editor is emptied. */
const QUIET_MS = 1500;

export class Typing {
  readonly #call: Call;
  readonly stop: () => void;
  #keyAt = Number.NEGATIVE_INFINITY;

  constructor(call: Call) {
    this.#call = call;
    this.stop = call.ctx.ui.onTerminalInput(() => {
      this.#keyAt = performance.now();
      return undefined;
    });
  }

  get isBusy(): boolean {
    const { session, ctx } = this.#call;
    if (ctx.mode !== "tui") return false;
    const hasText = ctx.ui.getEditorText().trim() !== "" || [...session.overlays].some(({ isTyping }) => isTyping);
    return hasText || performance.now() - this.#keyAt < QUIET_MS;
  }

  async untilIdle(signal: AbortSignal): Promise<void> {
    while (this.isBusy && !signal.aborted) await setTimeout(100);
  }
}

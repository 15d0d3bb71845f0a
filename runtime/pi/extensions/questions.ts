// Puts the questions that guards ask about children's tool calls to the user, one at a time.
import { setImmediate, setTimeout } from "node:timers/promises";
import type { ExtensionContext, ExtensionUIContext, ExtensionUIDialogOptions } from "@earendil-works/pi-coding-agent";
import { runIn } from "./scope.ts";

const STATUS = "ultra-question";
/** In a terminal, the gap after a dismissed question. Without it no key could reach the run to cancel it. */
const AFTER_DISMISSAL_MS = 1000;

export class Questions {
  readonly #isTerminal: boolean;
  #last: Promise<unknown> = Promise.resolve();
  #waiting = 0;

  constructor(mode: ExtensionContext["mode"]) {
    this.#isTerminal = mode === "tui";
  }

  /** Runs `judge` when no question is open, so that a guard that was just told "always" does not ask again. */
  async whenAnswered<Result>(judge: () => Result): Promise<Awaited<Result>> {
    while (this.#waiting > 0) await this.#last;
    return await judge();
  }

  /** `ui` with its dialogs queued. When `signal` aborts, they close as if the user had pressed Escape. */
  queued(ui: ExtensionUIContext, asker: string, signal: AbortSignal | undefined): ExtensionUIContext {
    const closable = (options?: ExtensionUIDialogOptions) => ({
      ...options,
      signal: AbortSignal.any([signal, options?.signal].filter((one) => one !== undefined)),
    });
    let isAsking = false;
    const ask = <Answer>(show: () => Promise<Answer>, dismissed: Answer) => {
      // A dialog that is opened from inside another would wait for itself.
      if (isAsking) return show();
      return this.#enqueue(async () => {
        if (signal?.aborted) return dismissed;
        isAsking = true;
        ui.setStatus(STATUS, `Asked for ${asker}`);
        try {
          return await show();
        } finally {
          isAsking = false;
          ui.setStatus(STATUS, undefined);
        }
      });
    };
    return {
      ...ui,
      select: (title, choices, options) => ask(() => ui.select(title, choices, closable(options)), undefined),
      confirm: (title, message, options) => ask(() => ui.confirm(title, message, closable(options)), false),
      input: (title, hint, options) => ask(() => ui.input(title, hint, closable(options)), undefined),
      editor: (title, text) => ask(() => ui.editor(title, text), undefined),
      // Pi too gives undefined where it cannot show a component.
      custom: (factory, options) => ask(() => ui.custom(factory, options), undefined as never),
    };
  }

  #enqueue<Answer>(show: () => Promise<Answer>): Promise<Answer> {
    this.#waiting++;
    // The dialog is Pi's code, not the extension's.
    const answer = this.#last.then(() => runIn(undefined, show));
    // The pause lets the guard act on the answer before it judges another call.
    this.#last = answer
      .catch(() => undefined)
      .then((given) => (this.#isTerminal && !given ? setTimeout(AFTER_DISMISSAL_MS) : setImmediate()))
      .then(() => this.#waiting--);
    return answer;
  }
}

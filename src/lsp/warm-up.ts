import { TextDocument } from "vscode-languageserver-textdocument";
import { diagnostics } from "./features/diagnostics.ts";
import { Snapshot } from "./snapshot.ts";

const BUDGET_MS = 800;
const MOST_ROUNDS = 100;
/** A longer text warms the compiler in its first check, and a round of it would hold up the editor's requests. */
const LONGEST_TEXT = 100_000;
const SETTLE_MS = 50;

/**
 * V8 takes dozens of checks to optimise the compiler, which would be a person's first keystrokes. So the pause after a
 * file opens goes to checking copies of it with a typing mistake, until the budget is spent or typing begins.
 */
export class WarmUp {
  #budget = BUDGET_MS;
  #timer: NodeJS.Timeout | undefined;

  start(snapshot: Snapshot | undefined): void {
    this.stop();
    if (!snapshot || snapshot.text.length > LONGEST_TEXT) return;
    const braces = [...snapshot.text.matchAll(/\{\w/g)].map(({ index }) => index);
    const round = (count: number) => {
      if (this.#budget <= 0 || count === MOST_ROUNDS) return;
      const started = performance.now();
      const at = (braces[count % braces.length] ?? 0) + (count % 12);
      const text = snapshot.text.slice(0, at) + snapshot.text.slice(at + 1);
      diagnostics(new Snapshot(TextDocument.create(snapshot.document.uri, "ultra", 0, text), snapshot.around));
      this.#budget -= performance.now() - started;
      this.#timer = setTimeout(round, 1, count + 1);
    };
    this.#timer = setTimeout(round, SETTLE_MS, 0);
  }

  stop(): void {
    clearTimeout(this.#timer);
  }
}

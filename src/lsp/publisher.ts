// Decides when diagnostics are computed and sent.
import type { PublishDiagnosticsParams } from "vscode-languageserver";
import type { Workspace } from "./documents/workspace.ts";
import { diagnostics } from "./features/diagnostics.ts";

/** After a check that took longer, the next waits for a pause in typing, so that keystrokes that queued up are checked once. */
const SLOW_MS = 50;
const LULL_MS = 10;

/** Checks one document at a time, the most recently changed first, and lets messages in between. */
export class Publisher {
  readonly #workspace: Workspace;
  readonly #send: (params: PublishDiagnosticsParams) => unknown;
  #waiting: string[] = [];
  #lull: NodeJS.Timeout | undefined;
  #slow = false;

  constructor(workspace: Workspace, send: (params: PublishDiagnosticsParams) => unknown) {
    this.#workspace = workspace;
    this.#send = send;
  }

  add(uris: string[]): void {
    if (uris.length === 0) return;
    this.#waiting = [...new Set([...uris, ...this.#waiting])];
    this.#schedule();
  }

  #schedule(): void {
    const publish = () => this.#publish();
    if (this.#slow) {
      clearTimeout(this.#lull);
      this.#lull = setTimeout(publish, LULL_MS);
    } else setImmediate(publish);
  }

  #publish(): void {
    const uri = this.#waiting.shift();
    if (uri === undefined) return;
    const snapshot = this.#workspace.snapshot(uri);
    const started = performance.now();
    this.#send({ uri, version: snapshot?.document.version, diagnostics: snapshot ? diagnostics(snapshot) : [] });
    this.#slow = performance.now() - started > SLOW_MS;
    if (this.#waiting.length > 0) this.#schedule();
  }
}

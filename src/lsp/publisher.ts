import type { PublishDiagnosticsParams } from "vscode-languageserver";
import { diagnostics } from "./features/diagnostics.ts";
import type { Workspace } from "./workspace.ts";

/** After a check that took longer, the next waits a moment, so that the keystrokes that queued up are checked once. */
const SLOW_MS = 20;
const GATHER_MS = 5;

/** Checks one document at a time, the most recently changed first, and lets messages in between. */
export class Publisher {
  readonly #workspace: Workspace;
  readonly #send: (params: PublishDiagnosticsParams) => unknown;
  #waiting: string[] = [];
  #scheduled = false;
  #slow = false;

  constructor(workspace: Workspace, send: (params: PublishDiagnosticsParams) => unknown) {
    this.#workspace = workspace;
    this.#send = send;
  }

  add(uris: string[]): void {
    this.#waiting = [...new Set([...uris, ...this.#waiting])];
    if (this.#scheduled || this.#waiting.length === 0) return;
    this.#scheduled = true;
    if (this.#slow) setTimeout(() => this.#publish(), GATHER_MS);
    else setImmediate(() => this.#publish());
  }

  #publish(): void {
    const uri = this.#waiting.shift() ?? "";
    const snapshot = this.#workspace.snapshot(uri);
    const started = performance.now();
    this.#send({ uri, version: snapshot?.document.version, diagnostics: snapshot ? diagnostics(snapshot) : [] });
    this.#slow = performance.now() - started > SLOW_MS;
    this.#scheduled = false;
    this.add([]);
  }
}

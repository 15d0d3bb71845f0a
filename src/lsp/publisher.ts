// Decides when diagnostics are computed and sent.
import type { PublishDiagnosticsParams } from "vscode-languageserver";
import type { Workspace } from "./documents/workspace.ts";
import { diagnostics } from "./features/diagnostics.ts";

/** After a check that took longer, the next waits for a pause in typing, so that keystrokes that queued up are checked once. */
const SLOW_MS = 50;
const LULL_MS = 10;

/** Checks one document at a time, the most recently changed first, and lets messages in between. */
export function publisher(workspace: Workspace, send: (params: PublishDiagnosticsParams) => unknown) {
  let waiting: string[] = [];
  let lull: NodeJS.Timeout | undefined;
  let slow = false;

  function schedule(): void {
    clearTimeout(lull);
    if (slow) lull = setTimeout(publishNext, LULL_MS);
    else setImmediate(publishNext);
  }

  function publishNext(): void {
    const uri = waiting.shift();
    if (uri === undefined) return;
    const snapshot = workspace.snapshot(uri);
    const started = performance.now();
    send({ uri, version: snapshot?.document.version, diagnostics: snapshot ? diagnostics(snapshot) : [] });
    slow = performance.now() - started > SLOW_MS;
    if (waiting.length > 0) schedule();
  }

  return (uris: string[]) => {
    if (uris.length === 0) return;
    waiting = [...new Set([...uris, ...waiting])];
    schedule();
  };
}

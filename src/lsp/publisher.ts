// Decides when diagnostics are computed and sent.
import type { PublishDiagnosticsParams } from "vscode-languageserver";
import type { Workspace } from "./documents/workspace.ts";
import { diagnostics } from "./features/diagnostics.ts";

/** After a check that took longer, the next waits for a pause in typing, so that keystrokes that queued up are checked once. */
const SLOW_MS = 50;
const LULL_MS = 10;

/** Checks one document at a time, the most recently changed first, and lets messages in between. */
export function publisher(workspace: Workspace, send: (params: PublishDiagnosticsParams) => unknown) {
  const published = new Set<string>();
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
    const started = performance.now();
    const version = workspace.versionOf(uri);
    const views = version === undefined ? [] : workspace.viewsOf(uri);
    // A document that is neither a workflow nor a prompt file is left alone, except to clear what it once had.
    if (views.length > 0 || published.has(uri)) {
      send({ uri, version, diagnostics: diagnostics(views) });
    }
    if (views.length > 0) published.add(uri);
    else published.delete(uri);
    slow = performance.now() - started > SLOW_MS;
    if (waiting.length > 0) schedule();
  }

  return (uris: string[]) => {
    if (uris.length === 0) return;
    waiting = [...new Set([...uris, ...waiting])];
    schedule();
  };
}

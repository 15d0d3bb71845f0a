// Tracks which extension's code is running for a workflow, timers and callbacks included, so its errors can be caught.
import { AsyncLocalStorage } from "node:async_hooks";
import { join } from "node:path";
import type { ExtensionActions } from "@earendil-works/pi-coding-agent";

/** An extension failed while a session's tools were being built. */
export class ExtensionFailure extends Error {}

/** An extension's file, and its package if it has one. */
export interface Source {
  path: string;
  packageRoot?: string;
}

export type Report = (path: string, event: string, error: unknown) => void;

export interface Scope {
  path: string;
  report: Report;
  /** For a private copy: the number that keeps its modules apart from other copies'. */
  slot?: number;
  /** For a live extension that is handling a child's event: replaces some of what `pi` would do to the session. */
  actions?(): Partial<ExtensionActions> | undefined;
}

const scopes = new AsyncLocalStorage<Scope | undefined>();
const suspects = new Set<{ prefix: string; scope: Scope }>();
let isWatching = false;

/** Never undone, since a timer can outlive its run. */
function watch(): void {
  if (!isWatching) process.on("uncaughtExceptionMonitor", catchIfScoped);
  isWatching = true;
}

export function runIn<Result>(scope: Scope | undefined, work: () => Result): Result {
  watch();
  return scopes.run(scope, work);
}

/**
 * Pi calls a provider's code itself, outside any scope. Until the returned function is called, an error is also
 * caught when its stack leads through one of these extensions.
 */
export function catchFrom(sources: Source[], report: Report): () => void {
  const added = sources.map(({ path, packageRoot }) => ({
    prefix: packageRoot ? join(packageRoot, "/") : path,
    scope: { path, report },
  }));
  if (added.length > 0) watch();
  for (const suspect of added) suspects.add(suspect);
  return () => {
    for (const suspect of added) suspects.delete(suspect);
  };
}

export function currentScope(): Scope | undefined {
  return scopes.getStore();
}

/**
 * Node calls a monitor just before it handles an uncaught error, and a capture callback then replaces that handling,
 * Pi's exit included. Setting one for this error alone leaves every other error as fatal as it was.
 */
function catchIfScoped(error: unknown): void {
  const stack = (error instanceof Error && error.stack) || "";
  const scope = currentScope() ?? [...suspects].find(({ prefix }) => stack.includes(prefix))?.scope;
  if (!scope || process.hasUncaughtExceptionCaptureCallback()) return;
  process.setUncaughtExceptionCaptureCallback(() => {
    process.setUncaughtExceptionCaptureCallback(null);
    scope.report(scope.path, "background work", error);
  });
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Passes each distinct error on once, however many children meet it. */
export function reportOnce(show: (error: { extensionPath: string; event: string; error: string }) => void): Report {
  const seen = new Set<string>();
  return (extensionPath, event, thrown) => {
    const error = messageOf(thrown);
    const key = `${extensionPath}\n${error}`;
    if (!seen.has(key)) show({ extensionPath, event, error });
    seen.add(key);
  };
}

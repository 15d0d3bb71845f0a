// Loads, starts and shuts down private copies of extensions: a child's for the tools that it names, or a whole run's
// outside Pi. No copy shares module-level variables with another, and none can hold up a run for long.
import type * as Pi from "@earendil-works/pi-coding-agent";
import { freeSlot, inTurn, takeSlot } from "./modules.ts";
import { ExtensionFailure, messageOf, type Report, runIn, type Scope, type Source } from "./scope.ts";

/** How long to wait for an extension to load, or to start when the run cannot do without it. */
const NEEDED_MS = 60_000;
const OPTIONAL_MS = 10_000;
const SHUTDOWN_MS = 3000;

export interface Place {
  agent: typeof Pi;
  cwd: string;
  agentDir: string;
  report: Report;
  /** The extensions whose shutdown has timed out in this run. It is not waited for again. */
  stuck: Set<string>;
}

function within<Result>(ms: number, work: Promise<Result>): Promise<Result> {
  const { promise, resolve, reject } = Promise.withResolvers<Result>();
  const timer = setTimeout(() => reject(new Error(`It did not finish within ${ms / 1000} s.`)), ms);
  work.then(resolve, reject);
  return promise.finally(() => clearTimeout(timer));
}

export class Copies {
  readonly loaded: Pi.LoadExtensionsResult;
  readonly #place: Place;
  readonly #started = new Set<Pi.Extension>();
  #slot?: number;
  #isOver = false;

  constructor(place: Place) {
    this.#place = place;
    this.loaded = { extensions: [], errors: [], runtime: place.agent.createExtensionRuntime() };
  }

  /** Runs the factories. What fails is in `loaded.errors`. `builtIn` are Pi's own optional extensions, by name. */
  async load(sources: Source[], builtIn: Record<string, Pi.ExtensionFactory> = {}): Promise<void> {
    const paths = [...sources.map(({ path }) => path), ...Object.keys(builtIn).map((name) => `builtin:${name}`)];
    if (paths.length === 0) return;
    const loadAnew = uncachedLoader(this.#place, builtIn);
    if (sources.length > 0) this.#slot = takeSlot(sources);
    for (const path of paths) {
      const load = () => runIn(this.scopeOf(path), () => loadAnew(path, this.loaded.runtime));
      const { extensions, errors } = await inTurn(path, () => within(NEEDED_MS, load())).catch((error) => ({
        extensions: [],
        errors: [{ path, error: messageOf(error) }],
      }));
      this.loaded.extensions.push(...extensions);
      this.loaded.errors.push(...errors);
    }
  }

  /** Once the copies have shut down, an error is only a timer finding that its session is gone. */
  scopeOf(path: string): Scope {
    const report: Report = (...error) => (this.#isOver ? undefined : this.#place.report(...error));
    return { path, report, slot: this.#slot };
  }

  /** Gives the error, if the extension failed to start. */
  async start(session: Pi.AgentSession, extension: Pi.Extension, isNeeded: boolean): Promise<string | undefined> {
    this.#started.add(extension);
    const starting = this.emit(session, extension, { type: "session_start", reason: "startup" }, isNeeded);
    const [error] = (await starting).errors;
    return error && `Extension ${extension.path} failed to start: ${error}`;
  }

  async emit(session: Pi.AgentSession, extension: Pi.Extension, event: Pi.ExtensionEvent, isNeeded = false) {
    const results: unknown[] = [];
    const errors: string[] = [];
    const note = (error: unknown) => {
      errors.push(messageOf(error));
      this.#place.report(extension.path, event.type, error);
    };
    const handling = this.#call(session, extension, event, (result) => results.push(result), note);
    await within(isNeeded ? NEEDED_MS : OPTIONAL_MS, handling).catch(note);
    return { results, errors };
  }

  /** Shuts down those of the started extensions that `wants` picks. Later calls do nothing. */
  async stop(session: Pi.AgentSession | undefined, wants: (extension: Pi.Extension) => boolean = () => true) {
    const { report, stuck } = this.#place;
    const slot = this.#slot;
    const started = [...this.#started].filter((one) => one.handlers.has("session_shutdown") && wants(one));
    this.#started.clear();
    this.#slot = undefined;
    const endings: Promise<void>[] = [];
    for (const extension of started) {
      if (!session) break;
      const { path } = extension;
      const note = (error: unknown) => report(path, "session_shutdown", error);
      const ending = this.#call(session, extension, { type: "session_shutdown", reason: "quit" }, () => {}, note);
      endings.push(ending);
      if (stuck.has(path)) continue;
      await within(SHUTDOWN_MS, ending).catch((error) => {
        stuck.add(path);
        note(error);
      });
    }
    this.#isOver = true;
    if (slot !== undefined) void Promise.all(endings).then(() => freeSlot(slot));
  }

  /** As in Pi, a handler that throws does not keep the next from running. */
  async #call(
    session: Pi.AgentSession,
    { path, handlers }: Pi.Extension,
    event: Pi.ExtensionEvent,
    onResult: (result: unknown) => void,
    onError: (error: unknown) => void,
  ): Promise<void> {
    for (const handler of [...(handlers.get(event.type) ?? [])]) {
      const ctx = session.extensionRunner.createContext();
      await runIn(this.scopeOf(path), async () => handler(event, ctx)).then(onResult, onError);
    }
  }
}

export function loadErrors(errors: Pi.LoadExtensionsResult["errors"]): string | undefined {
  return errors.map(({ path, error }) => `Extension ${path}: ${error}`).join("\n") || undefined;
}

/**
 * Pi's public loaders either reuse the modules that the session has, or also load whatever is in the project's folder,
 * trusted or not. So this uses the private `loadExtensionPaths`. Its cache is for one working directory, and a load
 * for another empties it and keeps loads that are under way from filling it.
 */
function uncachedLoader({ agent, cwd, agentDir }: Place, builtIn: Record<string, Pi.ExtensionFactory>) {
  const settingsManager = agent.SettingsManager.inMemory({}, { projectTrusted: false });
  const extensionFactories = Object.entries(builtIn).map(([name, factory]) => ({ name, factory, builtin: true }));
  const here = new agent.DefaultResourceLoader({ cwd, agentDir, settingsManager, extensionFactories });
  const elsewhere = new agent.DefaultResourceLoader({ cwd: `${cwd}/elsewhere`, agentDir, settingsManager });
  const load: unknown = Reflect.get(here, "loadExtensionPaths");
  if (typeof load !== "function") {
    throw new ExtensionFailure(`Ultra cannot load extensions with Pi ${agent.VERSION}. Update Ultra.`);
  }
  return (path: string, runtime: Pi.ExtensionRuntime): Promise<Pi.LoadExtensionsResult> => {
    load.call(elsewhere, []);
    const loading = load.call(here, [path], runtime);
    load.call(elsewhere, []);
    return loading;
  };
}

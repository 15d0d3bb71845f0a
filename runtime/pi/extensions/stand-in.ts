// Outside Pi there is no session whose extensions are running, so a run opens one of its own. It is never prompted.
import type * as Pi from "@earendil-works/pi-coding-agent";
import { Refusal } from "../../contracts/job.ts";
import { Copies, loadErrors, type Place } from "./copies.ts";
import { LiveExtensions } from "./live.ts";
import { ExtensionFailure, type Source } from "./scope.ts";

export class StandIn {
  /** The skills that extensions added as they started, by the extension's path. */
  readonly skills = new Map<string, string[]>();
  readonly #place: Place;
  readonly #copies: Copies;
  readonly #started = new Set<string>();
  #providers = new Set<string>();
  #session?: Pi.AgentSession;
  #live?: LiveExtensions;

  constructor(place: Place) {
    this.#place = place;
    this.#copies = new Copies(place);
  }

  /** Runs the extensions' factories, and has Pi pick a default model. */
  async open(sources: Source[], modelRuntime: Pi.ModelRuntime, settingsManager: Pi.SettingsManager) {
    const { agent, cwd, agentDir, report } = this.#place;
    const { loaded } = this.#copies;
    const { runtime } = loaded;
    // Extensions use the theme even with no terminal, and throw without one.
    if (sources.length > 0) agent.initTheme(settingsManager.getTheme(), false);
    await this.#copies.load(sources).catch((error) => {
      throw error instanceof ExtensionFailure ? new Refusal(error.message) : error;
    });
    const registered = [
      ...runtime.pendingProviderRegistrations,
      ...runtime.pendingNativeProviderRegistrations,
      ...runtime.pendingVirtualModelRegistrations,
    ];
    this.#providers = new Set(registered.map(({ extensionPath }) => extensionPath));
    const empty = new agent.DefaultResourceLoader({ cwd, agentDir, settingsManager });
    const resourceLoader = Object.assign(empty, { getExtensions: () => loaded });
    const sessionManager = agent.SessionManager.inMemory(cwd);
    const options = { cwd, agentDir, modelRuntime, resourceLoader, settingsManager, sessionManager };
    const { session } = await agent.createAgentSession(options);
    this.#session = session;
    // A message would start a turn, which costs money and belongs to no step.
    runtime.sendMessage = () => {};
    runtime.sendUserMessage = () => {};
    this.#live = new LiveExtensions(session, report);
    return this.#live;
  }

  /** Refuses the run if one of the chosen extensions could not be loaded. */
  require(chosen: string[]): void {
    const failed = loadErrors(this.#copies.loaded.errors.filter(({ path }) => chosen.includes(path)));
    if (failed) throw new Refusal(failed);
  }

  /** Starts the chosen extensions, and those known to provide a model. Says whether any had not been started yet. */
  async start(chosen: string[], { guards }: { guards: boolean }): Promise<boolean> {
    const session = this.#session;
    const starting = this.#copies.loaded.extensions.filter(
      ({ path }) => !this.#started.has(path) && (chosen.includes(path) || this.#providers.has(path)),
    );
    if (!session || starting.length === 0) return false;
    for (const extension of starting) {
      const { path, handlers } = extension;
      this.#started.add(path);
      const isGuard = () => guards && chosen.includes(path) && handlers.has("tool_call");
      // Like Pi, a run tolerates an extension that fails to start, unless that extension checks tool calls.
      const error = await this.#copies.start(session, extension, isGuard());
      if (error && isGuard()) throw new Refusal(error);
      const discover = { type: "resources_discover", cwd: this.#place.cwd, reason: "startup" } as const;
      const { results } = await this.#copies.emit(session, extension, discover);
      this.skills.set(
        path,
        results.flatMap((result) => (result as Pi.ResourcesDiscoverResult | undefined)?.skillPaths ?? []),
      );
    }
    await session.modelRuntime.refresh({ allowNetwork: false });
    return true;
  }

  /**
   * A shutdown is for releasing what a start opened. An extension that does nothing at the start has only
   * end-of-session work, such as a commit, and a run is not the end of the user's session.
   */
  async close(): Promise<void> {
    await this.#copies.stop(this.#session, ({ handlers }) => handlers.has("session_start"));
    this.#live?.release();
    this.#session?.dispose();
  }
}

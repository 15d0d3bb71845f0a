// Decides what one child has of the user's extensions: a relay to each live one, and a private copy of those whose
// tools its step names.
import { setTimeout } from "node:timers/promises";
import type * as Pi from "@earendil-works/pi-coding-agent";
import { BUILT_IN_TOOLS } from "../../../ir/common/vocabulary.ts";
import { Copies, loadErrors, type Place } from "./copies.ts";
import type { Caller, LiveExtensions } from "./live.ts";
import { ExtensionFailure, runIn, type Source } from "./scope.ts";
import { type Handler, viewOf } from "./view.ts";

const CONNECT_MS = 20_000;
const POLL_MS = 20;
/** Besides its start and shutdown, a copy hears only this: it may have instructions to add about its tool. */
const HEARD_BY_COPIES = ["before_agent_start", "mcp_servers_change"];

/** What all of a run's children have in common. */
export interface RunExtensions extends Omit<Place, "cwd"> {
  live: LiveExtensions;
  /** Those of the live extensions that the setting `extensions` applies to children. */
  chosen: Pi.Extension[];
  /** Where those that have a file come from. */
  sources: Source[];
  /** Which of Pi's own optional extensions are on. */
  builtIn: string[];
  /** The tools that the session has unless an extension turns them off, as a plan mode does. */
  usualTools: Set<string>;
}

export class ChildExtensions {
  readonly #run: RunExtensions;
  readonly #tools: string[];
  readonly #copies: Copies;
  readonly #caller: Caller;

  /** `tools` are those that the step names. */
  constructor(run: RunExtensions, { name, cwd, tools }: { name: string; cwd: string; tools: string[] }) {
    this.#run = run;
    this.#tools = tools;
    this.#copies = new Copies({ ...run, cwd });
    this.#caller = { name, runtime: this.#copies.loaded.runtime };
  }

  async load(): Promise<Pi.LoadExtensionsResult> {
    const { live, chosen, sources } = this.#run;
    const added = this.#tools.filter((tool) => !BUILT_IN_TOOLS.includes(tool));
    const ownerOf = (tool: string) => chosen.find(({ tools }) => tools.has(tool))?.path;
    const builtIn = this.#builtInFor(added.filter((tool) => !ownerOf(tool)));
    if (!builtIn.mcp && chosen.length > 0) await connected(added, ownerOf);
    const { runtime, extensions, errors } = this.#copies.loaded;
    for (const [flag, value] of live.runtime.flagValues) runtime.flagValues.set(flag, value);
    const owners = added.map(ownerOf);
    await this.#copies.load(
      sources.filter(({ path }) => owners.includes(path)),
      builtIn,
    );
    const failed = loadErrors(errors);
    if (failed) throw new ExtensionFailure(failed);

    runtime.pendingProviderRegistrations = [];
    runtime.pendingNativeProviderRegistrations = [];
    runtime.pendingVirtualModelRegistrations = [];
    for (const server of builtIn.mcp ? live.runtime.mcpServers.list() : []) runtime.mcpServers.register(server);
    const replaceable = this.#tools.filter((tool) => BUILT_IN_TOOLS.includes(tool));
    const relays = chosen.map((extension) => live.relay(extension, this.#caller, replaceable));
    if (relays.length > 0) relays.unshift(this.#toolSwitch());
    return { runtime, errors, extensions: [...relays, ...extensions.map((copy) => this.#viewOfCopy(copy))] };
  }

  /** Starts the copies, and waits until they have registered the step's tools. */
  async start(session: Pi.AgentSession): Promise<void> {
    const { chosen, report } = this.#run;
    const { extensions, runtime } = this.#copies.loaded;
    session.extensionRunner.onError(({ extensionPath, event, error }) => report(extensionPath, event, error));
    // Relays look their handlers up in a way that a later Pi might not follow.
    if (chosen.length > 0 && !session.hasExtensionHandlers("tool_call")) {
      throw new ExtensionFailure(`Ultra cannot put tool calls to your guards in Pi ${this.#run.agent.VERSION}.`);
    }
    const errors: (string | undefined)[] = [];
    if (extensions.length > 0) {
      ignoreProviderChanges(runtime);
      for (const copy of extensions) errors.push(await this.#copies.start(session, copy, true));
      await connected(this.#tools, (tool) => session.getToolDefinition(tool));
      // A direct tool that is inactive was turned off by an extension, so it stays off.
      const onRequest = this.#tools.filter(
        (tool) => (session.getToolDefinition(tool)?.exposure ?? "direct") !== "direct",
      );
      const active = session.getActiveToolNames();
      if (onRequest.some((tool) => !active.includes(tool))) session.setActiveToolsByName([...active, ...onRequest]);
    }
    const active = session.getActiveToolNames();
    const reasons = this.#tools
      .filter((tool) => !active.includes(tool))
      .map((tool) =>
        session.getToolDefinition(tool)
          ? turnedOff(tool)
          : `No extension that children use provides the tool "${tool}".`,
      );
    if (reasons.length > 0) throw new ExtensionFailure([...reasons, ...errors.filter(Boolean)].join(" "));
  }

  async stop(session?: Pi.AgentSession): Promise<void> {
    this.#caller.runtime = undefined;
    await this.#copies.stop(session);
  }

  /** Pi's own optional extensions, only for a step that names their tools: MCP starts its servers for each session. */
  #builtInFor(tools: string[]): Record<string, Pi.ExtensionFactory> {
    const { agent, builtIn, chosen } = this.#run;
    const factories: Record<string, Pi.ExtensionFactory> = {};
    if (tools.includes("codemode")) factories.codemode = agent.createCodemodeExtension({ models: false });
    if (tools.includes("tool_search")) factories["tool-search"] = agent.createToolSearchExtension();
    // Pi leaves its own MCP support out when another extension has the command.
    const usesMcp =
      tools.some((tool) => tool.startsWith("mcp__")) && !chosen.some(({ commands }) => commands.has("mcp"));
    if (usesMcp) factories.mcp = agent.createMcpExtension();
    return Object.fromEntries(Object.entries(factories).filter(([name]) => builtIn.includes(name)));
  }

  #viewOfCopy(copy: Pi.Extension): Pi.Extension {
    if (copy.path.startsWith("builtin:")) return copy;
    const scope = this.#copies.scopeOf(copy.path);
    const scoped =
      <Args extends unknown[], Result>(work: (...args: Args) => Result) =>
      (...args: Args) =>
        runIn(scope, () => work(...args));
    // Tools may also be registered later.
    const register = copy.tools.set.bind(copy.tools);
    copy.tools.set = (name, { definition, ...tool }) =>
      register(name, { ...tool, definition: { ...definition, execute: scoped(definition.execute.bind(definition)) } });
    for (const [name, tool] of copy.tools) copy.tools.set(name, tool);
    const handlersOf = (event: string) => (HEARD_BY_COPIES.includes(event) ? copy.handlers.get(event) : undefined);
    return viewOf(copy, (event) => handlersOf(event)?.map(scoped), copy.tools);
  }

  /** Blocks calls to a tool that has been turned off since the run began. */
  #toolSwitch(): Pi.Extension {
    const path = "<ultra>";
    const sourceInfo = this.#run.agent.createSyntheticSourceInfo(path, { source: "sdk" });
    const check: Handler = async (call) => {
      const reason = whyOff(this.#run, (call as Pi.ToolCallEvent).toolName);
      return reason && { block: true, reason };
    };
    return viewOf({ path, resolvedPath: path, sourceInfo }, (event) => (event === "tool_call" ? [check] : undefined));
  }
}

/** Some guards work by taking a tool away from the session, and not by judging its calls. */
export function whyOff({ live, chosen, usualTools }: RunExtensions, tool: string): string | undefined {
  const isOff = chosen.length > 0 && usualTools.has(tool) && !live.session.getActiveToolNames().includes(tool);
  return isOff ? turnedOff(tool) : undefined;
}

function turnedOff(tool: string): string {
  return `An extension has turned the tool "${tool}" off.`;
}

/** Tools named `server__tool` appear when their server has connected, and Pi has no event for that. */
async function connected(tools: string[], find: (tool: string) => unknown): Promise<void> {
  const isConnecting = () => tools.some((tool) => tool.includes("__") && !find(tool));
  for (let waited = 0; waited < CONNECT_MS && isConnecting(); waited += POLL_MS) await setTimeout(POLL_MS);
}

/** The model runtime is shared. A provider that a copy replaced or removed would break for all when its child ends. */
function ignoreProviderChanges(runtime: Pi.ExtensionRuntime): void {
  const ignore = () => {};
  runtime.registerProvider = ignore;
  runtime.registerNativeProvider = ignore;
  runtime.registerVirtualModel = ignore;
  runtime.unregisterProvider = ignore;
  runtime.unregisterVirtualModel = ignore;
}

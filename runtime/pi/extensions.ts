import { setTimeout } from "node:timers/promises";
import type {
  AgentSession,
  ExtensionError,
  ExtensionRuntime,
  InlineExtension,
  LoadExtensionsResult,
  ResourceLoader,
} from "@earendil-works/pi-coding-agent";
import type { Place, Shared } from "./shared.ts";

const CONNECT_MS = 20_000;
const POLL_MS = 20;

/** An extension failed while a session's tools were being built. */
export class ExtensionFailure extends Error {}

/** Runs the factories anew. Extensions hold on to their session, so no two sessions may share the result. */
export async function loadExtensions(place: Place, paths: string[], builtIn: InlineExtension[] = []) {
  const loader = emptyLoader(place, paths, builtIn);
  await loader.reload();
  return { loader, extensions: loader.getExtensions() };
}

/** `reload` also searches the person's skill folders, which costs more than the rest of a child. A private method does not. */
async function loadQuickly(place: Place, paths: string[], builtIn: InlineExtension[]) {
  const loader = emptyLoader(place, paths, builtIn);
  const load: unknown = Reflect.get(loader, "loadExtensionPaths");
  if (typeof load !== "function" || builtIn.length > 0) return loadExtensions(place, paths, builtIn);
  const extensions: LoadExtensionsResult = await load.call(loader, paths);
  return { loader, extensions };
}

function emptyLoader({ host, cwd, agentDir }: Place, paths: string[], builtIn: InlineExtension[]): ResourceLoader {
  return new host.agent.DefaultResourceLoader({
    cwd,
    agentDir,
    // With empty settings it looks for no package: the paths are already known.
    settingsManager: host.agent.SettingsManager.inMemory({}, { projectTrusted: false }),
    noExtensions: true,
    noSkills: true,
    noPromptTemplates: true,
    noThemes: true,
    noContextFiles: true,
    additionalExtensionPaths: paths,
    extensionFactories: builtIn,
  });
}

export function loadFaults({ errors }: LoadExtensionsResult): string | undefined {
  return errors.map(({ path, error }) => `Extension ${path}: ${error}`).join("\n") || undefined;
}

/** One session's view: the run's context files and skills, with extensions and instructions of its own. */
export async function loaderFor(
  shared: Shared,
  { cwd, tools, instructions }: { cwd: string; tools: string[]; instructions: string[] },
): Promise<ResourceLoader> {
  const { host, resources, siblings } = shared;
  const builtIn = builtInExtensions(shared, tools);
  const hasExtensions = siblings.paths.length + builtIn.length > 0;
  const own = hasExtensions ? await loadQuickly({ ...shared, cwd }, siblings.paths, builtIn) : undefined;
  const extensions = own?.extensions ?? {
    extensions: [],
    errors: [],
    runtime: host.agent.createExtensionRuntime(),
  };
  const faults = loadFaults(extensions);
  if (faults) throw new ExtensionFailure(faults);

  const { runtime } = extensions;
  for (const [flag, value] of siblings.flags ?? []) runtime.flagValues.set(flag, value);
  runtime.pendingProviderRegistrations = [];
  runtime.pendingNativeProviderRegistrations = [];
  runtime.pendingVirtualModelRegistrations = [];
  return {
    getExtensions: () => extensions,
    getSkills: () => ({
      skills: [...resources.getSkills().skills, ...(own?.loader.getSkills().skills ?? [])],
      diagnostics: [],
    }),
    getPrompts: () => resources.getPrompts(),
    getThemes: () => resources.getThemes(),
    getAgentsFiles: () => resources.getAgentsFiles(),
    getSystemPrompt: () => resources.getSystemPrompt(),
    getSystemPromptSource: () => resources.getSystemPromptSource(),
    getAppendSystemPrompt: () => [...resources.getAppendSystemPrompt(), ...instructions],
    getAppendSystemPromptSources: () => resources.getAppendSystemPromptSources(),
    extendResources: ({ skillPaths = [] }) =>
      own?.loader.extendResources({
        skillPaths: skillPaths.filter(({ metadata }) => !siblings.orchestrators.has(metadata.baseDir ?? "")),
      }),
    reload: async () => {},
  };
}

/** Pi's own optional extensions, only for a step that names their tools: MCP starts its servers for each session. */
function builtInExtensions({ host: { agent }, siblings }: Shared, tools: string[]): InlineExtension[] {
  const usesMcp = tools.some((tool) => tool.startsWith("mcp__"));
  const factories = [
    tools.includes("codemode") && { name: "codemode", factory: agent.createCodemodeExtension({ models: false }) },
    tools.includes("tool_search") && { name: "tool-search", factory: agent.createToolSearchExtension() },
    usesMcp && { name: "mcp", factory: agent.createMcpExtension() },
  ];
  return factories.flatMap((extension) =>
    extension && siblings.builtIn.includes(extension.name) ? [{ ...extension, replaceable: true }] : [],
  );
}

/** Starts the session's extensions, and waits until they have registered the named tools. */
export async function startExtensions(session: AgentSession, tools: string[]): Promise<void> {
  const { extensions, runtime } = session.resourceLoader.getExtensions();
  if (extensions.length === 0) return requireTools(session, tools, []);
  keepProvidersAsTheyAre(runtime);
  const errors: ExtensionError[] = [];
  const stopListening = session.extensionRunner.onError((error) => errors.push(error));
  await session.bindExtensions({});
  stopListening();

  // Pi goes on after a failed start, and so does a child, unless that would leave it unguarded.
  const guards = extensions.filter(({ handlers }) => handlers.has("tool_call")).map(({ path }) => path);
  const broken = errors.filter(
    ({ event, extensionPath }) => event === "session_start" && guards.includes(extensionPath),
  );
  if (broken.length > 0) throw new ExtensionFailure(broken.map(describe).join("\n"));

  await serverTools(session, tools);
  // A direct tool that is inactive was turned off by an extension, and that stands.
  const onRequest = tools.filter((tool) => (session.getToolDefinition(tool)?.exposure ?? "direct") !== "direct");
  const active = session.getActiveToolNames();
  if (onRequest.some((tool) => !active.includes(tool))) session.setActiveToolsByName([...active, ...onRequest]);
  requireTools(session, tools, errors);
}

/** Tools named `server__tool` appear when their server has connected, and Pi announces that to nobody. */
async function serverTools(session: AgentSession, tools: string[]): Promise<void> {
  const isConnecting = () => tools.some((tool) => tool.includes("__") && !session.getToolDefinition(tool));
  for (let waited = 0; waited < CONNECT_MS && isConnecting(); waited += POLL_MS) await setTimeout(POLL_MS);
}

export async function stopExtensions(session: AgentSession): Promise<void> {
  if (!session.hasExtensionHandlers("session_shutdown")) return;
  await session.extensionRunner.emit({ type: "session_shutdown", reason: "quit" });
}

/** The model runtime is shared. A provider that a child replaced or removed would break for all when that child ends. */
function keepProvidersAsTheyAre(runtime: ExtensionRuntime): void {
  const ignore = () => {};
  runtime.registerProvider = ignore;
  runtime.registerNativeProvider = ignore;
  runtime.registerVirtualModel = ignore;
  runtime.unregisterProvider = ignore;
  runtime.unregisterVirtualModel = ignore;
}

function requireTools(session: AgentSession, tools: string[], errors: ExtensionError[]): void {
  const active = session.getActiveToolNames();
  const missing = tools.filter((tool) => !active.includes(tool));
  if (missing.length === 0) return;
  const reasons = missing.map((tool) =>
    session.getToolDefinition(tool)
      ? `An extension has turned the tool "${tool}" off.`
      : `No extension that children load provides the tool "${tool}".`,
  );
  throw new ExtensionFailure([...reasons, ...errors.map(describe)].join(" "));
}

function describe({ extensionPath, error }: ExtensionError): string {
  return `Extension ${extensionPath} failed to start: ${error}`;
}

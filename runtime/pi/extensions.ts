// Loads, starts and stops the user's Pi extensions for a child session.
import { setTimeout } from "node:timers/promises";
import type {
  AgentSession,
  ExtensionError,
  ExtensionRuntime,
  InlineExtension,
  LoadExtensionsResult,
  ResourceLoader,
} from "@earendil-works/pi-coding-agent";
import type { PiContext, Shared } from "./shared.ts";

const CONNECT_MS = 20_000;
const POLL_MS = 20;

/** An extension failed while a session's tools were being built. */
export class ExtensionFailure extends Error {}

/** Runs each extension's factory again. Extensions keep a reference to their session, so sessions cannot share them. */
export async function loadExtensions(env: PiContext, paths: string[], builtIn: InlineExtension[] = []) {
  const loader = emptyLoader(env, paths, builtIn);
  await loader.reload();
  return { loader, extensions: loader.getExtensions() };
}

/** Uses a private method of Pi's, because `reload` also scans the skill folders, which costs more than the rest of a child. */
async function loadQuickly(env: PiContext, paths: string[], builtIn: InlineExtension[]) {
  const loader = emptyLoader(env, paths, builtIn);
  const load: unknown = Reflect.get(loader, "loadExtensionPaths");
  if (typeof load !== "function" || builtIn.length > 0) return loadExtensions(env, paths, builtIn);
  const extensions: LoadExtensionsResult = await load.call(loader, paths);
  return { loader, extensions };
}

function emptyLoader({ host, cwd, agentDir }: PiContext, paths: string[], builtIn: InlineExtension[]): ResourceLoader {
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

export function loadErrors({ errors }: LoadExtensionsResult): string | undefined {
  return errors.map(({ path, error }) => `Extension ${path}: ${error}`).join("\n") || undefined;
}

/** One session's view: the run's context files and skills, with extensions and instructions of its own. */
export async function loaderFor(
  shared: Shared,
  { cwd, tools, instructions }: { cwd: string; tools: string[]; instructions: string[] },
): Promise<ResourceLoader> {
  const { host, resources, selection } = shared;
  const builtIn = builtInExtensions(shared, tools);
  const hasExtensions = selection.paths.length + builtIn.length > 0;
  const own = hasExtensions ? await loadQuickly({ ...shared, cwd }, selection.paths, builtIn) : undefined;
  const extensions = own?.extensions ?? {
    extensions: [],
    errors: [],
    runtime: host.agent.createExtensionRuntime(),
  };
  const errors = loadErrors(extensions);
  if (errors) throw new ExtensionFailure(errors);

  const { runtime } = extensions;
  for (const [flag, value] of selection.flags ?? []) runtime.flagValues.set(flag, value);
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
        skillPaths: skillPaths.filter(({ metadata }) => !selection.orchestrators.has(metadata.baseDir ?? "")),
      }),
    reload: async () => {},
  };
}

/** Pi's own optional extensions, only for a step that names their tools: MCP starts its servers for each session. */
function builtInExtensions({ host: { agent }, selection }: Shared, tools: string[]): InlineExtension[] {
  const usesMcp = tools.some((tool) => tool.startsWith("mcp__"));
  const factories = [
    tools.includes("codemode") && { name: "codemode", factory: agent.createCodemodeExtension({ models: false }) },
    tools.includes("tool_search") && { name: "tool-search", factory: agent.createToolSearchExtension() },
    usesMcp && { name: "mcp", factory: agent.createMcpExtension() },
  ];
  return factories.flatMap((extension) =>
    extension && selection.builtIn.includes(extension.name) ? [{ ...extension, replaceable: true }] : [],
  );
}

/** Starts the session's extensions, and waits until they have registered the named tools. */
export async function startExtensions(session: AgentSession, tools: string[]): Promise<void> {
  const { extensions, runtime } = session.resourceLoader.getExtensions();
  if (extensions.length === 0) return requireTools(session, tools, []);
  ignoreProviderChanges(runtime);
  const errors: ExtensionError[] = [];
  const stopListening = session.extensionRunner.onError((error) => errors.push(error));
  await session.bindExtensions({});
  stopListening();

  // Like Pi, a child tolerates an extension that fails to start, unless that extension checks tool calls.
  const guards = extensions.filter(({ handlers }) => handlers.has("tool_call")).map(({ path }) => path);
  const broken = errors.filter(
    ({ event, extensionPath }) => event === "session_start" && guards.includes(extensionPath),
  );
  if (broken.length > 0) throw new ExtensionFailure(broken.map(describe).join("\n"));

  await serverTools(session, tools);
  // A direct tool that is inactive was turned off by an extension, so it stays off.
  const onRequest = tools.filter((tool) => (session.getToolDefinition(tool)?.exposure ?? "direct") !== "direct");
  const active = session.getActiveToolNames();
  if (onRequest.some((tool) => !active.includes(tool))) session.setActiveToolsByName([...active, ...onRequest]);
  requireTools(session, tools, errors);
}

/** Tools named `server__tool` appear when their server has connected, and Pi has no event for that. */
async function serverTools(session: AgentSession, tools: string[]): Promise<void> {
  const isConnecting = () => tools.some((tool) => tool.includes("__") && !session.getToolDefinition(tool));
  for (let waited = 0; waited < CONNECT_MS && isConnecting(); waited += POLL_MS) await setTimeout(POLL_MS);
}

export async function stopExtensions(session: AgentSession): Promise<void> {
  if (!session.hasExtensionHandlers("session_shutdown")) return;
  await session.extensionRunner.emit({ type: "session_shutdown", reason: "quit" });
}

/** The model runtime is shared. A provider that a child replaced or removed would break for all when that child ends. */
function ignoreProviderChanges(runtime: ExtensionRuntime): void {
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

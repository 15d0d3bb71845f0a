// Creates a run's children outside Pi, for the command line and the library.
import { join } from "node:path";
import type { AgentSession, ModelRuntime, SettingsManager } from "@earendil-works/pi-coding-agent";
import type { Children } from "../contracts/children.ts";
import { Refusal } from "../contracts/job.ts";
import type { Limits } from "../contracts/requests.ts";
import { createChildren } from "./children.ts";
import { loadErrors, loadExtensions } from "./extensions.ts";
import { checkPiVersion, type Model, nameOf, type PiHost } from "./host.ts";
import { findInstalled, type Installed } from "./installed.ts";
import { configureNetwork } from "./network.ts";
import { noModel } from "./routes.ts";
import { type ChildSettings, type PiContext, share } from "./shared.ts";

export interface StandaloneOptions extends Omit<PiContext, "host"> {
  settings: ChildSettings;
  limits: Limits;
}

/** The children get a model runtime of their own, which `dispose` releases. */
export async function standaloneChildren(host: PiHost, options: StandaloneOptions): Promise<Children> {
  checkPiVersion(host);
  const { cwd, agentDir, trusted, settings } = options;
  const env = { host, cwd, agentDir, trusted };
  const onDisk = host.agent.SettingsManager.create(cwd, agentDir, { projectTrusted: trusted });
  await configureNetwork(onDisk);
  const installed = await findInstalled(env, onDisk);
  if (installed.missing.length > 0 && settings.extensions === "all") {
    throw new Refusal(`Pi has yet to install ${installed.missing.join(", ")}. Start \`pi\` here once, and it will.`);
  }

  const runtime = await host.agent.ModelRuntime.create({
    authPath: join(agentDir, "auth.json"),
    modelsPath: join(agentDir, "models.json"),
  });
  let standIn: AgentSession | undefined;
  // Disposing the runtime waits until a rotated token is saved.
  const release = async () => {
    standIn?.dispose();
    await runtime.dispose();
  };
  try {
    standIn = await openStandIn(env, installed, runtime, onDisk, settings);
    const tools = standIn.resourceLoader
      .getExtensions()
      .extensions.flatMap(({ path, tools }) => [...tools.keys()].map((tool) => ({ tool, path })));
    const shared = await share(env, { settings, runtime, piSettings: onDisk.getSettings(), installed, tools });
    const enabled = onDisk.getEnabledModels();
    const scope = enabled && (await host.agent.resolveModelScopeWithDiagnostics(enabled, runtime));
    const picked = scope?.scopedModels[0]?.model ?? standIn.model;
    return createChildren(shared, { model: () => defaultModel(runtime, onDisk, picked) }, options.limits, release);
  } catch (error) {
    await release();
    throw error;
  }
}

/**
 * A session that replaces the parent Pi: it holds the extensions whose providers the children use, and has Pi pick the default
 * model. It is never started, so an extension that children leave out only has its factory run.
 */
async function openStandIn(
  env: PiContext,
  installed: Installed,
  modelRuntime: ModelRuntime,
  onDisk: SettingsManager,
  settings: ChildSettings,
): Promise<AgentSession> {
  const { host, cwd, agentDir, trusted } = env;
  const paths = installed.extensions.map(({ path }) => path);
  // Extensions use the theme even with no terminal, and throw without one.
  if (paths.length > 0) host.agent.initTheme(onDisk.getTheme(), false);
  const { loader: resourceLoader, extensions } = await loadExtensions(env, paths);
  const errors = loadErrors(extensions);
  if (errors && settings.extensions === "all") throw new Refusal(errors);

  const { session } = await host.agent.createAgentSession({
    cwd,
    agentDir,
    modelRuntime,
    resourceLoader,
    settingsManager: host.agent.SettingsManager.inMemory(onDisk.getSettings(), { projectTrusted: trusted }),
    sessionManager: host.agent.SessionManager.inMemory(cwd),
    tools: [],
  });
  if (paths.length > 0) await modelRuntime.refresh({ allowNetwork: false });
  return session;
}

/** Pi falls back to another model when the saved default cannot be used. A run does not. */
function defaultModel(runtime: ModelRuntime, settings: SettingsManager, picked: Model | undefined): Model {
  const provider = settings.getDefaultProvider();
  const id = settings.getDefaultModel();
  if (provider && id) {
    const saved = runtime.getModel(provider, id);
    if (saved) return saved;
    const cause = runtime.getError() ?? "Choose another with /model in Pi, and save it.";
    throw new Refusal(`Pi's default model, ${nameOf({ provider, id })}, is not registered. ${cause}`);
  }
  const usable = runtime.getAvailableSnapshot();
  const model = usable.find((one) => picked && nameOf(one) === nameOf(picked)) ?? usable[0];
  if (!model) throw new Refusal([noModel().message, runtime.getError()].filter(Boolean).join("\n"));
  return model;
}

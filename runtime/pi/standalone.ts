// Creates a run's children outside Pi, for the command line and the library.

import { join } from "node:path";
import type { ModelRuntime, SettingsManager } from "@earendil-works/pi-coding-agent";
import type { Children } from "../contracts/children.ts";
import { Refusal } from "../contracts/job.ts";
import { plainText } from "../contracts/plain-text.ts";
import type { Limits } from "../contracts/requests.ts";
import { createChildren } from "./children.ts";
import { reportOnce } from "./extensions/scope.ts";
import { StandIn } from "./extensions/stand-in.ts";
import { checkPiVersion, type Model, nameOf, type PiHost } from "./host.ts";
import { findInstalled, selectAmong, sourcesOf } from "./installed.ts";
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
  const report = reportOnce(({ extensionPath, event, error }) => {
    process.stderr.write(plainText(`Warning: the extension ${extensionPath} failed in ${event}: ${error}\n`));
  });
  const standIn = new StandIn({ agent: host.agent, cwd, agentDir, report, stuck: new Set() });
  // Disposing the runtime waits until a rotated token is saved.
  const release = () => standIn.close().finally(() => runtime.dispose());
  try {
    const piSettings = onDisk.getSettings();
    const inMemory = host.agent.SettingsManager.inMemory(piSettings, { projectTrusted: trusted });
    const live = await standIn.open(sourcesOf(installed), runtime, inMemory);
    const { model } = live.session;
    const usualTools = live.session.getActiveToolNames();
    const chosen = selectAmong(installed, live.extensions, settings.extensions);
    standIn.require(chosen);
    await standIn.start(chosen, { guards: true });

    const skillsOf = (path: string) => standIn.skills.get(path) ?? [];
    const shared = await share(env, { settings, runtime, piSettings, installed, live, usualTools, skillsOf });
    const enabled = onDisk.getEnabledModels();
    const scope = enabled && (await host.agent.resolveModelScopeWithDiagnostics(enabled, runtime));
    const picked = scope?.scopedModels[0]?.model ?? model;
    const children = createChildren(
      shared,
      { model: () => defaultModel(runtime, onDisk, picked) },
      options.limits,
      release,
    );
    // An extension that the setting leaves out may register a model as it starts. It is started only if one is missing.
    const resolve: Children["resolve"] = (needs) =>
      children.resolve(needs).catch(async (error) => {
        const others = selectAmong(installed, live.extensions, "all");
        if (error instanceof Refusal && (await standIn.start(others, { guards: false })))
          return children.resolve(needs);
        throw error;
      });
    return { ...children, resolve };
  } catch (error) {
    await release();
    throw error;
  }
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

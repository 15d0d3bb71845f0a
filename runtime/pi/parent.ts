import { resolve } from "node:path";
import type { ExtensionAPI, ExtensionContext, ModelRegistry, ModelRuntime } from "@earendil-works/pi-coding-agent";
import type { Children } from "../children.ts";
import { createChildren } from "./children.ts";
import { checkPiVersion, type PiHost } from "./host.ts";
import { findInstalled, type Launch, OWN_TOOL } from "./installed.ts";
import { noModel } from "./routes.ts";
import { type ChildSettings, type Shared, share } from "./shared.ts";

export interface ParentOptions {
  pi: ExtensionAPI;
  /** Of the tool call or command that starts the run. It is read at once and not kept. */
  ctx: ExtensionContext;
  settings: ChildSettings;
}

/** Inside Pi: children on the parent's model runtime, whose default is the parent's current model and level. */
export async function childrenOfParent(host: PiHost, options: ParentOptions): Promise<Children> {
  checkPiVersion(host);
  const { model } = options.ctx;
  const level = options.pi.getThinkingLevel();
  const { shared, release } = await borrowFromParent(host, options);
  const current = () => {
    if (!model || !shared.runtime.getModel(model.provider, model.id)) throw noModel();
    return model;
  };
  return createChildren(shared, { model: current, level }, release);
}

export async function borrowFromParent(
  host: PiHost,
  { pi, ctx, settings }: ParentOptions,
): Promise<{ shared: Shared; release(): Promise<void> }> {
  const { cwd, modelRegistry } = ctx;
  const place = { host, cwd, agentDir: host.agent.getAgentDir(), trusted: ctx.isProjectTrusted() };
  const piSettings = pi.getSettings();
  const provided = [
    ...pi.getAllTools().map(({ name, sourceInfo }) => ({ tool: name, path: sourceInfo.path })),
    // `--tools` can hide Ultra's tool, but not its command.
    ...pi
      .getCommands()
      .filter(({ name, source }) => name === "ultra" && source === "extension")
      .map(({ sourceInfo }) => ({ tool: OWN_TOOL, path: sourceInfo.path })),
  ];
  const onDisk = host.agent.SettingsManager.create(cwd, place.agentDir, { projectTrusted: place.trusted });
  const installed = await findInstalled(place, onDisk, launchOf(host));

  const lent: unknown = Reflect.get(modelRegistry, "runtime");
  const runtime = lent instanceof host.agent.ModelRuntime ? lent : await copyRuntime(host, modelRegistry);
  const shared = await share(place, { settings, runtime, piSettings, installed, provided });
  return { shared, release: async () => (runtime === lent ? undefined : runtime.dispose()) };
}

/** Pi tells an extension nothing about `-e`, but its command line does. */
function launchOf(host: PiHost): Launch {
  if (process.env.PI_CODING_AGENT !== "true") return {};
  const launch = host.agent.parseArgs(process.argv.slice(2));
  // Pi reads these from where it was started, which a resumed session's folder need not be.
  const fromStart = (source: string) => (/^(?:[a-z+]{2,}:|git@|~)/.test(source) ? source : resolve(source));
  return { ...launch, extensions: launch.extensions?.map(fromStart), skills: launch.skills?.map(fromStart) };
}

/** The registry's runtime is a private field. Should it go, the public way misses only virtual models and `--api-key`. */
async function copyRuntime(host: PiHost, registry: ModelRegistry): Promise<ModelRuntime> {
  const runtime = await host.agent.ModelRuntime.create();
  for (const id of registry.getRegisteredProviderIds()) {
    const native = registry.getRegisteredNativeProvider(id);
    const config = registry.getRegisteredProviderConfig(id);
    if (native) runtime.registerNativeProvider(native);
    else if (config) runtime.registerProvider(id, config);
  }
  await runtime.refresh({ allowNetwork: false });
  return runtime;
}

// Creates a run's children inside a running Pi (the parent), from its models, settings and extensions.
import { resolve } from "node:path";
import type { ExtensionAPI, ExtensionContext, ModelRegistry, ModelRuntime } from "@earendil-works/pi-coding-agent";
import type { Children } from "../contracts/children.ts";
import type { Limits } from "../contracts/requests.ts";
import { createChildren } from "./children.ts";
import { checkPiVersion, type PiHost } from "./host.ts";
import { type ExtensionTool, findInstalled, OWN_TOOL, type ParentFlags } from "./installed.ts";
import { noModel } from "./routes.ts";
import { type ChildSettings, share } from "./shared.ts";

export interface ParentOptions {
  pi: ExtensionAPI;
  /** The context of the tool call or command that starts the run. It is read at once and not kept. */
  ctx: ExtensionContext;
  settings: ChildSettings;
  limits: Limits;
  /** The extensions that the parent has loaded. Children load no other, whatever has appeared on disk since. */
  extensionPaths: string[];
}

/** Inside Pi: children on the parent's model runtime, whose default is the parent's current model and level. */
export async function childrenOfParent(host: PiHost, options: ParentOptions): Promise<Children> {
  checkPiVersion(host);
  const { pi, ctx, settings, extensionPaths } = options;
  const { cwd, model, modelRegistry } = ctx;
  const env = { host, cwd, agentDir: host.agent.getAgentDir(), trusted: ctx.isProjectTrusted() };
  const level = pi.getThinkingLevel();
  const piSettings = pi.getSettings();
  const tools = extensionToolsOf(pi);
  const onDisk = host.agent.SettingsManager.create(cwd, env.agentDir, { projectTrusted: env.trusted });
  const installed = await findInstalled(env, onDisk, parentFlagsOf(host), extensionPaths);

  const borrowed: unknown = Reflect.get(modelRegistry, "runtime");
  const runtime = borrowed instanceof host.agent.ModelRuntime ? borrowed : await copyRuntime(host, modelRegistry);
  const shared = await share(env, { settings, runtime, piSettings, installed, tools });
  const current = () => {
    if (!model || !runtime.getProvider(model.provider)) throw noModel();
    return model;
  };
  return createChildren(
    shared,
    { model: current, level },
    options.limits,
    runtime === borrowed ? undefined : () => runtime.dispose(),
  );
}

function extensionToolsOf(pi: ExtensionAPI): ExtensionTool[] {
  // `--tools` can hide Ultra's tool, but not its command.
  const own = pi.getCommands().filter(({ name, source }) => name === "ultra" && source === "extension");
  return [
    ...pi.getAllTools().map(({ name, sourceInfo }) => ({ tool: name, path: sourceInfo.path })),
    ...own.map(({ sourceInfo }) => ({ tool: OWN_TOOL, path: sourceInfo.path })),
  ];
}

/** Pi does not tell an extension how it was started, but its command line does. */
function parentFlagsOf(host: PiHost): ParentFlags {
  if (process.env.PI_CODING_AGENT !== "true") return {};
  const flags = host.agent.parseArgs(process.argv.slice(2));
  // Pi reads these from where it was started, which a resumed session's folder need not be.
  const fromStart = (source: string) => (/^(?:[a-z+]{2,}:|git@|~)/.test(source) ? source : resolve(source));
  return { ...flags, extensions: flags.extensions?.map(fromStart), skills: flags.skills?.map(fromStart) };
}

/** The fallback if Pi removes the registry's private `runtime` field. The copy lacks virtual models and `--api-key`. */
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

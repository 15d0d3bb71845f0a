// Creates a run's children inside a running Pi (the parent), from its models, settings and extensions.

import { basename, dirname, resolve } from "node:path";
import type { AgentSession } from "@earendil-works/pi-coding-agent";
import type { Children } from "../contracts/children.ts";
import type { Limits } from "../contracts/requests.ts";
import { createChildren } from "./children.ts";
import { commandLine } from "./command-line.ts";
import type { LiveExtensions } from "./extensions/live.ts";
import { checkPiVersion, type PiHost } from "./host.ts";
import { findInstalled, type ParentFlags } from "./installed.ts";
import { noModel } from "./routes.ts";
import { type ChildSettings, share } from "./shared.ts";

const DEFAULT_TOOLS = ["read", "bash", "edit", "write"];

export interface ParentOptions {
  /** The parent's extensions. Children use no other, whatever has appeared on disk since. */
  live: LiveExtensions;
  settings: ChildSettings;
  limits: Limits;
}

/** Inside Pi: children on the parent's model runtime, whose default is the parent's current model and level. */
export async function childrenOfParent(host: PiHost, options: ParentOptions): Promise<Children> {
  checkPiVersion(host);
  const { live, settings } = options;
  const { session } = live;
  const { model, thinkingLevel: level, modelRuntime: runtime, settingsManager } = session;
  const { cwd } = session.extensionRunner.createContext();
  const env = { host, cwd, agentDir: host.agent.getAgentDir(), trusted: settingsManager.isProjectTrusted() };
  const piSettings = settingsManager.getSettings();
  const flags = parentFlagsOf(host);
  const usualTools = usualToolsOf(session, flags);
  const onDisk = host.agent.SettingsManager.create(cwd, env.agentDir, { projectTrusted: env.trusted });
  const installed = await findInstalled(env, onDisk, flags, session.extensionRunner.getExtensionPaths());

  const skillsOf = (path: string) => skillsAddedBy(session, path);
  const shared = await share(env, { settings, runtime, piSettings, installed, live, usualTools, skillsOf });
  const current = () => {
    if (!model || !runtime.getProvider(model.provider)) throw noModel();
    return model;
  };
  return createChildren(shared, { model: current, level }, options.limits, async () => live.release());
}

/** Those that are active now, and Pi's defaults unless the user chose others when starting it. */
function usualToolsOf(session: AgentSession, { tools, noTools, noBuiltinTools }: ParentFlags): string[] {
  const defaults =
    tools || noTools || noBuiltinTools ? [] : (session.settingsManager.getDefaultTools() ?? DEFAULT_TOOLS);
  return [...session.getActiveToolNames(), ...defaults.filter((tool) => session.getToolDefinition(tool))];
}

function skillsAddedBy({ resourceLoader }: AgentSession, path: string): string[] {
  const label = `extension:${basename(path).replace(/\.[jt]s$/, "")}`;
  const { skills } = resourceLoader.getSkills();
  const added = skills.filter(({ sourceInfo: { source, baseDir } }) => source === label && baseDir === dirname(path));
  return added.map(({ filePath }) => filePath);
}

/** Pi does not tell an extension how it was started, but its command line does. */
function parentFlagsOf(host: PiHost): ParentFlags {
  const flags = commandLine(host);
  // Pi reads these from where it was started, which a resumed session's folder need not be.
  const fromStart = (source: string) => (/^(?:[a-z+]{2,}:|git@|~)/.test(source) ? source : resolve(source));
  return { ...flags, extensions: flags.extensions?.map(fromStart), skills: flags.skills?.map(fromStart) };
}

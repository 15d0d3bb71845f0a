// The models, settings and resources that are loaded once for a run and shared by all of its children.
import type { ModelRuntime, ResourceLoader, SettingsManager } from "@earendil-works/pi-coding-agent";
import type { Model, PiHost } from "./host.ts";
import { type ExtensionTool, type Installed, type Selection, selectAmong, skillsAmong } from "./installed.ts";

/** The part of Ultra's settings that concerns children. */
export interface ChildSettings {
  models: { small?: string; medium?: string; large?: string };
  maxRetries: number;
  maxTurns: number;
  extensions: "all" | "none" | string[];
  effortModel?: string;
}

export interface PiContext {
  host: PiHost;
  cwd: string;
  agentDir: string;
  /** Whether the project's own settings, extensions and skills may be used. */
  trusted: boolean;
}

export interface Shared extends PiContext {
  settings: ChildSettings;
  runtime: ModelRuntime;
  /** A cache of the models in use, by `provider/id`: the runtime rebuilds a provider's list for each look-up. */
  models: Map<string, Model>;
  /** In memory, because the setters of a file-backed manager write the user's file. */
  piSettings: SettingsManager;
  /** Context files, skills and the user's additions to the system prompt. It holds no extension. */
  resources: ResourceLoader;
  selection: Selection;
}

interface Sources {
  settings: ChildSettings;
  runtime: ModelRuntime;
  piSettings: ReturnType<SettingsManager["getSettings"]>;
  installed: Installed;
  tools: ExtensionTool[];
}

export async function share(env: PiContext, sources: Sources): Promise<Shared> {
  const { host, cwd, agentDir, trusted: projectTrusted } = env;
  const { settings, runtime, installed, tools } = sources;
  const { DefaultResourceLoader, SettingsManager } = host.agent;
  const resources = new DefaultResourceLoader({
    cwd,
    agentDir,
    settingsManager: SettingsManager.inMemory({}, { projectTrusted }),
    noExtensions: true,
    noSkills: true,
    noPromptTemplates: true,
    noThemes: true,
    noContextFiles: installed.flags.noContextFiles,
    additionalSkillPaths: skillsAmong(installed, tools),
  });
  await resources.reload();
  // Warming would pay to keep the cache of a conversation that nobody comes back to.
  const piSettings = SettingsManager.inMemory({ ...sources.piSettings, cacheWarming: "off" }, { projectTrusted });
  const selection = selectAmong(installed, tools, settings.extensions);
  return { ...env, settings, runtime, models: new Map(), piSettings, resources, selection };
}

import type { ModelRuntime, ResourceLoader, SettingsManager } from "@earendil-works/pi-coding-agent";
import type { Model, PiHost } from "./host.ts";
import { type Installed, type Provided, type Siblings, siblingsAmong, skillsAmong } from "./installed.ts";

/** The part of Ultra's settings that concerns children. */
export interface ChildSettings {
  models: { small?: string; medium?: string; large?: string };
  maxRetries: number;
  maxTurns: number;
  extensions: "all" | "none" | string[];
  effortModel?: string;
}

export interface Place {
  host: PiHost;
  cwd: string;
  agentDir: string;
  /** Whether the project's own settings, extensions and skills may be used. */
  trusted: boolean;
}

/** What is made once for a run, and used by all of its children. */
export interface Shared extends Place {
  settings: ChildSettings;
  runtime: ModelRuntime;
  /** Those in use, by `provider/id`. The runtime rebuilds a provider's list for each look-up. */
  models: Map<string, Model>;
  /** In memory, because the setters of a file-backed manager write the person's file. */
  piSettings: SettingsManager;
  /** Context files, skills and the person's additions to the system prompt. It holds no extension. */
  resources: ResourceLoader;
  siblings: Siblings;
}

interface Sources {
  settings: ChildSettings;
  runtime: ModelRuntime;
  piSettings: ReturnType<SettingsManager["getSettings"]>;
  installed: Installed;
  provided: Provided[];
}

export async function share(place: Place, sources: Sources): Promise<Shared> {
  const { host, cwd, agentDir, trusted: projectTrusted } = place;
  const { settings, runtime, installed, provided } = sources;
  const { DefaultResourceLoader, SettingsManager } = host.agent;
  const resources = new DefaultResourceLoader({
    cwd,
    agentDir,
    settingsManager: SettingsManager.inMemory({}, { projectTrusted }),
    noExtensions: true,
    noSkills: true,
    noPromptTemplates: true,
    noThemes: true,
    noContextFiles: installed.launch.noContextFiles,
    additionalSkillPaths: skillsAmong(installed, provided),
  });
  await resources.reload();
  // Warming would pay to keep the cache of a conversation that nobody comes back to.
  const piSettings = SettingsManager.inMemory({ ...sources.piSettings, cacheWarming: "off" }, { projectTrusted });
  const siblings = siblingsAmong(installed, provided, settings.extensions);
  return { ...place, settings, runtime, models: new Map(), piSettings, resources, siblings };
}

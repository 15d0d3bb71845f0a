// The models, settings and resources that are loaded once for a run and shared by all of its children.
import type { ModelRuntime, ResourceLoader, SettingsManager } from "@earendil-works/pi-coding-agent";
import type { RunExtensions } from "./extensions/child-extensions.ts";
import type { LiveExtensions } from "./extensions/live.ts";
import type { Model, PiHost } from "./host.ts";
import { type Installed, selectAmong, skillsAmong, sourcesOf, startsAgents } from "./installed.ts";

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
  /** The parent was started with `--no-context-files`. */
  noContextFiles?: boolean;
  extensions: RunExtensions;
  /** The openings of the system prompts that children have had so far. */
  openings: Map<string, string>;
}

interface Sources {
  settings: ChildSettings;
  runtime: ModelRuntime;
  piSettings: ReturnType<SettingsManager["getSettings"]>;
  installed: Installed;
  live: LiveExtensions;
  /** The tools that the session has unless an extension turns them off. */
  usualTools: string[];
  /** The skills that the extension at this path added as it started. */
  skillsOf(path: string): string[];
}

export async function share(env: PiContext, sources: Sources): Promise<Shared> {
  const { host, cwd, agentDir, trusted: projectTrusted } = env;
  const { settings, runtime, installed, live } = sources;
  const paths = selectAmong(installed, live.extensions, settings.extensions);
  const chosen = live.extensions.filter(({ path }) => paths.includes(path));
  const addedSkills = chosen.flatMap((extension) => (startsAgents(extension) ? [] : sources.skillsOf(extension.path)));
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
    additionalSkillPaths: [...skillsAmong(installed, live.extensions), ...addedSkills],
  });
  await resources.reload();
  // Warming would pay to keep the cache of a conversation that nobody comes back to.
  const piSettings = SettingsManager.inMemory({ ...sources.piSettings, cacheWarming: "off" }, { projectTrusted });
  const extensions = {
    agent: host.agent,
    agentDir,
    report: live.report,
    stuck: new Set<string>(),
    live,
    chosen,
    sources: sourcesOf(installed),
    builtIn: installed.builtIn,
    usualTools: new Set(sources.usualTools),
  };
  live.catchErrors(extensions.sources);
  return {
    ...env,
    settings,
    runtime,
    models: new Map(),
    piSettings,
    resources,
    noContextFiles: installed.flags.noContextFiles,
    extensions,
    openings: new Map(),
  };
}

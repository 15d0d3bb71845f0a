// Finds the user's Pi extensions and skills, and selects those that apply to children.
import { existsSync, readFileSync } from "node:fs";
import { basename, isAbsolute, join, parse } from "node:path";
import type { Args, Extension, ResolvedResource, SettingsManager } from "@earendil-works/pi-coding-agent";
import { Refusal } from "../contracts/job.ts";
import type { Source } from "./extensions/scope.ts";
import type { PiHost } from "./host.ts";

const OWN_PACKAGE = "pi-ultra";
const OWN_TOOL = "run_workflow";

/** Whether the tool starts agents. A child that had one would spend outside the run's limits. */
export function orchestrates(tool: string): boolean {
  return tool === OWN_TOOL || /^(workflow(_control)?|taskflow|Agent|(\w+_)?subagents?(_\w+)?)$/.test(tool);
}

/** The options on the parent's command line that affect what is loaded. */
export type ParentFlags = Partial<
  Pick<Args, "extensions" | "skills" | "noSkills" | "noContextFiles" | "tools" | "noTools" | "noBuiltinTools">
>;

/** What Pi would load in this folder, without Ultra's own package. */
export interface Installed {
  extensions: ResolvedResource[];
  /** Which of Pi's own optional extensions are on. */
  builtIn: string[];
  skills: ResolvedResource[];
  /** Packages that the settings name but that Pi has not installed yet. */
  missing: string[];
  flags: ParentFlags;
}

/** `loaded` lists the extensions that a parent Pi has loaded. If given, the disk is read only for their metadata. */
export async function findInstalled(
  { host, cwd, agentDir }: { host: PiHost; cwd: string; agentDir: string },
  settingsManager: SettingsManager,
  flags: ParentFlags = {},
  loaded?: string[],
): Promise<Installed> {
  const builtinExtensions = ["codemode", "tool-search", "mcp"];
  const packages = new host.agent.DefaultPackageManager({ cwd, agentDir, settingsManager, builtinExtensions });
  const missing: string[] = [];
  const configured = await packages.resolve(async (source) => {
    missing.push(source);
    return "skip";
  });
  const given = await packages.resolveExtensionSources(flags.extensions ?? [], { temporary: true });
  const found = [...given.extensions, ...configured.extensions];
  const extensions = loaded?.map((path) => located(path, found)) ?? found.filter(({ enabled }) => enabled);
  const skills = [...given.skills, ...(flags.noSkills ? [] : configured.skills)];
  return {
    // Built-in extensions, and those that a host program passes to Pi as functions, have no file.
    extensions: extensions.filter((one) => isAbsolute(one.path) && packageName(one) !== OWN_PACKAGE),
    builtIn: builtinExtensions.filter((name) => extensions.some(({ path }) => path === `builtin:${name}`)),
    skills: skills.filter((one) => one.enabled && packageName(one) !== OWN_PACKAGE),
    missing,
    flags,
  };
}

function located(path: string, found: ResolvedResource[]): ResolvedResource {
  const metadata = found.find((one) => one.path === path)?.metadata;
  return { path, enabled: true, metadata: metadata ?? { source: "cli", scope: "temporary", origin: "top-level" } };
}

/** The paths of the extensions that the setting `extensions` applies to children. Ultra is never among them. */
export function selectAmong(installed: Installed, loaded: Extension[], wanted: "all" | "none" | string[]): string[] {
  if (wanted === "none") return [];
  const own = new Set(loaded.filter(({ tools }) => tools.has(OWN_TOOL)).map(({ path }) => path));
  const others = installed.extensions.filter(({ path }) => !own.has(path));
  const fromHost = loaded.filter(({ path }) => path.startsWith("<inline") && !own.has(path));
  return (wanted === "all" ? [...others, ...fromHost] : named(others, wanted)).map(({ path }) => path);
}

export function sourcesOf({ extensions }: Installed): Source[] {
  return extensions.map(({ path, metadata: { packageRoot } }) => ({ path, packageRoot }));
}

/** Leaves out the skills of packages that start agents: they describe tools that a child never has. */
export function skillsAmong({ extensions, skills, flags }: Installed, loaded: Extension[]): string[] {
  const paths = new Set(loaded.filter(startsAgents).map(({ path }) => path));
  const roots = new Set(extensions.filter(({ path }) => paths.has(path)).map(({ metadata }) => metadata.packageRoot));
  const ordinary = skills.filter(({ metadata: { packageRoot } }) => !packageRoot || !roots.has(packageRoot));
  return [...ordinary.map(({ path }) => path), ...(flags.skills ?? [])];
}

export function startsAgents({ tools }: Extension): boolean {
  return [...tools.keys()].some(orchestrates);
}

function named(extensions: ResolvedResource[], names: string[]): ResolvedResource[] {
  const matches = (extension: ResolvedResource, name: string) =>
    [shortName(extension), packageName(extension), basename(extension.path), extension.path].includes(name) ||
    (extension.metadata.origin === "package" && extension.metadata.source === name);
  const unknown = names.filter((name) => name !== OWN_PACKAGE && !extensions.some((one) => matches(one, name)));
  if (unknown.length > 0) {
    const known = [...new Set(extensions.map((extension) => packageName(extension) ?? shortName(extension)))];
    throw new Refusal(
      `The setting ultra.extensions names ${unknown.map((name) => `"${name}"`).join(", ")}, which Pi does not load here. ` +
        (known.length > 0 ? `It loads ${known.join(", ")}.` : "It loads no other extension."),
    );
  }
  return extensions.filter((extension) => names.some((name) => matches(extension, name)));
}

function shortName({ path }: ResolvedResource): string {
  const { name, dir } = parse(path);
  return name === "index" ? basename(dir) : name;
}

function packageName({ metadata: { packageRoot } }: ResolvedResource): string | undefined {
  const manifest = packageRoot && join(packageRoot, "package.json");
  if (!manifest || !existsSync(manifest)) return undefined;
  try {
    return JSON.parse(new TextDecoder().decode(readFileSync(manifest))).name;
  } catch {
    // Pi loads a package with a broken manifest by its folders.
    return undefined;
  }
}

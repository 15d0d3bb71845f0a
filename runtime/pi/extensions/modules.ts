// Gives each private copy of an extension its own module-level variables when Node, not Pi, loads the files. Pi
// evaluates TypeScript anew for each load, but hands compiled JavaScript to Node, which evaluates each URL once.
import { existsSync, realpathSync } from "node:fs";
import Module, { type ModuleHooks, type ResolveHookSync } from "node:module";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { currentScope, type Source } from "./scope.ts";

const TAG = "?ultra-copy=";
const { cache } = Module.createRequire(process.execPath);
/** The folders that hold extensions' own files, as URLs. Their dependencies stay shared. */
const folders = new Set<string>();
const taken = new Set<number>();
/** The latest load of each extension that is written as CommonJS. */
const commonJsLoads = new Map<string, Promise<unknown>>();
let hooks: ModuleHooks | undefined;

/** Node never frees a module, so a slot is reused once its copy has shut down, as Pi reuses a module after `/new`. */
export function takeSlot(sources: Source[]): number {
  for (const { path, packageRoot } of sources.filter(({ path }) => existsSync(path))) {
    const folder = packageRoot ? realpathSync(packageRoot) : dirname(realpathSync(path));
    folders.add(pathToFileURL(join(folder, "/")).href);
  }
  hooks ??= Module.registerHooks?.({ resolve });
  let slot = 0;
  while (taken.has(slot)) slot++;
  taken.add(slot);
  return slot;
}

export function freeSlot(slot: number): void {
  taken.delete(slot);
  if (taken.size > 0) return;
  hooks?.deregister();
  hooks = undefined;
}

/** Node caches CommonJS by file name, whatever the URL. So such loads take turns, and each empties that cache first. */
export function inTurn<Result>(path: string, load: () => Promise<Result>): Promise<Result> {
  const earlier = commonJsLoads.get(path);
  if (!earlier && !(existsSync(path) && realpathSync(path) in cache)) return load();
  const loading = Promise.resolve(earlier).then(() => {
    const own = Object.keys(cache).filter((file) => /\.c?js$/.test(file) && isOwnFile(pathToFileURL(file).href));
    for (const file of own) delete cache[file];
    return load();
  });
  commonJsLoads.set(
    path,
    Promise.allSettled([loading]).then(() => {}),
  );
  return loading;
}

const resolve: ResolveHookSync = (specifier, context, next) => {
  const found = next(specifier, context);
  const inherited = context.parentURL?.split(TAG)[1];
  const slot = inherited ?? currentScope()?.slot;
  if (slot === undefined || found.url.includes("?") || !new Set(context.conditions).has("import")) return found;
  if (!isOwnFile(found.url) && !(inherited && specifier.startsWith("."))) return found;
  return { ...found, url: `${found.url}${TAG}${slot}` };
};

function isOwnFile(url: string): boolean {
  return [...folders].some((folder) => url.startsWith(folder) && !url.includes("node_modules/", folder.length));
}

import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { runIds } from "../../runtime/journal/store.ts";
import { openProject } from "./project.ts";

/**
 * The folder that a run was started in: the working directory, or the nearest one above it that has the run. `last` is
 * looked for only inside the repository, since a run further up has nothing to do with this project.
 */
export function folderOfRun(run: string, cwd = resolve()): string {
  const folders = [cwd];
  for (let folder = cwd; folder !== dirname(folder); folder = dirname(folder)) folders.push(dirname(folder));
  const top = folders.findIndex((folder) => existsSync(join(folder, ".git")));
  const hasRun = (folder: string) =>
    runIds(openProject({ cwd: folder, trusted: false }).store).some((id) => run === "last" || id.startsWith(run));
  return (run === "last" ? folders.slice(0, top + 1) : folders).find(hasRun) ?? cwd;
}

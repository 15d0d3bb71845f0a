import { resolve } from "node:path";
import { kindOf, realPath } from "./files.ts";
import type { Project } from "./project.ts";

/**
 * The paths that hold an edited workflow, its callees and their prompt files, once it has been compiled.
 * A resume does not count changes there as changes to the project.
 */
export function sourcesOf({ cwd, folders, promptFiles }: Project, workflow: string | undefined): string[] {
  if (workflow === undefined) return [];
  const path = resolve(cwd, workflow);
  return [folders.project, ...(kindOf(path) === "file" ? [path] : []), ...[...promptFiles].map(realPath)];
}

import { statSync } from "node:fs";
import { resolve } from "node:path";
import type { Project } from "./project.ts";

/** The paths that hold an edited workflow and its callees. A resume does not count changes there as changes to the project. */
export function sourcesOf({ cwd, folders }: Project, workflow: string | undefined): string[] {
  if (workflow === undefined) return [];
  const path = resolve(cwd, workflow);
  return statSync(path, { throwIfNoEntry: false })?.isFile() ? [folders.project, path] : [folders.project];
}

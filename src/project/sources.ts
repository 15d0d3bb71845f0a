import { statSync } from "node:fs";
import { resolve } from "node:path";
import type { Project } from "./project.ts";

/** Where the workflow of a resume's `--workflow`, and those that it calls, may lie in the project. */
export function sourcesOf({ cwd, folders }: Project, workflow: string | undefined): string[] {
  if (workflow === undefined) return [];
  const path = resolve(cwd, workflow);
  return statSync(path, { throwIfNoEntry: false })?.isFile() ? [folders.project, path] : [folders.project];
}

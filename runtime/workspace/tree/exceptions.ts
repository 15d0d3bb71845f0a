// Changed files that are nobody's edit to the project.

import { fstatSync, type Stats } from "node:fs";
import { resolve } from "node:path";
import type { Exceptions } from "../../contracts/workspace.ts";
import { isWithin, realPath, statOf } from "../system/paths.ts";

export function outputFiles(): string[] {
  return [fstatSync(1), fstatSync(2)].filter((stats) => stats.isFile()).map(identityOf);
}

function identityOf({ dev, ino, birthtimeMs }: Stats): string {
  return `${dev}:${ino}:${birthtimeMs}`;
}

export function without({ paths, outputs }: Exceptions, project: string, changed: string[]): string[] {
  const places = paths.map((path) => realPath(path));
  return changed.filter((name) => {
    const path = resolve(project, name);
    const stats = statOf(path);
    return !places.some((place) => isWithin(place, path)) && !(stats && outputs.includes(identityOf(stats)));
  });
}

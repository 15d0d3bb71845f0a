import { fstatSync, type Stats } from "node:fs";
import { resolve } from "node:path";
import { covers } from "../../ir/writes/write-set.ts";
import type { History } from "../journal/history.ts";
import { changedSince } from "../workspace/index.ts";
import { isWithin, realPath, statOf } from "../workspace/system/paths.ts";

/** The files that this process's output is redirected to. They are often in the project, and are nobody's edit. */
export function outputFiles(): string[] {
  return [1, 2]
    .map((fd) => fstatSync(fd))
    .filter((stats) => stats.isFile())
    .map(identityOf);
}

function identityOf({ dev, ino, birthtimeMs }: Stats): string {
  return `${dev}:${ino}:${birthtimeMs}`;
}

/** Files that changed since the run stopped, other than by its own steps, its output or what is in `ignored`. */
export async function foreignChanges(
  { header, files, attempts, session, sessions }: History,
  ignored: string[],
): Promise<string[]> {
  if (files.seen === undefined) return [];
  // A writer that was killed could not say what it changed, so all of its declared set counts as its own.
  const killed = attempts.filter(
    (attempt) => !attempt.outcome && attempt.session === sessions && !attempt.started.trees,
  );
  const patterns = killed.flatMap(({ started }) => started.writer?.patterns ?? []);
  const outputs = [...(session.outputs ?? []), ...outputFiles()];
  const [project, own] = [realPath(header.cwd), ignored.map((path) => realPath(path))];
  return (await changedSince(header.cwd, files.seen)).filter((path) => {
    if (files.changed.has(path) || patterns.some((pattern) => covers(pattern, path))) return false;
    const stats = statOf(resolve(project, path));
    return (
      !own.some((place) => isWithin(place, resolve(project, path))) && !(stats && outputs.includes(identityOf(stats)))
    );
  });
}

// Turns the targets of `ultra check` (names, files, folders, standard input) into files to read.
import { lstatSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { Refusal } from "../../../runtime/contracts/job.ts";
import { discover, isTestFile } from "../../project/discovery.ts";
import { checkSize, decode, entriesOf, kindOf, readText } from "../../project/files.ts";
import type { Project } from "../../project/project.ts";
import { notify, shownPath } from "./output.ts";

export const STDIN = "-";

/** The files that `ultra check` was asked about, once each. Throws a `Refusal` for a target that does not exist. */
export function filesToCheck(project: Project, targets: string[]): string[] {
  const files = targets.length > 0 ? targets.flatMap((target) => expand(project, target)) : savedFiles(project);
  return [...new Map(files.map((file) => [resolve(file), file])).values()];
}

function savedFiles(project: Project): string[] {
  const saved = discover(project.folders).values();
  return [...saved].flatMap(({ file, replaces }) => [...replaces, file]).map(shownPath);
}

function expand(project: Project, target: string): string[] {
  if (target === STDIN) return [target];
  const kind = kindOf(target);
  const saved = kind && /[\\/.]/.test(target) ? undefined : project.library.workflow(target);
  if (saved) return [shownPath(saved.file)];
  if (kind === "folder") return workflowsIn(target);
  return [kind ? target : project.source(target).file];
}

function workflowsIn(folder: string): string[] {
  const files = [...jsonFilesBelow(folder)].filter((file) => !isTestFile(file));
  const workflows = files.filter(isWorkflow);
  const named = /^[./\\]+$/.test(folder) ? resolve(folder) : folder;
  if (workflows.length === 0) throw new Refusal(`There is no workflow in ${named}.`);
  const others = files.length - workflows.length;
  if (others > 0) notify("note", `JSON files in ${named} that are not workflows were left out: ${others}.`);
  return workflows;
}

export function* jsonFilesBelow(folder: string): Iterable<string> {
  for (const name of entriesOf(folder)) {
    if (name === "node_modules" || (name.startsWith(".") && name !== ".pi")) continue;
    const path = join(folder, name);
    if (lstatSync(path).isDirectory()) yield* jsonFilesBelow(path);
    else if (/\.jsonc?$/i.test(name) && (kindOf(path) ?? "file") === "file") yield path;
  }
}

/** Searches the text instead of parsing it, so that a broken workflow is still found. */
function isWorkflow(file: string): boolean {
  if (/\.ultra\.json$/i.test(file) || basename(dirname(resolve(file))) === "workflows") return true;
  try {
    return /"phases"\s*:\s*\[|"kind"\s*:\s*"(?:single|fanout|repeat)"/.test(readText(file));
  } catch {
    return false;
  }
}

export async function readTarget(file: string): Promise<string> {
  if (file !== STDIN) return readText(file);
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of process.stdin) {
    bytes += chunk.length;
    checkSize(bytes, "Standard input");
    chunks.push(chunk);
  }
  return decode(chunks, "Standard input");
}

// Finds the saved workflows, and settles which file wins when two have one name.
import { basename, extname } from "node:path";
import { createScanner } from "jsonc-parser";
import { filesIn, readText, reasonOf } from "./files.ts";

export type Origin = "bundled" | "global" | "project";

/** A saved workflow that was read but not compiled. */
export interface Found {
  name: string;
  origin: Origin;
  file: string;
  text: string;
  /** Why the file could not be read; its text is then empty. */
  unreadable?: string;
  /** The files of the same name that it replaces. */
  replaces: string[];
}

/** How files are read. The language server substitutes its unsaved buffers. */
export interface Files {
  list(folder: string): string[];
  text(file: string): string;
}

const DISK: Files = { list: (folder) => filesIn(folder, ".json"), text: readText };

export const originsOf = (trusted: boolean): Origin[] =>
  trusted ? ["bundled", "global", "project"] : ["bundled", "global"];

/** A workflow's tests may lie beside it. */
export const isTestFile = (file: string): boolean => /\.ultra-test\.json$/i.test(file);

export function stemOf(file: string): string {
  return basename(file, extname(file)).replace(/\.ultra$/, "");
}

/** By name. A later folder wins; within a folder, so does the file that is named after its workflow. */
export function discover(folders: Record<Origin, string>, origins = originsOf(true), from = DISK): Map<string, Found> {
  const byName = new Map<string, Found>();
  const isNamesake = (found: Found) => Number(stemOf(found.file) === found.name);
  for (const origin of origins) {
    const files = from
      .list(folders[origin])
      .filter((file) => !isTestFile(file))
      .map((file) => read(file, origin, from));
    for (const found of files.sort((a, b) => isNamesake(a) - isNamesake(b))) {
      const earlier = byName.get(found.name);
      byName.set(found.name, earlier ? { ...found, replaces: [...earlier.replaces, earlier.file] } : found);
    }
  }
  return byName;
}

/** Without a readable `name`, the file's name is used, so that a broken override is reported and not skipped. */
function read(file: string, origin: Origin, from: Files): Found {
  try {
    const text = from.text(file);
    return { name: declaredName(text) || stemOf(file), origin, file, text, replaces: [] };
  } catch (error) {
    return { name: stemOf(file), origin, file, text: "", unreadable: reasonOf(error), replaces: [] };
  }
}

/** Reads only as far as the top-level `name`, and past syntax errors. */
function declaredName(text: string): string | undefined {
  const scanner = createScanner(text, true);
  const next = () => {
    scanner.scan();
    return text[scanner.getTokenOffset()];
  };
  let depth = 0;
  for (let first = next(); first !== undefined; first = next()) {
    if (first === "{") depth++;
    if (first === "}") depth--;
    if (depth !== 1 || scanner.getTokenValue() !== "name" || next() !== ":") continue;
    const name = next() === '"' && !scanner.getTokenError() ? scanner.getTokenValue() : undefined;
    // If a closing quote is missing, the string has swallowed the next key and is no name.
    return ',}"'.includes(next() ?? "") ? name : undefined;
  }
  return undefined;
}

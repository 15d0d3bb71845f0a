import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { TestRunner } from "vitest";
import { findSandbox } from "../../runtime/workspace/sandbox/index.ts";

/** Skips the running test, with the reason. In CI nothing may be skipped, so there it fails. */
function lacking(what: string): never {
  if (process.env.CI) throw new Error(`This test needs ${what}`);
  return TestRunner.getCurrentTest().context.skip(`needs ${what}`);
}

/** The path of the first of these programs that is installed. */
export function needProgram(...names: string[]): string {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const path = names.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
  return path ?? lacking(`${names[0]} on PATH`);
}

export async function needSandbox(): Promise<void> {
  await findSandbox(true).catch(({ message }) => lacking(`a sandbox: ${message}`));
}

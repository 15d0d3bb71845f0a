// Keeps the text of a one-off workflow with its run, and saves it for later when the person asks.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { applyEdits, modify, parse } from "jsonc-parser";
import { Refusal } from "../../runtime/contracts/job.ts";
import { reasonOf } from "../project/files.ts";
import type { Project } from "../project/project.ts";
import type { Action } from "../screens/screen.ts";

function sourceFile({ store }: Project, runId: string): string {
  return join(store, runId, "workflow.json");
}

export function keepSource(project: Project, runId: string, text: string): void {
  try {
    writeFileSync(sourceFile(project, runId), text, { mode: 0o600 });
  } catch {
    // The run needs only its plan, and whoever tries to save it is told that there is no text.
  }
}

export function keptSource(project: Project, runId: string): string | undefined {
  const file = sourceFile(project, runId);
  return existsSync(file) ? readFileSync(file, "utf8") : undefined;
}

/** Says where it was saved. It replaces no file and no saved workflow, and takes a number after its name instead. */
export function saveWorkflow(project: Project, text: string, wanted: string = parse(text).name): string {
  const stem = wanted.replace(/[^\p{L}\p{N}_-]+/gu, "-").replace(/^[_-]+|-+$/g, "") || "workflow";
  // The workflows of a project that is not trusted could not be run.
  const folder = project.folders[project.trusted ? "project" : "global"];
  for (let number = 1; ; number++) {
    const name = number === 1 ? stem : `${stem}-${number}`;
    const file = join(folder, `${name}.json`);
    const content = `${applyEdits(text, modify(text, ["name"], name, {})).trimEnd()}\n`;
    const outcome = `Saved: /ultra run ${name} runs ${file}`;
    if (existsSync(file) && readFileSync(file, "utf8") === content) return outcome;
    if (existsSync(file) || project.library.workflow(name)) continue;
    try {
      mkdirSync(folder, { recursive: true });
      writeFileSync(file, content, { flag: "wx" });
      return outcome;
    } catch (error) {
      throw new Refusal(`Cannot write ${file}: ${reasonOf(error)}.`);
    }
  }
}

export function saveAction(project: Project, text: string | undefined): Action {
  const run = () => {
    try {
      return saveWorkflow(project, text ?? "");
    } catch (error) {
      return reasonOf(error);
    }
  };
  return { letter: "w", name: () => text && "save workflow", run };
}

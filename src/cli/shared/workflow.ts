// Opens the project and compiles the workflow that a command names.
import type { Plan } from "../../../ir/plan/plan.ts";
import { NOT_TRUSTED, openProject, type Project } from "../../project/project.ts";
import { countDiagnostics, prettyDiagnostics } from "../../render/diagnostics.ts";
import { paintFor } from "../../render/terminal.ts";
import { notify, shownPath, tell } from "./output.ts";

export interface TrustFlags {
  approve?: boolean;
}

/** The project in a folder, by default the working directory. Prints a note if its own files are ignored because it is not trusted. */
export function currentProject({ approve }: TrustFlags, cwd?: string): Project {
  const project = openProject({ cwd, trusted: approve });
  if (project.awaitsTrust) notify("note", NOT_TRUSTED);
  return project;
}

/** Shows the diagnostics on standard error. There is no plan when one of them is an error. */
export function loadPlan(project: Project, nameOrPath: string): Plan | undefined {
  const source = project.source(nameOrPath);
  const file = shownPath(source.file);
  const compiled = project.compile({ file, text: source.text });
  const { diagnostics, plan } = compiled;
  if (diagnostics.length > 0) tell(`${prettyDiagnostics(compiled, paintFor(process.stderr))}\n`);
  if (!plan) notify("error", `${file} has ${countDiagnostics(diagnostics)}.`);
  return plan;
}

// Opens the session's project, asking about trust if need be, and compiles workflows in it.
import { listed, nearest } from "../../../ir/common/suggest.ts";
import type { Plan } from "../../../ir/plan/plan.ts";
import { Refusal } from "../../../runtime/contracts/job.ts";
import { NOT_TRUSTED, openProject, type Project, type Settings, type Source } from "../../project/project.ts";
import { countDiagnostics, prettyDiagnostics } from "../../render/diagnostics.ts";
import type { Call } from "./session.ts";
import { askForTrust } from "./trust.ts";

/** The project as far as it is trusted now. */
export function projectOf({ session, ctx }: Call): Project {
  return openProject({ cwd: ctx.cwd, agentDir: session.host.agent.getAgentDir(), trusted: session.trusted });
}

/** Asks the person first if the project has files of its own and nobody has decided on them. */
export async function projectAfterAsking(call: Call): Promise<Project> {
  const project = projectOf(call);
  if (call.session.trusted !== undefined || !project.awaitsTrust) return project;
  await askForTrust(call);
  return projectOf(call);
}

export function settingsOf({ session }: Call, project: Project): Settings {
  session.settings ??= project.settings();
  return session.settings;
}

export function inline(text: string): Source {
  return { file: "<inline>", text };
}

/** By name alone: unlike `project.source`, this never reads a path. */
export function savedSource(project: Project, name: string): Source {
  const found = project.library.workflow(name);
  if (found?.unreadable) throw new Refusal(found.unreadable);
  if (found) return found;
  const names = project.library.workflowNames();
  const near = nearest(name, names);
  const hint = near ? `Did you mean "${near}"?` : `The saved workflows are ${listed(names)}.`;
  const trust = project.awaitsTrust ? " This project's own workflows are ignored until the user trusts it." : "";
  throw new Refusal(`There is no saved workflow named ${JSON.stringify(name)}. ${hint}${trust}`);
}

export interface Compiled {
  plan: Plan;
  /** Ready to show, or empty. */
  warnings: string;
}

/** Throws a `Refusal` that holds every diagnostic when there is an error. */
export function compileSource(project: Project, source: Source): Compiled {
  const compiled = project.compile(source);
  const { plan, diagnostics } = compiled;
  const shown = `${countDiagnostics(diagnostics)}:\n\n${prettyDiagnostics(compiled)}`;
  // The project may have its own workflow or role of the same name, or a spending limit.
  const trust = project.awaitsTrust ? [NOT_TRUSTED] : [];
  const notes = [...(diagnostics.length > 0 ? [`The workflow has ${shown}`] : []), ...trust].join("\n\n");
  if (!plan) throw new Refusal(`Nothing was run. ${notes}`);
  return { plan, warnings: notes };
}

import type { WorkflowDocument } from "../grammar/schema.ts";
import type { Plan } from "../ir/plan/plan.ts";
import { Refusal } from "../runtime/contracts/job.ts";
import type { RunRecord } from "../runtime/contracts/record.ts";
import type { RunHandle } from "../runtime/run.ts";
import type { NewRun } from "./project/launch.ts";
import { openProject, type Project, type ProjectOptions, type Source } from "./project/project.ts";
import { type Checked, prettyDiagnostics } from "./render/diagnostics.ts";
import { type Finding, findingsOf } from "./render/diagnostics-formats.ts";

export type { Json, JsonObject } from "../ir/common/json.ts";
export type { RunView } from "../runtime/contracts/record.ts";
export type { Finding, Plan, ProjectOptions, RunHandle, RunRecord, WorkflowDocument };
export { Refusal };

/** A saved name or a path, a workflow's text, or the workflow itself. */
export type Workflow = string | { text: string; file?: string } | WorkflowDocument;

export interface RunOptions extends ProjectOptions, Omit<NewRun, "plan"> {
  /** Cancels the run. */
  signal?: AbortSignal;
  /** Gets the run as it begins, to watch it, or to steer or abort its agents. */
  onStart?(run: RunHandle): void;
  /** False runs shells and commands with a limited write set outside the sandbox. Default: the setting. */
  sandbox?: boolean;
}

/** The workflow has errors. The message shows them as `ultra check` does. */
export class InvalidWorkflow extends Refusal {
  readonly findings: Finding[];

  constructor(checked: Checked) {
    super(prettyDiagnostics(checked));
    this.findings = findingsOf(checked);
  }
}

/** Every error and warning, in source order. */
export function check(workflow: Workflow, options: ProjectOptions = {}): Finding[] {
  return findingsOf(analyse(workflow, openProject({ ...options, trusted: options.trusted ?? true })));
}

/** The typed plan. Throws `InvalidWorkflow` if there is an error. */
export function compile(workflow: Workflow, options: ProjectOptions = {}): Plan {
  return planOf(workflow, openProject(options));
}

/** Resolves with the record of the run, whatever its status. Rejects with a `Refusal` if it cannot begin. */
export async function run(workflow: Workflow, options: RunOptions = {}): Promise<RunRecord> {
  const project = openProject(options);
  const plan = planOf(workflow, project);
  const { launch, standalone } = await import("./project/launch.ts");
  const live = await launch({ ...options, plan }, standalone(project, options));
  try {
    options.onStart?.(live.handle);
  } catch (error) {
    // Nobody is left to watch the run, so it must not go on spending.
    await live.cancel();
    throw error;
  }
  return live.done;
}

function planOf(workflow: Workflow, project: Project): Plan {
  const analysis = analyse(workflow, project);
  if (!analysis.plan) throw new InvalidWorkflow(analysis);
  return analysis.plan;
}

function analyse(workflow: Workflow, project: Project) {
  return project.compile(sourceOf(workflow, project));
}

function sourceOf(workflow: Workflow, project: Project): Source {
  if (typeof workflow === "string") return project.source(workflow);
  if ("text" in workflow && !("phases" in workflow)) return { file: workflow.file ?? "<inline>", text: workflow.text };
  return { file: "<inline>", text: JSON.stringify(workflow, null, 2) };
}

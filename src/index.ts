import type { WorkflowDocument } from "../grammar/schema.ts";
import type { Plan } from "../ir/plan/plan.ts";
import { Refusal } from "../runtime/contracts/job.ts";
import type { Question, RunRecord, RunSummary } from "../runtime/contracts/record.ts";
import type { ResumeRequest, RunHandle } from "../runtime/run.ts";
import type { LaunchRequest, NewRun } from "./project/launch.ts";
import type { OnQuestion } from "./project/on-question.ts";
import { openProject, type Project, type ProjectOptions, type Source } from "./project/project.ts";
import type { LimitOptions } from "./project/settings.ts";
import { type Checked, prettyDiagnostics } from "./render/diagnostics.ts";
import { type Finding, findingsOf } from "./render/diagnostics-formats.ts";

export type { Json, JsonObject } from "../ir/common/json.ts";
export type { RunView } from "../runtime/contracts/record.ts";
export type { Finding, OnQuestion, Plan, ProjectOptions, Question, RunHandle, RunRecord, RunSummary, WorkflowDocument };
export { Refusal };

/** A saved name or a path, a workflow's text, or the workflow itself. */
export type Workflow = string | { text: string; file?: string } | WorkflowDocument;

export interface ControlOptions extends ProjectOptions {
  /** Cancels the run. */
  signal?: AbortSignal;
  /** Gets the run as it begins, to watch it, or to steer or abort its agents. */
  onStart?(run: RunHandle): void;
  /** False runs shells and commands with a limited write set outside the sandbox. Default: the setting. */
  sandbox?: boolean;
  /** Answers the workflow's questions. Without it, the run pauses once nothing else can go on. */
  onQuestion?: OnQuestion;
}

export interface RunOptions extends ControlOptions, Omit<NewRun, "plan"> {}

export interface ResumeOptions
  extends ControlOptions,
    LimitOptions,
    Omit<ResumeRequest, "run" | "plan" | "sources" | "limits"> {
  /** An edited workflow to go on with. */
  workflow?: Workflow;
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
  return supervise({ ...options, plan: planOf(workflow, project) }, project, options);
}

/** Goes on with a run: its id, a unique beginning of one, or `last`. Resolves and rejects as `run` does. */
export async function resume(id: string, options: ResumeOptions = {}): Promise<RunRecord> {
  const project = openProject(options);
  const [{ limitsIn }, { sourcesOf }] = await Promise.all([
    import("./project/launch.ts"),
    import("./project/workflow-sources.ts"),
  ]);
  const { workflow, sequential, cache, redo, force, refresh, answers } = options;
  const plan = workflow === undefined ? undefined : planOf(workflow, project);
  const sources = sourcesOf(project, typeof workflow === "string" ? workflow : undefined);
  const request = {
    run: id,
    plan,
    sources,
    limits: limitsIn(options),
    sequential,
    cache,
    redo,
    force,
    refresh,
    answers,
  };
  return supervise({ resume: request }, project, options);
}

/** The project's runs, newest first. */
export async function runs(options: ProjectOptions = {}): Promise<RunSummary[]> {
  return (await import("../runtime/run.ts")).listRuns(openProject(options).store);
}

/** The record of a run so far, whatever its status. Rejects with a `Refusal` if there is no such run. */
export async function show(id: string, options: ProjectOptions = {}): Promise<RunRecord> {
  return (await (await import("../runtime/run.ts")).readRun(openProject(options).store, id)).record;
}

async function supervise(request: LaunchRequest, project: Project, options: ControlOptions): Promise<RunRecord> {
  const { onQuestion } = options;
  const [{ launch, standalone }, { answerWith }] = await Promise.all([
    import("./project/launch.ts"),
    import("./project/on-question.ts"),
  ]);
  const live = await launch(request, standalone(project, { ...options, attended: onQuestion !== undefined }));
  try {
    options.onStart?.(live.handle);
  } catch (error) {
    // Nobody is left to watch the run, so it must not go on spending.
    await live.cancel();
    throw error;
  }
  return onQuestion ? answerWith(live, onQuestion) : live.done;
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

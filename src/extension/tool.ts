// Executes the tool `run_workflow`.
import type { AgentToolResult, AgentToolUpdateCallback } from "@earendil-works/pi-coding-agent";
import { bindArguments } from "../../ir/evaluation/arguments.ts";
import type { Plan } from "../../ir/plan/plan.ts";
import { Refusal } from "../../runtime/contracts/job.ts";
import type { RunView } from "../../runtime/contracts/record.ts";
import { readRun } from "../../runtime/run.ts";
import { checkModels } from "../project/launch.ts";
import type { Project } from "../project/project.ts";
import { bounded } from "../render/answer.ts";
import { abridge, renderProgress } from "../render/progress.ts";
import { runInBackground } from "./background.ts";
import { isConfirmed } from "./confirm.ts";
import { checkGrant } from "./grant.ts";
import { contextOf, runInSession, type SessionRun } from "./run-in-session.ts";
import { AGENTS_IN_A_CARD, ANSWER_BYTES, answerOf } from "./shared/answer.ts";
import type { Details } from "./shared/output.ts";
import type { Call } from "./shared/session.ts";
import { compileSource, inline, projectAfterAsking, savedSource } from "./shared/workflows.ts";
import type { ToolInput } from "./tool-definition.ts";

type Result = AgentToolResult<Details>;

const DECLINED =
  "Nothing was run: the user saw the plan and declined it. Ask them what they want before you try again.";

function begun(runId: string): string {
  return `Run ${runId} goes on in the background. Its report will arrive as a message, so do not wait or poll for it.`;
}

export async function runWorkflow(
  call: Call,
  input: ToolInput,
  signal: AbortSignal | undefined,
  onUpdate: AgentToolUpdateCallback<Details> | undefined,
): Promise<Result> {
  try {
    const { request, notes } = await prepare(await projectAfterAsking(call), input);
    checkGrant(call, request.plan);
    if (input.dryRun) await checkModels(request.plan, input.args ?? {}, contextOf(call, request));
    const stop = AbortSignal.any([call.session.closing.signal, signal ?? []].flat());
    if (!(await isConfirmed(call, request, stop, (text) => onUpdate?.(result(text, {})))))
      return result(DECLINED, {}, true);
    if (input.background && !input.dryRun) return result(begun(await runInBackground(call, request, notes)), {});
    return await runInSession(call, request, {
      signal,
      started: (run) => run.watch(call.ctx.mode === "tui", (view) => onUpdate?.(progress(view))),
      ended(record) {
        const { text, details } = answerOf(record, notes);
        return result(text, details, record.status !== "completed" && record.status !== "partial");
      },
    });
  } catch (error) {
    if (error instanceof Refusal) return result(bounded(error.message, ANSWER_BYTES, "this message"), {}, true);
    throw error;
  }
}

function result(text: string, details: Details, isError = false): Result {
  return { content: [{ type: "text", text }], details, isError };
}

function progress(whole: RunView): Result {
  const view = abridge(whole, AGENTS_IN_A_CARD);
  return result(renderProgress(view, { width: 80, height: 14 }).join("\n"), { view });
}

/** Whatever the model starts is restricted to the parent's tools, as it may have written a saved workflow or a role itself. */
async function prepare(project: Project, input: ToolInput): Promise<{ request: SessionRun; notes: string }> {
  const { name, source, resume, args, dryRun } = input;
  if ([name, source, resume].filter((given) => given !== undefined).length !== 1) {
    throw new Refusal(
      "Give exactly one of name (a saved workflow), spec (an inline workflow) and resume (a run's id).",
    );
  }
  if (resume !== undefined) {
    if (args || dryRun)
      throw new Refusal("A resume takes neither args nor dryRun: it keeps those that the run began with.");
    const { record, plan } = await readRun(project.store, resume);
    return { request: { project, plan, restricted: true, resume: { run: record.runId } }, notes: "" };
  }
  const { plan, warnings } = compileSource(project, source ? inline(source) : savedSource(project, name ?? ""));
  const usage = name === undefined ? [] : [usageOf(plan)];
  const { errors } = bindArguments(plan.params, args ?? {});
  if (errors.length > 0) throw new Refusal([...errors, ...usage].join("\n"));
  const notes = [...(dryRun ? usage : []), warnings].filter(Boolean).join("\n\n");
  return { request: { project, plan, restricted: true, args: args ?? {}, dryRun, source }, notes };
}

/** The system prompt has room only for a saved workflow's name. */
function usageOf({ name, description, params }: Plan): string {
  const lines = params.map(
    (param) => `- ${param.name}${param.default === undefined ? " (required)" : ""}: ${JSON.stringify(param.schema)}`,
  );
  return [`About ${name}: ${description ?? "it has no description."}`, ...lines].join("\n");
}

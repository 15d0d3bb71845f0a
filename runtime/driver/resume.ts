import type { Json } from "../../ir/common/json.ts";
import { Refusal } from "../contracts/job.ts";
import type { ResumeExplanation } from "../contracts/record.ts";
import type { Environment, ResumeRequest, RunHandle } from "../contracts/requests.ts";
import { printAgentId } from "../identity/agent-id.ts";
import { resolvePhasePath } from "../identity/phase-path.ts";
import { askingTasks } from "../interpreter/queries.ts";
import type { State } from "../interpreter/state.ts";
import type { Answered, Begin } from "../journal/entries.ts";
import type { History } from "../journal/history.ts";
import { dropRecord, findRunDir } from "../journal/store.ts";
import { checkAnswer, notOpen } from "../resume/answers.ts";
import { explain, refuseUnasked } from "../resume/explain.ts";
import { outsideChanges } from "../resume/outside-changes.ts";
import { planResume } from "../resume/plan-resume.ts";
import { driveRun } from "./drive-run.ts";
import { preflight } from "./preflight.ts";
import { type Backend, type RunServices, release, workspaceOptions } from "./services.ts";

export async function resumeRun(
  backend: Backend,
  request: ResumeRequest,
  environment: Environment,
): Promise<RunHandle> {
  const services = await reopen(backend, request, environment);
  const { dir, journal, workspace } = services;
  try {
    const { entries, explanation, redo } = await prepare(services, request, environment);
    refuseUnasked(explanation, request);
    dropRecord(dir);
    for (const entry of entries) {
      for (const tree of entry.type === "forgot" ? entry.trees : []) await workspace.reset(tree);
      journal.add(entry);
    }
    journal.flush();
    return driveRun(services, environment, redo);
  } catch (error) {
    await release(services);
    throw error;
  }
}

export async function explainResume(
  backend: Backend,
  request: ResumeRequest,
  environment: Environment,
): Promise<ResumeExplanation> {
  const services = await reopen(backend, request, environment);
  return (await prepare(services, request, environment).finally(() => release(services))).explanation;
}

async function reopen(backend: Backend, request: ResumeRequest, environment: Environment): Promise<RunServices> {
  const dir = findRunDir(environment.store, request.run);
  const journal = await backend.openJournal(dir);
  const options = optionsFor(journal.history, request, environment);
  const place = { cwd: journal.history.header.cwd, dir, sandbox: environment.sandbox };
  const workspace = backend.openWorkspace({ ...place, ...workspaceOptions(options, () => journal) });
  const worker = backend.createWorker(workspace, environment, options);
  return { dir, journal, workspace, worker };
}

/** Options that the request leaves out stay as they were. */
function optionsFor(
  { current }: History,
  { limits, sequential, cache }: ResumeRequest,
  { sandbox }: Environment,
): Begin["options"] {
  const given = Object.entries({ ...limits, sequential, cache }).filter(([, value]) => value !== undefined);
  return { ...current.options, ...Object.fromEntries(given), sandbox };
}

async function prepare(services: RunServices, request: ResumeRequest, environment: Environment) {
  await services.workspace.recover();
  const { history } = services.journal;
  const before = history.current;
  const { plan = before.plan } = request;
  const redo = (request.redo ?? []).map((phase) => resolvePhasePath(plan, phase, "--redo"));
  const edited = plan.hash !== before.plan.hash;
  if (history.end?.status === "completed" && !edited && redo.length === 0 && !request.refresh) {
    const advice = "--redo PHASE runs a phase of it again.";
    throw new Refusal(`Run ${history.header.runId} has completed, so there is nothing to resume. ${advice}`);
  }

  const options = optionsFor(history, request, environment);
  const given = Object.entries(before.given).filter(([name]) => plan.params.some((param) => param.name === name));
  const begin = await preflight(plan, Object.fromEntries(given), options, services);
  const answers = Object.entries(request.answers ?? {});
  // To answer a question is to accept the edits that were made while it waited.
  const ignored = [environment.store, ...(request.sources ?? [])];
  const changedFiles = answers.length > 0 ? [] : await outsideChanges(history, services.workspace, ignored);
  const entry = { ...begin, plan: edited ? plan : undefined };
  const planned = await planResume(history, entry, { ...request, redo }, { changedFiles, worker: services.worker });
  const entries = [...planned.entries, ...answerEntries(planned.preview.state, answers)];
  return { entries, redo, explanation: explain(planned) };
}

function answerEntries(state: State, answers: [id: string, value: Json][]): Answered[] {
  const open = new Map(askingTasks(state).map((task) => [printAgentId(task.facts.id), task]));
  return answers.map(([id, value]) => {
    const task = open.get(id);
    const entry = task ? checkAnswer(state, task, value) : notOpen(id, [...open.keys()]);
    if (typeof entry === "string") throw new Refusal(entry);
    return entry;
  });
}

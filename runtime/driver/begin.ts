import { rmSync } from "node:fs";
import type { JsonObject } from "../../ir/common/json.ts";
import type { Plan } from "../../ir/plan/plan.ts";
import type { Children } from "../contracts/children.ts";
import { Refusal } from "../contracts/job.ts";
import type { ResumeExplanation } from "../contracts/record.ts";
import type { Environment, ResumeRequest, RunHandle, RunRequest } from "../contracts/requests.ts";
import { JOURNAL_FORMAT, type Session } from "../journal/entries.ts";
import { Journal, readJournal } from "../journal/journal.ts";
import { acquireLock } from "../journal/lock.ts";
import { dropRecord, findRunDir, makeRunDir, newRunId } from "../journal/store.ts";
import { foreignChanges, outputFiles } from "../resume/drift.ts";
import { checkPhasePath } from "../resume/phase-path.ts";
import { refuseUnasked, rehearse } from "../resume/rehearsal.ts";
import { checkWorkspace, fingerprint, openWorkspace } from "../workspace/index.ts";
import { conduct } from "./conduct.ts";
import { boundArguments, checkKnownAgents, needsOf, resolveRoutes } from "./preflight.ts";

export async function startRun(
  { plan, args, limits, sequential = false }: RunRequest,
  environment: Environment,
): Promise<RunHandle> {
  checkKnownAgents(plan, boundArguments(plan, args), limits.maxAgents);
  return holding(async (held) => {
    const { cwd, store, sandbox, vetCommand } = environment;
    const { session, children } = await prepare(plan, args, { ...limits, sequential, sandbox, cwd }, environment, held);
    const at = Date.now();
    const runId = newRunId(at);
    const dir = makeRunDir(store, runId);
    try {
      await lock(dir, held);
      const journal = Journal.create(dir, { type: "run", format: JOURNAL_FORMAT, runId, cwd, at });
      held.add(() => journal.close());
      journal.add(session);
      journal.flush();
      const workspace = openWorkspace({ cwd, dir, sandbox });
      return conduct({ dir, journal, workspace, children, vetCommand }, environment, [], held.release);
    } catch (error) {
      rmSync(dir, { recursive: true, force: true });
      throw new Refusal(`The run cannot be recorded in ${store}, so it did not begin. ${(error as Error).message}`);
    }
  });
}

export async function resumeRun(request: ResumeRequest, environment: Environment): Promise<RunHandle> {
  return holding(async (held) => {
    const { dir, stored, children, entries, explanation } = await prepareResume(request, environment, held);
    refuseUnasked(explanation, request.force);
    const { cwd } = stored.history.header;
    const workspace = openWorkspace({ cwd, dir, sandbox: environment.sandbox });
    const journal = new Journal(dir, stored);
    held.add(() => journal.close());
    dropRecord(dir);
    for (const entry of entries) {
      for (const tree of entry.type === "forgot" ? entry.trees : []) await workspace.reset(tree);
      journal.write(entry);
    }
    journal.flush();
    const parts = { dir, journal, workspace, children, vetCommand: environment.vetCommand };
    return conduct(parts, { ...environment, cwd }, request.redo ?? [], held.release);
  });
}

export async function explainResume(request: ResumeRequest, environment: Environment): Promise<ResumeExplanation> {
  return holding(async (held) => {
    const { explanation } = await prepareResume(request, environment, held);
    await held.release();
    return explanation;
  });
}

interface Held {
  add(release: () => unknown): void;
  release(): Promise<void>;
}

/** Frees what `begin` took hold of if it fails. Otherwise that is up to `begin`. */
async function holding<T>(begin: (held: Held) => Promise<T>): Promise<T> {
  const releases: (() => unknown)[] = [];
  const release = async (): Promise<void> => {
    for (const free of releases.splice(0).reverse()) await free();
  };
  try {
    return await begin({ add: (free) => releases.push(free), release });
  } catch (error) {
    await release();
    throw error;
  }
}

async function lock(dir: string, held: Held): Promise<void> {
  const unlock = await acquireLock(dir);
  if (!unlock) throw new Refusal("That run is still going on in another process. Stop it there first.");
  held.add(unlock);
}

async function prepare(
  plan: Plan,
  given: JsonObject,
  options: Session["options"],
  { cwd, sandbox, connect }: Environment,
  held: Held,
): Promise<{ session: Session; children?: Children }> {
  const args = boundArguments(plan, given);
  await checkWorkspace(plan, { cwd, sandbox });
  const looking = fingerprint(cwd);
  // Git works while Pi loads. Its failure is met below, unless a refusal comes first.
  looking.catch(() => undefined);
  const children = needsOf(plan).length > 0 ? await connect() : undefined;
  held.add(() => children?.dispose());
  const routes = await resolveRoutes(plan, children);
  return {
    session: { type: "begin", plan, given, args, options, routes, outputs: outputFiles(), files: await looking },
    children,
  };
}

async function prepareResume(request: ResumeRequest, environment: Environment, held: Held) {
  const dir = findRunDir(environment.store, request.run);
  await lock(dir, held);
  const stored = readJournal(dir);
  const { header, end, session: before } = stored.history;
  const { plan = before.plan, redo = [], sequential = before.options.sequential } = request;
  const edited = plan.hash !== before.plan.hash;
  if (end?.status === "completed" && !edited && redo.length === 0) {
    throw new Refusal(
      `Run ${header.runId} has completed, so there is nothing to resume. --redo PHASE runs a phase of it again.`,
    );
  }
  for (const phase of redo) checkPhasePath(plan, phase, "--redo");

  const limits = Object.entries(request.limits ?? {}).filter(([, limit]) => limit !== undefined);
  const options = { ...before.options, ...Object.fromEntries(limits), sequential, sandbox: environment.sandbox };
  const given = Object.fromEntries(
    Object.entries(before.given).filter(([name]) => plan.params.some((param) => param.name === name)),
  );
  const { session, children } = await prepare(plan, given, options, { ...environment, cwd: header.cwd }, held);
  const changedFiles = await foreignChanges(stored.history, [environment.store, ...(request.sources ?? [])]);
  const rehearsal = rehearse(stored.history, { ...session, plan: edited ? plan : undefined }, redo, changedFiles);
  return { dir, stored, children, ...rehearsal };
}

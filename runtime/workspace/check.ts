import type { Phase, Plan } from "../../ir/plan/plan.ts";
import { needsSandbox } from "../../ir/plan/steps.ts";
import { Refusal } from "../contracts/job.ts";
import { findSandbox } from "./sandbox/index.ts";
import { findRepository, headOf, isIgnoredFolder } from "./system/git.ts";
import { realPath } from "./system/paths.ts";

/** Refuses a plan that needs a sandbox or a repository which is not there. */
export async function checkWorkspace(plan: Plan, { cwd, sandbox }: { cwd: string; sandbox: boolean }): Promise<void> {
  const phases = [plan, ...plan.callees].flatMap((workflow) =>
    workflow.phases.map((phase) => ({ ...phase, id: workflow === plan ? phase.id : `${workflow.name}/${phase.id}` })),
  );
  const problems = await Promise.all([
    sandbox ? sandboxProblem(phases.filter(needsSandbox)) : undefined,
    repositoryProblem(
      phases.filter(({ isolation }) => isolation === "worktree"),
      cwd,
    ),
  ]);
  if (problems.some(Boolean)) throw new Refusal(problems.filter(Boolean).join("\n"));
}

async function sandboxProblem(phases: Phase[]): Promise<string | undefined> {
  if (phases.length === 0) return undefined;
  return findSandbox(phases.some(({ step }) => step.writes.kind === "paths")).then(
    () => undefined,
    (error: Error) =>
      `A sandbox is needed to limit what ${named(phases)} may write. ${error.message}, ` +
      "or pass --unsandboxed to let shells and commands write anywhere.",
  );
}

async function repositoryProblem(phases: Phase[], cwd: string): Promise<string | undefined> {
  if (phases.length === 0) return undefined;
  const need = `The worktrees of ${named(phases)} need a git repository with a commit`;
  const repository = await findRepository(cwd).catch((error: Error) => error);
  if (repository instanceof Error) return `${need}, and ${cwd} is not in one (${repository.message}).`;
  if (!(await headOf(cwd).catch(() => undefined))) return `${need}, and ${repository.root} has none yet.`;
  const ignored = await isIgnoredFolder(realPath(cwd), repository);
  return ignored ? `${need}, and the one in ${repository.root} ignores ${cwd}.` : undefined;
}

function named(phases: Phase[]): string {
  const more = phases.length > 1 ? ` and ${phases.length - 1} more` : "";
  return `phase "${phases[0]?.id}"${more}`;
}

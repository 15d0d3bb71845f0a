import { commandLine } from "./command-line.ts";
import type { Call } from "./session.ts";

const CHOICES = ["Trust for this session", "Trust always (Pi will load its extensions too)", "Do not trust"];

/**
 * Pi calls a project trusted, without asking, when it holds nothing that Pi itself would load. That is no decision
 * on Ultra's files. It is judged at the start, as a file written later would make it look like one.
 */
export function trustAtStart({ session, ctx }: Call): boolean | undefined {
  const { hasTrustRequiringProjectResources } = session.host.agent;
  if (!ctx.isProjectTrusted()) return false;
  return hasTrustRequiringProjectResources(ctx.cwd) || commandLine(session.host).projectTrustOverride;
}

/** An answer stands for the session. A question that was dismissed is asked again. */
export async function askForTrust({ session, ctx }: Call): Promise<void> {
  const { ProjectTrustStore, getAgentDir } = session.host.agent;
  if (!ctx.hasUI || session.pi.getSettings().defaultProjectTrust === "never") return;
  const question = "Trust this project's workflows and roles?\nThey can run commands and edit files.";
  const choice = await ctx.ui.select(question, CHOICES, { blockedKind: "permission", signal: ctx.signal });
  if (choice === undefined) return;
  session.trusted = choice === CHOICES[0] || choice === CHOICES[1];
  if (choice === CHOICES[1]) new ProjectTrustStore(getAgentDir()).set(ctx.cwd, true);
}

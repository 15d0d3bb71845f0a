import { commandLine } from "../../../runtime/pi/command-line.ts";
import type { Call } from "./session.ts";

const CHOICES = ["Trust for this session", "Trust always (Pi will load its extensions too)", "Do not trust"];

/**
 * Pi trusts a project without asking when it holds nothing that Pi itself would load. That says nothing about
 * Ultra's files, so the result is then undefined. This runs at the start, before the model can add such a file.
 */
export function trustAtStart({ session, ctx }: Call): boolean | undefined {
  const { hasTrustRequiringProjectResources } = session.host.agent;
  if (!ctx.isProjectTrusted()) return false;
  return hasTrustRequiringProjectResources(ctx.cwd) || commandLine(session.host).projectTrustOverride;
}

/** The answer holds for the rest of the session. A question that was dismissed is asked again. */
export async function askForTrust({ session, ctx }: Call): Promise<void> {
  const { ProjectTrustStore, getAgentDir } = session.host.agent;
  if (!ctx.hasUI || session.pi.getSettings().defaultProjectTrust === "never") return;
  const question = "Trust this project's workflows and roles?\nThey can run commands and edit files.";
  const choice = await ctx.ui.select(question, CHOICES, { blockedKind: "permission", signal: ctx.signal });
  if (choice === undefined) return;
  session.trusted = choice === CHOICES[0] || choice === CHOICES[1];
  if (choice === CHOICES[1]) new ProjectTrustStore(getAgentDir()).set(ctx.cwd, true);
}

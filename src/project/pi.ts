import type { Children } from "../../runtime/contracts/children.ts";
import { Refusal } from "../../runtime/contracts/job.ts";
import type { Limits } from "../../runtime/contracts/requests.ts";
import type { PiHost } from "../../runtime/pi/index.ts";
import type { Project } from "./project.ts";

/** Outside Pi, this is the only place that loads it. */
export async function connect(project: Project, limits: Limits): Promise<Children> {
  const { cwd, agentDir, trusted } = project;
  const [host, { standaloneChildren }] = await Promise.all([loadPi(), import("../../runtime/pi/index.ts")]);
  return standaloneChildren(host, { cwd, agentDir, trusted, settings: project.settings(), limits });
}

async function loadPi(): Promise<PiHost> {
  try {
    const [agent, ai] = await Promise.all([import("@earendil-works/pi-coding-agent"), import("@earendil-works/pi-ai")]);
    return { agent, ai };
  } catch (error) {
    if (!(error instanceof Error && "code" in error && error.code === "ERR_MODULE_NOT_FOUND")) throw error;
    throw new Refusal(
      "Pi is not installed beside this copy of Ultra, as happens after `pi install`. Use /ultra inside Pi, or " +
        `install Ultra with npm, which brings Pi along. (${error.message})`,
    );
  }
}

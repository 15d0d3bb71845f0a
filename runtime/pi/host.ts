// The copy of Pi that Ultra runs on, and the check of its version.
import type * as Ai from "@earendil-works/pi-ai";
import type * as Agent from "@earendil-works/pi-coding-agent";
import { Refusal } from "../contracts/job.ts";

/** Pi's packages as values. Importing them here could load a second copy beside the Pi that is running. */
export interface PiHost {
  agent: typeof Agent;
  ai: typeof Ai;
}

export type Model = Ai.Model<Ai.Api>;
export type Message = Agent.AgentSession["messages"][number];

export function nameOf(model: { provider: string; id: string }): string {
  return `${model.provider}/${model.id}`;
}

const OLDEST = { major: 1, minor: 11 };

export function checkPiVersion({ agent }: { agent: { VERSION: string } }): void {
  const [major = 0, minor = 0] = agent.VERSION.split(".").map(Number);
  if (major > OLDEST.major || (major === OLDEST.major && minor >= OLDEST.minor)) return;
  throw new Refusal(
    `Ultra needs Pi ${OLDEST.major}.${OLDEST.minor} or later, and this is Pi ${agent.VERSION}. Update @earendil-works/pi-coding-agent.`,
  );
}

// The context files, such as AGENTS.md, that a job with a `cwd` gets beyond those of the run's working directory.
import { join } from "node:path";
import type { ToolRead } from "../contracts/children.ts";
import { replayReads } from "./reads.ts";
import type { Shared } from "./shared.ts";

const NAMES = ["AGENTS.override.md", "AGENTS.md", "CLAUDE.md"];

/** All of a child's context files, outermost first. Like the run's own, they come from the project and not a worktree. */
export function contextFilesFor(
  { host, cwd, agentDir, resources, noContextFiles }: Shared,
  folder: string | undefined,
) {
  const { agentsFiles } = resources.getAgentsFiles();
  if (!folder || noContextFiles) return agentsFiles;
  const found = host.agent.loadProjectContextFiles({ cwd: join(cwd, folder), agentDir });
  return [...agentsFiles, ...found.filter(({ path }) => !agentsFiles.some((known) => known.path === path))];
}

/** Each place where such a file is or could be, as a read, so that a resume notices when one is edited or added. */
export async function contextReads({ host, cwd }: Shared, folder: string): Promise<ToolRead[]> {
  const steps = folder.split("/");
  const paths = steps.flatMap((_, depth) => NAMES.map((name) => join(...steps.slice(0, depth + 1), name)));
  const reads = paths.map((path) => ({ tool: "read", args: { path }, paths: [path] }));
  const digests = await replayReads(host, cwd, reads);
  return reads.map((read, index) => ({ ...read, digest: digests[index] }));
}

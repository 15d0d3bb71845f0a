import { READ_TOOLS } from "../../ir/common/vocabulary.ts";
import type { Activity, Children } from "../contracts/children.ts";
import { type Outcome, sessionDrop } from "../contracts/job.ts";
import type { Environment, Limits } from "../contracts/requests.ts";
import { vetoUnlessAborted } from "../contracts/veto.ts";
import type { Worker, WorkerJob } from "../contracts/worker.ts";
import type { Fence, Workspace } from "../contracts/workspace.ts";
import { asPause } from "../workspace/index.ts";
import { LiveOutput } from "./live-output.ts";

const FENCED_TOOLS = [...READ_TOOLS, "edit", "write", "bash", "powershell", "codemode"];
const WAITING = { tool: "waiting", detail: "for another run that is changing this project" };

/** A worker in this process. It connects to Pi only once a plan turns out to have agents. */
export function localWorker(workspace: Workspace, { connect, vetCommand }: Environment, limits: Limits): Worker {
  let children: Children | undefined;
  const outputs = new Map<string, LiveOutput>();

  async function work(job: WorkerJob, fence: Fence, signal: AbortSignal, onActivity: (activity: Activity) => void) {
    switch (job.form) {
      case "command": {
        const asking = vetCommand?.(job.argv, fence.cwd, { env: job.env, stdin: job.stdin });
        const veto = asking && (await vetoUnlessAborted(asking, signal));
        signal.throwIfAborted();
        if (veto !== undefined) return sessionDrop(veto);
        const output = new LiveOutput((detail) => onActivity({ type: "tool", tool: "output", detail }));
        outputs.set(job.id, output);
        return workspace.runCommand(job, fence, { signal, onOutput: output.add }).finally(() => {
          output.close();
          outputs.delete(job.id);
        });
      }
      case "prompt": {
        if (!children) throw new Error("The run has no way to reach a model.");
        return children.run(
          {
            job: job.cwd === undefined ? job : { ...job, cwd: fence.folder },
            route: job.route,
            cwd: fence.cwd,
            session: job.session,
          },
          { signal, fence, onActivity },
        );
      }
      default:
        return job satisfies never;
    }
  }

  return {
    async resolve(needs) {
      if (needs.length > 0) children ??= await connect(limits);
      return (await children?.resolve(needs)) ?? [];
    },
    async run(job, signal, onActivity) {
      const onWait = (isWaiting: boolean) => onActivity({ type: "tool", ...(isWaiting && WAITING) });
      const failure = (error: Error): Outcome => {
        const pause = asPause(error)?.message;
        return pause || signal.aborted ? { status: "interrupted", pause } : sessionDrop(error.message);
      };
      try {
        const fence = await workspace.enter(job, {
          signal,
          onWait,
          onlyCommits: job.trees.length > 0 && onlyCommits(job),
        });
        return await fence.leave(await work(job, fence, signal, onActivity).catch(failure));
      } catch (error) {
        return failure(error as Error);
      }
    },
    chooseEffort: async (...request) => (await children?.chooseEffort(...request)) ?? [],
    describe: async (jobs) => (await children?.describe(jobs)) ?? [],
    replayReads: async (reads) => (await children?.replayReads(reads)) ?? [],
    pause: (reason) => children?.pause(reason),
    steer: async (agentId, text) => (await children?.steer(agentId, text)) ?? false,
    transcript(agentId) {
      const output = outputs.get(agentId);
      return output ? [{ kind: "output", text: output.text }] : children?.transcript(agentId);
    },
    dispose: async () => children?.dispose(),
  };
}

function onlyCommits(job: WorkerJob): boolean {
  return "agent" in job ? job.agent.tools.every((tool) => FENCED_TOOLS.includes(tool)) : job.writes.kind !== "anything";
}

import { once } from "node:events";
import type { Children } from "../contracts/children.ts";
import { type Outcome, sessionDrop } from "../contracts/job.ts";
import type { Environment, Limits } from "../contracts/requests.ts";
import type { Worker, WorkerEvent, WorkerJob } from "../contracts/worker.ts";
import type { Fence, Workspace } from "../contracts/workspace.ts";

/** A worker in this process. It connects to Pi only once a plan turns out to have agents. */
export function localWorker(workspace: Workspace, { connect, vetCommand }: Environment, limits: Limits): Worker {
  let children: Children | undefined;

  async function work(job: WorkerJob, fence: Fence, signal: AbortSignal, onActivity: (event: WorkerEvent) => void) {
    switch (job.form) {
      case "command": {
        // A guard may be waiting for a person's answer, and that must not hold up a cancel.
        const asking = vetCommand?.(job.argv, fence.cwd);
        const veto = asking && (await Promise.race([asking, once(signal, "abort").then(() => undefined)]));
        signal.throwIfAborted();
        return veto === undefined ? workspace.runCommand(job, fence, signal) : sessionDrop(veto);
      }
      case "prompt": {
        if (!children) throw new Error("The run has no way to reach a model.");
        return children.run(
          { job, route: job.route, cwd: fence.cwd, session: job.session },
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
    async run(job, signal, onEvent) {
      let outcome: Outcome;
      let fence: Fence | undefined;
      try {
        fence = await workspace.enter(job, { signal, onWrite: (path) => onEvent({ type: "write", path }) });
        outcome = await work(job, fence, signal, onEvent);
      } catch (error) {
        outcome = signal.aborted ? { status: "interrupted" } : sessionDrop((error as Error).message);
      }
      try {
        return Object.assign(outcome, await fence?.leave());
      } catch (error) {
        return { ...outcome, ...sessionDrop(`Its changes could not be settled: ${(error as Error).message}`) };
      }
    },
    chooseEffort: async (...request) => (await children?.chooseEffort(...request)) ?? [],
    pause: (reason) => children?.pause(reason),
    steer: async (agentId, text) => (await children?.steer(agentId, text)) ?? false,
    transcript: (agentId) => children?.transcript(agentId),
    dispose: async () => children?.dispose(),
  };
}

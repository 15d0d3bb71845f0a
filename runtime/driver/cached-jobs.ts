import { join } from "node:path";
import { AnswerCache, isCacheable } from "../cache/answer-cache.ts";
import { CacheStore } from "../cache/store.ts";
import type { Job, Settled } from "../contracts/job.ts";
import { jobOf, taskAt } from "../interpreter/queries.ts";
import type { State } from "../interpreter/state.ts";
import type { Match } from "../resume/attempt-matcher.ts";
import type { RunServices } from "./services.ts";
import type { StartRecorder } from "./start-recorder.ts";

/** Undefined if the run uses no cache. It lies beside the project's runs. */
export function openCache({ dir, journal: { history }, worker }: RunServices): AnswerCache | undefined {
  const { plan, options } = history.current;
  const isAsked = [plan, ...plan.callees].some(({ phases }) => phases.some(({ step }) => "cache" in step));
  if (!(options.cache ?? isAsked)) return undefined;
  return new AnswerCache(new CacheStore(join(dir, "..", "cache")), worker, history);
}

/** Turns the matches that would run a job into ones that reuse an earlier run's answer, and journals those as attempts. */
export async function reuseCached(
  cache: AnswerCache,
  matches: Match[],
  state: State,
  { journal, recorder }: Pick<RunServices, "journal"> & { recorder: StartRecorder },
): Promise<void> {
  const candidates = matches.flatMap((match) => {
    if (match.decision.action !== "run") return [];
    const job = jobOf(state, taskAt(state, match.decision.task)) as Job;
    return isCacheable(job) && (journal.history.current.options.cache ?? job.cache)
      ? { match, job, fresh: match.again === true }
      : [];
  });
  const samples = candidates.length > 0 ? await cache.find(candidates) : [];
  for (const [index, { match, job }] of candidates.entries()) {
    const sample = samples[index];
    if (!sample) continue;
    const { task } = match.decision;
    const { runId, result, reads, model, thinkingLevel, usage } = sample;
    const outcome: Settled = { status: "completed", result, model, thinkingLevel, cached: { runId, usage } };
    match.attempt = recorder.record(state, { task, job, cachedReads: reads });
    journal.add({ type: "ended", attemptId: match.attempt.started.attemptId, at: Date.now(), outcome });
    match.decision = { task, action: "reuse", ending: { outcome } };
  }
}

import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import type { Json } from "../../ir/common/json.ts";
import type { TranscriptEntry } from "../../runtime/contracts/children.ts";
import { Refusal } from "../../runtime/contracts/job.ts";
import type { RunRecord, RunView } from "../../runtime/contracts/record.ts";
import { isLocked } from "../../runtime/journal/lock.ts";
import { readRun } from "../../runtime/run.ts";
import { callControl } from "./control.ts";
import { reasonOf } from "./files.ts";
import { LiveRun } from "./live-run.ts";

const POLL_MS = 200;
/** After a view has been fetched, this many times that duration passes before the next. */
const REST_PER_FETCH = 4;

/** A run in another process. Its `done` resolves however that process ends, also when it is killed. */
export class RemoteRun extends LiveRun {
  readonly runId: string;
  readonly done: Promise<RunRecord>;
  readonly #store: string;
  readonly #dir: string;
  #view: RunView;
  #version?: string;

  /** `leave` stops following the run, and `done` then rejects. */
  constructor(store: string, stored: RunRecord, leave?: AbortSignal) {
    super();
    this.runId = stored.runId;
    this.#store = store;
    this.#dir = join(store, stored.runId);
    this.#view = stored;
    this.done = this.#follow(leave);
    this.done.catch(() => {});
  }

  view(): RunView {
    return this.#view;
  }

  cancel(): Promise<void> {
    return this.#reached(callControl(this.#dir, "cancel"), undefined);
  }

  abort(agentId: string): Promise<boolean> {
    return this.#reached(callControl(this.#dir, "abort", agentId), false);
  }

  steer(agentId: string, text: string): Promise<boolean> {
    return this.#reached(callControl(this.#dir, "steer", agentId, text), false);
  }

  transcript(agentId: string): Promise<TranscriptEntry[] | undefined> {
    return callControl(this.#dir, "transcript", agentId).catch(() => undefined);
  }

  async answer(questionId: string, value: Json): Promise<string | undefined> {
    const refusal = await this.#reached(callControl(this.#dir, "answer", questionId, value), "The run has ended.");
    await this.#fetch();
    return refusal;
  }

  /** Throws a `Refusal` if the run goes on but cannot be reached, so that no request is taken for done. */
  async #reached<Result>(call: Promise<Result>, ifEnded: Result): Promise<Result> {
    try {
      return await call;
    } catch (error) {
      if (!(await isLocked(this.#dir))) return ifEnded;
      throw new Refusal(`Run ${this.runId} is going on, but cannot be reached: ${reasonOf(error)}.`);
    }
  }

  async #fetch(): Promise<boolean> {
    const fetched = await callControl(this.#dir, "view", this.#version).catch(() => undefined);
    if (fetched?.view) [this.#view, this.#version] = [fetched.view, fetched.version];
    return fetched !== undefined;
  }

  async #follow(leave?: AbortSignal): Promise<RunRecord> {
    for (;;) {
      const began = performance.now();
      if (!(await this.#fetch())) {
        // It has ended, or has yet to listen. The journal says which, and shows how far it is.
        const hasEnded = !(await isLocked(this.#dir));
        const { record } = await readRun(this.#store, this.runId);
        this.#view = record;
        if (hasEnded && record.status !== "running") return record;
      }
      await setTimeout(Math.max(POLL_MS, (performance.now() - began) * REST_PER_FETCH), undefined, { signal: leave });
    }
  }
}

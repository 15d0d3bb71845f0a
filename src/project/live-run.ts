import { addAbortListener } from "node:events";
import type { Json } from "../../ir/common/json.ts";
import type { TranscriptEntry } from "../../runtime/contracts/children.ts";
import type { RunRecord, RunView } from "../../runtime/contracts/record.ts";
import type { RunHandle } from "../../runtime/run.ts";
import { FRAME_MS, REST_PER_DRAW } from "../render/progress.ts";

const REMOTE_FRAME_MS = 500;

/**
 * A run in progress, which any number of displays may watch. Requests to it are asynchronous and its view is a recent
 * copy, so no display depends on the run being in this process.
 */
export abstract class LiveRun {
  abstract readonly runId: string;
  abstract readonly done: Promise<RunRecord>;
  /** The same object until the run changes. */
  abstract view(): RunView;
  abstract cancel(): Promise<void>;
  abstract abort(agentId: string): Promise<boolean>;
  abstract steer(agentId: string, text: string): Promise<boolean>;
  abstract transcript(agentId: string): Promise<TranscriptEntry[] | undefined>;
  /** Gives the reason if the answer is refused, and the question then stays as it was. */
  abstract answer(questionId: string, value: Json): Promise<string | undefined>;

  /** Shows the view now, and then at intervals until the run ends. Unless `animated`, only when it has changed. */
  watch(animated: boolean, show: (view: RunView) => void): void {
    let shown: RunView | undefined;
    const tick = () => {
      const view = this.view();
      if (animated || view !== shown) show(view);
      shown = view;
    };
    tick();
    const timer = setInterval(tick, animated ? FRAME_MS : REMOTE_FRAME_MS);
    const end = () => clearInterval(timer);
    this.done.then(end, end);
  }
}

/** A run in this process. */
export class LocalRun extends LiveRun {
  readonly runId: string;
  readonly done: Promise<RunRecord>;
  /** The runtime's own handle, for what only the process that runs it may do. Displays do not use it. */
  readonly handle: RunHandle;
  readonly #stop: AbortController;
  #view: RunView | undefined;
  #changed = false;
  #restsUntil = 0;

  /** If `cancelled` aborts with a text, that is the reason in the run's record. */
  constructor(handle: RunHandle, stop: AbortController, cancelled: AbortSignal) {
    super();
    this.runId = handle.runId;
    this.handle = handle;
    this.#stop = stop;
    handle.onChange(() => {
      this.#changed = true;
    });
    const cancel = () => handle.cancel(typeof cancelled.reason === "string" ? cancelled.reason : undefined);
    const link = cancelled.aborted ? void cancel() : addAbortListener(cancelled, cancel);
    const release = () => {
      link?.[Symbol.dispose]();
      this.#view = undefined;
    };
    this.done = handle.done;
    this.done.then(release, release);
  }

  /** A view of a large run is slow to build, so it is rebuilt less often. */
  view(): RunView {
    const began = performance.now();
    if (this.#view && (!this.#changed || began < this.#restsUntil)) return this.#view;
    this.#view = this.handle.view();
    this.#changed = false;
    this.#restsUntil = began + (performance.now() - began) * REST_PER_DRAW;
    return this.#view;
  }

  async cancel(): Promise<void> {
    this.#stop.abort();
  }

  async abort(agentId: string): Promise<boolean> {
    return this.handle.abort(agentId);
  }

  steer(agentId: string, text: string): Promise<boolean> {
    return this.handle.steer(agentId, text);
  }

  async transcript(agentId: string): Promise<TranscriptEntry[] | undefined> {
    return this.handle.transcript(agentId);
  }

  async answer(questionId: string, value: Json): Promise<string | undefined> {
    const refusal = this.handle.answer(questionId, value);
    // Whoever answered looks for the next question at once, and must not find this one.
    this.#view = undefined;
    return refusal;
  }
}

import type { RunView } from "../../../runtime/contracts/record.ts";
import type { RunHandle } from "../../../runtime/run.ts";
import { FRAME_MS, REST_PER_DRAW } from "../../render/progress.ts";

const REMOTE_FRAME_MS = 500;

/** A run of this session, which any number of displays may watch. */
export class LiveRun {
  readonly handle: RunHandle;
  readonly #stop: AbortController;
  #view: RunView | undefined;
  #changed = false;
  #restsUntil = 0;

  constructor(handle: RunHandle, stop: AbortController) {
    this.handle = handle;
    this.#stop = stop;
    const forget = () => {
      this.#view = undefined;
    };
    handle.onChange(() => {
      this.#changed = true;
    });
    handle.done.then(forget, forget);
    if (stop.signal.aborted) handle.cancel();
    else stop.signal.addEventListener("abort", () => handle.cancel());
  }

  /** The same object until the run changes. */
  view(): RunView {
    const began = performance.now();
    if (this.#view && (!this.#changed || began < this.#restsUntil)) return this.#view;
    this.#view = this.handle.view();
    this.#changed = false;
    this.#restsUntil = began + (performance.now() - began) * REST_PER_DRAW;
    return this.#view;
  }

  cancel(): void {
    this.#stop.abort();
  }

  /** Shows the view now, and then at intervals until the run ends. Unless `animated`, only when it has changed. */
  watch(animated: boolean, show: (view: RunView) => void): void {
    let shown = this.view();
    show(shown);
    const timer = setInterval(
      () => {
        if (!animated && shown === this.view()) return;
        shown = this.view();
        show(shown);
      },
      animated ? FRAME_MS : REMOTE_FRAME_MS,
    );
    const end = () => clearInterval(timer);
    this.handle.done.then(end, end);
  }
}

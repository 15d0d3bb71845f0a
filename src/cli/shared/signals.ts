import { EXIT } from "./output.ts";

/** `npx` passes on the Ctrl-C that the terminal has already sent, so signals this close together are one. */
const ONE_SIGNAL_MS = 1000;

const REASONS = {
  SIGINT: "A person stopped the run (SIGINT).",
  SIGTERM: "The run was stopped by SIGTERM.",
  SIGHUP: "The run was stopped by SIGHUP, as when its terminal closes.",
};

/** The first signal cancels, and is named in the reason. A later one ends the process at once, which a resume survives. */
export function abortOnSignals(): AbortSignal {
  const controller = new AbortController();
  let firstAt: number | undefined;
  for (const [name, reason] of Object.entries(REASONS)) {
    process.on(name, () => {
      firstAt ??= performance.now();
      if (performance.now() - firstAt > ONE_SIGNAL_MS) process.exit(EXIT.faults);
      controller.abort(reason);
    });
  }
  return controller.signal;
}

// Says what each class of error means for an agent: it is dropped, or the run pauses.

import type { FailureCode } from "../../ir/common/vocabulary.ts";
import type { Verdict } from "../contracts/job.ts";
import type { Classified } from "./error-classes.ts";
import { ExtensionFailure, messageOf } from "./extensions/scope.ts";
import { clip } from "./transcript.ts";

const MESSAGE_LENGTH = 1000;

export const CHUNK_HINT =
  "Give each agent less, for example by splitting its input with `| chunk N`, or choose a model with a larger context.";

const FULL_DISK = /^(?:ENOSPC|EDQUOT)\b/;

export function dropped(code: FailureCode, message: string, retryable: boolean): Verdict {
  return { status: "dropped", problem: { code, message: clip(message, MESSAGE_LENGTH), retryable } };
}

/** A drop that the assignment is not to blame for. The driver pauses the run after several in a row. */
function droppedForAccount(code: FailureCode, message: string, retryable: boolean): Verdict {
  return { status: "dropped", problem: { code, message: clip(message, MESSAGE_LENGTH), retryable, accountWide: true } };
}

function paused(cause: string, detail: string): Verdict {
  return { status: "interrupted", pause: clip(`${cause}: ${detail}`, MESSAGE_LENGTH) };
}

/** For a request that will not be tried again. */
export function providerFailure(provider: string, { kind, text, wait }: Classified): Verdict {
  switch (kind) {
    case "limit":
      if (wait === undefined) return paused(`The rate limit at ${provider} outlasted the retries`, text);
      return paused(`${provider} asks for a longer wait than maxWait allows. Resume after ${timeIn(wait)}`, text);
    case "quota":
      return paused(`The quota at ${provider} is spent`, text);
    case "credentials":
    case "login":
      return droppedForAccount("auth", text, false);
    case "login-outage":
    case "overloaded":
    case "outage":
      return droppedForAccount("transport", text, true);
    case "unknown-model":
      return droppedForAccount("transport", text, false);
    case "too-large":
      return dropped("session", `The conversation is too large for the model. ${CHUNK_HINT} (${text})`, false);
    case "malformed":
      return dropped("transport", text, true);
    case "request":
      return dropped("transport", text, false);
  }
}

/** The local time, rounded up to a minute. */
function timeIn(wait: number): string {
  const time = new Date(Math.ceil((Date.now() + wait) / 60_000) * 60_000);
  const clock = { hour: "2-digit", minute: "2-digit", hourCycle: "h23", timeZoneName: "short" } as const;
  return time.toLocaleString("en", { month: "short", day: "numeric", ...clock });
}

/** For an error that did not come from a provider: one thrown while a child was built or prompted. */
export function thrownFailure(error: unknown): Verdict {
  const text = messageOf(error);
  if (error instanceof ExtensionFailure) return dropped("dynamic_extension_builder_failure", text, true);
  if (FULL_DISK.test(text)) return paused("The disk is full", text);
  if (/^(?:No API key|Authentication failed)/.test(text)) return droppedForAccount("auth", text, false);
  return dropped("session", text, true);
}

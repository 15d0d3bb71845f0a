// Classifies errors from providers and from Pi: which drop the agent, and which pause the run.
import type { AssistantMessage } from "@earendil-works/pi-ai";
import type { FailureCode } from "../../ir/common/vocabulary.ts";
import type { Verdict } from "../contracts/job.ts";
import { ExtensionFailure } from "./extensions.ts";
import type { PiHost } from "./host.ts";
import { clip } from "./transcript.ts";

const MESSAGE_LENGTH = 1000;

export const CHUNK_HINT =
  "Give each agent less, for example by splitting its input with `| chunk N`, or choose a model with a larger context.";

// Pi gives only the provider's text, in which the status comes first or as a JSON field.
const STATUS = /^(?:[\w -]+ \(|HTTP )?([45]\d\d)\b|"(?:code|status)"\s*:\s*"?([45]\d\d)\b/;
const QUOTA =
  /quota|billing|budget|usage.?limit|spend(?:ing)?.limit|credits?\b|(?:available|insufficient).balance|allowance/i;
const RATE_LIMIT = /rate.?limit|too many requests|throttl|rate increased too quickly|resource.?exhausted/i;
const CREDENTIALS = /api.?key|unauthori[sz]ed|authenticat|credentials|oauth|token.{0,20}expired|access.?denied/i;
const FULL_DISK = /^(?:ENOSPC|EDQUOT)\b/;

export function dropped(code: FailureCode, message: string, retryable: boolean): Verdict {
  return { status: "dropped", problem: { code, message: clip(message, MESSAGE_LENGTH), retryable } };
}

function paused(cause: string, detail: string): Verdict {
  return { status: "interrupted", pause: clip(`${cause}: ${detail}`, MESSAGE_LENGTH) };
}

/** For a response that had failed when Pi's own retries were over. */
export function providerFailure({ ai }: PiHost, response: AssistantMessage): Verdict {
  const { provider, errorMessage: text = "The provider gave no reason." } = response;
  const [, leading, field] = STATUS.exec(text) ?? [];
  const status = Number(leading ?? field);
  const isTransient = ai.isRetryableAssistantError(response);
  if (FULL_DISK.test(text)) return paused("The disk is full", text);
  if (status === 401) return dropped("auth", text, false);
  if (status !== 429 && ai.isContextOverflow(response)) {
    return dropped("session", `The conversation outgrew the model's context. ${CHUNK_HINT} (${text})`, false);
  }
  if (status === 402 || (!isTransient && (status === 429 || isAboutQuota(text)))) {
    return paused(`The quota at ${provider} is spent`, text);
  }
  if (status === 429 || RATE_LIMIT.test(text))
    return paused(`The rate limit at ${provider} outlasted Pi's retries`, text);
  if (status === 403 || (!isTransient && CREDENTIALS.test(text))) return dropped("auth", text, false);
  return dropped("transport", text, isTransient);
}

function isAboutQuota(text: string): boolean {
  // A thinking budget that does not suit the model is a bad request.
  return QUOTA.test(text) && !/thinking|budget_tokens/i.test(text);
}

/** For what was thrown while a child was being built or prompted. */
export function thrownFailure(error: unknown): Verdict {
  const text = error instanceof Error ? error.message : String(error);
  if (error instanceof ExtensionFailure) return dropped("dynamic_extension_builder_failure", text, true);
  if (FULL_DISK.test(text)) return paused("The disk is full", text);
  if (/^(?:No API key|Authentication failed)/.test(text)) return dropped("auth", text, false);
  return dropped("session", text, true);
}

// Sorts a failed request by what can be done about it. Codes decide first, then the status, and wording last.
import type { AssistantMessage } from "@earendil-works/pi-ai";
import type { PiHost } from "./host.ts";
import { type Observed, ownWords, type ProviderError, readError } from "./provider-error.ts";

export type ErrorClass =
  /** Too many requests for now. */
  | "limit"
  /** The account has no money or allowance left. */
  | "quota"
  | "credentials"
  /** The credentials could not be renewed, so no request was sent. */
  | "login"
  /** The same, because the token endpoint is down. */
  | "login-outage"
  | "overloaded"
  | "outage"
  | "unknown-model"
  | "too-large"
  /** The model's output was unusable, and another try may do better. */
  | "malformed"
  /** The provider will not take this request: it is filtered or invalid. */
  | "request";

type Failed = Pick<AssistantMessage, "provider" | "errorMessage" | "rawStopReason">;

export interface Classified {
  kind: ErrorClass;
  /** For people: the status and the provider's message. */
  text: string;
  wait?: number;
}

const CODES: [ErrorClass, RegExp][] = [
  [
    "too-large",
    /^(context_length_exceeded|request_too_large|model_max_prompt_tokens_exceeded|string_above_max_length)$/,
  ],
  [
    "request",
    /^(content_filter|content_policy_violation|invalid_prompt|invalid_function_parameters|moderation_blocked)$/,
  ],
  ["quota", /^(insufficient_quota|quota_exceeded|billing_\w+|credit_balance_\w+|usage_not_included)$/],
  ["quota", /(spend|usage)_limit_(reached|exceeded)$|usagelimiterror$|perday|^1308$/],
  ["credentials", /^(authentication_error|invalid_api_key|api_key_invalid|token_expired|account_deactivated)$/],
  ["credentials", /^(accessdenied|expiredtoken|unrecognizedclient)exception$/],
  ["limit", /^(rate_limit_(error|exceeded)|resource_exhausted|slow_down|throttlingexception)$/],
  ["overloaded", /^(overloaded_error|server_is_overloaded)$/],
];

const STOPS: [ErrorClass, RegExp][] = [
  ["malformed", /^(malformed_\w+|unexpected_tool_call)$/i],
  ["request", /refusal|sensitive|safety|content_filter|prohibited|blocklist|recitation|spii/i],
];

/** Those that mean the same everywhere. 400 and 403 do not. */
const STATUSES: Record<number, ErrorClass> = {
  401: "credentials",
  402: "quota",
  404: "unknown-model",
  408: "outage",
  409: "outage",
  429: "limit",
  503: "overloaded",
  529: "overloaded",
};

const WORDING: [ErrorClass, RegExp][] = [
  ["request", /flagged|moderation|content (filter|polic|management)/i],
  ["quota", /credit balance|out of (extra usage|credits|budget)|insufficient (credit|balance|fund|quota)/i],
  ["quota", /(quota|budget|(usage|spend|spending|key|monthly) limits?) (has been |is )?(reached|exceeded|exhausted)/i],
  ["quota", /(exceeded|reached|hit) your [\w ]*(quota|limit|allowance)|billing (is |account|hard limit)/i],
  ["credentials", /(invalid|incorrect|missing) (x-)?api.?key|api.?key (is )?(not valid|invalid|expired)/i],
  ["credentials", /unauthori[sz]ed|authentication failed|token (is |has )?expired/i],
  ["credentials", /(organization|account) has been (disabled|suspended|deactivated)/i],
];

const LOGIN = /^(OAuth |Credential store |API key auth failed|No API key|Provider is not configured)/;
const ABOVE_ANY_LIMIT = /^request too large/i;
const NO_ALLOWANCE = /\blimit: 0\b/;
const LIMIT = /rate.?limit|too many requests|throttl|rate increased too quickly|resource.?exhausted/i;
/** Without a status, in a stream. */
const SERVER_CODE = /^(api|server)_error$|^upstream_/;

export function classify(host: PiHost, response: Failed, observed: Observed): Classified {
  const { errorMessage = "The provider gave no reason." } = response;
  const error = readError(errorMessage, observed);
  const kind = classOf(host, response, error);
  const text = error.status ? `${error.status} ${error.message}` : error.message;
  // With a daily quota, Gemini still names a wait of some seconds.
  const isLasting = error.codes.some((code) => code.includes("perday")) || NO_ALLOWANCE.test(error.message);
  if (isLasting && (kind === "limit" || kind === "quota")) return { kind: "quota", text };
  const isTimed = error.wait !== undefined && ["limit", "quota", "overloaded", "outage"].includes(kind);
  return isTimed ? { kind: "limit", text, wait: error.wait } : { kind, text };
}

function classOf({ ai }: PiHost, response: Failed, { status, codes, message }: ProviderError): ErrorClass {
  const words = ownWords(message);
  // Pi's two tests read only these fields.
  const saying = (errorMessage: string) => ({ ...response, stopReason: "error", errorMessage }) as AssistantMessage;
  if (!status && LOGIN.test(message)) return ai.isRetryableAssistantError(saying(message)) ? "login-outage" : "login";
  // One request that is larger than a whole minute's tokens is refused as a rate limit, and no wait helps.
  if (status === 413 || ABOVE_ANY_LIMIT.test(words)) return "too-large";
  const certain =
    firstMatch(STOPS, [response.rawStopReason ?? ""]) ?? firstMatch(CODES, codes) ?? STATUSES[status ?? 0];
  return certain ?? byWording(ai, saying(words), status, codes);
}

function byWording(
  ai: PiHost["ai"],
  response: AssistantMessage,
  status: number | undefined,
  codes: string[],
): ErrorClass {
  const { errorMessage: words = "" } = response;
  // Local servers answer an overflow with any status, also with 500.
  if (ai.isContextOverflow(response) && !LIMIT.test(words)) return "too-large";
  if (status && status >= 500) return "outage";
  if (!status && LIMIT.test(words)) return "limit";
  const worded = firstMatch(WORDING, [words]);
  if (worded) return worded;
  if (status) return status === 403 ? "credentials" : "request";
  const isServerError = codes.some((code) => SERVER_CODE.test(code)) || ai.isRetryableAssistantError(response);
  return isServerError ? "outage" : "request";
}

function firstMatch(table: [ErrorClass, RegExp][], texts: string[]): ErrorClass | undefined {
  return table.find(([, pattern]) => texts.some((text) => pattern.test(text)))?.[0];
}

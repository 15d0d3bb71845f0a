// Each error goes through Pi's own adapter for its API, which decides what is left of it for Ultra to read.
import { describe, expect, it } from "vitest";
import { readError } from "../../runtime/pi/provider-error.ts";
import { event } from "../support/apis/api.ts";
import { setUp } from "./harness.ts";

const http = (status, message, code?, more?) => ({ status, message, code, ...more });
const withBody = (status, error) => ({ status, body: { error } });
const google = (message, details) => withBody(429, { code: 429, status: "RESOURCE_EXHAUSTED", message, details });
const inStream = (type, value) => ({ end: event(type, value) });
const failed = (code, message) =>
  inStream("response.failed", { response: { status: "failed", error: { code, message } } });
const OVER_QUOTA = "You exceeded your current quota, please check your plan and billing details.";

/** What happens when every request gets the error, with the number of requests that it takes. */
const QUOTA = [{ pause: expect.stringContaining("quota at") }, 1];
const LIMIT = [{ pause: expect.stringContaining("rate limit at") }, 4];
const LONG_WAIT = [{ pause: expect.stringMatching(/maxWait.*Resume after \w+ \d+, \d\d:\d\d/) }, 1];
const AUTH = [{ code: "auth", accountWide: true }, 1];
const OUTAGE = [{ code: "transport", accountWide: true }, 4];
const TOO_LARGE = [{ code: "session" }, 1];
const REQUEST = [{ code: "transport" }, 1];
const MALFORMED = [{ code: "transport" }, 4];

describe.each([
  [
    "anthropic",
    [
      ["an empty balance", http(400, "Your credit balance is too low to access the Anthropic API."), QUOTA],
      ["a workspace's spend limit", http(400, "You have reached your specified workspace API usage limits."), QUOTA],
      [
        "a tier's spend limit",
        withBody(429, {
          type: "rate_limit_error",
          message: "Paused.",
          details: { error_code: "enforced_spend_limit_reached" },
        }),
        QUOTA,
      ],
      ["a rate limit", http(429, "This request would exceed your account's rate limit."), LIMIT],
      ["a wait of an hour", http(429, "Slow down.", undefined, { headers: { "retry-after": "3600" } }), LONG_WAIT],
      ["a bad key", http(401, "invalid x-api-key"), AUTH],
      ["a disabled organization", http(400, "This organization has been disabled."), AUTH],
      ["overload", http(529, "Overloaded"), OUTAGE],
      [
        "an error in the stream",
        inStream("error", { error: { type: "api_error", message: "Unable to go on." } }),
        OUTAGE,
      ],
      ["a long prompt", http(400, "prompt is too long: 1213462 tokens > 1000000 maximum"), TOO_LARGE],
      ["too many bytes", http(413, "Request exceeds the maximum size"), TOO_LARGE],
      [
        "a path that names a quota",
        http(400, "tools.4.input_schema.properties.rate_limit.quota: is invalid, 500"),
        REQUEST,
      ],
      ["a refusal", { text: "No", stop: "refusal" }, REQUEST],
    ],
  ],
  [
    "responses",
    [
      ["a spent quota", http(429, OVER_QUOTA, "insufficient_quota"), QUOTA],
      ["a spent quota in the stream", failed("insufficient_quota", OVER_QUOTA), QUOTA],
      [
        "a rate limit that links to billing",
        http(429, "Rate limit reached. See https://example.com/account/billing.", "rate_limit_exceeded"),
        LIMIT,
      ],
      [
        "a request above a minute's tokens",
        http(429, "Request too large for gpt on tokens per min (TPM).", "rate_limit_exceeded"),
        TOO_LARGE,
      ],
      [
        "a policy",
        http(400, "Your prompt was flagged as potentially violating our usage policy.", "invalid_prompt"),
        REQUEST,
      ],
      ["a quoted value", http(400, "Invalid value: 'quota exceeded, invalid API key, try again in 5s'."), REQUEST],
      ["quoted JSON", http(400, 'Cannot use {"code":429,"type":"insufficient_quota"} here.'), REQUEST],
      ["a filter", { text: "Half", stop: "content_filter" }, REQUEST],
      ["a server error in the stream", failed("server_error", "Sorry."), OUTAGE],
      [
        "an unknown model",
        http(404, "The model does not exist.", "model_not_found"),
        [{ code: "transport", accountWide: true }, 1],
      ],
    ],
  ],
  [
    "codex",
    [
      ["a rate limit", http(429, "Rate limit reached.", "rate_limit_exceeded"), LIMIT],
      ["a rate limit in the stream", failed("rate_limit_exceeded", "Not now."), LIMIT],
      ["a rate limit with no error object", { status: 429, body: { detail: "Rate limit exceeded" } }, LIMIT],
      [
        "a usage limit that resets",
        withBody(429, { type: "usage_limit_reached", message: "Used up.", resets_at: Date.now() / 1000 + 7200 }),
        LONG_WAIT,
      ],
      ["a usage limit", withBody(429, { type: "usage_limit_reached", message: "Used up." }), QUOTA],
      ["an expired token", http(401, "Please sign in again.", "token_expired"), AUTH],
    ],
  ],
  [
    "gemini",
    [
      [
        "a limit for each minute",
        google(OVER_QUOTA, [{ violations: [{ quotaId: "GenerateRequestsPerMinutePerProjectPerModel" }] }]),
        LIMIT,
      ],
      [
        "a limit for each day",
        google(OVER_QUOTA, [
          { violations: [{ quotaId: "GenerateRequestsPerDayPerProjectPerModel" }] },
          { retryDelay: "20s" },
        ]),
        QUOTA,
      ],
      ["a model that the plan lacks", google(`${OVER_QUOTA} Quota exceeded, limit: 0. Please retry in 20s.`), QUOTA],
      ["a wait in a header", http(429, "Later.", undefined, { headers: { "retry-after": "3600" } }), LONG_WAIT],
      ["a bad key", http(400, "API key not valid. Please pass a valid API key."), AUTH],
      [
        "a long prompt",
        http(400, "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575)."),
        TOO_LARGE,
      ],
      ["a malformed call", { stop: "MALFORMED_FUNCTION_CALL" }, MALFORMED],
      ["a filter", { stop: "SAFETY" }, REQUEST],
      ["overload", http(503, "The model is overloaded."), OUTAGE],
    ],
  ],
  [
    "completions",
    [
      ["a demand for payment", http(402, "Pay first"), QUOTA],
      ["a key's limit", withBody(403, { code: 403, message: "Key limit exceeded (total limit)." }), QUOTA],
      [
        "moderation",
        withBody(403, {
          code: 403,
          message: 'Your input was flagged for "harassment"',
          metadata: { flagged_input: "SECRET" },
        }),
        REQUEST,
      ],
      ["no access", http(403, "No access to this model"), AUTH],
      [
        "a limit upstream",
        withBody(429, { code: 429, message: "Provider returned error", metadata: { raw: "Busy" } }),
        LIMIT,
      ],
      ["plain text", { status: 401, body: "unauthorized: token expired" }, AUTH],
      ["a page from a proxy", { status: 502, body: "<html>Bad gateway</html>" }, OUTAGE],
    ],
  ],
])("through the %s API", (api, cases) => {
  it.each(cases)("%s", async (_, reply, [expected, requests]) => {
    const { run, server } = await setUp(() => reply, { api });
    const { pause, problem } = await run();
    expect({ pause, code: problem?.code, accountWide: problem?.accountWide }).toEqual(expected);
    expect(server.requests).toHaveLength(requests);
    expect(JSON.stringify(problem ?? pause)).not.toContain("SECRET");
  });
});

it.each([
  [{ "retry-after": "20" }, "", 20_000],
  [{ "retry-after": "1", "retry-after-ms": "250" }, "", 250],
  [{ "retry-after": "Wed, 21 Oct 2015 07:28:30 GMT", date: "Wed, 21 Oct 2015 07:28:00 GMT" }, "", 30_000],
  [{ "retry-after": "0" }, "", undefined],
  [{ "retry-after": "soon" }, "", undefined],
  [{}, "Please try again in 1.5s. Visit https://example.com.", 1500],
  [{}, "Please try again in 340ms.", 340],
  [{}, "Please try again in 1h2m3.5s.", 3_723_500],
  [{}, "Please retry after 6 seconds.", 6000],
  [{}, "Try again in ~12 min.", 720_000],
  [{}, "Your quota will reset after 2 hours and 5 minutes", 7_500_000],
  [{}, '{"error":{"details":[{"retryDelay":"2s"}]}}', 2000],
  [{}, "Limit of 3 requests in 60s. Try again later.", undefined],
])("the wait in %j %j is %s", (headers, text, wait) => {
  expect(readError(`429 ${text}`, { headers }).wait).toBe(wait);
});

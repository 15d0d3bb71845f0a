// All that Ultra assumes about providers' prompt caches. docs/cost.md gives the sources.
import type { Api, Model } from "@earendil-works/pi-ai";

export interface CacheRules {
  /**
   * How the end of a shared prefix is marked. `none`: any prefix matches. `unavailable`: only a whole message does, and
   * a breakpoint would be refused.
   */
  breakpoint: "cache_control" | "cachePoint" | "prompt_cache_breakpoint" | "none" | "unavailable";
  /** A shorter prefix is not cached. */
  leastTokens: number;
  /** Requests are routed by `prompt_cache_key`, and one key serves about this many a minute. */
  requestsPerKey?: number;
}

const LEAST_TOKENS: [RegExp, number][] = [
  [/claude-(opus-4[.-][5-7]|haiku-[34]|3[.-]5-haiku)/, 4096],
  [/gemini-2[.-]5/, 2048],
  [/gemini/, 4096],
];
const USUAL_LEAST_TOKENS = 1024;
const REQUESTS_PER_KEY = 15;

/** Undefined where sharing cannot pay: by Pi's prices, cached input costs no less. */
export function cacheRules(model: Model<Api>, isLogin: boolean): CacheRules | undefined {
  const { api, cost, id } = model;
  if (!(cost.cacheRead > 0 && cost.cacheRead < cost.input)) return undefined;
  const compat: Record<string, unknown> = { ...model.compat };
  const leastTokens = LEAST_TOKENS.find(([pattern]) => pattern.test(id))?.[1] ?? USUAL_LEAST_TOKENS;
  switch (api) {
    case "anthropic-messages":
      return { breakpoint: "cache_control", leastTokens };
    case "bedrock-converse-stream":
      return { breakpoint: "cachePoint", leastTokens };
    case "openai-completions":
      return { breakpoint: compat.cacheControlFormat === "anthropic" ? "cache_control" : "none", leastTokens };
    case "openai-responses":
    case "azure-openai-responses": {
      // Models that charge for writes match only at breakpoints. A ChatGPT login refuses the newer cache fields.
      const marked = compat.supportsExplicitPromptCacheMode && !isLogin ? "prompt_cache_breakpoint" : "unavailable";
      return { breakpoint: cost.cacheWrite > 0 ? marked : "none", leastTokens, requestsPerKey: REQUESTS_PER_KEY };
    }
    // It refuses breakpoints, and routes by a session's own header.
    case "openai-codex-responses":
      return undefined;
    default:
      return { breakpoint: "none", leastTokens };
  }
}

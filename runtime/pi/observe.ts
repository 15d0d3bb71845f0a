// Collects the status, headers and error body of a response, which Pi's adapters reduce to a line of text.
import type { ProviderResponse, StreamOptions } from "@earendil-works/pi-ai";
import { isJsonObject } from "../../ir/common/json.ts";
import type { Observed } from "./provider-error.ts";

/** Codex's adapter rewords each 429 as a usage limit, and Google's give no headers. Some others refuse a `fetch`. */
const NEEDS_FETCH = ["openai-codex-responses", "google-generative-ai", "google-vertex"];

/** Request options that fill `observed`, and call the hooks that `options` already has. */
export function observing(api: string, options: StreamOptions, observed: Observed): StreamOptions {
  const note = ({ status, headers }: ProviderResponse) => {
    observed.status = status;
    observed.headers = { ...observed.headers, ...headers };
  };
  const fetch: StreamOptions["fetch"] = async (...request) => {
    const response = await (options.fetch ?? globalThis.fetch)(...request);
    if (response.ok) return response;
    note({ status: response.status, headers: Object.fromEntries(response.headers) });
    observed.body = await response.clone().text();
    return response;
  };
  return {
    ...(NEEDS_FETCH.includes(api) && { fetch }),
    onResponse(response, model) {
      note(response);
      return options.onResponse?.(response, model);
    },
    onProviderStreamEvent(event, model) {
      if (isJsonObject(event) && (event.type === "error" || event.type === "response.failed")) observed.body = event;
      return options.onProviderStreamEvent?.(event, model);
    },
  };
}

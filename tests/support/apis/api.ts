// What the scripted server needs to know of one provider's HTTP API.
import type { IncomingHttpHeaders } from "node:http";
import type { Cacheable } from "../prompt-cache.ts";

export type ApiName = "anthropic" | "responses" | "codex" | "gemini" | "completions";

export interface Received {
  url: string;
  headers: IncomingHttpHeaders;
  // biome-ignore lint/suspicious/noExplicitAny: each API has its own shape, and tests reach into it.
  body: any;
}

export interface Tool {
  name: string;
  description?: string;
  parameters: Record<string, unknown>;
}

/** A request in the same terms for every API. Roles are `system`, `user`, `assistant` and `tool`. */
export interface Conversation {
  model: string;
  effort?: string;
  messages: { role: string; text: string }[];
  tools: Tool[];
  /** The ids of the tool calls in it, and those that its tool results answer. */
  calls: string[];
  results: string[];
}

export interface Output {
  thinking?: string;
  text?: string;
  /** `args` is JSON text, which may be broken. */
  calls: { id: string; name: string; args: string }[];
  /** `length`, or a provider's own stop reason. */
  stop?: string;
  /** `input` leaves out what was read from or written to the cache. */
  usage: { input: unknown; output: unknown; cacheRead?: number; cacheWrite?: number };
}

export interface HttpError {
  status: number;
  message?: string;
  code?: string;
  headers?: Record<string, string>;
  /** Replaces the body that the API would give this error. */
  body?: object | string;
}

export interface Api {
  name: ApiName;
  path: RegExp;
  read(request: Received): Conversation;
  /** The reason for a 400, if the provider would refuse this request. */
  objection(request: Received, conversation: Conversation): string | undefined;
  cacheable(request: Received): Cacheable;
  errorBody(error: HttpError): object;
  /** Server-sent events. A script can hold the stream between the two. */
  stream(output: Output): { content: string; end: string };
  keepAlive: string;
}

export const data = (value: object) => `data: ${JSON.stringify(value)}\n\n`;
export const event = (type: string, value: object = {}) => `event: ${type}\n${data({ type, ...value })}`;

export function textOf(content: string | { text?: string }[] | null | undefined): string {
  return typeof content === "string" ? content : (content ?? []).map((part) => part.text ?? "").join("");
}

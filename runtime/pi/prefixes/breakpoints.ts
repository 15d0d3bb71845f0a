// Puts a cache breakpoint after the shared beginning of a request's first message, in the payload that Pi has built.
import { isJsonObject, type Json, type JsonObject } from "../../../ir/common/json.ts";
import type { CacheRules } from "./providers.ts";

const MOST_CACHE_CONTROLS = 4;
/** How far back a split may move to fall between two lines or words. */
const SLACK = 200;

/** Where to split a text whose first `length` characters are shared. It depends only on those, so siblings agree. */
export function splitPoint(text: string, length: number): number {
  const start = Math.max(0, length - SLACK);
  const end = text.slice(start, length);
  const after = end.lastIndexOf("\n") + 1 || end.lastIndexOf(" ") + 1;
  return after > 0 ? start + after : length - Number(/[\uD800-\uDBFF]$/.test(end));
}

/** Does nothing if Pi has been told not to cache, or if no user message begins with the prefix any more. */
export function markPrefix(payload: JsonObject, prefix: string, kind: CacheRules["breakpoint"]): void {
  const messages = objectsIn(payload.messages ?? payload.input);
  const blocks = messages.flatMap(({ content }) => objectsIn(content));
  if (kind === "cache_control") {
    // The same lifetime as Pi's own, since a longer one may not follow a shorter.
    const marked = [...objectsIn(payload.tools), ...objectsIn(payload.system), ...blocks].filter(
      (one) => one.cache_control,
    );
    const [first] = marked;
    if (!first || !split(messages, prefix, (head) => [{ ...head, cache_control: first.cache_control ?? null }])) return;
    // The first covers the least, and every later one covers what it does.
    if (marked.length >= MOST_CACHE_CONTROLS) delete first.cache_control;
  } else if (kind === "cachePoint") {
    const point = blocks.find(({ cachePoint }) => cachePoint);
    if (point) split(messages, prefix, (head) => [head, point]);
  } else if (kind === "prompt_cache_breakpoint" && payload.prompt_cache_key) {
    split(messages, prefix, (head) => [{ ...head, prompt_cache_breakpoint: { mode: "explicit" } }]);
  }
}

function split(messages: JsonObject[], prefix: string, mark: (head: JsonObject) => JsonObject[]): boolean {
  const message = messages.find(({ role }) => role === "user");
  const content = message?.content;
  const [block, ...others] = typeof content === "string" ? [{ type: "text", text: content }] : objectsIn(content);
  if (!message || typeof block?.text !== "string" || !block.text.startsWith(prefix)) return false;
  const rest = block.text.slice(prefix.length);
  // With nothing after it, the breakpoint at the end of the message serves. Providers refuse a blank block.
  if (rest.trim() === "") return false;
  message.content = [
    ...mark({ ...(block.type && { type: block.type }), text: prefix }),
    { ...block, text: rest },
    ...others,
  ];
  return true;
}

function objectsIn(list: Json | undefined): JsonObject[] {
  return Array.isArray(list) ? list.filter(isJsonObject) : [];
}

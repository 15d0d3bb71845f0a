// Reads the status, codes, message and named wait out of a failed request, whatever the provider's format.
import { isJsonObject, type Json, type JsonObject } from "../../ir/common/json.ts";
import { fromJsonText } from "./schemas/json-text.ts";

/** What was seen of a response on its way through Pi's adapter, which itself keeps only a line of text. */
export interface Observed {
  status?: number;
  headers?: Record<string, string>;
  /** The body of an HTTP error, or an error event in the stream. */
  body?: Json;
}

export interface ProviderError {
  status?: number;
  /** Each code, type and reason that the error gives itself, in lower case. */
  codes: string[];
  /** The provider's message. Other fields are left out, since some repeat parts of the request. */
  message: string;
  /** In milliseconds. */
  wait?: number;
}

/** Pi's adapters begin with `429 `, `429: `, `OpenAI API error (429): ` or `Error Code rate_limit_exceeded: `. */
const PREFIX = /^(?:(?:[\w -]+ \(|HTTP )?([45]\d\d)\)?(?::? |$)|(?:Error Code )?([a-z]+(?:_[a-z]+)+|\w+Exception): )/;
const UNIT_MS: Record<string, number> = { ms: 1, m: 60_000, s: 1000, h: 3_600_000, d: 86_400_000 };
const AMOUNT =
  /(\d+(?:\.\d+)?) ?(ms|milliseconds?|s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?)(?![a-z])/gi;
const NAMED_WAIT = new RegExp(
  `(?:(?:try again|retry|resets?) (?:in|after)|wait) (?:about |~)?((?:${AMOUNT.source}(?:,? (?:and )?)?)+)`,
  "i",
);

export function readError(text: string, { status: seen = 0, headers = {}, body }: Observed): ProviderError {
  const [prefix = "", leading, leadingCode] = PREFIX.exec(text) ?? [];
  const rest = text.slice(prefix.length);
  const outer = objectIn(body) ?? objectIn(rest.split("\n", 1)[0]) ?? objectIn(rest) ?? {};
  const error = innermost(outer);
  const details = [error.details].flat().filter(isJsonObject);
  const quotas = details.flatMap(({ violations }) => [violations].flat().filter(isJsonObject));
  const codes = [
    ...[error.code, error.type, error.status, leadingCode, headers["x-amzn-errortype"]?.split(":")[0]],
    ...details.flatMap((detail) => [detail.reason, detail.error_code]),
    ...quotas.map(({ quotaId }) => quotaId),
  ];
  const message = messageOf(error) ?? rest;
  return {
    status: [seen, leading, outer.status, error.code].map(Number).find((code) => code >= 400 && code < 600),
    codes: codes.filter((code) => typeof code === "string").map((code) => code.toLowerCase()),
    message,
    wait: [
      Number(headers["retry-after-ms"]),
      Number(headers["retry-after"]) * 1000,
      millisecondsUntil(headers["retry-after"], headers.date),
      Number(error.resets_in_seconds) * 1000,
      Number(error.resets_at) * 1000 - Date.now(),
      ...details.map(({ retryDelay }) => millisecondsIn(String(retryDelay))),
      millisecondsIn(NAMED_WAIT.exec(ownWords(message))?.[1] ?? ""),
    ].find((wait) => wait > 0 && Number.isFinite(wait)),
  };
}

/** The message without what it quotes or points to: a field named `budget`, or a link to a billing page. */
export function ownWords(message: string): string {
  return message
    .slice(0, 2000)
    .replace(/"[^"]*"|“[^”]*”|`[^`]*`|(?<!\w)'.*?'(?!\w)|\{.*\}/gs, "")
    .replace(/\S*[a-z][./][a-z\d]\S*/gi, "");
}

function objectIn(value: Json | undefined): JsonObject | undefined {
  return [typeof value === "string" ? fromJsonText(value) : value].flat().find(isJsonObject);
}

/** Errors come inside `error` or `response.error`, and some clients put one error's JSON in another's message. */
function innermost(object: JsonObject): JsonObject {
  const inner = objectIn(object.error) ?? objectIn(object.response) ?? objectIn(object.message);
  return inner ? innermost(inner) : object;
}

/** OpenRouter's own message says only that the provider behind it failed, and `metadata.raw` says why. */
function messageOf({ message, detail, error, metadata }: JsonObject): string | undefined {
  const raw = isJsonObject(metadata) ? metadata.raw : undefined;
  const upstream = objectIn(raw);
  const parts = [message ?? detail ?? error, upstream ? messageOf(innermost(upstream)) : raw];
  return parts.filter((part) => typeof part === "string").join(": ") || undefined;
}

/** By the provider's own clock, where the response gives it. */
function millisecondsUntil(date = "", now = ""): number {
  return date.endsWith("GMT") ? Date.parse(date) - (Date.parse(now) || Date.now()) : 0;
}

function millisecondsIn(text: string): number {
  return [...text.toLowerCase().matchAll(AMOUNT)].reduce((sum, [, amount, unit = ""]) => {
    const size = UNIT_MS[unit === "ms" || unit.startsWith("milli") ? "ms" : unit.charAt(0)] ?? 0;
    return sum + Number(amount) * size;
  }, 0);
}

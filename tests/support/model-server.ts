import { EventEmitter, once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { zstdDecompressSync } from "node:zlib";
import { anthropic } from "./apis/anthropic.ts";
import type { Api, ApiName, Conversation, HttpError, Output, Received, Tool } from "./apis/api.ts";
import { completions } from "./apis/completions.ts";
import { gemini } from "./apis/gemini.ts";
import { codex, responses } from "./apis/responses.ts";
import { pairingObjection } from "./apis/rules.ts";
import type { PromptCache } from "./prompt-cache.ts";
import type { Limit } from "./rate-limits.ts";

export type { HttpError };

const APIS = [completions, anthropic, codex, responses, gemini];
const KEEP_ALIVE_MS = 20;

export interface ModelRequest extends Received {
  api: ApiName;
  /** The model's id, without its provider. */
  model: string;
  /** The reasoning effort that was asked for. */
  effort?: string;
  system: string;
  /** The first user message. For a child, that is Ultra's rules and its step's prompt. */
  prompt: string;
  /** The latest message: a prompt, a reminder, steering or a tool's result. */
  last: string;
  /** One more than the answers so far, so a retry has the number of the request that it repeats. */
  turn: number;
  tools: string[];
  toolResults: string[];
  /** The parameters of `submit_result`, when it is offered. */
  schema?: Record<string, unknown>;
  messages: { role: string; text: string }[];
  /** The tools, with their descriptions and parameters. */
  definitions: Tool[];
}

export interface Answer {
  thinking?: string;
  text?: string;
  /** `args` given as a string is sent as it is, so it can be broken JSON. */
  calls?: { name: string; args: unknown }[];
  /** Calls `submit_result` after `calls`: with an object as it is, with anything else as `{ result }`. */
  submit?: unknown;
  /** Ends as at the output limit. */
  cutOff?: boolean;
  /** Ends with a stop reason of the provider's own, such as `MALFORMED_FUNCTION_CALL`. */
  stop?: string;
  /** Ends with these server-sent events, such as an error. */
  end?: string;
  /** Sends the API's keep-alives while it is held. */
  keepAlive?: boolean;
  /** Closes the socket in mid-stream. */
  drop?: boolean;
  /** Streams the content, then keeps the stream open until this resolves. */
  hold?: Promise<unknown>;
  /** Default: 100 in, 10 out. */
  usage?: Output["usage"];
}

export type Reply = string | Answer | HttpError;
export type Script = (request: ModelRequest) => Reply | Promise<Reply>;

export interface Decision {
  state: unknown;
  questions: Record<string, { instructions: string; criteria: Record<string, string> }>;
}

export interface ModelServer {
  /** The base URL, ending in `/v1`. */
  url: string;
  /** May be replaced at any time. */
  script: Script;
  requests: ModelRequest[];
  /** Answers the decision model's requests with a choice for each question, or with an HTTP status. */
  decide(decision: Decision): Record<string, string> | number | Promise<Record<string, string> | number>;
  decisions: Decision[];
  /** Requests that it refuses get a 429, and reach neither `script` nor `requests`. */
  limit?: Limit;
  /** With one, input is counted from each request and billed by its provider's cache rules. */
  cache?: PromptCache;
  /** How many requests `limit` has refused. */
  limited: number;
  /** Why each request that the real provider would not take got a 400. */
  objections: string[];
  /** The most requests that were open at once. */
  peak: number;
  /** Waits for that many requests in all, or for one that fits, and gives it. Earlier requests count. */
  received(condition: number | ((request: ModelRequest) => boolean)): Promise<ModelRequest>;
  close(): Promise<void>;
}

export const UNAUTHORIZED: HttpError = { status: 401, message: "Incorrect API key provided", code: "invalid_api_key" };
export const RATE_LIMITED: HttpError = { status: 429, message: "Rate limit reached", code: "rate_limit_exceeded" };
export const QUOTA_SPENT: HttpError = { status: 429, message: "You exceeded your quota", code: "insufficient_quota" };
export const SERVER_ERROR: HttpError = { status: 500, message: "The server had an error" };
export const OVERFLOW: HttpError = {
  status: 400,
  message: "Your input exceeds the context window of this model",
  code: "context_length_exceeded",
};
/** Streams a few words and never ends. */
export const HANG: Answer = { text: "Working on it", hold: new Promise(() => {}) };

export const call = (name: string, args: unknown): Answer => ({ calls: [{ name, args }] });

/** Gives one reply for each turn, and the last for every later turn. */
export const turns =
  (...replies: [Reply, ...Reply[]]): Script =>
  ({ turn }) =>
    replies[Math.min(turn, replies.length) - 1] ?? replies[0];

/** A scripted provider on loopback, which speaks each of the five APIs at its own path. Benchmarks turn `record` off. */
export async function startModelServer(script: Script = () => "Done.", { record = true } = {}): Promise<ModelServer> {
  const arrivals = new EventEmitter().setMaxListeners(0);
  const startedAt = performance.now();
  let open = 0;

  async function serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const { url = "", headers } = incoming;
    const bytes = await buffer(incoming);
    const body = JSON.parse(String(headers["content-encoding"] === "zstd" ? zstdDecompressSync(bytes) : bytes));
    if (url.endsWith("/systemone")) return decide(server, body, response);
    const api = apiAt(url);
    const received = { url, headers, body };
    const conversation = api.read(received);
    const objection = api.objection(received, conversation) ?? pairingObjection(conversation);
    if (objection) {
      server.objections.push(objection);
      return refuse(api, { status: 400, message: objection }, response);
    }
    const refusal = server.limit?.(performance.now() - startedAt, open);
    if (refusal) {
      server.limited++;
      const named = refusal.wait && { "retry-after": String(Math.ceil(refusal.wait / 1000)) };
      return refuse(api, { ...RATE_LIMITED, headers: named || {} }, response);
    }
    server.peak = Math.max(server.peak, ++open);
    response.once("close", () => open--);
    const request = { api: api.name, ...received, ...describe(conversation) };
    if (record) server.requests.push(request);
    arrivals.emit("request");
    const bill = server.cache?.lookUp(api.cacheable(received));
    const reply = await server.script(request);
    const answer = typeof reply === "string" ? { text: reply } : reply;
    if ("status" in answer) return refuse(api, answer, response);
    return stream(api, bill ? { ...answer, usage: { ...bill(), output: 10 } } : answer, response);
  }

  const http = createServer((incoming, response) => {
    serve(incoming, response).catch((error) =>
      refuse(apiAt(incoming.url), { status: 400, message: `Script failed: ${error}` }, response),
    );
  });
  // Closing an idle connection just as a slow client reuses it would add a retry that no script asked for.
  http.keepAliveTimeout = 600_000;
  await once(http.listen({ port: 0, host: "127.0.0.1", backlog: 4096 }), "listening");

  const server: ModelServer = {
    url: `http://127.0.0.1:${(http.address() as AddressInfo).port}/v1`,
    script,
    requests: [],
    decide: () => 500,
    decisions: [],
    limited: 0,
    objections: [],
    peak: 0,
    async received(condition) {
      for (;;) {
        const found = typeof condition === "number" ? server.requests[condition - 1] : server.requests.find(condition);
        if (found) return found;
        await once(arrivals, "request");
      }
    },
    async close() {
      http.close().closeAllConnections();
      await once(http, "close");
    },
  };
  return server;
}

function apiAt(url = ""): Api {
  return APIS.find(({ path }) => path.test(url)) ?? completions;
}

function describe({ model, effort, messages, tools }: Conversation) {
  const from = (role: string) => messages.filter((message) => message.role === role).map(({ text }) => text);
  return {
    model,
    effort,
    system: from("system").join("\n"),
    prompt: from("user")[0] ?? "",
    last: messages.at(-1)?.text ?? "",
    turn: from("assistant").length + 1,
    tools: tools.map(({ name }) => name),
    toolResults: from("tool"),
    schema: tools.find(({ name }) => name === "submit_result")?.parameters,
    messages,
    definitions: tools,
  };
}

function refuse(api: Api, error: HttpError, response: ServerResponse): void {
  if (response.headersSent) return void response.destroy();
  const { status, headers, body = api.errorBody({ message: "Scripted error", ...error }) } = error;
  response.writeHead(status, {
    "content-type": typeof body === "string" ? "text/plain" : "application/json",
    ...headers,
  });
  response.end(typeof body === "string" ? body : JSON.stringify(body));
}

let callIds = 0;

async function stream(api: Api, answer: Answer, response: ServerResponse): Promise<void> {
  const { thinking, text, submit, usage = { input: 100, output: 10 } } = answer;
  const calls = [...(answer.calls ?? [])];
  if (submit !== undefined) {
    const isObject = typeof submit === "object" && submit !== null && !Array.isArray(submit);
    calls.push({ name: "submit_result", args: isObject ? submit : { result: submit } });
  }
  const { content, end } = api.stream({
    thinking,
    text,
    calls: calls.map(({ name, args }) => ({
      id: `call_${++callIds}`,
      name,
      args: typeof args === "string" ? args : JSON.stringify(args),
    })),
    stop: answer.cutOff ? "length" : answer.stop,
    usage,
  });

  response.writeHead(200, { "content-type": "text/event-stream" });
  if (answer.drop) return void response.write(content, () => response.destroy());
  response.write(content);
  if (answer.keepAlive) {
    const timer = setInterval(() => response.write(api.keepAlive), KEEP_ALIVE_MS);
    response.once("close", () => clearInterval(timer));
  }
  if (answer.hold) await answer.hold;
  response.end(answer.end ?? end);
}

async function decide(server: ModelServer, decision: Decision, response: ServerResponse): Promise<void> {
  server.decisions.push(decision);
  const choices = await server.decide(decision);
  if (typeof choices === "number") return refuse(completions, { status: choices }, response);
  const answers = Object.entries(choices).map(([id, choice]) => [
    id,
    { type: "choice", choice, probabilities: { [choice]: 1 }, confidence: 1 },
  ]);
  response.writeHead(200, { "content-type": "application/json" });
  response.end(
    JSON.stringify({ answers: Object.fromEntries(answers), usage: { input_tokens: 100, output_tokens: 0 } }),
  );
}

import { EventEmitter, once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

export interface ModelRequest {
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
  headers: IncomingMessage["headers"];
  body: ChatBody;
}

interface ChatBody {
  model: string;
  reasoning_effort?: string;
  messages: { role: string; content: string | { text?: string }[] | null }[];
  tools?: { function: { name: string; description: string; parameters: Record<string, unknown> } }[];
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
  /** Closes the socket in mid-stream. */
  drop?: boolean;
  /** Streams the content, then keeps the stream open until this resolves. */
  hold?: Promise<unknown>;
  /** Default: 100 in, 10 out. */
  usage?: { input: number; output: number };
}

export interface HttpError {
  status: number;
  message?: string;
  code?: string;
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

/** A scripted OpenAI-compatible server on loopback. Benchmarks turn `record` off. */
export async function startModelServer(script: Script = () => "Done.", { record = true } = {}): Promise<ModelServer> {
  const arrivals = new EventEmitter().setMaxListeners(0);
  let open = 0;

  async function serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const body = await json(incoming);
    if (incoming.url?.endsWith("/systemone")) return decide(server, body as Decision, response);
    server.peak = Math.max(server.peak, ++open);
    response.once("close", () => open--);
    const request = describe(body as ChatBody, incoming);
    if (record) server.requests.push(request);
    arrivals.emit("request");
    const reply = await server.script(request);
    if (typeof reply === "string") return stream({ text: reply }, response);
    return "status" in reply ? refuse(reply, response) : stream(reply, response);
  }

  const http = createServer((incoming, response) => {
    serve(incoming, response).catch((error) => refuse({ status: 400, message: `Script failed: ${error}` }, response));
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

function describe(body: ChatBody, { headers }: IncomingMessage): ModelRequest {
  const messages = body.messages.map(({ role, content }) => ({
    role: role === "developer" ? "system" : role,
    text: typeof content === "string" ? content : (content ?? []).map((part) => part.text ?? "").join(""),
  }));
  const from = (role: string) => messages.filter((message) => message.role === role).map(({ text }) => text);
  const tools = (body.tools ?? []).map((tool) => tool.function);
  return {
    model: body.model,
    effort: body.reasoning_effort,
    system: from("system").join("\n"),
    prompt: from("user")[0] ?? "",
    last: messages.at(-1)?.text ?? "",
    turn: from("assistant").length + 1,
    tools: tools.map(({ name }) => name),
    toolResults: from("tool"),
    schema: tools.find(({ name }) => name === "submit_result")?.parameters,
    messages,
    headers,
    body,
  };
}

function refuse({ status, message = "Scripted error", code }: HttpError, response: ServerResponse): void {
  if (response.headersSent) return void response.destroy();
  response.writeHead(status, { "content-type": "application/json" });
  response.end(JSON.stringify({ error: { message, type: code, code } }));
}

let callIds = 0;

async function stream(answer: Answer, response: ServerResponse): Promise<void> {
  const { thinking, text, submit, usage = { input: 100, output: 10 } } = answer;
  const calls = [...(answer.calls ?? [])];
  if (submit !== undefined) {
    const isObject = typeof submit === "object" && submit !== null && !Array.isArray(submit);
    calls.push({ name: "submit_result", args: isObject ? submit : { result: submit } });
  }
  const event = (choice: object, rest?: object) =>
    `data: ${JSON.stringify({ id: "scripted", object: "chat.completion.chunk", choices: [{ index: 0, ...choice }], ...rest })}\n\n`;
  const deltas = [
    { role: "assistant" },
    ...(thinking ? [{ reasoning_content: thinking }] : []),
    ...(text ? [{ content: text }] : []),
    ...calls.map(({ name, args }, index) => {
      const called = { name, arguments: typeof args === "string" ? args : JSON.stringify(args) };
      return { tool_calls: [{ index, id: `call_${++callIds}`, type: "function", function: called }] };
    }),
  ];
  const content = deltas.map((delta) => event({ delta })).join("");

  response.writeHead(200, { "content-type": "text/event-stream" });
  if (answer.drop) return void response.write(content, () => response.destroy());
  response.write(content);
  if (answer.hold) await answer.hold;
  const finish = answer.cutOff ? "length" : calls.length > 0 ? "tool_calls" : "stop";
  const tokens = { prompt_tokens: usage.input, completion_tokens: usage.output };
  response.end(`${event({ delta: {}, finish_reason: finish }, { usage: tokens })}data: [DONE]\n\n`);
}

async function decide(server: ModelServer, decision: Decision, response: ServerResponse): Promise<void> {
  server.decisions.push(decision);
  const choices = await server.decide(decision);
  if (typeof choices === "number") return refuse({ status: choices }, response);
  const answers = Object.entries(choices).map(([id, choice]) => [
    id,
    { type: "choice", choice, probabilities: { [choice]: 1 }, confidence: 1 },
  ]);
  response.writeHead(200, { "content-type": "application/json" });
  response.end(JSON.stringify({ answers: Object.fromEntries(answers) }));
}

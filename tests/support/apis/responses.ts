import { blockOf } from "../prompt-cache.ts";
import { type Api, event, textOf } from "./api.ts";
import { completions } from "./completions.ts";
import { OPENAI, schemaObjection } from "./rules.ts";

const takesBreakpoints = (model: string) => Number.parseFloat(model.replace("gpt-", "")) >= 5.6;
const blocksOf = (body) => [...(body.tools ?? []), ...body.input.flatMap((item) => item.content ?? item)].map(blockOf);
const hasBreakpoint = (body) => blocksOf(body).some(({ breakpoint }) => breakpoint);
const UNSUPPORTED = "Unsupported parameter: prompt_cache_breakpoint.";

/** OpenAI's Responses. */
export const responses: Api = {
  name: "responses",
  path: /\/responses$/,
  read({ body }) {
    const messages = body.instructions ? [{ role: "system", text: body.instructions }] : [];
    for (const { type, role, content, output } of body.input) {
      const isOutput = role === "assistant" || type === "function_call" || type === "reasoning";
      // One response is several items.
      if (isOutput && messages.at(-1)?.role === "assistant") messages.at(-1).text += textOf(content);
      else if (isOutput) messages.push({ role: "assistant", text: textOf(content) });
      else if (type === "function_call_output") messages.push({ role: "tool", text: textOf(output) });
      else if (content) messages.push({ role: role === "developer" ? "system" : role, text: textOf(content) });
    }
    const ids = (kind: string) => body.input.filter(({ type }) => type === kind).map(({ call_id }) => call_id);
    return {
      model: body.model,
      effort: body.reasoning?.effort,
      messages,
      tools: [body, ...body.input].flatMap(({ tools = [] }) => tools).filter(({ type }) => type === "function"),
      calls: ids("function_call"),
      results: ids("function_call_output"),
    };
  },
  objection({ body }, { tools }) {
    if (!takesBreakpoints(body.model) && hasBreakpoint(body)) return UNSUPPORTED;
    if (body.max_output_tokens < 16) return "max_output_tokens must be at least 16.";
    if (body.prompt_cache_key?.length > 64) return "prompt_cache_key may have at most 64 characters.";
    return schemaObjection(tools, OPENAI);
  },
  cacheable({ body }) {
    // The end of the input is a breakpoint of OpenAI's own.
    const blocks = blocksOf(body).map((block, index, all) =>
      index === all.length - 1 ? { ...block, breakpoint: true } : block,
    );
    const rules = { atBreakpoints: takesBreakpoints(body.model), leastTokens: 1024, key: body.prompt_cache_key ?? "" };
    return { model: body.model, blocks, rules };
  },
  errorBody: completions.errorBody,
  stream({ thinking, text, calls, stop, usage }) {
    const output = [
      ...(thinking
        ? [
            {
              type: "reasoning",
              id: "rs_1",
              summary: [{ type: "summary_text", text: thinking }],
              encrypted_content: "sealed",
            },
          ]
        : []),
      ...(text ? [{ type: "message", id: "msg_1", role: "assistant", content: [{ type: "output_text", text }] }] : []),
      ...calls.map(({ id, name, args }) => ({
        type: "function_call",
        id: `fc_${id}`,
        call_id: id,
        name,
        arguments: args,
      })),
    ];
    const events = output.flatMap((item, output_index) => [
      event("response.output_item.added", { output_index, item: { ...item, content: [], summary: [], arguments: "" } }),
      event("response.output_item.done", { output_index, item }),
    ]);
    const { cacheRead = 0, cacheWrite = 0 } = usage;
    const input = cacheRead + cacheWrite > 0 ? Number(usage.input) + cacheRead + cacheWrite : usage.input;
    const status = stop ? "incomplete" : "completed";
    const response = {
      id: "resp_1",
      status,
      output,
      incomplete_details: stop && { reason: stop === "length" ? "max_output_tokens" : stop },
      usage: {
        input_tokens: input,
        input_tokens_details: { cached_tokens: cacheRead, cache_write_tokens: cacheWrite },
        output_tokens: usage.output,
        total_tokens: Number(input) + Number(usage.output),
      },
    };
    return {
      content: event("response.created", { response: { id: response.id } }) + events.join(""),
      end: event(`response.${status}`, { response }),
    };
  },
  keepAlive: event("keepalive"),
};

/** The Responses API behind a ChatGPT login, over HTTP. */
export const codex: Api = {
  ...responses,
  name: "codex",
  path: /\/codex\/responses$/,
  objection(request, conversation) {
    if (!request.headers["chatgpt-account-id"]) return "The account id is missing.";
    if (hasBreakpoint(request.body)) return UNSUPPORTED;
    if (request.body.store !== false) return "Store must be set to false.";
    if (request.body.stream !== true) return "Stream must be set to true.";
    return responses.objection(request, conversation);
  },
};

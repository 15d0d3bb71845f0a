import { blockOf } from "../prompt-cache.ts";
import { type Api, event, textOf } from "./api.ts";
import { itemsIsSchema, noRootKeyword, parameterNames, rootIsObject, schemaObjection } from "./rules.ts";

const RULES = [rootIsObject, noRootKeyword("oneOf", "allOf", "anyOf"), parameterNames, itemsIsSchema];
const ERROR_TYPES = {
  400: "invalid_request_error",
  401: "authentication_error",
  402: "billing_error",
  403: "permission_error",
  404: "not_found_error",
  413: "request_too_large",
  429: "rate_limit_error",
  529: "overloaded_error",
};

const blocksOf = ({ content }) => (typeof content === "string" ? [{ type: "text", text: content }] : content);

/** Anthropic's Messages. */
export const anthropic: Api = {
  name: "anthropic",
  path: /\/messages(\?|$)/,
  read({ body }) {
    const blocks = body.messages.flatMap(blocksOf);
    const messages = body.messages.flatMap((message) => {
      const results = blocksOf(message).filter(({ type }) => type === "tool_result");
      const text = textOf(message.content);
      const own = text || message.role === "assistant" ? [{ role: message.role, text }] : [];
      return [...results.map(({ content }) => ({ role: "tool", text: textOf(content) })), ...own];
    });
    return {
      model: body.model,
      effort: body.output_config?.effort,
      messages: [{ role: "system", text: textOf(body.system) }, ...messages],
      tools: (body.tools ?? [])
        .filter((tool) => !tool.defer_loading)
        .map((tool) => ({ ...tool, parameters: tool.input_schema })),
      calls: blocks.filter(({ type }) => type === "tool_use").map(({ id }) => id),
      results: blocks.flatMap(({ tool_use_id = [] }) => tool_use_id),
    };
  },
  objection({ body, headers }, { tools }) {
    const blocks = body.messages.flatMap(blocksOf);
    const breakpoints = [...blocks, ...(body.tools ?? []), ...[body.system ?? []].flat()].filter(
      (one) => one.cache_control,
    );
    if (!headers["anthropic-version"]) return "anthropic-version: header is required";
    if (!body.max_tokens) return "max_tokens: Field required";
    if (breakpoints.length > 4) return "A maximum of 4 blocks with cache_control may be provided.";
    if (blocks.some(({ type, text }) => type === "text" && !text.trim()))
      return "text content blocks must be non-empty";
    if (blocks.some(({ type, signature }) => type === "thinking" && !signature))
      return "thinking.signature: Field required";
    return schemaObjection(tools, RULES);
  },
  cacheable: ({ body }) => ({
    model: body.model,
    blocks: [...(body.tools ?? []), ...(body.system ?? []), ...body.messages.flatMap(blocksOf)].map(blockOf),
    rules: { atBreakpoints: true, leastTokens: /opus-4-[5-7]|haiku-4/.test(body.model) ? 4096 : 1024 },
  }),
  errorBody: ({ status, message }) => ({ type: "error", error: { type: ERROR_TYPES[status] ?? "api_error", message } }),
  stream({ thinking, text, calls, stop, usage }) {
    const thought = [
      { type: "thinking", thinking: "" },
      { type: "thinking_delta", thinking },
      { type: "signature_delta", signature: "signed" },
    ];
    const blocks = [
      ...(thinking ? [thought] : []),
      ...(text
        ? [
            [
              { type: "text", text: "" },
              { type: "text_delta", text },
            ],
          ]
        : []),
      ...calls.map(({ id, name, args }) => [
        { type: "tool_use", id, name, input: {} },
        { type: "input_json_delta", partial_json: args },
      ]),
    ];
    const events = blocks.flatMap(([content_block, ...deltas], index) => [
      event("content_block_start", { index, content_block }),
      ...deltas.map((delta) => event("content_block_delta", { index, delta })),
      event("content_block_stop", { index }),
    ]);
    const message = {
      id: "scripted",
      role: "assistant",
      content: [],
      usage: {
        input_tokens: usage.input,
        output_tokens: 0,
        cache_read_input_tokens: usage.cacheRead,
        cache_creation_input_tokens: usage.cacheWrite,
      },
    };
    const stop_reason = stop === "length" ? "max_tokens" : (stop ?? (calls.length > 0 ? "tool_use" : "end_turn"));
    return {
      content: event("message_start", { message }) + events.join(""),
      end:
        event("message_delta", { delta: { stop_reason }, usage: { output_tokens: usage.output } }) +
        event("message_stop"),
    };
  },
  keepAlive: event("ping"),
};

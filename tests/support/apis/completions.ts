import { blockOf } from "../prompt-cache.ts";
import { type Api, data, textOf } from "./api.ts";
import { MOONSHOT, OPENAI, schemaObjection } from "./rules.ts";

const chunk = (choice: object, rest?: object) =>
  data({ id: "scripted", object: "chat.completion.chunk", choices: [{ index: 0, ...choice }], ...rest });

/** OpenAI's Chat Completions, with Moonshot's rules for a Kimi model. */
export const completions: Api = {
  name: "completions",
  path: /\/chat\/completions$/,
  read: ({ body }) => ({
    model: body.model,
    effort: body.reasoning_effort,
    messages: body.messages.map(({ role, content }) => ({
      role: role === "developer" ? "system" : role,
      text: textOf(content),
    })),
    tools: [body, ...body.messages].flatMap(({ tools = [] }) => tools.map((tool) => tool.function)),
    calls: body.messages.flatMap(({ tool_calls = [] }) => tool_calls.map(({ id }) => id)),
    results: body.messages.flatMap(({ tool_call_id = [] }) => tool_call_id),
  }),
  objection: (_, { model, tools }) => schemaObjection(tools, model.includes("kimi") ? MOONSHOT : OPENAI),
  cacheable: ({ body }) => ({ model: body.model, blocks: [...(body.tools ?? []), ...body.messages].map(blockOf) }),
  errorBody: ({ message, code }) => ({ error: { message, type: code, code } }),
  stream({ thinking, text, calls, stop, usage }) {
    const deltas = [
      { role: "assistant" },
      ...(thinking ? [{ reasoning_content: thinking }] : []),
      ...(text ? [{ content: text }] : []),
      ...calls.map(({ id, name, args }, index) => ({
        tool_calls: [{ index, id, type: "function", function: { name, arguments: args } }],
      })),
    ];
    const finish = { delta: {}, finish_reason: stop ?? (calls.length > 0 ? "tool_calls" : "stop") };
    return {
      content: deltas.map((delta) => chunk({ delta })).join(""),
      end: `${chunk(finish, { usage: { prompt_tokens: usage.input, completion_tokens: usage.output } })}data: [DONE]\n\n`,
    };
  },
  keepAlive: ": processing\n\n",
};

import { blockOf } from "../prompt-cache.ts";
import { type Api, data, textOf } from "./api.ts";
import {
  arrayHasItems,
  hasType,
  itemsIsSchema,
  refStandsAlone,
  requiredIsDefined,
  rootIsObject,
  schemaObjection,
} from "./rules.ts";

/** With Vertex's rules too, which are the stricter. */
const RULES = [rootIsObject, hasType, arrayHasItems, itemsIsSchema, requiredIsDefined, refStandsAlone];
const STATUSES = {
  400: "INVALID_ARGUMENT",
  401: "UNAUTHENTICATED",
  403: "PERMISSION_DENIED",
  404: "NOT_FOUND",
  429: "RESOURCE_EXHAUSTED",
  503: "UNAVAILABLE",
};

const candidate = (parts: object[], rest?: object) => ({
  candidates: [{ content: { role: "model", parts }, ...rest }],
});

/** Google's `streamGenerateContent`. */
export const gemini: Api = {
  name: "gemini",
  path: /:streamGenerateContent/,
  read({ url, body }) {
    const parts = body.contents.flatMap((content) => content.parts);
    const messages = body.contents.flatMap(({ role, parts }) => {
      const results = parts.flatMap(({ functionResponse }) => functionResponse?.response ?? []);
      if (results.length > 0) return results.map(({ output, error }) => ({ role: "tool", text: output ?? error }));
      return { role: role === "model" ? "assistant" : role, text: textOf(parts.filter(({ thought }) => !thought)) };
    });
    const tools = (body.tools ?? []).flatMap(({ functionDeclarations }) => functionDeclarations);
    return {
      model: /models\/(.+):/.exec(url)[1],
      effort: body.generationConfig?.thinkingConfig?.thinkingLevel?.toLowerCase(),
      messages: [{ role: "system", text: textOf(body.systemInstruction?.parts) }, ...messages],
      tools: tools.map((tool) => ({ ...tool, parameters: tool.parametersJsonSchema })),
      calls: parts.flatMap(({ functionCall: call }) => call?.id ?? call?.name ?? []),
      results: parts.flatMap(({ functionResponse: result }) => result?.id ?? result?.name ?? []),
    };
  },
  objection({ body }, { tools }) {
    if (body.contents.some(({ parts }) => parts.length === 0)) return "contents.parts must not be empty.";
    const firstCalls = body.contents.flatMap(({ parts }) => parts.find(({ functionCall }) => functionCall) ?? []);
    if (firstCalls.some(({ thoughtSignature }) => !thoughtSignature))
      return "Function call is missing a thought_signature.";
    return schemaObjection(tools, RULES);
  },
  cacheable: ({ url, body }) => ({
    model: url,
    blocks: [
      ...(body.tools ?? []),
      ...[body.systemInstruction ?? [], body.contents].flat().flatMap(({ parts }) => parts),
    ].map(blockOf),
    rules: { atBreakpoints: false, leastTokens: 4096 },
  }),
  errorBody: ({ status, message }) => ({ error: { code: status, message, status: STATUSES[status] ?? "INTERNAL" } }),
  stream({ thinking, text, calls, stop = "STOP", usage }) {
    const parts = [
      ...(thinking ? [{ text: thinking, thought: true }] : []),
      ...(text ? [{ text }] : []),
      ...calls.map(({ id, name, args }) => ({
        functionCall: { id, name, args: JSON.parse(args) },
        thoughtSignature: btoa("signed"),
      })),
    ];
    const promptTokenCount = usage.cacheRead ? Number(usage.input) + usage.cacheRead : usage.input;
    const totalTokenCount = Number(promptTokenCount) + Number(usage.output);
    const usageMetadata = {
      promptTokenCount,
      cachedContentTokenCount: usage.cacheRead,
      candidatesTokenCount: usage.output,
      totalTokenCount,
    };
    return {
      content: data(candidate(parts)),
      end: data({ ...candidate([], { finishReason: stop === "length" ? "MAX_TOKENS" : stop }), usageMetadata }),
    };
  },
  keepAlive: data(candidate([])),
};

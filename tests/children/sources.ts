export const extension = (body: string) => `export default function (pi) { ${body} }`;

/** `text` is an expression, which may use `ctx`. */
export const tool = (name: string, text = '"ran"') =>
  `pi.registerTool({ name: "${name}", label: "", description: "", parameters: { type: "object" },
    execute: async (id, args, signal, update, ctx) => ({ content: [{ type: "text", text: ${text} }] }) });`;

/** Registers the model `lab/own`. */
export const provider = (url: string) =>
  `pi.registerProvider("lab", { baseUrl: "${url}", api: "openai-completions", apiKey: "lab-key", models: [
    { id: "own", name: "Own", reasoning: false, input: ["text"], contextWindow: 99999, maxTokens: 999,
      cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 } }] });`;

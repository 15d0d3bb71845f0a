import { isJsonObject } from "../../../ir/common/json.ts";

/**
 * Pi sends Codex `strict: null`, which lets it make each of a tool's optional parameters required. Models then make up
 * a value for every one. This turns that off for one tool, in the request's payload.
 */
export function keepOptional(payload: unknown, toolName: string): void {
  if (!isJsonObject(payload) || !Array.isArray(payload.input)) return;
  // Tools that were added in mid-conversation are declared by an item of the input.
  const tools = [payload, ...payload.input].filter(isJsonObject).flatMap(({ tools }) => tools);
  for (const tool of tools) {
    if (isJsonObject(tool) && tool.name === toolName && tool.strict === null) tool.strict = false;
  }
}

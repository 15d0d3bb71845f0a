import type { Json } from "../../../ir/common/json.ts";

/** The list or object that the text spells, or else the text. */
export function fromJsonText(text: string): Json {
  try {
    return /^\s*[[{]/.test(text) ? JSON.parse(text) : text;
  } catch {
    return text;
  }
}

import { isJsonObject, type Json } from "../../grammar/json.ts";

export { isJsonObject, type Json, type JsonObject, type Literal } from "../../grammar/json.ts";

/** Text that is equal for equal values, whatever the order of their keys. */
export function canonical(value: Json): string {
  if (Array.isArray(value)) return `[${value.map(canonical).join(",")}]`;
  if (!isJsonObject(value)) return JSON.stringify(value);
  const members = Object.keys(value)
    .sort()
    .map((key) => `${JSON.stringify(key)}:${canonical(value[key] ?? null)}`);
  return `{${members.join(",")}}`;
}

/** 128 bits of SHA-256, safe in a file name. */
export function digest(text: string): string {
  // Loaded on first use, since a check needs no hash and has a few milliseconds in all.
  return process.getBuiltinModule("node:crypto").hash("sha256", text, "hex").slice(0, 32);
}

/** Empty for anything but a list. */
export function listIn(value: Json | undefined): Json[] {
  return Array.isArray(value) ? value : [];
}

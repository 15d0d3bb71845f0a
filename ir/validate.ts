import type { Json } from "./json.ts";
import type { JsonSchema } from "./plan.ts";

/** Strict, with no coercion. Gives one sentence for each fault, with its path; none when the value fits. */
export declare function validate(schema: JsonSchema, value: Json): string[];

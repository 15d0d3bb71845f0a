import { compile, type Validator } from "@earendil-works/pi-schema";
import { formats } from "@earendil-works/pi-schema/formats";
import type { Json } from "./json.ts";
import type { JsonSchema } from "./plan.ts";

export interface Fault {
  /** A JSON Pointer into the value. */
  path: string;
  message: string;
}

const validators = new WeakMap<object, Validator>();

/** Strict, with no coercion. Gives one sentence for each fault, with its path; none when the value fits. */
export function validate(schema: JsonSchema, value: Json): string[] {
  return faults(schema, value).map(({ path, message }) => (path ? `${path}: ${message}` : message));
}

export function faults(schema: JsonSchema, value: Json): Fault[] {
  const validator = validatorOf(schema);
  return validator.check(value) ? [] : validator.errors(value);
}

/** Throws when the schema is malformed. */
export function validatorOf(schema: JsonSchema): Validator {
  if (typeof schema === "boolean") return compile(schema);
  let validator = validators.get(schema);
  if (!validator) {
    validator = compile(schema, { draft: isDraft7(schema) ? "7" : "2020-12", formats });
    validators.set(schema, validator);
  }
  return validator;
}

export function isDraft7(schema: JsonSchema): boolean {
  return typeof schema === "object" && typeof schema.$schema === "string" && schema.$schema.includes("draft-07");
}

import { compile, type Validator } from "@earendil-works/pi-schema";
import { formats } from "@earendil-works/pi-schema/formats";
import type { Json } from "../common/json.ts";
import { isDraft7 } from "../common/json-schema.ts";
import type { JsonSchema } from "../plan/plan.ts";

const validators = new WeakMap<object, Validator>();

/** Strict, with no coercion. Gives one sentence for each fault, with its path; none when the value fits. */
export function validate(schema: JsonSchema, value: Json): string[] {
  const validator = validatorOf(schema);
  const faults = validator.check(value) ? [] : validator.errors(value);
  return faults.map(({ path, message }) => (path ? `${path}: ${message}` : message));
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

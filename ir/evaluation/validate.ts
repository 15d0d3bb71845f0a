import { compile, type Validator } from "@earendil-works/pi-schema";
import { formats } from "@earendil-works/pi-schema/formats";
import { isJsonObject, type Json } from "../common/json.ts";
import { isDraft7 } from "../common/json-schema.ts";
import { listed } from "../common/suggest.ts";
import type { JsonSchema } from "../plan/plan.ts";
import { mapPatterns, portablePattern } from "./patterns.ts";

const validators = new WeakMap<object, { validator: Validator; patterns: string[] }>();

/** Strict, with no coercion. Gives one sentence for each fault, with its path; none when the value fits. */
export function validate(schema: JsonSchema, value: Json): string[] {
  const { validator, patterns } = validatorOf(schema);
  const faults = withinPatternTime(schema, () => (validator.check(value) ? [] : validator.errors(value)));
  if (!faults)
    return [
      `a text takes too long to match against ${listed(patterns, "or", 3)}, which mostly means that it does not match`,
    ];
  return faults.map(({ path, message }) => (path ? `${path}: ${message}` : message));
}

/** Throws when the schema is malformed. */
export function validatorOf(schema: JsonSchema): { validator: Validator; patterns: string[] } {
  if (typeof schema === "boolean") return { validator: compile(schema), patterns: [] };
  const known = validators.get(schema);
  if (known) return known;
  const patterns = new Set<string>();
  const portable = mapPatterns(schema, (pattern) => {
    patterns.add(pattern);
    return portablePattern(pattern);
  });
  const validator = compile(portable as JsonSchema, { draft: isDraft7(schema) ? "7" : "2020-12", formats });
  const compiled = { validator, patterns: [...patterns] };
  validators.set(schema, compiled);
  return compiled;
}

/** Does work that may match texts against the schema's patterns. Undefined if that takes too long. */
export function withinPatternTime<Result>(schema: JsonSchema, work: () => Result): Result | undefined {
  return validatorOf(schema).patterns.length > 0 ? inTime(work) : work();
}

const MOST_MILLISECONDS = 1000;
let runner: ((work: () => unknown) => unknown) | undefined;

/** A pattern can backtrack for hours, and only a script's timeout can interrupt it. Undefined if the time ran out. */
function inTime<Result>(work: () => Result): Result | undefined {
  runner ??= timedRunner();
  try {
    return runner(work) as Result;
  } catch (error) {
    if (isJsonObject(error) && error.code === "ERR_SCRIPT_EXECUTION_TIMEOUT") return undefined;
    throw error;
  }
}

function timedRunner() {
  // Loaded on first use, since few schemas have a pattern.
  const { Script, createContext } = process.getBuiltinModule("node:vm");
  const [script, context] = [new Script("work()"), createContext()];
  return (work: () => unknown) => script.runInContext(Object.assign(context, { work }), { timeout: MOST_MILLISECONDS });
}

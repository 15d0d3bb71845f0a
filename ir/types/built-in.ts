// The types of the results that Ultra itself makes, and of a phase's fields.

import { FAILURE_CODES, THINKING_LEVELS } from "../../grammar/vocabulary.ts";
import {
  BOOLEAN,
  INTEGER,
  lazy,
  listOf,
  NUMBER,
  nullable,
  type ObjectType,
  objectOf,
  STRING,
  type Type,
  typeOf,
  typeOfValues,
  type Variant,
} from "./type.ts";

function branded(brand: ObjectType["brand"], name: string, fields: Record<string, Type>): Type {
  return typeOf({
    kind: "object",
    brand,
    fieldsRead: brand === "patch" ? undefined : new Map(),
    name,
    fields: new Map(Object.entries(fields)),
    required: new Set(Object.keys(fields)),
  });
}

export function hasBrand(
  variant: Variant | undefined,
  brand: ObjectType["brand"],
): variant is ObjectType & { brand: string } {
  return variant?.kind === "object" && variant.brand === brand;
}

const COMMAND_FIELDS = { ok: BOOLEAN, exitCode: INTEGER, stdout: STRING, stderr: STRING, lines: listOf(STRING) };

/** A new type for each phase, as is an approval's, since it records what is read. `json` is the type that the command's `schema` gives. */
export function commandResult(json?: Type): Type {
  return branded(
    "command",
    "CommandResult",
    json ? { ...COMMAND_FIELDS, json: lazy(() => nullable(json)) } : COMMAND_FIELDS,
  );
}

export function approval(): Type {
  return branded("approval", "Approval", { approved: BOOLEAN, note: nullable(STRING) });
}

const PATCH = branded("patch", "Patch", { files: listOf(STRING), diff: STRING });
export const APPLIED = objectOf([["files", listOf(STRING)]]);

const USAGE = objectOf(
  Object.entries({ input: INTEGER, output: INTEGER, cacheRead: INTEGER, cacheWrite: INTEGER, cost: NUMBER }),
  [],
  "Usage",
);

const CODE = typeOfValues(FAILURE_CODES);
const LEVEL = typeOfValues(THINKING_LEVELS.filter((level) => level !== "auto"));

/** What decides the types of a phase's fields. */
export interface PhaseTypes {
  /** Present only in a fan-out. */
  item: Type | undefined;
  result: Type;
  /** The most items that it can have. */
  most: number;
  delivery?: "hold" | "branch" | undefined;
}

/** Absent for a name that is no field of a phase. */
export function phaseField({ item, result, most, delivery }: PhaseTypes, field: string): Type | undefined {
  if (field === "result" || field === "last") return nullable(result);
  if (field === "done") return nullable(BOOLEAN);
  if (field === "changed") return nullable(listOf(STRING));
  if (field === "index" || field === "round") return INTEGER;
  if (field === "item") return item;
  if (field === "results") return listOf(nullable(result), 0, most);
  if (field !== "completed" && field !== "failures") return undefined;
  const own = item ? { item } : {};
  const entry = () => (field === "failures" ? failure(own) : completion(own, result, delivery));
  return listOf(lazy(entry), 0, most);
}

function completion(own: { item?: Type }, result: Type, delivery: PhaseTypes["delivery"]): Type {
  const held = { ...(delivery && { patch: PATCH }), ...(delivery === "branch" && { branch: nullable(STRING) }) };
  return objectOf(Object.entries({ agentId: STRING, ...own, result, ...held }));
}

function failure(own: { item?: Type }): Type {
  const always = { agentId: STRING, index: INTEGER, ...own, code: CODE, message: STRING };
  return objectOf(
    Object.entries({ ...always, retryable: BOOLEAN, attempts: INTEGER }),
    Object.entries({ model: STRING, thinkingLevel: LEVEL, usage: USAGE, transcriptTail: STRING }),
    "Failure",
  );
}

// The types of a command's result and of a phase's fields.

import { FAILURE_CODES, THINKING_LEVELS } from "../../grammar/vocabulary.ts";
import { BOOLEAN, INTEGER, lazy, listOf, NUMBER, nullable, objectOf, STRING, type Type, typeOfValues } from "./type.ts";

export const COMMAND_RESULT = objectOf(
  Object.entries({ ok: BOOLEAN, exitCode: INTEGER, stdout: STRING, stderr: STRING, lines: listOf(STRING) }),
  [],
  "CommandResult",
);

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
}

/** Absent for a name that is no field of a phase. */
export function phaseField({ item, result, most }: PhaseTypes, field: string): Type | undefined {
  if (field === "result" || field === "last") return nullable(result);
  if (field === "done") return nullable(BOOLEAN);
  if (field === "index" || field === "round") return INTEGER;
  if (field === "item") return item;
  if (field === "results") return listOf(nullable(result), 0, most);
  if (field !== "completed" && field !== "failures") return undefined;
  const own = item ? { item } : {};
  const entry = () => (field === "failures" ? failure(own) : completion(own, result));
  return listOf(lazy(entry), 0, most);
}

function completion(own: { item?: Type }, result: Type): Type {
  return objectOf(Object.entries({ agentId: STRING, ...own, result }));
}

function failure(own: { item?: Type }): Type {
  const always = { agentId: STRING, index: INTEGER, ...own, code: CODE, message: STRING };
  return objectOf(
    Object.entries({ ...always, retryable: BOOLEAN, attempts: INTEGER }),
    Object.entries({ model: STRING, thinkingLevel: LEVEL, usage: USAGE, transcriptTail: STRING }),
    "Failure",
  );
}

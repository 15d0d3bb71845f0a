// Works out a command's arguments, environment and input. No value is ever read by a shell.

import {
  asText,
  type EntryParts,
  EvaluationError,
  evaluate,
  expandEntries,
  render,
  type Scope,
} from "../../ir/evaluation/evaluate.ts";
import type { CommandStep, Template } from "../../ir/plan/plan.ts";
import type { CommandJob } from "../contracts/job.ts";

export function commandOf(
  { command, env, stdin, tail, schema }: CommandStep,
  scope: Scope,
): Pick<CommandJob, "argv" | "env" | "stdin" | "tail" | "schema"> {
  return {
    argv: argvOf(command, scope),
    env:
      env && Object.fromEntries(env.map(([name, value]) => [name, systemText(value, scope, `\`${name}\` in \`env\``)])),
    stdin: stdin && render(stdin, scope),
    tail,
    schema,
  };
}

/** Text for the operating system, where the word `null` would pass for a value. */
export function systemText(template: Template, scope: Scope, what: string): string {
  const parts = template.map((part) => {
    if (typeof part === "string") return part;
    const value = evaluate(part, scope);
    if (value === null)
      throw new EvaluationError(`${part.text} is null, so ${what} has no value. Give it one with \`| else\`.`);
    return asText(value);
  });
  if (parts.some((part) => part.includes("\0")))
    throw new EvaluationError(`The value for ${what} holds a NUL, which it cannot.`);
  return parts.join("");
}

function argvOf(command: Template[], scope: Scope): string[] {
  let operandsOnly = false;
  return expandEntries(command, scope).map((entry) => {
    if (entry.some((part) => typeof part === "object" && part.inserted === null)) {
      throw new EvaluationError(
        "A value for the command is null. Guard the phase with `when`, or put `[]` after a list that may be missing.",
      );
    }
    const text = entry.map(argumentText).join("");
    if (text.includes("\0")) throw new EvaluationError("A value for the command holds a NUL, as no argument can.");
    const first = entry.find((part) => argumentText(part) !== "");
    if (!operandsOnly && typeof first === "object" && text.startsWith("-")) {
      throw new EvaluationError(
        `The inserted value ${JSON.stringify(text)} would be read as an option. Put "--" before it in the command.`,
      );
    }
    operandsOnly ||= text === "--";
    return text;
  });
}

function argumentText(part: EntryParts[number]): string {
  return typeof part === "string" ? part : asText(part.inserted);
}

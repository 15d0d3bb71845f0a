import { memberOf, type StringNode } from "../../grammar/tree.ts";
import type { Check } from "../analysis/model.ts";
import { listed } from "../common/suggest.ts";
import type { Reporter } from "../diagnostics/reporter.ts";
import { describeType } from "../types/print.ts";
import { described, fieldIn, fieldNames, has, isScalar, type Type, type Variant } from "../types/type.ts";

export const checkVotes: Check = ({ phases }, reporter) => {
  for (const { stepKeys, lowered, symbol } of phases) {
    if (!stepKeys.has("votes")) continue;
    const on = memberOf(stepKeys.get("votes"), "on");
    if (on?.kind === "string" && on.value) checkField(on, symbol.result, reporter);
    if (lowered.step.writes.kind === "nothing") continue;
    reporter.report("writing-votes", stepKeys.at("votes"), "a step with `votes` must not write, as every voter would", {
      help: 'give it only the read tools, or `"writes": []` for a shell; make the change in a later phase',
    });
  }
};

function isBallot(type: Type): boolean {
  const variants = described(type);
  const countable = (variant: Variant) =>
    variant.kind === "boolean" || variant.kind === "unknown" || (isScalar(variant) && variant.values !== undefined);
  return variants.length > 0 && variants.every(countable);
}

/** The fields of a result that can be voted on. */
export function ballotsOf(result: Type): string[] {
  return fieldNames(result).filter((name) => isBallot(fieldIn(result, name)));
}

function checkField(on: StringNode, result: Type, reporter: Reporter): void {
  const field = fieldIn(result, on.value);
  if (has(result, "unknown") || isBallot(field)) return;
  const ballots = ballotsOf(result);
  const help =
    ballots.length > 0 ? `vote on ${listed(ballots, "or")}` : "give the step a `schema` with a boolean or enum field";
  const message =
    described(field).length > 0
      ? `\`${on.value}\` is ${describeType(field)}, and only a boolean or an enum can be voted on`
      : `the step's result has no field \`${on.value}\``;
  reporter.report("invalid-votes", on, message, reporter.suggest(on, ballots, help));
}

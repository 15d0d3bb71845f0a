import type { Node, ObjectNode, Span } from "../../grammar/tree.ts";
import type { Callee, Check, WorkflowModel } from "../analysis/model.ts";
import { isJsonObject } from "../common/json.ts";
import { listed } from "../common/suggest.ts";
import { didYouMeanString, type Reporter } from "../diagnostics/reporter.ts";
import { misfitsOf } from "../evaluation/arguments.ts";
import type { Param, Value } from "../plan/plan.ts";
import { mayFit } from "../types/fit.ts";
import { typeOfSchema } from "../types/from-schema.ts";
import { describeType, printType } from "../types/print.ts";
import { described, fieldOf, has, type Type, typeOf } from "../types/type.ts";

interface Argument {
  name: string;
  key: Span;
  at: Span;
  type: Type;
  value?: Value | undefined;
}

export const checkCallArguments: Check = (workflow, reporter) => {
  for (const { stepKeys, lowered, callee } of workflow.phases) {
    if (!callee || lowered.step.form !== "call") continue;
    const { args } = lowered.step;
    const node = stepKeys.get("args");
    const at = node ? stepKeys.at("args") : (stepKeys.get("workflow") ?? stepKeys.at());
    if (node?.kind === "object") match(written(node, args, workflow), callee, at, reporter);
    else if (!node) match([], callee, at, reporter);
    else if (args.kind === "reference") matchObject(workflow.typeOfValue(args), node, callee, reporter);
  }
};

function written({ members }: ObjectNode, args: Value, { typeOfValue }: WorkflowModel): Argument[] {
  const constants = args.kind === "constant" && isJsonObject(args.value) ? args.value : {};
  return members.map(({ key, value: node }, index) => {
    const member = args.kind === "object" ? args.members[index]?.[1] : undefined;
    const value = member ?? { kind: "constant", value: constants[key.value] ?? null };
    return { name: key.value, key, at: node ?? key, value, type: typeOfValue(value) };
  });
}

/** The arguments are the fields of one value. Only what holds for all of its values is certain. */
function matchObject(type: Type, at: Node, callee: Callee, reporter: Reporter): void {
  const [only, another] = described(type);
  if (only && !has(type, "object") && !has(type, "unknown")) {
    reporter.report("call-arguments", at, `the arguments must be an object, not ${describeType(type)}`);
  }
  if (only?.kind !== "object" || another || only.rest) return;
  const names = [...only.fields.keys()].filter((name) => only.required.has(name) || callee.parameters.has(name));
  const given = names.map((name) => ({ name, key: at, at, type: fieldOf(only, name) ?? typeOf() }));
  match(given, callee, at, reporter);
}

function match(given: Argument[], { workflow }: Callee, at: Span, reporter: Reporter): void {
  const params = new Map(workflow.params.map((param) => [param.name, param]));
  const absent = new Map(params);
  for (const { name } of given) absent.delete(name);
  for (const argument of given) {
    const param = params.get(argument.name);
    if (param) {
      checkFit(argument, param, reporter);
      continue;
    }
    const meant = reporter.nearest(argument.name, absent.keys());
    const help = `it takes ${listed([...params.keys()]) || "none"}`;
    const advice = meant && argument.value ? didYouMeanString(meant, argument.key) : { help };
    reporter.report(
      "call-arguments",
      argument.key,
      `\`${workflow.name}\` has no parameter \`${argument.name}\``,
      advice,
    );
    if (meant) absent.delete(meant);
  }
  const missing = [...absent.values()].filter((param) => param.default === undefined).map(({ name }) => name);
  if (missing.length === 0) return;
  const message = `\`${workflow.name}\` needs the argument${missing.length > 1 ? "s" : ""} ${listed(missing)}`;
  reporter.report("call-arguments", at, message, { help: "give each under the step's `args`" });
}

function checkFit({ name, at, type, value }: Argument, param: Param, reporter: Reporter): void {
  if (value?.kind === "constant") {
    const [fault] = misfitsOf(param, value.value);
    if (fault) reporter.report("call-arguments", at, `the argument \`${name}\` does not fit: ${fault}`);
    return;
  }
  for (const variant of type.variants) if (variant.kind === "unknown") variant.demand?.passedTo.add(param.schema);
  const wanted = typeOfSchema(param.schema);
  if (mayFit(type, wanted)) return;
  const given = printType(typeOf(...described(type)));
  reporter.report("call-arguments", at, `the argument \`${name}\` must be \`${printType(wanted)}\`, not \`${given}\``);
}

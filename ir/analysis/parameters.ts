import { memberOf, type Node, type StringNode, stringsOf, toJson } from "../../grammar/tree.ts";
import type { Reporter } from "../diagnostics/reporter.ts";
import { validate } from "../evaluation/validate.ts";
import type { JsonSchema, Param } from "../plan/plan.ts";
import type { Schemas } from "../schemas/schemas.ts";
import { withSource } from "../types/argument-source.ts";
import { Demand } from "../types/demand.ts";
import { nullable, typeOf } from "../types/type.ts";
import type { Parameter } from "./model.ts";

export function declareParameters(
  params: Node | undefined,
  schemas: Schemas,
  reporter: Reporter,
): Map<string, Parameter> {
  const parameters =
    params?.kind === "object"
      ? params.members.map(({ key, value }) => typedParameter(key, value, schemas, reporter))
      : stringsOf(params).map((name) => newParameter(name.value, name));
  return new Map(parameters.map((parameter) => [parameter.name, parameter]));
}

function typedParameter(
  declaration: StringNode,
  node: Node | undefined,
  schemas: Schemas,
  reporter: Reporter,
): Parameter {
  const name = declaration.value;
  if (node?.kind !== "object" && node?.kind !== "scalar") return newParameter(name, declaration);
  if (node.kind === "scalar" && typeof node.value !== "boolean") return newParameter(name, declaration);
  const { json, type } = schemas.inPlace(node);
  const written = memberOf(node, "default");
  const fallback = written && toJson(written);
  const [fault] = fallback === undefined || fallback === null ? [] : validate(json, fallback);
  if (written && fault)
    reporter.report("invalid-schema", written, `the default of \`${name}\` does not fit its schema: ${fault}`);
  return newParameter(name, declaration, {
    type: fallback === null ? nullable(type) : type,
    schema: json,
    default: fallback,
  });
}

/** Ends the inference of a parameter that has no schema. */
export function lowerParameter(parameter: Parameter): Param {
  const schema: JsonSchema = parameter.schema instanceof Demand ? parameter.schema.settle() : parameter.schema;
  const { name, default: fallback, rounds } = parameter;
  return { name, schema, ...(fallback !== undefined && { default: fallback }), ...(rounds && { rounds }) };
}

export function newParameter(
  name: string,
  declaration: StringNode | undefined,
  typed?: Pick<Parameter, "type" | "schema" | "default">,
): Parameter {
  const demand = new Demand();
  const untyped = { type: typeOf({ kind: "unknown", demand }), schema: demand, default: undefined };
  const parameter: Parameter = {
    name,
    declaration,
    mentions: [],
    rounds: false,
    script: false,
    chooses: [],
    ...(typed ?? untyped),
  };
  parameter.type = withSource(parameter.type, { parameter, path: [name] });
  return parameter;
}

// The `submit_result` tool, through which a child returns a value that must match the step's schema.
import type { ToolDefinition } from "@earendil-works/pi-coding-agent";
import { isJsonObject, type Json, type JsonObject } from "../../ir/common/json.ts";
import { abridged } from "../../ir/common/suggest.ts";
import { validate } from "../../ir/evaluation/validate.ts";
import type { JsonSchema } from "../../ir/plan/plan.ts";
import { clip } from "./transcript.ts";

export const SUBMIT = "submit_result";

const ERRORS_KEPT = 20;
const ERROR_LENGTH = 300;

export interface Submission {
  value: Json;
  errors: string[];
}

/** Judges the arguments as the model sent them. Pi's own check coerces, and would turn a null into a 0. */
export function judge(schema: JsonSchema, sent: object): Submission {
  // Pi parsed them from JSON.
  const args = sent as JsonObject;
  if (isObjectSchema(schema)) return { value: args, errors: bounded(validate(schema, args)) };
  const { result } = args;
  if (result === undefined) return { value: args, errors: ["/result: missing"] };
  return { value: result, errors: bounded(validate(schema, result)) };
}

function bounded(errors: string[]): string[] {
  return abridged(errors, ERRORS_KEPT).map((error) => clip(error, ERROR_LENGTH));
}

const tools = new WeakMap<object, ToolDefinition>();

/** The tool is stateless (the result is read from the transcript), so all children of a step share it and its validator. */
export function submitTool(schema: JsonSchema): ToolDefinition {
  if (typeof schema === "boolean") return define(schema);
  const tool = tools.get(schema) ?? define(schema);
  tools.set(schema, tool);
  return tool;
}

function define(schema: JsonSchema): ToolDefinition {
  return {
    name: SUBMIT,
    label: "Submit result",
    description: "Submits the result of your assignment, and ends your work.",
    promptSnippet: "Submit the result of your assignment",
    exposure: "model-only",
    parameters: isObjectSchema(schema) ? schema : wrap(schema),
    prepareArguments(args) {
      // Broken JSON arrives as `{}`. Pi's check, which comes next, can say what was wrong with it.
      const errors = hasMembers(args) ? judge(schema, args).errors : [];
      if (errors.length === 0) return args;
      throw new Error(`The result does not fit the schema. Fix this and submit it again:\n- ${errors.join("\n- ")}`);
    },
    execute: async () => ({
      content: [{ type: "text", text: "Submitted. If a change of yours has failed since, submit a corrected result." }],
      details: undefined,
    }),
  };
}

function hasMembers(args: unknown): args is object {
  return typeof args === "object" && args !== null && Object.keys(args).length > 0;
}

function isObjectSchema(schema: JsonSchema): schema is JsonObject & { type: "object" } {
  return typeof schema === "object" && schema.type === "object";
}

/** Providers take only an object as a tool's arguments, and look for definitions only at its root. */
function wrap(schema: JsonSchema): JsonObject {
  const holding = (result: Json) => ({ type: "object", properties: { result }, required: ["result"] });
  const moved = rebase(schema);
  // Under an `$id`, references are relative to that schema wherever it stands.
  if (!isJsonObject(moved) || "$id" in moved) return holding(moved);
  const { $schema, $defs, definitions, ...result } = moved;
  return {
    ...($schema && { $schema }),
    ...holding(result),
    ...($defs && { $defs }),
    ...(definitions && { definitions }),
  };
}

const DATA_KEYWORDS = ["const", "enum", "default", "examples"];
const NAME_KEYWORDS = ["properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies"];

/** Points each reference to the root, or into it, at the root's new place. Definitions keep theirs. */
function rebase(schema: Json): Json {
  if (Array.isArray(schema)) return schema.map(rebase);
  if (!isJsonObject(schema) || (typeof schema.$id === "string" && !schema.$id.startsWith("#"))) return schema;
  return mapMembers(schema, (value, keyword) => {
    if (DATA_KEYWORDS.includes(keyword)) return value;
    if (NAME_KEYWORDS.includes(keyword) && isJsonObject(value)) return mapMembers(value, rebase);
    if (keyword !== "$ref" || typeof value !== "string") return rebase(value);
    return value.replace(/^#(?=$|\/(?!(\$defs|definitions)\/))/, "#/properties/result");
  });
}

function mapMembers(object: JsonObject, change: (value: Json, key: string) => Json): JsonObject {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));
}

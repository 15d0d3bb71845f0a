import type { ToolDefinition } from "@earendil-works/pi-coding-agent";
import { isJsonObject, type Json, type JsonObject } from "../../ir/common/json.ts";
import { SPEC_SCHEMA, specSource } from "./spec.ts";

export interface ToolInput {
  name?: string;
  /** `spec` as text. */
  source?: string;
  resume?: string;
  args?: JsonObject;
  dryRun?: boolean;
}

const DESCRIPTION = [
  "Run a multi-agent workflow. Give one of name (saved), spec (inline) or resume (a run id).",
  "Use it only when work splits into independent parts or needs independent checks.",
  "Phases run in order. A fanout runs its step for each {item} of over.",
  "A step has one of prompt, command (argv, no shell) or workflow.",
  "Children see only their prompt, and only read unless given tools; concurrent writers need writes.",
  "Strings read earlier phases: {args.x}, {ID.result}, {ID.results[].field}, {ID.failures}; fields need a schema.",
  "Report each fanout's failures. For more, read the ultra-workflows skill.",
].join(" ");

/** Some models fill every optional parameter with something empty, and some send that as JSON text. */
function isGiven(value: Json): boolean {
  if (typeof value === "string") return !/^\s*(?:\{\s*\}|null)?\s*$/.test(value);
  return value !== null && value !== false && !(isJsonObject(value) && Object.keys(value).length === 0);
}

function parseArgs(text: string): Json {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new Error(`args must be a JSON object, but is text that does not parse: ${error}`);
  }
}

/**
 * Pi validates and coerces arguments before a tool sees them, which would alter a workflow and hide the
 * compiler's diagnostics. So the workflow travels as text, under a key that the schema does not describe.
 */
function prepareArguments(raw: unknown): ToolInput {
  const given = Object.entries(isJsonObject(raw) ? raw : {}).filter(([, value]) => isGiven(value));
  const { spec, args, ...rest } = Object.fromEntries(given);
  const unknown = Object.keys(rest).filter((key) => !Object.hasOwn(PARAMETERS, key));
  if (unknown.length > 0) {
    throw new Error(
      `Unknown parameters: ${unknown.join(", ")}. The parameters are ${Object.keys(PARAMETERS).join(", ")}.`,
    );
  }
  if (spec !== undefined) rest.source = specSource(spec);
  if (args !== undefined) rest.args = typeof args === "string" ? parseArgs(args) : args;
  return rest;
}

const PARAMETERS = {
  name: { type: "string" },
  spec: SPEC_SCHEMA,
  resume: { type: "string" },
  args: { type: "object" },
  dryRun: { type: "boolean", description: "Spend nothing; results are made up" },
};

const SCHEMA: object = { type: "object", properties: PARAMETERS };

export const TOOL = {
  name: "run_workflow",
  label: "Ultra",
  description: DESCRIPTION,
  // Pi takes plain JSON Schema. The cast tells its types what `prepareArguments` returns.
  parameters: SCHEMA as { "~unsafe": ToolInput },
  prepareArguments,
  exposure: "model-only",
  // Two runs that write must not share the tree, nor may one run beside the parent's own edits.
  executionMode: "sequential",
  annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: false, openWorldHint: true },
} satisfies Partial<ToolDefinition>;

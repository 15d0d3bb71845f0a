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
  background?: boolean;
}

/** With the schema and the guidance it must stay within 4 KB, so it says what the keys' names do not. */
const DESCRIPTION = [
  "Run a multi-agent workflow, when work splits or needs checks.",
  "Give name (saved), spec or resume (run id). dryRun is free. Read the ultra-workflows skill before writing a spec.",
  "Phases run in order: fanout per {item} of over, repeat up to max rounds.",
  "A step has one of prompt, command, shell, workflow, phases, value, apply, ask.",
  "Agents see only their prompt, and only read unless given tools.",
  "Strings read {ID.result}, {ID.results[].field}; fields need a schema. Report {ID.failures}.",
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
  dryRun: { type: "boolean" },
  background: { type: "boolean" },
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

// The `submit_result` tool, through which a child returns a value that must match the step's schema.

import type { ToolDefinition } from "@earendil-works/pi-coding-agent";
import { isJsonObject, type Json, type JsonObject } from "../../ir/common/json.ts";
import { abridged } from "../../ir/common/suggest.ts";
import { validate, withinPatternTime } from "../../ir/evaluation/validate.ts";
import type { JsonSchema } from "../../ir/plan/plan.ts";
import { coerce } from "./schemas/coerce.ts";
import { portable } from "./schemas/portable.ts";
import { SchemaReader, type Variant } from "./schemas/variants.ts";
import { clip } from "./transcript.ts";

export const SUBMIT = "submit_result";

const ERRORS_KEPT = 20;
const ERROR_LENGTH = 300;
const DESCRIPTION = "Submits the result of your assignment, and ends your work.";
/** Some OpenAI deployments refuse a longer description of a tool. */
const LONGEST_DESCRIPTION = 1024;
/** What Anthropic takes as the name of a parameter. */
const PARAMETER_NAME = /^[\w.-]{1,64}$/;

export interface Submission {
  value: Json;
  errors: string[];
}

/** What is worked out once for a step's schema. */
interface Offer {
  reader: SchemaReader;
  variants: Variant[];
  description: string;
  parameters: JsonObject;
  /** The value is the parameter `result`, and not the parameters themselves. */
  isWrapped: boolean;
}

const offers = new WeakMap<object, Offer>();

function offerOf(schema: JsonSchema): Offer {
  if (typeof schema === "boolean") return makeOffer(schema);
  const offer = offers.get(schema) ?? makeOffer(schema);
  offers.set(schema, offer);
  return offer;
}

/** Providers take only a plain object as a tool's parameters, and Pi leaves its description out for Anthropic. */
function makeOffer(schema: JsonSchema): Offer {
  const reader = new SchemaReader(schema);
  const variants = reader.variants([schema]);
  const result = portable(reader, variants);
  const { description: about, properties = {}, ...rest } = result;
  const description = about ? `${DESCRIPTION} The result: ${about}` : DESCRIPTION;
  const isPlain = isObjectSchema(schema) && result.type === "object" && description.length <= LONGEST_DESCRIPTION;
  if (isPlain && Object.keys(properties ?? {}).every((name) => PARAMETER_NAME.test(name))) {
    return { reader, variants, description, parameters: { ...rest, properties }, isWrapped: false };
  }
  const parameters = { type: "object", properties: { result }, required: ["result"] };
  return { reader, variants, description: DESCRIPTION, parameters, isWrapped: true };
}

function isObjectSchema(schema: JsonSchema): boolean {
  return isJsonObject(schema) && schema.type === "object";
}

/** The schema that the model is shown. */
export function submitParameters(schema: JsonSchema): JsonObject {
  return offerOf(schema).parameters;
}

/** The one judgement of a submission. It takes the arguments as the model sent them. */
export function judge(schema: JsonSchema, sent: object): Submission {
  // Pi parsed them from JSON.
  const args = sent as JsonObject;
  const { reader, variants, isWrapped } = offerOf(schema);
  // An object may also come as the parameters themselves, which is how older transcripts hold it.
  const isBare = !isWrapped || (isObjectSchema(schema) && Object.keys(args).join() !== "result");
  const given = isBare ? args : args.result;
  if (given === undefined) return { value: args, errors: ["/result: missing"] };
  const { value, errors: mistyped } = withinPatternTime(schema, () => coerce(reader, variants, given)) ?? {
    value: given,
    errors: [],
  };
  const invalid = validate(schema, value);
  const errors = abridged(invalid.length > 0 ? invalid : mistyped, ERRORS_KEPT);
  return { value, errors: errors.map((error) => clip(error, ERROR_LENGTH)) };
}

/** Pi's validator coerces, and refuses some valid values. This leaves it nothing to check. */
const UNCHECKED = { type: "object" };

/** The tool keeps nothing: the result is read from the transcript. */
export function submitTool(schema: JsonSchema): ToolDefinition {
  return {
    name: SUBMIT,
    label: "Submit result",
    description: offerOf(schema).description,
    promptSnippet: "Submit the result of your assignment",
    exposure: "model-only",
    parameters: UNCHECKED,
    async execute(_id, args) {
      const { errors } = judge(schema, args as object);
      if (errors.length > 0)
        throw new Error(`The result does not fit the schema. Fix this and submit it again:\n- ${errors.join("\n- ")}`);
      const text = "Submitted. If a change of yours has failed since, submit a corrected result.";
      return { content: [{ type: "text", text }], details: undefined };
    },
  };
}

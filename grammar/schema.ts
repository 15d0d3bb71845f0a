// The one schema of a workflow file. The checks of its structure, the published JSON Schema and editor help come from it.

import * as Type from "sinclair-typebox";
import type { Json, JsonObject } from "./json.ts";
import { FANOUT_KEYS, NAME_PATTERN, RESERVED_ROOTS, STEP_FORMS, THINKING_LEVELS } from "./vocabulary.ts";

/** The keywords that the workflow schema uses, for code that walks it. */
export interface Shape {
  title?: string;
  description?: string;
  type?: string;
  properties?: Record<string, Shape>;
  required?: string[];
  additionalProperties?: Shape | boolean;
  items?: Shape;
  anyOf?: Shape[];
  enum?: readonly string[];
  pattern?: string;
  minLength?: number;
  minItems?: number;
  uniqueItems?: boolean;
  minimum?: number;
  maximum?: number;
}

const closed = { additionalProperties: false };
const text = (description: string) => Type.String({ minLength: 1, description });
const anyJson = (description: string) => Type.Unsafe<Json>({ description });
const choice = <const Value extends string>(values: readonly Value[], description: string) =>
  Type.Unsafe<Value>({ type: "string", enum: values, description });
const mapOf = <Value extends Type.TSchema>(value: Value, options: Type.SchemaOptions = {}) =>
  Type.Unsafe<Record<string, Type.Static<Value>>>({ type: "object", additionalProperties: value, ...options });
const without = (keys: readonly string[]) => ({ not: { anyOf: keys.map((key) => ({ required: [key] })) } });

const schemaObject = Type.Unsafe<JsonObject>({ type: "object", title: "a JSON Schema" });
const jsonSchema = Type.Union([schemaObject, Type.Boolean()], { title: "a JSON Schema" });

const rawLine = Type.Object(
  { raw: Type.String({ description: "A line that is no template: its braces and backslashes are all text." }) },
  { ...closed, title: "a raw line" },
);

const votes = Type.Object(
  {
    count: Type.Integer({ minimum: 1, maximum: 100, description: "How many voters answer for each item." }),
    on: text("The boolean or enum field of the step's schema on which a majority must agree."),
  },
  {
    ...closed,
    title: "`votes`",
    description:
      "Runs a step that writes nothing several times for each item, and keeps the majority's answer. With no majority the item is dropped as `no-quorum`.",
  },
);

const stepKeys = {
  summary: text("One line that names the work in progress views. A template."),
  prompt: Type.Optional(
    Type.Union([Type.String({ minLength: 1 }), Type.Array(Type.Union([Type.String(), rawLine]), { minItems: 1 })], {
      description: "The child's whole assignment, as a template or a list of lines. It sees no other conversation.",
    }),
  ),
  command: Type.Optional(
    Type.Array(Type.String(), {
      minItems: 1,
      description:
        "A program and its arguments, run with no shell. The result is `{ ok, exitCode, stdout, stderr, lines }`, also when the exit is not zero.",
    }),
  ),
  workflow: Type.Optional(text("The name of a saved workflow to call. Its value is the step's result.")),
  args: Type.Optional(
    Type.Union([mapOf(Type.Unsafe<Json>({})), Type.String()], {
      description:
        "The called workflow's arguments by name, in which strings are templates; or one reference to an object.",
    }),
  ),
  tools: Type.Optional(
    Type.Array(Type.String({ minLength: 1 }), {
      description: "Every tool that the child may use. Default: `read`, `grep`, `find` and `ls`.",
    }),
  ),
  model: Type.Optional(
    text(
      "A tier (`small`, `medium`, `large`) or a Pi model pattern, with an optional `:level`. A bare `:level` keeps the default model.",
    ),
  ),
  thinkingLevel: Type.Optional(
    choice(THINKING_LEVELS, "How hard the model thinks. With `auto`, the decision model in the settings chooses."),
  ),
  role: Type.Optional(
    text("A role whose instructions, tools, model and level the step takes. The step's own keys win."),
  ),
  schema: Type.Optional(
    Type.Union([Type.String({ minLength: 1 }), schemaObject], {
      description:
        "What the child must submit: a name from `schemas`, or a JSON Schema. Without it the result is the child's final text.",
    }),
  ),
  writes: Type.Optional(
    Type.Array(Type.String(), {
      description:
        "The only paths and globs that the step may write, relative to the working directory. A folder covers what is below it, and `[]` is nothing.",
    }),
  ),
  votes: Type.Optional(votes),
};

const step = Type.Object(stepKeys, {
  ...closed,
  title: "a step",
  description: "The work for one item: a `summary`, and exactly one of `prompt`, `command` and `workflow`.",
  oneOf: Object.entries(STEP_FORMS).map(([form, keys]) => {
    const allowed: string[] = ["summary", form, ...keys];
    return { required: [form], ...without(Object.keys(stepKeys).filter((key) => !allowed.includes(key))) };
  }),
});

const phase = Type.Object(
  {
    id: Type.String({
      pattern: `^${NAME_PATTERN}$`,
      not: { enum: RESERVED_ROOTS },
      description: "The name by which later phases read this one, as in `{ID.results}`.",
    }),
    kind: choice(["single", "fanout"], "`single` runs the step once; `fanout` runs it for each item of `over`."),
    over: Type.Optional(
      Type.Union([Type.Array(Type.Unsafe<Json>({})), Type.String()], {
        description:
          "A fan-out's items: a list, or one reference to a list. The step reads each as `{item}`. A null is no item.",
      }),
    ),
    when: Type.Optional(Type.String({ description: "One reference. If it is false, the phase is skipped." })),
    require: Type.Optional(
      Type.String({
        description:
          "One reference, which may read this phase. If it is false once the phase has run, the run has failed.",
      }),
    ),
    concurrency: Type.Optional(
      Type.Integer({
        minimum: 1,
        description: "The most items of this fan-out in progress at once. At 1 they run in order.",
      }),
    ),
    writeIsolation: Type.Optional(
      text("A sentence on which item of this fan-out owns which files. Each child is told it."),
    ),
    isolation: Type.Optional(
      choice(["worktree"], "Each item works in its own git worktree, and the patches are applied in item order."),
    ),
    step,
  },
  {
    ...closed,
    title: "a phase",
    anyOf: [
      { properties: { kind: { enum: ["fanout"] } }, required: ["over"] },
      { properties: { kind: { enum: ["single"] } }, ...without(FANOUT_KEYS) },
    ],
  },
);

const args = Type.Object(
  {
    hint: Type.Optional(Type.String({ description: "What to type after the workflow's name, such as `<question>`." })),
    params: Type.Optional(
      Type.Union([Type.Array(Type.String({ minLength: 1 }), { uniqueItems: true }), mapOf(jsonSchema)], {
        description:
          "The parameters, read as `{args.NAME}`: a list of names, or a JSON Schema for each name. One is required unless its schema has a `default`.",
      }),
    ),
  },
  { title: "`args`", description: "The workflow's parameters, and any other metadata." },
);

const workflow = Type.Object(
  {
    $schema: Type.Optional(Type.String({ description: "Where editors find this JSON Schema." })),
    name: text("The name by which the workflow is run and called."),
    description: Type.Optional(Type.String({ description: "What the workflow does, for lists and for the model." })),
    args: Type.Optional(args),
    schemas: Type.Optional(mapOf(jsonSchema, { description: "JSON Schemas by name, for a step's `schema`." })),
    phases: Type.Array(phase, { minItems: 1, description: "The phases, in order. Each may read those before it." }),
    return: Type.Optional(
      anyJson("The run's value: any JSON, in which strings are templates. Default: the last phase's `results`."),
    ),
    report: Type.Optional(
      anyJson("What the person and the parent model are shown, written like `return`. Default: the run's value."),
    ),
  },
  { ...closed, title: "a workflow" },
);

export type WorkflowDocument = Type.Static<typeof workflow>;

/** Drives the check of form, completion and hover. */
export const SHAPES = { workflow, phase, step } satisfies Record<string, Shape>;

/** The published JSON Schema, as a fresh copy in plain JSON. */
export function workflowSchema(): JsonObject {
  const published = { $schema: "http://json-schema.org/draft-07/schema#", ...workflow, title: "Ultra workflow" };
  return JSON.parse(JSON.stringify(published));
}

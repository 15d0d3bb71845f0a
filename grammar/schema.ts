// The one schema of a workflow file. The checks of its structure, the published JSON Schema and editor help come from it.

import * as Type from "sinclair-typebox";
import type { Json, JsonObject } from "./json.ts";
import type { Shape } from "./shape.ts";
import {
  DURATION_PATTERN,
  FANOUT_KEYS,
  MOST_ROUNDS,
  NAME_PATTERN,
  REPEAT_KEYS,
  RESERVED_ROOTS,
  STEP_FORMS,
  THINKING_LEVELS,
} from "./vocabulary.ts";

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

const identifier = (description: string) =>
  Type.String({ pattern: `^${NAME_PATTERN}$`, not: { enum: RESERVED_ROOTS }, description });

/** A list that holds what it is a part of. Its `items` are filled in below, once they exist. */
const nested = <Item>(description: string, minItems = 0) =>
  Type.Unsafe<Item[]>({ type: "array", minItems, description });

const eachLine = Type.Object(
  {
    each: Type.String({
      description: "One reference to a list. The lines are given once for each element that is not null.",
    }),
    as: identifier("The name by which the lines read the element, as in `{NAME}`."),
    lines: nested<LineDocument>("The lines for one element."),
  },
  { ...closed, title: "an `each` line" },
);

const ifLine = Type.Object(
  {
    if: Type.String({
      description: "One reference. If it is true the `lines` are given, and otherwise those of `else`.",
    }),
    lines: nested<LineDocument>("The lines for a true condition."),
    else: Type.Optional(nested<LineDocument>("The lines for a false condition. Default: none.")),
  },
  { ...closed, title: "an `if` line" },
);

const fileLine = Type.Object(
  {
    file: text("A file at or below the workflow's folder. It is a template, and is copied into the plan."),
    raw: Type.Optional(Type.Boolean({ description: "If true, the file is plain text and no template." })),
  },
  { ...closed, title: "a `file` line" },
);

type LineDocument =
  | string
  | { raw: string }
  | { each: string; as: string; lines: LineDocument[] }
  | { if: string; lines: LineDocument[]; else?: LineDocument[] }
  | { file: string; raw?: boolean };

const line = Type.Union([Type.String(), rawLine, eachLine, ifLine, fileLine]);

const textLines = Type.Object(
  {
    $text: Type.Union([Type.Array(line), Type.String()], {
      description: "Stands for the text of these lines, wherever any JSON may stand.",
    }),
  },
  { ...closed, title: "a text" },
);

const model = text(
  "A tier (`small`, `medium`, `large`) or a Pi model pattern, with an optional `:level`; or one reference to such a text. A bare `:level` keeps the default model.",
);

const thinkingLevel = Type.Union(
  [
    choice(THINKING_LEVELS, "A level."),
    Type.Unsafe<`{${string}}`>({ type: "string", pattern: "\\{", title: "a reference" }),
  ],
  {
    description:
      "How hard the model thinks, or one reference to that. With `auto`, the decision model in the settings chooses.",
  },
);

const fallback = Type.Object(
  { model: Type.Optional(model), thinkingLevel: Type.Optional(thinkingLevel) },
  {
    ...closed,
    title: "`fallback`",
    description:
      "One more attempt at a dropped item, with this model or level. The child is told why the first failed, and its result takes the item's place.",
  },
);

const resolve = Type.Union(
  [
    Type.Boolean(),
    Type.Object(
      {
        model: Type.Optional(text("The resolver's tier or model.")),
        thinkingLevel: Type.Optional(choice(THINKING_LEVELS, "How hard the resolver thinks.")),
        role: Type.Optional(text("A role whose instructions, model and level the resolver takes.")),
      },
      { ...closed, title: "`resolve`" },
    ),
  ],
  {
    description:
      "When a patch clashes, one agent gets both sides in a private copy, and may change only the clashing files.",
  },
);

const lines = (description: string) =>
  Type.Union([Type.String({ minLength: 1 }), Type.Array(line, { minItems: 1 })], { description });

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
    lines("The child's whole assignment, as a template or a list of lines. It sees no other conversation."),
  ),
  command: Type.Optional(
    Type.Array(Type.String(), {
      minItems: 1,
      description:
        "A program and its arguments, run with no shell. The result is `{ ok, exitCode, stdout, stderr, lines }`, also when the exit is not zero.",
    }),
  ),
  shell: Type.Optional(
    Type.Union([Type.String({ minLength: 1 }), Type.Array(Type.String(), { minItems: 1 })], {
      description:
        "A script for `sh`, or its lines, with a command's result. It is plain text and gets values through `env` and `stdin`; or it is one reference to a text parameter.",
    }),
  ),
  apply: Type.Optional(
    text("One reference to a held patch, or to a list of them, to deliver in order. The result is `{ files }`."),
  ),
  ask: Type.Optional(
    lines(
      "A question for a person, as a template or lines. Without `schema` it is an approval, and the result is `{ approved, note }`.",
    ),
  ),
  draft: Type.Optional(anyJson("The answer that the person starts from: any JSON, in which strings are templates.")),
  workflow: Type.Optional(text("The name of a saved workflow to call. Its value is the step's result.")),
  args: Type.Optional(
    Type.Union([mapOf(Type.Unsafe<Json>({})), Type.String()], {
      description:
        "The called workflow's arguments by name, in which strings are templates; or one reference to an object.",
    }),
  ),
  phases: Type.Optional(
    nested<PhaseDocument>(
      "A block: phases that run in the step's place. They may read the phases before each level around them.",
      1,
    ),
  ),
  return: Type.Optional(
    anyJson("The block's value: any JSON, in which strings are templates. Default: its last phase's `results`."),
  ),
  value: Type.Optional(
    anyJson("The step's result: any JSON, in which strings are templates. It starts no agent and no process."),
  ),
  tools: Type.Optional(
    Type.Array(Type.String({ minLength: 1 }), {
      description: "Every tool that the child may use. Default: `read`, `grep`, `find` and `ls`.",
    }),
  ),
  model: Type.Optional(model),
  thinkingLevel: Type.Optional(thinkingLevel),
  role: Type.Optional(
    text(
      "A role whose instructions, tools, model and level the step takes, or one reference to its name. The step's own keys win.",
    ),
  ),
  schema: Type.Optional(
    Type.Union([Type.String({ minLength: 1 }), schemaObject], {
      description:
        "A name from `schemas`, or a JSON Schema: what the child must submit, the person answer, or the command print as JSON.",
    }),
  ),
  writes: Type.Optional(
    Type.Array(Type.String(), {
      description:
        "The only paths and globs that the step may write, relative to the working directory. A folder covers what is below it, and `[]` is nothing.",
    }),
  ),
  votes: Type.Optional(votes),
  fallback: Type.Optional(fallback),
  cwd: Type.Optional(
    text("A folder in the project to work in. A template. `writes` stays relative to the run's working directory."),
  ),
  timeout: Type.Optional(
    Type.String({
      pattern: DURATION_PATTERN,
      title: 'a duration such as "90s", "10m" or "2h"',
      description:
        "How long the work may take, such as `90s`, `10m` or `2h`. Then it is stopped and dropped as `timeout`. There is no default.",
    }),
  ),
  env: Type.Optional(
    mapOf(Type.String(), {
      description: "Environment variables for the command. The names are literal, and the values are templates.",
    }),
  ),
  stdin: Type.Optional(
    lines(
      "The command's standard input, as a template or lines. One reference to a value that is not text gives its JSON.",
    ),
  ),
  tail: Type.Optional(
    Type.Integer({
      minimum: 1,
      maximum: 4_000_000,
      description:
        "Keeps only the last so many bytes that the command prints, so it may print any amount. `stdout` then holds both streams.",
    }),
  ),
  cache: Type.Optional(
    Type.Boolean({
      description:
        "Reuse the answer of an earlier run while the assignment and all that the agent read are unchanged. Only for a step that only reads.",
    }),
  ),
  resolve: Type.Optional(resolve),
};

const step = Type.Object(stepKeys, {
  ...closed,
  title: "a step",
  description:
    "The work for one item: a `summary`, and exactly one of `prompt`, `command`, `shell`, `workflow`, `phases`, `value`, `apply` and `ask`.",
  oneOf: Object.entries(STEP_FORMS).map(([form, keys]) => {
    const allowed: string[] = ["summary", form, ...keys];
    return { required: [form], ...without(Object.keys(stepKeys).filter((key) => !allowed.includes(key))) };
  }),
});

const listOrReference = [Type.Array(Type.Unsafe<Json>({})), Type.String()];

const phase = Type.Object(
  {
    id: identifier("The name by which other phases read this one, as in `{ID.results}`. It is unique in the file."),
    kind: choice(
      ["single", "fanout", "repeat"],
      "`single` runs the step once, `fanout` for each item of `over`, and `repeat` in up to `max` rounds.",
    ),
    over: Type.Optional(
      Type.Union([...listOrReference, mapOf(Type.Union(listOrReference), { minProperties: 1 })], {
        description:
          "A fan-out's items: a list, one reference to a list, or an object of those for every combination. The step reads each as `{item}`. A null is no item.",
      }),
    ),
    max: Type.Optional(
      Type.Union([Type.Integer({ minimum: 1, maximum: MOST_ROUNDS }), Type.String({ title: "a reference" })], {
        description: "The most rounds of a repeat: a number, or one reference to an integer parameter.",
      }),
    ),
    until: Type.Optional(
      Type.String({
        description: "One reference, evaluated after each round of a repeat. If it is true, the repeat is done.",
      }),
    ),
    when: Type.Optional(Type.String({ description: "One reference. If it is false, the phase is skipped." })),
    require: Type.Optional(
      Type.String({
        description:
          "One reference, which may read this phase. If it is false once the phase has run, the run has failed.",
      }),
    ),
    otherwise: Type.Optional(
      text("The message for when `require` is false, or a repeat's rounds run out. A template."),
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
    delivery: Type.Optional(
      choice(
        ["apply", "hold", "branch"],
        "What becomes of a worktree's changes: applied (the default), held as a `patch` in `completed`, or also committed to a new branch.",
      ),
    ),
    resolve: Type.Optional(resolve),
    step,
  },
  {
    ...closed,
    title: "a phase",
    anyOf: [
      { properties: { kind: { enum: ["fanout"] } }, required: ["over"], ...without(REPEAT_KEYS) },
      { properties: { kind: { enum: ["repeat"] } }, required: ["max"], ...without(FANOUT_KEYS) },
      { properties: { kind: { enum: ["single"] } }, ...without([...FANOUT_KEYS, ...REPEAT_KEYS]) },
    ],
  },
);

interface PhaseDocument extends Type.Static<typeof phase> {}

Object.assign(step.properties.phases, { items: phase });
for (const list of [eachLine.properties.lines, ifLine.properties.lines, ifLine.properties.else])
  Object.assign(list, { items: line });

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
    cache: Type.Optional(
      Type.Boolean({ description: "The `cache` of every step here that only reads and does not say otherwise." }),
    ),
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

/** These drive the check of structure, completion and hover. They hold cycles: a step may hold phases, and a line lines. */
export const SHAPES = { workflow, phase, step } satisfies Record<string, Shape>;
export const LINE: Shape = line;
export const TEXT_LINES: Shape = textLines;

/** The published JSON Schema, as a fresh copy in plain JSON. */
export function workflowSchema(): JsonObject {
  const published = { $schema: "http://json-schema.org/draft-07/schema#", ...workflow, title: "Ultra workflow" };
  const shared = Object.entries({ phase, line });
  const asReference = (_key: string, value: unknown) => {
    const [name] = shared.find(([, shape]) => shape === value) ?? [];
    return name ? { $ref: `#/definitions/${name}` } : value;
  };
  const definitions = Object.fromEntries(shared.map(([name, shape]) => [name, { ...shape }]));
  return JSON.parse(JSON.stringify({ ...published, definitions }, asReference));
}

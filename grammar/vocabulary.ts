// The words of the language, with the help that editors show for them.

export const NAME_PATTERN = "[A-Za-z_][A-Za-z0-9_-]*";

/** Roots that are no phase. */
export const RESERVED_ROOTS: readonly string[] = ["args", "item"];

/** Also the tools of a step that names none. */
export const READ_TOOLS: readonly string[] = ["read", "grep", "find", "ls"];
export const SHELL_TOOLS: readonly string[] = ["bash", "powershell"];
export const EDIT_TOOLS: readonly string[] = ["edit", "write"];
export const BUILT_IN_TOOLS: readonly string[] = [...READ_TOOLS, ...SHELL_TOOLS, ...EDIT_TOOLS];

export const TIERS: readonly string[] = ["small", "medium", "large"];

/** Role files that were written for Claude name its models. Where none of that name is usable, the name means a tier. */
export const CLAUDE_TIERS: ReadonlyMap<string, string> = new Map(
  Object.entries({ opus: "large", sonnet: "medium", haiku: "small" }),
);

export const THINKING_LEVELS = ["off", "minimal", "low", "medium", "high", "xhigh", "max", "auto"] as const;

const COMMAND_KEYS = ["writes", "cwd", "timeout", "env", "stdin", "tail", "schema"] as const;

/** The key that gives a step its form, and the keys besides `summary` that go with it. */
export const STEP_FORMS = {
  prompt: [
    "tools",
    "model",
    "thinkingLevel",
    "role",
    "schema",
    "writes",
    "votes",
    "fallback",
    "cwd",
    "timeout",
    "cache",
  ],
  command: COMMAND_KEYS,
  shell: COMMAND_KEYS,
  workflow: ["args"],
  phases: ["return"],
  value: [],
  apply: ["resolve"],
  ask: ["schema", "draft"],
} as const satisfies Record<string, readonly string[]>;

export const FANOUT_KEYS: readonly string[] = ["over", "concurrency", "writeIsolation"];

export const REPEAT_KEYS: readonly string[] = ["max", "until"];

export const DURATION_PATTERN = "^(\\d+(?:\\.\\d+)?)(ms|s|m|h)$";

export const MOST_ROUNDS = 100;

export const FAILURE_CODES = [
  "auth",
  "transport",
  "schema",
  "missing-output",
  "aborted",
  "session",
  "dynamic_extension_builder_failure",
  "conflict",
  "no-quorum",
  "timeout",
] as const;
export type FailureCode = (typeof FAILURE_CODES)[number];

export const PHASE_FIELDS = {
  results:
    "One entry for each item, in item order, with null where the item was dropped. Empty if the phase was skipped.",
  result: "The one result of a single phase, or null if it was dropped or skipped.",
  completed:
    "`{ agentId, item, result }` for each item that completed, in item order. With a `delivery` of `hold` or `branch`, also its `patch` and `branch`.",
  failures: "`{ agentId, index, item, code, message, retryable, attempts, … }` for each dropped item, in item order.",
  changed:
    "The files that the phase's work changed, dropped work included, sorted. They come from the record. Null if they are not known.",
  last: "The result of a repeat's latest round or, inside a fan-out with `concurrency: 1`, of the item before. Null if there is none, or it was dropped.",
  done: "Whether a repeat's `until` held or, without one, no round was dropped. Null if the phase was skipped.",
  item: "Inside a fan-out's own step: its item.",
  index: "Inside a fan-out's own step: the item's place in the list, from 0. Reading it waits for the whole list.",
  round: "Inside a repeat's own step or `until`: the number of the round, from 1.",
} as const;

/** Before these existed, braces such as `{names | join ', '}` were text. See `isBasic`. */
export const LATER_FILTERS = {
  last: { takes: "nothing", usage: "last", description: "The last element, or null." },
  tail: {
    takes: "count",
    usage: "tail N",
    description: "The last N elements of a list, or the last N characters of a text, with a mark where it was cut.",
  },
  sum: {
    takes: "path",
    usage: "sum PATH",
    description: "The sum of the numbers at the path, leaving nulls out. 0 for none.",
  },
  mean: { takes: "path", usage: "mean PATH", description: "The mean of the numbers at the path. Null for none." },
  min: { takes: "path", usage: "min PATH", description: "The least of the numbers at the path. Null for none." },
  max: { takes: "path", usage: "max PATH", description: "The greatest of the numbers at the path. Null for none." },
  join: {
    takes: "text",
    usage: "join 'TEXT'",
    description: "The elements as text, with TEXT between them. `\\n` in TEXT is a line end.",
  },
  else: { takes: "value", usage: "else VALUE", description: "A literal or a selector, in place of null." },
  partition: {
    takes: "size",
    usage: "partition N",
    description:
      "Splits the list into lists of at most N elements, so that adding or removing one changes only the lists near it. Use it with `cache`.",
  },
  matching: {
    takes: "value",
    usage: "matching GLOBS",
    description: "The paths that a glob, or one of a list of globs, covers as it would in `writes`. Null stays null.",
  },
} as const;

/** `takes` is the form of the operands, by which a filter is parsed, printed and lowered. */
export const FILTERS = {
  where: {
    takes: "condition",
    usage: "where PATH [TEST]",
    description: "Keeps the elements for which the condition holds.",
  },
  all: {
    takes: "condition",
    usage: "all PATH [TEST]",
    description: "Whether the condition holds for every element. A null makes it false.",
  },
  any: { takes: "condition", usage: "any PATH [TEST]", description: "Whether the condition holds for some element." },
  pick: { takes: "path", usage: "pick PATH", description: "Replaces each element with its value at the path." },
  unique: {
    takes: "optionalPath",
    usage: "unique [PATH]",
    description: "Keeps the first of the elements that are equal, or equal at the path.",
  },
  sort: {
    takes: "order",
    usage: "sort PATH [in [LITERAL, …]] [desc]",
    description: "Orders the elements, stably, by their values or in the order listed. Any others go last.",
  },
  group: {
    takes: "path",
    usage: "group PATH",
    description: "Gives `{ key, items }` for each value at the path, as first seen.",
  },
  chunk: { takes: "size", usage: "chunk N", description: "Splits the list into lists of at most N elements." },
  take: {
    takes: "count",
    usage: "take N",
    description: "Keeps the first N elements. The run records how many were cut.",
  },
  first: { takes: "nothing", usage: "first", description: "The first element, or null." },
  concat: { takes: "selector", usage: "concat SELECTOR", description: "Appends another list." },
  count: { takes: "nothing", usage: "count", description: "The length of the list." },
  not: {
    takes: "nothing",
    usage: "not",
    description: "True for a false value and false for a true one. Null stays null.",
  },
  ...LATER_FILTERS,
} as const;

export type FilterName = keyof typeof FILTERS;
export type OperandForm = (typeof FILTERS)[FilterName]["takes"];

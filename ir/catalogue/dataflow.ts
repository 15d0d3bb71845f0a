import { type Explanation, FILES, fanout, objectSchema, REVIEW, single, TEST, workflow } from "./example.ts";

const afterTest = (prompt: string, keys = "") => workflow([TEST, single("explain", `"prompt": "${prompt}"`, keys)]);
const RATE = single("rate", `"prompt": "Rate the risk.",\n${objectSchema('"risk": { "enum": ["low", "high"] }')}`);
const CHECK = fanout("check", FILES, '"command": ["node", "--check", "{item}"], "writes": []');

export const DATAFLOW = {
  "reference-syntax": {
    title: "A reference does not parse",
    text: "A `{` directly followed by `args`, `item` or a phase's id begins a reference, which must parse up to its `}`.",
    example: afterTest("Explain these {test.result.lines | length} lines: {test.result.stderr}"),
    correction: ["length", "count"],
  },
  "ambiguous-braces": {
    title: "Braces could be a reference or text",
    text: "`${item}`, `{{item}}` and `{ item }` insert a value in other tools. Write `{item}` for the value, or put a backslash before the first brace for text.",
    example: workflow([fanout("review", FILES, '"prompt": "Review {{item}}."')]),
    correction: ["{{item}}", "{item}"],
  },
  "expected-reference": {
    title: "A key takes exactly one reference",
    text: "`when`, `until`, `require`, `apply`, `each` and `if` are one reference and nothing else. So are `over`, `max` and a call's `args` when they are strings.",
    example: afterTest("Explain the failure.", '"when": "{test.result.exitCode} != 0"'),
    correction: ["} != 0", " != 0}"],
  },
  "unknown-name": {
    title: "A reference begins with an unknown name",
    text: "Braces that hold a well-formed reference are never sent as text unasked, since that is how a renamed phase goes unnoticed. For text such as `/users/{id}`, put a backslash before the brace or use a raw line. A prompt gets one diagnostic for all its names that are near no known one, and `--fix` escapes them.",
    example: afterTest("Explain {tests.result.stderr}."),
    correction: ["{tests", "{test"],
  },
  "forward-reference": {
    title: "A phase reads itself or a later phase",
    text: "Phases run in order. Only `require` and `otherwise` read their own phase once it has ended. Inside its step, a repeat or a fan-out with `concurrency: 1` can read the results before the present one.",
    example: workflow([single("test", '"command": ["npm", "test"]', '"when": "{test.result.ok}"')]),
    correction: ['"when"', '"require"'],
  },
  "hidden-phase": {
    title: "A reference reads into a block",
    text: "A block gives one value, its `return`. Its phases can be read only inside it.",
    example: workflow([single("gate", `"return": "{test.result}", "phases": [\n${TEST.replace(/\n */, "\n  ")}]`)], {
      after: '"return": "{test.result.ok}"',
    }),
    correction: ["{test.result.ok}", "{gate.result.ok}"],
  },
  "item-out-of-scope": {
    title: "`item` is used outside a fan-out's step",
    text: "`over`, `when` and `require` are evaluated once for the whole phase, and a single phase has no item.",
    example: workflow([single("review", '"prompt": "Review {item}."')]),
    correction: ['"single"', `"fanout", "over": ${FILES}`],
  },
  "undeclared-argument": {
    title: "A reference reads a parameter that is not declared",
    text: "With `args.params`, only those parameters exist. Without it, each `{args.NAME}` declares one.",
    example: workflow([single("scan", '"prompt": "Scan {args.foldr}."')], {
      before: '"args": { "params": ["folder"] }',
    }),
    correction: ["foldr", "folder"],
  },
  "bare-phase": {
    title: "A reference names a phase but none of its fields",
    text: "A phase offers `results`, `completed`, `failures` and `changed`, a single phase also `result`, and a repeat `last` and `done`.",
    example: afterTest("Explain {test}."),
    correction: ["{test}", "{test.result}"],
  },
  "result-of-fanout": {
    title: "A reference reads the `result` of a fan-out",
    text: "A fan-out has `results`, with one entry for each item.",
    example: workflow([REVIEW], { after: '"return": "{review.result}"' }),
    correction: [".result", ".results"],
  },
  "unknown-field": {
    title: "A value has no such field",
    text: "An object with `properties` has only those fields, unless its schema sets `additionalProperties` or `patternProperties`. A field of any branch of a union may be read.",
    example: afterTest("Explain {test.result.sterr}."),
    correction: ["sterr", "stderr"],
  },
  "not-an-object": {
    title: "A field is read from a list, text or another plain value",
    text: "`[]` goes on with each element of a list. A step without a `schema` gives text, which has no fields.",
    example: workflow([CHECK], { after: '"return": "{check.results.stderr}"' }),
    correction: ["results.", "results[]."],
  },
  "not-a-list": {
    title: "Something that is no list is used as one",
    text: "`over`, `[]`, an index and most filters need a list. Null counts as the empty list.",
    example: workflow([
      TEST,
      fanout("explain", '"{test.result.stdout}"', '"prompt": "Explain {item}."', '"when": "{test.result.ok | not}"'),
    ]),
    correction: ["stdout", "lines"],
  },
  "not-a-number": {
    title: "A filter that takes numbers is given something else",
    text: "The path of `sum`, `mean`, `min` and `max` must lead to numbers. Nulls are left out.",
    example: workflow([CHECK], { after: '"return": "{check.results | max stderr}"' }),
    correction: ["stderr", "exitCode"],
  },
  "impossible-comparison": {
    title: "A value is compared with a literal that it can never be",
    text: "The test would come out the same in every run. Nothing is converted, so `'1'` is not `1`.",
    example: workflow([RATE], { after: `"return": "{rate.result.risk == 'High'}"` }),
    correction: ["High", "high"],
  },
  "boolean-list": {
    title: "A list of booleans is used as a condition",
    text: "A list is true when it holds anything but nulls, so `[false, false]` would be true. A test after `[]` also gives such a list.",
    example: workflow([CHECK.replace('"over"', '"require": "{check.results[].ok}", "over"')]),
    correction: ["results[].ok", "results | all ok"],
  },
  "conflicting-uses": {
    title: "No argument could fit all the uses of a parameter",
    text: "A parameter without a schema gets one from its uses, so they must agree.",
    example: workflow([fanout("review", '"{args.files}"', '"prompt": "Review {item} in {args.files.root}."')]),
    correction: ["files.root", "root"],
  },
  "call-arguments": {
    title: "A call's arguments do not fit the workflow",
    text: "Each required parameter needs an argument of its type, and there may be no others. In this example `summarise` takes `file`.",
    example: workflow([fanout("brief", FILES, '"workflow": "summarise", "args": { "files": "{item}" }')]),
    correction: ['"files"', '"file"'],
  },
  "invalid-votes": {
    title: "`votes.on` is no boolean or enum field",
    text: "Voters can agree only on a field with a fixed set of values.",
    example: workflow([
      single(
        "rate",
        `"prompt": "Rate the risk.", "votes": { "count": 3, "on": "risk" },\n${objectSchema('"risk": { "type": "string" }')}`,
      ),
    ]),
    correction: ['"type": "string"', '"enum": ["low", "high"]'],
  },
  "unlisted-values": {
    title: "The values of a model, role or level cannot be listed",
    text: "Every model and role is resolved before the first request. So a reference there must lead to literal items, an `enum` or an argument. The same holds for what a call passes to such a parameter.",
    example: workflow([
      single("size", '"prompt": "Which tier suits this task?", "schema": { "type": "string" }'),
      single("work", '"prompt": "Do the task.", "model": "{size.result}"'),
    ]),
    correction: ['"type": "string"', '"enum": ["small", "large"]'],
  },
  "braces-as-text": {
    title: "Braces that look like a reference are text",
    text: "A `shell` script is no template, and gets values through `env` and `stdin`. In a template, braces with an unknown name or in another tool's spelling are text if they use more than [the basic syntax](language.md#braces-that-are-text).",
    example: workflow([fanout("size", FILES, '"shell": "wc -l {item}", "writes": []')]),
    correction: ['{item}"', '\\"$FILE\\"", "env": { "FILE": "{item}" }'],
  },
  "unused-phase": {
    title: "Nothing reads a phase that changes nothing",
    text: "Children share no conversation, so the phase is paid for and its work is lost. The last phase is exempt.",
    example: workflow([
      single("study", '"prompt": "Study the parser."'),
      single("plan", '"prompt": "Plan a rewrite."'),
    ]),
    correction: ["a rewrite.", "a rewrite from {study.result}."],
  },
  "unused-item": {
    title: "A fan-out ignores its item",
    text: "Every item would get the same prompt, command or arguments. `summary` does not count. A list that only counts, such as `[1, 2, 3]`, asks for several samples and is not reported.",
    example: workflow([fanout("review", FILES, '"prompt": "Review the file."')]),
    correction: ["the file", "{item}"],
  },
  "text-condition": {
    title: "A condition rests on a child's free text",
    text: 'Any text that is not empty is true, "no" included, and a model seldom answers in exactly the words that a test expects.',
    example: workflow([single("judge", '"prompt": "Is the change safe?"', '"require": "{judge.result}"')]),
    correction: ['safe?"', 'safe?", "schema": { "type": "boolean" }'],
  },
  "ignored-exit-code": {
    title: "A `require` or `until` holds even when its command fails",
    text: "A command's result is an object, and so is true, whatever the exit code. The run would complete with the tests failing.",
    example: workflow([single("test", '"command": ["npm", "test"]', '"require": "{test.result}"')]),
    correction: ["{test.result}", "{test.result.ok}"],
  },
  "unread-exit-code": {
    title: "A command's output is read, and its exit code is not",
    text: "A command that crashes has a result too, with no output, and the run would complete with an empty answer. Reading `ok`, `exitCode` or `stderr` anywhere is enough, and so is a `require` on the command, or inserting or returning the whole result.",
    example: workflow([single("list", '"command": ["git", "ls-files"]')], { after: '"return": "{list.result.lines}"' }),
    correction: ['"single"', '"single", "require": "{list.result.ok}"'],
  },
} satisfies Record<string, Explanation>;

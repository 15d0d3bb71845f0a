import { type Explanation, FILES, fanout, objectSchema, repeat, single, workflow } from "./example.ts";

const ASK = '"prompt": "List the open TODOs."';
const asking = (keys: string) => workflow([single("scan", `${ASK}, ${keys}`)]);
const withSchema = (schema: string) => workflow([single("scan", `${ASK},\n${schema}`)]);
const NOTE = '"schemas": { "Note": { "type": "string" } }';

export const FORM = {
  "json-syntax": {
    title: "The file is not JSON",
    text: "Comments, trailing commas, a byte-order mark and CRLF are accepted. After a fault that leaves the structure in doubt, nothing else is reported until it is corrected.",
    example: workflow([single("scan", '"prompt": "Find uses of \\d+ in the code."')]),
    correction: ["\\d", "\\\\d"],
  },
  "limit-exceeded": {
    title: "The workflow is past a limit",
    text: "A file may have 16 MiB, 64 levels of nesting and 20,000 phases. A phase may have 100,000 items, and calls may go 8 deep. Its prompt files may come to 16 MiB, and a timeout to 500 hours.",
    example: workflow([fanout("scan", '"{args.files}"', '"prompt": "Scan {item}."')], {
      before:
        '"args": { "params": { "files": { "type": "array", "items": { "type": "string" }, "minItems": 200000 } } }',
    }),
    correction: ["200000", "1"],
  },
  "unknown-key": {
    title: "An object has a key that means nothing",
    text: "A key that was ignored would change the run without a word. Only the workflow's `args` takes keys of your own.",
    example: asking('"modle": "small"'),
    correction: ["modle", "model"],
  },
  "misplaced-key": {
    title: "A key belongs somewhere else",
    text: "The phase says when and how often a step runs, and the step says what is done and with what. Some keys go only with one kind of phase, or only with one form of step.",
    example: workflow([single("scan", ASK, '"tools": ["grep"]')]),
    correction: ['"tools": ["grep"],\n      "step": {', '\n      "step": { "tools": ["grep"],'],
  },
  "duplicate-key": {
    title: "A key or a parameter is given twice",
    text: "Other JSON readers keep one of the two and lose the other.",
    example: asking('"model": "small", "model": "large"'),
    correction: ['"model": "small", ', ""],
  },
  "missing-key": {
    title: "A required key is missing",
    text: "A workflow needs `name` and `phases`. A phase needs `id`, `kind` and `step`, a fan-out needs `over`, and a repeat `max`. A step needs `summary` and one key that gives it its form, such as `prompt`.",
    example: workflow([`{ "id": "scan", "kind": "single", "step": { ${ASK} } }`]),
    correction: ['"prompt"', '"summary": "Scan", "prompt"'],
  },
  "wrong-value": {
    title: "A key has a value that it does not take",
    text: "`ultra schema` prints what each key takes.",
    example: workflow([fanout("scan", FILES, '"prompt": "Scan {item}."', '"concurrency": "4"')]),
    correction: ['"4"', "4"],
  },
  "invalid-id": {
    title: "A phase's id cannot be used in references",
    text: "An id has ASCII letters, digits, `_` and `-`, and begins with a letter or `_`. `args` and `item` are taken.",
    example: workflow([single("first pass", ASK)]),
    correction: ["first pass", "first-pass"],
  },
  "duplicate-id": {
    title: "Two phases have one id",
    text: "References, agent ids and resumes all go by the id, so it is unique in the whole file, blocks included. The `as` of an `each` line differs from every id, and from the names around it.",
    example: workflow([single("scan", ASK), single("scan", '"prompt": "Rank {scan.result}."')]),
    correction: ['} },\n    { "id": "scan"', '} },\n    { "id": "rank"'],
  },
  "invalid-schema": {
    title: "A JSON Schema is malformed",
    text: "Drafts 7 and 2020-12 are understood. A `$ref` must lead to a part of its own schema, or to `#/schemas/NAME`, and a parameter's `default` must fit its schema or be null.",
    example: withSchema(objectSchema('"count": { "type": "int" }')),
    correction: ['"int"', '"integer"'],
  },
  "unknown-schema": {
    title: "A step names a schema that is not declared",
    text: "A `schema` that is a string is a key of the workflow's `schemas`.",
    example: workflow([single("scan", `${ASK}, "schema": "Notes"`)], { before: NOTE }),
    correction: ["Notes", "Note"],
  },
  "invalid-tool": {
    title: "A tool's name is misspelt, or is a pattern",
    text: "Pi would drop a misspelt tool without a word, and would read `*`, `+x` and `-x` as sets that include a shell.",
    example: asking('"tools": ["Read", "grep"]'),
    correction: ["Read", "read"],
  },
  "invalid-level": {
    title: "A model's suffix is no thinking level",
    text: "After a tier, or alone, `:level` takes `off`, `minimal`, `low`, `medium`, `high`, `xhigh`, `max` or `auto`.",
    example: asking('"model": "large:hihg"'),
    correction: ["hihg", "high"],
  },
  "unknown-role": {
    title: "A step names a role that does not exist",
    text: "The step would otherwise run without the role's instructions and limits. A project's own roles are used only once the project is trusted.",
    example: asking('"role": "explorer"'),
    correction: ["explorer", "explore"],
  },
  "broken-role": {
    title: "A role's file cannot be read",
    text: "Fix the file, or name another role. In this example the file of `auditor` has a mistake.",
    example: asking('"role": "auditor"'),
    correction: ["auditor", "explore"],
  },
  "read-only-role": {
    title: "A read-only role is given another tool",
    text: "A step with a read-only role, such as `explore`, may have only `read`, `grep`, `find` and `ls`.",
    example: asking('"role": "explore", "tools": ["read", "bash"]'),
    correction: [', "bash"', ""],
  },
  "unknown-workflow": {
    title: "A step calls a workflow that is not saved",
    text: "`ultra list` shows the saved workflows. In this example one is named `summarise`.",
    example: workflow([single("brief", '"workflow": "summarize", "args": { "file": "a.ts" }')]),
    correction: ["summarize", "summarise"],
  },
  "broken-workflow": {
    title: "A called workflow has an error",
    text: "Check the called workflow to see all of its errors. In this example `unfinished` is saved with no phases.",
    example: workflow([single("brief", '"workflow": "unfinished", "args": { "file": "a.ts" }')]),
    correction: ["unfinished", "summarise"],
  },
  "recursive-call": {
    title: "A workflow calls itself",
    text: "Without recursion, the most that a run can do is known before it starts. For rounds, use a `repeat` phase.",
    example: workflow([single("again", '"workflow": "example", "args": { "file": "a.ts" }')]),
    correction: ['"workflow": "example"', '"workflow": "summarise"'],
  },
  "unreadable-file": {
    title: "A `file` line names a file that cannot be used",
    text: "The file must be text, at or below the workflow's folder. An inline workflow, as in this example, has no folder.",
    example: workflow([single("review", '"prompt": [{ "file": "review.md" }]')]),
    correction: ['{ "file": "review.md" }', '"Review the last commit."'],
  },
  "invalid-rounds": {
    title: "A repeat's `max` is no number of rounds",
    text: "The most rounds must be known before the run. So `max` is a number, or one reference to an integer parameter, whose argument must then be from 1 to 100.",
    example: workflow([repeat("test", '"{args.tries}"', '"command": ["npm", "test"]', '"until": "{test.last.ok}"')], {
      before: '"args": { "params": { "tries": { "type": "string" } } }',
    }),
    correction: ['"string"', '"integer"'],
  },
  "invalid-cwd": {
    title: "`cwd` is outside the working directory",
    text: "A step works in the project, in a folder at or below the directory in which the run was started.",
    example: workflow([single("test", '"command": ["npm", "test"], "cwd": "../api"')]),
    correction: ["../api", "packages/api"],
  },
  "invalid-cache": {
    title: "A step that does more than read has `cache`",
    text: "An answer can be reused only if all that it depends on is known, which holds for the four read tools. The workflow's own `cache` passes over other steps.",
    example: workflow([single("audit", '"prompt": "Audit the licences.", "tools": ["read", "bash"], "cache": true')]),
    correction: ['"bash"', '"grep"'],
  },
  "invalid-draft": {
    title: "A `draft` cannot be an answer to its question",
    text: "A draft is a value of the step's `schema` that the person starts from, so an approval has none.",
    example: workflow([single("name", '"ask": "Name the release.", "schema": { "type": "string" }, "draft": 2')]),
    correction: ['"draft": 2', '"draft": "2.0"'],
  },
  "needless-otherwise": {
    title: "An `otherwise` can never be shown",
    text: "It is the message for a false `require`, for rounds that run out while nothing reads `done`, and for a refusal while nothing reads `approved`. It is no `else` for `when`.",
    example: workflow([single("test", '"command": ["npm", "test"]', '"otherwise": "The tests fail."')]),
    correction: ['"otherwise"', '"require": "{test.result.ok}", "otherwise"'],
  },
  "extension-tool": {
    title: "A tool is not built in",
    text: "The run is refused unless an extension provides the tool, and Ultra cannot confine what it writes. Where that is as intended, silence the warning.",
    example: asking('"tools": ["read", "web_search"]'),
    correction: ['"tools"', '/* ultra-ignore extension-tool */ "tools"'],
  },
  "misspelt-tier": {
    title: "A model's name is nearly a tier",
    text: "Anything but `small`, `medium` and `large` is matched against the names of models.",
    example: asking('"model": "smal"'),
    correction: ["smal", "small"],
  },
  "conflicting-level": {
    title: "A step gives two thinking levels",
    text: "`thinkingLevel` wins over a `:level` in `model`.",
    example: asking('"model": "large:high", "thinkingLevel": "low"'),
    correction: [":high", ""],
  },
  "unused-schema": {
    title: "A schema is never used",
    text: "Often the step that was meant to have it has none, and so gives free text.",
    example: workflow([single("scan", ASK)], { before: NOTE }),
    correction: ['TODOs."', 'TODOs.", "schema": "Note"'],
  },
  "unused-parameter": {
    title: "A parameter is never used",
    text: "A child sees only its prompt, so an argument that no reference reads has no effect.",
    example: workflow([single("scan", ASK)], { before: '"args": { "params": ["folder"] }' }),
    correction: ["TODOs.", "TODOs in {args.folder}."],
  },
  "undeclared-required": {
    title: "A schema requires a property that it does not describe",
    text: "The child would have to supply a field that it is told nothing about.",
    example: withSchema(
      '"schema": { "type": "object", "required": ["todo"],\n  "properties": { "todos": { "type": "array" } } }',
    ),
    correction: ['["todo"]', '["todos"]'],
  },
  "unknown-keyword": {
    title: "A schema has a keyword that JSON Schema does not",
    text: "Validators pass over such a keyword, so the schema accepts more than it seems to. Keywords that begin with `x-` are left alone.",
    example: withSchema('"schema": { "type": "array", "maxitems": 5 }'),
    correction: ["maxitems", "maxItems"],
  },
  "invalid-ignore": {
    title: "An `ultra-ignore` comment names no warning",
    text: "The comment takes the codes of warnings, with commas between them. An error cannot be silenced.",
    example: workflow([single("scan", ASK)], {
      before: `// ultra-ignore unused-shema\n  "description": "Lists TODOs"`,
    }),
    correction: ["shema", "schema"],
  },
} satisfies Record<string, Explanation>;

import { type Explanation, FILES, fanout, objectSchema, single, workflow } from "./example.ts";

const EDIT = '"prompt": "Tidy {item}.", "tools": ["read", "edit"]';
const tidy = (over: string, writes: string) => workflow([fanout("tidy", over, `${EDIT},\n"writes": ${writes}`)]);

const ATTEMPT = single(
  "attempt",
  '"prompt": "Fix the build.", "tools": ["read", "edit"]',
  '"isolation": "worktree", "delivery": "hold"',
);

export const WRITES = {
  "unisolated-writes": {
    title: "Items that run at the same time may write anything",
    text: "Two children that edit one file lose each other's work. This covers commands, calls, blocks and extensions' tools too. A step with only the read tools and `bash` is not reported: it is held to writing nothing.",
    example: workflow([fanout("tidy", FILES, EDIT)]),
    correction: ['"edit"]', '"edit"], "writes": ["{item}"]'],
  },
  "shared-write": {
    title: "Every item may write the same path",
    text: "In a concurrent fan-out without worktrees, each entry of `writes` must depend on `item`.",
    example: tidy(FILES, '["{item}", "CHANGELOG.md"]'),
    correction: [', "CHANGELOG.md"', ""],
  },
  "overlapping-writes": {
    title: "Two items may write the same file",
    text: "Paths are compared after they are normalised, and a folder covers what is below it. Items that are known only at run time and turn out to overlap run one after another.",
    example: tidy('["src", "./src/main.ts"]', '["{item}"]'),
    correction: ["./src/main.ts", "tests"],
  },
  "duplicate-item": {
    title: "A writing fan-out lists an item twice",
    text: "Both children would make the same change at the same time.",
    example: tidy('["a.ts", "b.ts", "a.ts"]', '["{item}"]'),
    correction: [', "a.ts"]', "]"],
  },
  "invalid-write-path": {
    title: "A step is allowed a path that no step may write",
    text: "An entry of `writes` is relative to the working directory and lies below it, outside `.git` and `.pi`.",
    example: tidy(FILES, '["../shared/{item}"]'),
    correction: ["../", ""],
  },
  "contradictory-writes": {
    title: "A step has an editing tool but may write nothing",
    text: "With `writes: []`, every use of `edit` or `write` would be refused.",
    example: tidy(FILES, "[]"),
    correction: ["[]", '["{item}"]'],
  },
  "writing-votes": {
    title: "A step with `votes` may write",
    text: "Each voter does the whole step, so each would make the change, and the others would see it.",
    example: workflow([
      single(
        "judge",
        `"prompt": "Do the tests pass?", "tools": ["read", "bash"],\n"votes": { "count": 3, "on": "pass" },\n${objectSchema('"pass": { "type": "boolean" }')}`,
      ),
    ]),
    correction: ['"bash"]', '"bash"], "writes": []'],
  },
  "invalid-delivery": {
    title: "`delivery` or `resolve` has no patch to act on",
    text: "Both go with worktrees. `resolve` needs patches that are applied, by its phase or by an `apply` step, and its model and role are written out.",
    example: workflow([ATTEMPT.replace('"isolation": "worktree", ', "")], {
      after: '"return": "{attempt.completed[].patch}"',
    }),
    correction: ['"delivery"', '"isolation": "worktree", "delivery"'],
  },
  "not-a-patch": {
    title: "`apply` is given something other than a patch",
    text: "Only a phase with a `delivery` of `hold` or `branch` makes patches. A model's answer or an argument is never one, whatever its shape.",
    example: workflow([ATTEMPT, single("land", '"apply": "{attempt.completed}"')]),
    correction: ["completed}", "completed[].patch}"],
  },
  "needless-isolation": {
    title: "A step that cannot write is told what it may write",
    text: "`writes` and `writeIsolation` give no tool. The default tools only read.",
    example: workflow([fanout("tidy", FILES, '"prompt": "Tidy {item}.", "writes": ["{item}"]')]),
    correction: ['"writes"', '"tools": ["read", "edit"], "writes"'],
  },
  "unread-patches": {
    title: "Nothing reads the patches that a phase holds",
    text: "The work is paid for, and reaches neither the project nor the result.",
    example: workflow([ATTEMPT], { after: '"return": "{attempt.result}"' }),
    correction: ["{attempt.result}", "{attempt.completed[].patch}"],
  },
} satisfies Record<string, Explanation>;

export const COMMANDS = {
  "program-injection": {
    title: "A reference names a command's program",
    text: "An argument or a model's answer would choose what is run.",
    example: workflow([single("test", '"command": ["{args.runner}", "test"]')]),
    correction: ["{args.runner}", "npm"],
  },
  "script-injection": {
    title: "A reference is inserted into a script",
    text: "A value in the script of `sh -c`, `node -e`, `python -c` and their like is run as code, whatever quotes are around it. As an argument of its own it stays data. A `shell` may be one reference only to a text parameter, which no caller may fill from a result.",
    example: workflow([single("count", '"command": ["sh", "-c", "grep -c TODO {args.file}"]')]),
    correction: ['{args.file}"', '-- \\"$1\\"", "sh", "{args.file}"'],
  },
  "invalid-env": {
    title: "A key of `env` cannot name a variable",
    text: "Names are literal, and only the values are templates.",
    example: workflow([single("test", '"command": ["npm", "test"], "env": { "NODE-ENV": "test" }')]),
    correction: ["NODE-ENV", "NODE_ENV"],
  },
  "command-line": {
    title: "A command's program looks like a command line",
    text: "The first entry is looked up as one name, spaces and all, so the run would find no such program.",
    example: workflow([single("test", '"command": ["npm test"]')]),
    correction: ["npm test", 'npm", "test'],
  },
} satisfies Record<string, Explanation>;

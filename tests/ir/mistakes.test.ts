import { expect, test } from "vitest";
import { compile } from "../../ir/compile.ts";
import { applyFix, rendered } from "./support.ts";

const CLEAN = `{
  "name": "audit",
  "args": { "params": ["focus"] },
  "schemas": {
    "Bugs": { "type": "object", "required": ["bugs"], "properties": {
      "bugs": { "type": "array", "items": { "$ref": "#/schemas/Bug" } } } },
    "Bug": { "type": "object", "properties": {
      "file": { "type": "string" }, "level": { "enum": ["low", "high"] },
      "line": { "type": "integer" } } }
  },
  "phases": [
    { "id": "list", "kind": "single",
      "step": { "summary": "List", "command": ["git", "ls-files"] },
      "require": "{list.result.ok}" },
    { "id": "review", "kind": "fanout", "over": "{list.result.lines}",
      "step": { "summary": "Review", "schema": "Bugs",
        "prompt": "Prüfe 😀 \\"{item}\\"\\nfor {args.focus}." } },
    { "id": "fix", "kind": "fanout", "concurrency": 1,
      "over": "{review.results[].bugs[] | where level == 'high'}",
      "step": { "summary": "Fix", "prompt": "Fix {item.file}.",
        "tools": ["read", "edit"] } }
  ],
  "report": "{review.failures}"
}
`;

/** Each is one slip of an author's: what was right, and what was typed. */
const MISTAKES = [
  ['"audit",', '"audit"'],
  ['"audit"', "'audit'"],
  ['"name"', "name"],
  ['"name": ', '"name":\u00a0'],
  ["{\n", "```json\n{\n"],
  ['"Fix {item.file}."', '"Fix "it"."'],
  ['"Fix {item.file}.",', '"Fix {item.file}.'],
  ["Fix {item.file}", "Fix\t{item.file}"],
  ["Fix {item.file}", "Fix {item.file} \\{id}"],
  ['"ls-files"] },', '"ls-files" },'],
  ['focus}." } },', 'focus}." },'],
  ['failures}"\n}', 'failures}"'],
  ['failures}"\n}', 'failures}"\n}}'],
  ['"concurrency": 1', '"concurrency": 1e999'],
  ['"phases"', '"steps"'],
  ['"schemas": {', '"schema": {'],
  ['"args": { "params": ["focus"] }', '"params": ["focus"]'],
  ['["focus"]', '["focus", "focus"]'],
  ['["focus"]', '{ "focus": "string" }'],
  ['"id": "list"', '"name": "list"'],
  ['"id": "fix", ', ""],
  ['"id": "fix"', '"id": "args"'],
  ['"kind": "single"', '"kind": "singel"'],
  ['"kind": "single",', '"kind": "single", "timeout": "60s",'],
  ['"kind": "single",', '"kind": "single", "concurrency": 2,'],
  ['"kind": "single",', '"kind": "single", "dependsOn": [],'],
  ['"review", "kind": "fanout"', '"review", "kind": "single"'],
  [' "over": "{list.result.lines}",', ""],
  ['"over": "{list.result.lines}",\n      "step": {', '\n      "step": { "over": "{list.result.lines}",'],
  [
    '"step": { "summary": "List", "command": ["git", "ls-files"] }',
    '"summary": "List", "command": ["git", "ls-files"]',
  ],
  ['["git", "ls-files"]', '"git ls-files"'],
  ['"ls-files"]', '"ls-files"], "model": "small"'],
  ['"summary": "Fix",', '"summary": "Fix", "command": ["make"],'],
  ['"prompt": "Fix', '"promt": "Fix'],
  ['"prompt": "Fix {item.file}.",', ""],
  ['["read", "edit"]', '"edit"'],
  ['["read", "edit"]', '["read", "eidt"]'],
  ['["read", "edit"]', '["+edit"]'],
  ['"concurrency": 1', '"concurrency": 0'],
  [' "concurrency": 1,', ""],
  ['"#/schemas/Bug"', '"Bug"'],
  ['"#/schemas/Bug"', '"#/$defs/Bug"'],
  ['"required": ["bugs"]', '"requried": ["bugs"]'],
  ['{ "type": "integer" }', '"integer"'],
  ["{list.result.lines}", "list.result.lines"],
  ["{list.result.lines}", "{list.result}"],
  ["{list.result.lines}", "{list.lines}"],
  ["{list.result.lines}", "{list.results.lines}"],
  ["{list.result.lines}", "{fix.results}"],
  ["{list.result.ok}", "{list.result.ok == 'true'}"],
  ["{list.result.ok}", "{list.result.lines.size > 0}"],
  ["{list.result.ok}", "{list.result.lines | take 2 == 0}"],
  ["{list.result.ok}", "{list.result.exitCode} == 0"],
  ["{list.result.ok}", "!{list.result.ok}"],
  ["review.results[].bugs[] | where level == 'high'", "review.results[].bugs"],
  ["{list.result.ok}", "{list.result.ok && list.result.lines}"],
  ["{list.result.ok}", "{list.result.exitCode = 0}"],
  ["{list.result.ok}", "{list.result.exitCode == list.result.stdout}"],
  ["{args.focus}", "{focus}"],
  ["{args.focus}", "{arg.focus}"],
  ["{args.focus}", "${args.focus}"],
  ["{args.focus}", "{args.focus"],
  ["{args.focus}.", "{args.focus} in /users/{id}."],
  ["{review.results[]", "{reveiw.results[]"],
  ["{review.results[]", "{inspect.results[]"],
  ["review.results[].bugs", "review.result.bugs"],
  ["review.results[].bugs", "review.results.0.bugs"],
  ["review.results[].bugs", "review.results[-1].bugs"],
  ["review.results[].bugs", "review.completed[].bugs"],
  ["bugs[] |", "bugs |"],
  ["where level", "where .level"],
  ["where level", "where item.level"],
  ["== 'high'", "== high"],
  ["== 'high'", "== 'high"],
  ["== 'high'", "in ['high', 'critical']"],
  ["== 'high'", "== 'high' | sort line descending"],
  ["== 'high'", "== 'high' | chunk 0"],
  ["{item.file}", "{file}"],
  ["{item.file}", "{item.path}"],
  ["{item.file}", "{item.line + 1}"],
  ["{review.failures}", "{review.failures | where code == 'timedout'}"],
  ["{review.failures}", "{review.errors}"],
  ["{review.failures}", "{review.failures} {item}"],
];

const make = ([right, typed]) => CLEAN.replace(right, () => typed);

test("the workflow is clean without them", () => {
  expect(compile(CLEAN).diagnostics).toEqual([]);
});

test.each(MISTAKES)("%j typed as %j gives one diagnostic, and a lone fix leaves none", (...mistake) => {
  const text = make(mistake);
  const { diagnostics } = compile(text);
  expect(diagnostics.map(({ message }) => message)).toEqual([expect.any(String)]);
  const { fixes = [] } = diagnostics[0];
  if (fixes.length === 1) expect(compile(applyFix(text, fixes[0])).diagnostics).toEqual([]);
});

test("this is what their authors read", async () => {
  await expect(`${MISTAKES.map((mistake) => rendered(make(mistake))).join("\n\n")}\n`).toMatchFileSnapshot(
    "mistakes.txt",
  );
});

test("mistakes of every family are reported in one pass, in the order of the text", () => {
  const text = [
    ['"audit",', '"audit"'],
    ['"ls-files"', '"{args.focs}"'],
    ['"schema": "Bugs"', '"schema": "Bugs", "modle": "small"'],
    [' "concurrency": 1,', ""],
    ["{item.file}", "{item.fiel}"],
    ["{review.failures}", "{fix.results}"],
  ].reduce((result, [right, typed]) => result.replace(right, typed), CLEAN);
  expect(compile(text).diagnostics.map(({ code }) => code)).toEqual([
    "json-syntax",
    "undeclared-argument",
    "unknown-key",
    "unread-failures",
    "unknown-field",
    "unisolated-writes",
  ]);
});

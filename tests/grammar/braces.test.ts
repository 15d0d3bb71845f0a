import { expect, test } from "vitest";
import { printReference } from "../../grammar/reference.ts";
import { parseTemplate } from "../../grammar/template.ts";

function reading(text) {
  const parts = parseTemplate(
    text,
    (name) => name === "build",
    (index) => index,
  );
  return parts
    .map((part) => {
      if (typeof part === "string") return part;
      const { reference, foreignSyntax } = part;
      return `⟦${foreignSyntax ? "foreign " : ""}${reference.fault ? "fault" : printReference(reference).slice(1, -1)}⟧`;
    })
    .join("");
}

test.each([
  '{"retries": 3, "tags": {}}',
  "*.{ts,tsx} and {item,items}.ts",
  "import { readFile } from 'node:fs'; import { build } from 'esbuild'",
  "const { item, args } = props; f({item: 1, b}); g({args , c})",
  "^\\d{4}-\\d{2,}\\p{Lu}\\P{L} and a\\{2\\}",
  'echo "${HOME}" "${args[@]}" "${item:-none}" "${#args}" "${build%.o}"',
  "curl -w '%{time_total}'; git rev-parse HEAD^{tree} @{upstream} stash@{0}; \"#{name}\"",
  "Hello {{user}} and {{ user.name }} and ${{ secrets.TOKEN }}",
  "if (ok) {\n  item\n}",
  "function f() {return item}",
  "find . -exec rm {} \\; and awk '{print $1}'",
  "{items,} {itemé} {1..5} {-x} }{ {",
])("%s is text", (text) => {
  expect(reading(text)).toBe(text);
});

test.each([
  ["Read {item}.", "Read ⟦item⟧."],
  ['{"file":{item.file}}', '{"file":⟦item.file⟧}'],
  ["issue #{item} by @{args.user}, HEAD^{item}", "issue #⟦item⟧ by @⟦args.user⟧, HEAD^⟦item⟧"],
  ["{item}{build.result}", "⟦item⟧⟦build.result⟧"],
  ["{item | where a == '}'} end", "⟦item | where a == '}'⟧ end"],
  ["/users/{id} and {biuld.results}", "/users/⟦id⟧ and ⟦biuld.results⟧"],
  ["{item + 1} then {item}", "⟦fault⟧ then ⟦item⟧"],
  ["{build.results {item}", "⟦fault⟧⟦item⟧"],
  ["{{item}} { item } ${build}", "⟦foreign item⟧ ⟦foreign item⟧ $⟦foreign build⟧"],
  ["{{ build.result }}", "⟦foreign build.result⟧"],
  ["\\{item} \\{id\\} \\{item + 1\\} \\{item", "{item} {id} {item + 1} {item"],
  ["$\\{item} \\{{item}} \\{{item}\\} \\{ item \\}", "${item} {{item}} {{item}} { item }"],
  ["C:\\temp\\\\{item} \\n {item}\\", "C:\\temp\\{item} \\n ⟦item⟧\\"],
])("%s is read as %s", (text, expected) => {
  expect(reading(text)).toBe(expected);
});

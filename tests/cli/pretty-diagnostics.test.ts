import * as fc from "fast-check";
import { expect, test } from "vitest";
import { prettyDiagnostics } from "../../src/render/diagnostics.ts";
import { findingsOf, githubAnnotation } from "../../src/render/diagnostics-formats.ts";
import { displayWidth } from "../../src/render/terminal.ts";

const spanOf = (text, part) => ({ start: text.indexOf(part), end: text.indexOf(part) + part.length });

function checked(text, part, more = {}) {
  const diagnostic = { code: "a-code", severity: "error", message: "Wrong.", span: spanOf(text, part), ...more };
  return { file: "a.json", text, diagnostics: [diagnostic] };
}

test("a diagnostic shows its place, the related place, help and the fix", () => {
  const text = `{\n  "id": "review",${"\n".repeat(8)}  "over": "{revew.results}"\n}`;
  const more = {
    help: "Did you mean `review`?\nPhases are named by their ids.",
    related: [{ span: spanOf(text, '"review"'), message: "declared here" }],
    fixes: [{ title: "Use `review`", edits: [{ ...spanOf(text, "revew"), text: "review" }] }],
  };
  expect(`\n${prettyDiagnostics(checked(text, "revew", more))}`).toBe(`
error[a-code]: Wrong.
  --> a.json:10:13
   |
 2 |   "id": "review",
   |         -------- declared here
...
10 |   "over": "{revew.results}"
   |             ^^^^^
   = help: Did you mean \`review\`?
           Phases are named by their ids.
   = fix: Use \`review\`
10 |   "over": "{review.results}"
   |             ~~~~~~`);
});

test("the marks lie under the exact characters, whatever comes before them", async () => {
  const noise = fc.array(
    fc.constantFrom("a", "\t", "界", "😀", "e\u0301", "\x1b[31m", "\u202e", "\r\n", "x".repeat(90)),
  );
  const aligned = fc.property(noise, noise, fc.constantFrom("", "\uFEFF"), (before, after, mark) => {
    const text = `${mark}${before.join("")}<界😀>${after.join("")}`;
    const [source, marks] = prettyDiagnostics(checked(text, "<界😀>")).split("\n").slice(3);
    expect(marks.indexOf("^")).toBe(displayWidth(source.slice(0, source.indexOf("<"))));
    expect(marks).toMatch(/ \^{6}$/);
    expect(source).not.toMatch(/[\p{Cc}\p{Cs}\u202e\uFEFF]/u);
  });
  await fc.assert(aligned, { seed: 1, numRuns: 300 });
});

test("a very long line is shown only around the mark", () => {
  const text = `${"a".repeat(1e6)}HERE${"b".repeat(1e6)}`;
  const [, place, , source] = prettyDiagnostics(checked(text, "HERE")).split("\n");
  expect(place).toBe(" --> a.json:1:1000001");
  expect(source).toMatch(/^1 \| …a{40}HEREb{56}…$/);
});

test("the end of the text, and a span of several lines, are marked too", () => {
  expect(prettyDiagnostics(checked("[1,", "", { span: { start: 3, end: 3 } }))).toMatch(/1 \| \[1,\n {2}\| {4}\^$/);
  expect(prettyDiagnostics(checked("x {\n}", "{\n}"))).toMatch(/1 \| x \{\n {2}\| {3}\^$/);
});

test.each(["\n", "\r\n", "\r"])("lines end at %j, and a byte-order mark takes no column", (end) => {
  const text = `\uFEFFa${end}😀 bad${end}`;
  expect(findingsOf(checked(text, "a"))).toMatchObject([{ line: 1, column: 1, endLine: 1, endColumn: 2 }]);
  expect(findingsOf(checked(text, "bad"))).toMatchObject([{ line: 2, column: 4, endLine: 2, endColumn: 7 }]);
});

test("a file's name or a message cannot start another GitHub command", () => {
  const [finding] = findingsOf({
    ...checked("bad", "bad", { message: "100%\n::stop-commands::x" }),
    file: "a,b:c.json",
  });
  expect(githubAnnotation(finding)).toBe(
    "::error file=a%2Cb%3Ac.json,line=1,endLine=1,col=1,endColumn=3,title=a-code::100%25%0A::stop-commands::x",
  );
});

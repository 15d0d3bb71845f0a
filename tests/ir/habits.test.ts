import { expect, test } from "vitest";
import { compile } from "../../ir/compile.ts";
import { validate } from "../../ir/evaluation/validate.ts";
import { applyFix, fanout, findings, list, number, object, planOf, single, string, workflow } from "./support.ts";

const row = object({ n: number, s: string });
const ARGS = {
  args: { params: { v: object({ rows: list(row), more: list(row), tags: list(string), n: number, s: string }) } },
};
const fixesOf = (text) => compile(text).diagnostics.flatMap(({ fixes = [] }) => fixes);

test.each([
  ["{v.s} == 'bug'", "{v.s == 'bug'}"],
  ["{v.n} >= {v.rows.length}", "{v.n >= v.rows.length}"],
  ["{v.rows} | count", "{v.rows | count}"],
  ["!{v.s}", "{v.s | not}"],
  ["{!v.s}", "{v.s | not}"],
  ["{v.rows + v.more}", "{v.rows | concat v.more}"],
  ["{v.rows | concat(v.more)}", "{v.rows | concat v.more}"],
  ["{v.rows.concat(v.more)}", "{v.rows | concat v.more}"],
  ["{v.rows.filter(r => r.n > 1).map((r) => r.s)}", "{v.rows | where n > 1 | pick s}"],
  ['{v.tags.join(" + ")}', "{v.tags | join ' + '}"],
  ["{v.tags.includes('a')}", "{v.tags | any . == 'a'}"],
  ["{v.rows[*].s}", "{v.rows[].s}"],
  ["{v.rows.0?.s}", "{v.rows[0].s}"],
  ["{v.rows[-1]}", "{v.rows | last}"],
  ["{v.rows[:3]}", "{v.rows | take 3}"],
  ["{v.rows | take: 3}", "{v.rows | take 3}"],
  ["{v.s ?? 'none'}", "{v.s | else 'none'}"],
  ["{len(v.rows) > 2}", "{v.rows.length > 2}"],
  ["{v.rows[].n | max}", "{v.rows[].n | max .}"],
  ["{v.n + 1}", undefined],
  ["{v.n + v.n}", undefined],
  ["!{v.n} == 1", undefined],
])("%s is fixed to %s", (written, meant) => {
  const withWhen = (when) => workflow([single("a", "{args.v}", { when: when.replaceAll("v.", "args.v.") })], ARGS);
  const text = withWhen(written);
  expect(compile(text).plan).toBeUndefined();
  expect(fixesOf(text).map((fix) => applyFix(text, fix))).toEqual(meant ? [withWhen(meant)] : []);
});

test("a field of an item that is a list is fixed in `over`", () => {
  const written = (over) =>
    workflow([fanout("a", over, "{item.s}")], { args: { params: { v: list(object({ rows: list(row) })) } } });
  const text = written("{args.v[].rows}");
  expect(fixesOf(text).map((fix) => applyFix(text, fix))).toEqual([written("{args.v[].rows[]}")]);
});

test("a prompt's placeholders are one diagnostic, whose fix keeps the text as it was", () => {
  const lines = ["Save notes/{topic}.md", 'print(f"{total} of {total}")', "{title}", "{a | concat b}!"];
  const text = workflow([single("first", { prompt: lines })]);
  const { diagnostics } = compile(text);
  expect(diagnostics).toMatchObject([{ code: "unknown-name", help: expect.stringContaining("raw") }]);
  expect(planOf(applyFix(text, diagnostics[0].fixes[0])).phases[0].step.prompt).toEqual([lines.join("\n")]);
});

test("braces near a known name, or with a format, are not escaped unasked", () => {
  const counts = (prompt) =>
    compile(workflow([fanout("a", [{ n: 1 }], prompt)])).diagnostics.map(({ fixes }) => fixes?.length);
  expect([
    counts("Do {itme}."),
    counts("Do {n}."),
    counts("Do {index}."),
    counts("Do {item.n:.2f}."),
    counts("{item.n: x for x in y}"),
  ]).toEqual([[2], [2], [2], [undefined], [1]]);
});

test.each([
  "{names | join ', '}",
  "{{ item | last }}",
  "${item == other}",
  "{a not in b}",
  "\\{a | sum b}",
  "{a | count > 1}",
])("%s is still text, as it was before the language had that syntax", (braces) => {
  expect(planOf(workflow([fanout("p", [1], braces)])).phases[0].step.prompt).toEqual([braces]);
});

test.each([
  ["^\\w+\\-\\d+$", "ab-1", "ab1"],
  ["^[\\w-.]+$", "a-b.c", "a b"],
  ["^\\p{Lu}\\_\\#$", "É_#", "p{Lu}_#"],
  ["\\A(?P<word>[a-z]+)=(?P=word)\\Z", "a=a", "Aa=aZ"],
])("the pattern %s takes %j and not %j", (pattern, good, bad) => {
  const schema = object({ pattern: { type: "string", pattern } });
  expect(findings(workflow([single("a", { prompt: "Go", schema })]))).toEqual([]);
  expect([good, bad].map((text) => validate(schema, { pattern: text }).length)).toEqual([0, 1]);
});

test("a pattern that would backtrack for hours is given up", () => {
  expect(validate({ type: "string", pattern: "^(\\w+\\s?)*$" }, `${"word".repeat(20)}.`)).toEqual([
    expect.stringContaining("takes too long"),
  ]);
});

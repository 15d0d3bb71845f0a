import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { SHAPES } from "../../grammar/schema.ts";
import { FILTERS, PHASE_FIELDS } from "../../grammar/vocabulary.ts";
import { compile } from "../../ir/compile.ts";
import { evaluateValue } from "../../ir/evaluation/evaluate.ts";
import { fanout, planOf, single, workflow } from "./support.ts";

const MANUAL = readFileSync(new URL("../../docs/language.md", import.meta.url), "utf8");

const blocks = (language) =>
  [...MANUAL.matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, "gms"))].map(([, text]) => text);
const codeIn = (text) => [...text.matchAll(/`([^`]+)`/g)].map(([, code]) => code.replaceAll("\\|", "|"));
const rows = (text) => text.match(/^\| .* \|$/gm).map((row) => row.slice(2, -2).split(" | "));

test.each(blocks("jsonc"))("workflow %# has no diagnostic", (text) => {
  expect(compile(text).diagnostics).toEqual([]);
});

const EVALUATED = rows(MANUAL).flatMap((cells) => {
  const at = cells.findIndex((cell) => cell.startsWith("`{args.bugs"));
  return at < 0 ? [] : [codeIn(cells[at] + cells[at + 1])];
});

test.each(EVALUATED)("%s is %s", (reference, value) => {
  const plan = planOf(workflow([single("a", "Go")], { args: { params: { bugs: true } }, return: reference }));
  expect(JSON.stringify(evaluateValue(plan.return, () => JSON.parse(blocks("json")[0])))).toBe(value);
});

const BRACES = rows(MANUAL.split("### Braces")[1].split("\n## ")[0]).flatMap(([typed, outcome]) =>
  codeIn(typed).map((text) => [text, outcome]),
);

test.each(BRACES)("%s is %s", (text, outcome) => {
  const { plan, diagnostics } = compile(workflow([fanout("compare", [1], { summary: text, prompt: "{item}" })]));
  const summary = plan?.phases[0].step.summary;
  expect(diagnostics.map(({ code }) => code)).toEqual(codeIn(outcome));
  if (outcome === "text") expect(summary).toEqual([text]);
  if (outcome.startsWith("text,")) expect(summary).toEqual([text.replaceAll("\\", "")]);
  if (outcome === "a reference") expect(summary).toContainEqual(expect.objectContaining({ root: "item" }));
});

test("every key, field and filter has a row", () => {
  const keys = Object.values(SHAPES).flatMap(({ properties }) => Object.keys(properties));
  const wanted = [...keys, ...Object.keys(PHASE_FIELDS), ...Object.values(FILTERS).map(({ usage }) => usage)];
  const documented = rows(MANUAL).flatMap(([first]) => codeIn(first));
  expect(wanted.filter((name) => !documented.includes(name))).toEqual(["summary"]);
});

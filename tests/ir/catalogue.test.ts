import { describe, expect, test } from "vitest";
import { EXAMPLE_LIBRARY } from "../../ir/catalogue/example.ts";
import { CATALOGUE, explain } from "../../ir/catalogue/index.ts";
import { CHECKS } from "../../ir/checks/index.ts";
import { compile } from "../../ir/compile.ts";
import { SEVERITIES } from "../../ir/diagnostics/codes.ts";
import { prettyDiagnostics } from "../../src/render/diagnostics.ts";
import { applyFix } from "./support.ts";

const codesOf = (text) => compile(text, EXAMPLE_LIBRARY).diagnostics.map(({ code }) => code);

test("every code has an entry, and nothing else has", () => {
  expect(Object.keys(CATALOGUE)).toEqual(Object.keys(SEVERITIES));
  expect(explain("constructor")).toBeUndefined();
});

describe.each(Object.entries(CATALOGUE))("%s", (code, { example, correction, severity }) => {
  test("is the one diagnostic of its example, which compiles only if it is a warning", () => {
    expect(codesOf(example)).toEqual([code]);
    expect(compile(example, EXAMPLE_LIBRARY).plan !== undefined).toBe(severity === "warning");
  });

  test("is gone after the correction that the manual shows, and after a fix that is the only one", () => {
    const corrected = example.replace(correction[0], () => correction[1]);
    expect(codesOf(corrected)).toEqual([]);
    expect(corrected.split("\n")).toHaveLength(example.split("\n").length);
    const [{ fixes = [] }] = compile(example, EXAMPLE_LIBRARY).diagnostics;
    if (fixes.length === 1) expect(codesOf(applyFix(example, fixes[0]))).toEqual([]);
  });
});

const INTRODUCTION = `# Checks

\`ultra check\` reports every problem in one pass, before anything is spent. An error means that the workflow is certainly
wrong, and it cannot run. A warning fails only \`--strict\`, and [a comment can silence it](language.md#silencing-a-warning).

Each section has an example, what the checker says about it, and a change that fixes it. \`ultra explain CODE\` prints the
same section. The page is generated from \`ir/catalogue/\` by \`npx vitest run tests/ir/catalogue.test.ts --update\`.`;

test("docs/checks.md holds each entry with the checker's own output", async () => {
  const families = Object.entries(Object.groupBy(Object.keys(CATALOGUE), (code) => CATALOGUE[code].family));
  const links = (codes, severity) =>
    codes.flatMap((code) => (SEVERITIES[code] === severity ? `[${code}](#${code})` : [])).join(", ");
  const rows = families.map(
    ([family, codes]) => `| ${family} | ${links(codes, "error")} | ${links(codes, "warning")} |`,
  );
  const sections = families.flatMap(([family, codes]) => [
    `## ${family}`,
    ...codes.map((code) => explain(code, prettyDiagnostics)),
  ]);
  const table = ["| Family | Errors | Warnings |", "|---|---|---|", ...rows].join("\n");
  await expect(`${[INTRODUCTION, table, ...sections].join("\n\n")}\n`).toMatchFileSnapshot("../../docs/checks.md");
});

test("the checks find the same in any order", () => {
  const all = () => Object.values(CATALOGUE).map(({ example }) => codesOf(example));
  const forwards = all();
  CHECKS.reverse();
  const backwards = all();
  CHECKS.reverse();
  expect(backwards).toEqual(forwards);
});

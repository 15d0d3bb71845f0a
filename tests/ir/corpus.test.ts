import { readdirSync, readFileSync } from "node:fs";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { analyse, declarationsOf } from "../../ir/analyse.ts";
import { compile } from "../../ir/compile.ts";

const CORPUS = ["fixtures/", "../../src/workflows/"].flatMap((folder) => {
  const url = new URL(folder, import.meta.url);
  const workflows = readdirSync(url).filter((name) => !name.endsWith(".ultra-test.json"));
  return workflows.map((name) => [name, readFileSync(new URL(name, url), "utf8")]);
});

describe.each(CORPUS)("%s", (_, text) => {
  const { plan, diagnostics } = compile(text);

  test("has no diagnostic, and a plan that is plain JSON", () => {
    expect(diagnostics).toEqual([]);
    expect(JSON.parse(JSON.stringify(plan))).toStrictEqual(plan);
  });

  test("has the same plan however it is saved, and another hash when it is changed", () => {
    const saved = `\uFEFF/* a note */\r\n${text.replaceAll("\n  ", "\n\t").replaceAll("\n", "\r\n")}`;
    expect(compile(saved).plan).toEqual(plan);
    expect(compile(text.replace('"summary": "', '"summary": "!')).plan.hash).not.toBe(plan.hash);
  });

  test("can be damaged anywhere without a crash, a span outside the text, or a plan despite an error", async () => {
    const scrap = fc.constantFrom("", "", ...'{}[]",:\\.|\n$', "null", "{item", '"#"', "/*", "😀");
    const damage = fc.tuple(fc.noBias(fc.nat(text.length)), fc.constantFrom(0, 1, 1, 4, 40, text.length), scrap);
    const property = fc.property(fc.array(damage, { minLength: 1, maxLength: 3 }), (edits) => {
      const broken = edits.reduce(
        (result, [at, cut, added]) => result.slice(0, at) + added + result.slice(at + cut),
        text,
      );
      const compiled = compile(broken);
      const analysis = analyse(broken);
      expect(analysis.diagnostics).toEqual(compiled.diagnostics);
      expect(compiled.plan === undefined).toBe(compiled.diagnostics.some(({ severity }) => severity === "error"));
      const spans = [
        ...compiled.diagnostics.flatMap(({ span, related = [], fixes = [] }) => [
          span,
          ...related.map((place) => place.span),
          ...fixes.flatMap(({ edits }) => edits),
        ]),
        ...declarationsOf(analysis.workflow).flatMap(({ mentions }) => mentions),
      ];
      expect(spans.filter(({ start, end }) => !(start >= 0 && start <= end && end <= broken.length))).toEqual([]);
    });
    await fc.assert(property, { seed: 1, numRuns: Number(process.env.RUNS ?? 80) });
  });
});

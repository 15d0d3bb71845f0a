import * as fc from "fast-check";
import picomatch from "picomatch";
import { describe, expect, test } from "vitest";
import { toPattern } from "../../ir/writes/entries.ts";
import { earlierOverlaps } from "../../ir/writes/overlaps.ts";
import { covers, overlaps } from "../../ir/writes/write-set.ts";

const value = (inserted) => ({ inserted });
const glob = (text) => toPattern([text]);

describe("an entry", () => {
  test.each([
    [["./src//a.ts"], { glob: "src/a.ts", base: "src/a.ts", literal: true }],
    [["src/**"], { glob: "src", base: "src", literal: true }],
    [["**"], { glob: "**", base: "", literal: false }],
    [["app/[id]/*.tsx"], { glob: "app/[id]/*.tsx", base: "app/[id]", literal: false }],
    [["src/{a,b/}"], { glob: "{src/a,src/b}", base: "src", literal: false }],
    [["a\\*"], { glob: "a\\*", base: "a*", literal: true }],
    [[value("docs/../a.md")], { glob: "a.md", base: "a.md", literal: true }],
    [["out/", value(7), ".md"], { glob: "out/7.md", base: "out/7.md", literal: true }],
    [[value("."), "/a.md"], { glob: "a.md", base: "a.md", literal: true }],
    [["out", value("")], { glob: "out", base: "out", literal: true }],
    [[value("/project/a.md")], { glob: "a.md", base: "a.md", literal: true }],
    [[".github/a..b"], { glob: ".github/a..b", base: ".github/a..b", literal: true }],
  ])("%j is normalised", (entry, pattern) => expect(toPattern(entry, "/project")).toEqual(pattern));

  test.each([
    [[""], "is empty"],
    [[value("")], "is empty"],
    [["src/", value("."), ".", value("")], "leaves the folder"],
    [["src/", value(null)], "null"],
    [[value({ file: "a" })], "an object"],
    [["./"], "is the working directory"],
    [[value("a/..")], "is the working directory"],
    [[value("."), "/**"], "is the working directory"],
    [["src/", value("")], "names no file"],
    [["src/", value("./")], "names no file"],
    [["src/", value("../package.json")], "leaves the folder"],
    [["src/a/.", value("."), "/b"], "leaves the folder"],
    [["a/../../b"], "outside"],
    [[value("/project-two/a")], "outside"],
    [[value("/project/../a")], "outside"],
    [[value("~/a")], "outside"],
    [["{a,../b}"], "outside"],
    [["*/../a"], "after a wildcard"],
    [[value(".GIT/hooks")], "under .GIT"],
    [["vendor/.pi"], "under .pi"],
    [[value("a\0")], "null character"],
    [["{a,b}".repeat(40)], "alternatives"],
  ])("%j is refused", (entry, reason) => expect(toPattern(entry, "/project").refused).toContain(reason));

  test("an inserted value is literal, whatever it holds", async () => {
    const name = fc.string({ unit: fc.constantFrom(..."*?{},\\[]!a😀\n"), minLength: 1 });
    await fc.assert(
      fc.property(name, name, (inserted, other) => {
        expect(toPattern([value(inserted)])).toMatchObject({ base: inserted, literal: true });
        const pattern = toPattern(["{x,*/", value(inserted), "}"]);
        expect(covers(pattern, `y/${inserted}`)).toBe(true);
        expect(covers(pattern, `y/${other}`)).toBe(other === inserted);
      }),
      { seed: 1 },
    );
    expect(toPattern(["a\\", value("*")]).literal).toBe(true);
  });
});

// Two of these names that can match one text can match one of at most three letters.
const names = fc.constantFrom("a", "b", "ab", "*", "?", "a*", "*b", "?a", "b*a", "{a,ba}", "**");
const globs = fc.array(names, { minLength: 1, maxLength: 2 }).map((parts) => parts.join("/"));
const words = ["a", "b", "aa", "ab", "ba", "bb", "aab", "bab"];
const deeper = (paths) => paths.flatMap((path) => words.map((word) => `${path}/${word}`));
const paths = [...words, ...deeper(words), ...deeper(deeper(words))];

test("a pattern covers what an independent matcher matches, and all below", async () => {
  await fc.assert(
    fc.property(globs, (text) => {
      const matches = picomatch(text.replace(/(\/\*\*)+$/, ""));
      const expected = (path) => path.split("/").some((_, at, all) => matches(all.slice(0, at + 1).join("/")));
      const pattern = glob(text);
      expect(paths.filter((path) => covers(pattern, path))).toEqual(paths.filter(expected));
    }),
    { seed: 2 },
  );
});

test("overlap agrees with trying every path", async () => {
  await fc.assert(
    fc.property(globs.map(glob), globs.map(glob), (a, b) => {
      expect(overlaps(a, b)).toBe(paths.some((path) => covers(a, path) && covers(b, path)));
    }),
    { seed: 3, numRuns: 500 },
  );
});

test("a set waits only for sets that overlap it and, through them, for all that do", async () => {
  await fc.assert(
    fc.property(fc.array(fc.array(globs.map(glob), { maxLength: 2 }), { maxLength: 12 }), (sets) => {
      const meet = (a, b) => sets[a].some((left) => sets[b].some((right) => overlaps(left, right)));
      const reached = [];
      for (const [index, direct] of earlierOverlaps(sets).entries()) {
        reached.push(new Set(direct.flatMap((earlier) => [earlier, ...reached[earlier]])));
        for (const earlier of direct) expect(earlier < index && meet(earlier, index)).toBe(true);
        for (let earlier = 0; earlier < index; earlier++) {
          if (meet(earlier, index)) expect(reached[index]).toContain(earlier);
        }
      }
    }),
    { seed: 4, numRuns: 500 },
  );
});

test.each([
  ["the same file", () => "a.ts"],
  ["the same glob", () => "src/*.ts"],
  ["globs of any depth", (index) => `src/**/${index}.ts`],
])("10,000 sets of %s form one chain", (_, text) => {
  const waits = earlierOverlaps(Array.from({ length: 10_000 }, (_, index) => [glob(text(index))]));
  expect(waits.flat()).toEqual(Array.from({ length: 9_999 }, (_, index) => index));
});

test("case and Unicode form are ignored on request", () => {
  const sets = [[glob("Café")], [glob("cafe\u0301/a")]];
  expect(earlierOverlaps(sets)).toEqual([[], []]);
  expect(earlierOverlaps(sets, { ignoreCase: true })).toEqual([[], [0]]);
});

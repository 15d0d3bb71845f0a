import { visibleWidth } from "@earendil-works/pi-tui";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { displayWidth, oneLine, safeJson, sanitize, table, truncate } from "../../src/render/terminal.ts";

const pieces = [
  "\x1b",
  "[",
  "2J",
  "]52;c;",
  "\x07",
  "\x9b",
  "\r",
  "\n",
  "\t",
  "\x7f",
  "\u202e",
  "\u2028",
  "\ud83d",
  "a",
  "界",
];
const hostile = fc.array(fc.constantFrom(...pieces)).map((parts) => parts.join(""));
const SAMPLES = ["plain", "日本語", "e\u0301", "😀", "👩‍👩‍👧", "🇯🇵", "❤️", "𝒳", "ｶ", "─✓"];

test("no control survives, whatever the text", async () => {
  const inert = fc.property(hostile, (text) => {
    expect(sanitize(text)).toMatch(/^[ -~\n\t界\uFFFD]*$/);
    expect(oneLine(text)).toMatch(/^[ -~界\uFFFD]*$/);
    expect(safeJson(text)).toMatch(/^[ -~界]*$/);
    expect(JSON.parse(safeJson(text))).toBe(text);
  });
  await fc.assert(inert, { seed: 1 });
});

test("coloured output of a program stays readable", () => {
  expect(sanitize("\x1b[31mFAIL\x1b[0m a\tb\r\nnext")).toBe("FAIL a\tb\nnext");
});

test.each(SAMPLES)("%s is as wide as Pi takes it to be", (text) => {
  expect(displayWidth(`\x1b[1m${text}\x1b[22m`)).toBe(visibleWidth(text));
});

test("so is each Latin letter, arrow, symbol and drawing character", () => {
  const codes = Array.from({ length: 0x2900 }, (_, code) => code).filter((code) => code < 0x300 || code >= 0x2010);
  const printable = codes.map((code) => String.fromCodePoint(code)).filter((character) => !/\p{C}/u.test(character));
  expect(printable.filter((character) => displayWidth(character) !== visibleWidth(character))).toEqual([]);
});

test("a cut line fits, and is cut only when it must be", async () => {
  const line = fc.array(fc.constantFrom(...SAMPLES)).map((parts) => parts.join(" "));
  const fits = fc.property(line, fc.nat(30), (text, width) => {
    const cut = truncate(text, width);
    expect(displayWidth(cut)).toBeLessThanOrEqual(width);
    expect(cut === text).toBe(displayWidth(text) <= width);
    expect(cut.isWellFormed()).toBe(true);
  });
  await fc.assert(fits, { seed: 1 });
});

test("columns line up by width", () => {
  expect(
    table([
      ["日本", "a"],
      ["b", "c"],
    ]),
  ).toEqual(["日本  a", "b     c"]);
});

test("a window title that never ends hides no text, however often it begins", () => {
  expect(sanitize("\x1b]0;title\x07a \x1b]b\nc\x07")).toBe("a b\nc\uFFFD");
  expect(sanitize("\x1b]a".repeat(1_000_000))).toBe("a".repeat(1_000_000));
});

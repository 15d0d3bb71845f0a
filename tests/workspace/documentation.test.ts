import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { toPattern } from "../../ir/writes/entries.ts";
import { covers, overlaps } from "../../ir/writes/write-set.ts";

const page = readFileSync(new URL("../../docs/safety.md", import.meta.url), "utf8");

test("each entry in the table covers what the page says", () => {
  const rows = [...page.matchAll(/^\| `(.+?)` \| `(.+?)` \| `(.+?)` \|/gm)];
  expect(rows.length).toBeGreaterThan(5);
  for (const [, entry, inside, outside] of rows) {
    const pattern = toPattern([entry]);
    expect([covers(pattern, inside), covers(pattern, outside)], entry).toEqual([true, false]);
  }
});

test("the page's overlap is one", () => {
  const [, a, b] = /`(\S+)` overlaps `(\S+)`/.exec(page);
  expect(overlaps(toPattern([a]), toPattern([b]))).toBe(true);
});

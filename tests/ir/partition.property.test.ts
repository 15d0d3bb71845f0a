import * as fc from "fast-check";
import { expect, test } from "vitest";
import { mostAfter, ruleOf } from "../../ir/evaluation/filters.ts";

const partition = (list, size) => ruleOf("partition").apply(list, { size });

test("keeps every element in order, in lists within the size and no more of them than its bound", () => {
  const lists = fc.array(fc.nat(30), { maxLength: 60, size: "max" });
  const property = fc.property(lists, fc.integer({ min: 1, max: 9 }), (list, size) => {
    const parts = partition(list, size);
    expect(parts.flat()).toEqual(list);
    expect(parts.filter(({ length }) => length < 1 || length > size)).toEqual([]);
    expect(parts.length).toBeLessThanOrEqual(mostAfter("partition", list.length, size, 0));
  });
  return fc.assert(property, { seed: 7 });
});

test("one more element changes few lists, wherever it goes", () => {
  const list = Array.from({ length: 200 }, (_, at) => `file ${at}`);
  const before = new Set(partition(list, 7).map(String));
  const changed = list.map(
    (_, at) => partition(list.toSpliced(at, 0, `new ${at}`), 7).filter((part) => !before.has(String(part))).length,
  );
  expect(Math.max(...changed)).toBeLessThanOrEqual(5);
  expect(changed.reduce((a, b) => a + b) / list.length).toBeLessThan(2);
});

import * as fc from "fast-check";
import { expect, it } from "vitest";
import { append, at, List, sizeOf } from "../../runtime/interpreter/table.ts";

// Sizes on both sides of a chunk's.
const sizes = fc.constantFrom(0, 1, 2, 127, 128, 129, 300);
const numbers = (length, from) => Array.from({ length }, (_, index) => from + index);

it("keeps a table as an array would", () => {
  const property = fc.property(fc.array(sizes, { maxLength: 5 }), (batches) => {
    const table = [];
    let size = 0;
    for (const batch of batches) {
      expect(append(table, numbers(batch, size))).toBe(size);
      size += batch;
    }
    expect([sizeOf(table), numbers(size, 0).map((index) => at(table, index))]).toEqual([size, numbers(size, 0)]);
    expect(() => at(table, size)).toThrow(`no entry ${size}`);
  });
  return fc.assert(property, { seed: 3, numRuns: 20 });
});

it("keeps a list as an array would, and changes no earlier version", () => {
  const steps = fc.array(fc.tuple(fc.constantFrom("append", "prepend", "drop"), sizes), { minLength: 6, maxLength: 8 });
  const property = fc.property(steps, (changes) => {
    const versions = [[List.EMPTY, []]];
    for (const [index, [change, size]] of changes.entries()) {
      const [list, array] = versions.at(-1);
      const added = numbers(size, 1000 * index);
      if (change === "append") versions.push([list.append(added), [...array, ...added]]);
      else if (change === "prepend") versions.push([list.prepend(size), [size, ...array]]);
      else versions.push([list.withoutFirst(size), array.slice(size)]);
      list.append([-1]);
    }
    for (const [list, array] of versions) {
      expect(`${list.first()}`).toBe(`${array}`);
      expect([list.first(2), list.at(1), list.at(array.length)]).toEqual([array.slice(0, 2), array[1], undefined]);
    }
  });
  return fc.assert(property, { seed: 5, numRuns: 30 });
});

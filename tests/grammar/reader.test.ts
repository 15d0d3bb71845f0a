import * as fc from "fast-check";
import { expect, test } from "vitest";
import { readJson } from "../../grammar/reader.ts";
import { locator, toJson } from "../../grammar/tree.ts";

const read = (text) => readJson(text, 64);

test("JSON is read as JSON.parse reads it", async () => {
  const property = fc.property(
    fc.jsonValue({ maxDepth: 5, stringUnit: "binary" }),
    fc.constantFrom(0, 2, "\t"),
    (value, indent) => {
      const text = JSON.stringify(value, null, indent);
      const { root, faults } = read(text);
      expect(faults).toEqual([]);
      expect(toJson(root)).toEqual(JSON.parse(text));
      expect([root.start, root.end]).toEqual([0, text.length]);
    },
  );
  await fc.assert(property, { seed: 1 });
});

test("comments, trailing commas, a byte-order mark and CRLF change nothing, and keep the offsets", () => {
  const text = '\uFEFF// first\r\n{ "url": "http://x/*y*/", /* second */\r\n  "list": [1, 2,],\r\n}\r\n';
  const { root, comments, faults } = read(text);
  expect(faults).toEqual([]);
  expect(toJson(root)).toEqual({ url: "http://x/*y*/", list: [1, 2] });
  expect(comments.map(({ start, end }) => text.slice(start, end))).toEqual(["// first", "/* second */"]);
});

test("each character of a string is found in the text, through every kind of escape", async () => {
  const spelling = fc.constantFrom("a", "é", "😀", "{", "\\n", '\\"', "\\\\", "\\/", "\\u007b", "\\ud83d\\ude00");
  const property = fc.property(fc.array(spelling), (spellings) => {
    const text = `[ "${spellings.join("")}" ]`;
    const [node] = read(text).root.elements;
    const locate = locator(text, node);
    for (let index = 0; index <= node.value.length; index++) {
      expect(JSON.parse(`"${text.slice(locate(0), locate(index))}"`)).toBe(node.value.slice(0, index));
    }
  });
  await fc.assert(property, { seed: 2 });
});

test("positions stay right after a malformed escape and in a string that is not closed", () => {
  for (const text of ['"a\\d \\u12 X"', '"\\n X', '"\\" X\\"']) {
    const { root } = read(text);
    expect(text[locator(text, root)(root.value.indexOf("X"))]).toBe("X");
  }
});

test("an unfinished document keeps what was written", () => {
  const { root, faults } = read('{ "name": "x", "phases": [{ "id": "a", "kind": ');
  expect(toJson(root)).toEqual({ name: "x", phases: [{ id: "a", kind: null }] });
  expect(faults[0].kind).toBe("ValueExpected");
});

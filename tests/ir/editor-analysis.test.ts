import { expect, test } from "vitest";
import { analyse, declarationsOf, fieldNames, printType } from "../../ir/analyse.ts";

const HEAD = `{ "name": "é😀", "args": { "params": ["topic", "a b"] },
  "schemas": { "Hit": { "type": "object", "properties": { "file": { "type": "string" } } },
               "Hits": { "type": "array", "items": { "$ref": "#/schemas/Hit" } } },
  "phases": [
    { "id": "find", "kind": "single", "step": { "summary": "{args['a b']}", "prompt": "{args.topic}", "schema": "Hits" } },
    { "id": "read", "kind": "fanout", "over": "{find.result | unique file}", "step": { "summary": "s", "prompt": `;

test("each part of a reference has its type and its span, through escapes", () => {
  const text = `${HEAD}"\\n\\"😀\\u007bfi\\u006ed.result[].file | count} {item}" } } ] }`;
  const { diagnostics, workflow, typeAt } = analyse(text);
  const { selector, filters } = workflow.uses.at(-2).syntax;
  const shown = (part) => `${text.slice(part.start, part.end)}: ${typeAt(part) && printType(typeAt(part), 0)}`;
  expect(diagnostics).toEqual([]);
  expect([selector.root, ...selector.segments, ...filters].map(shown)).toEqual([
    "fi\\u006ed: undefined",
    "result: Hit[] | null",
    "[]: Hit",
    "file: string | null",
    "count: integer",
  ]);
  expect(printType(workflow.phases[1].symbol.item)).toBe("{ file?: string }");
});

test("a reference that is being typed, in a document that ends there, has the types up to the cursor", () => {
  const fieldsAt = (typed, part) => {
    const { diagnostics, workflow, typeAt } = analyse(`${HEAD}"${typed}`);
    expect(diagnostics.map(({ code }) => code)).toEqual(["json-syntax"]);
    return fieldNames(typeAt(part(workflow.uses.at(-1).syntax)));
  };
  expect(fieldsAt("{item.", ({ selector }) => selector.root)).toEqual(["file"]);
  expect(fieldsAt("{args.to", ({ selector }) => selector.root)).toEqual(["topic", "a b"]);
  expect(fieldsAt("{find.completed | where ", ({ filters }) => filters[0].path)).toEqual(["agentId", "result"]);
});

test("phases, schemas and parameters have their declarations and every mention", () => {
  const text = `${HEAD}"{item} {args.topic | concat find.result}" } } ] }`;
  const source = ({ start, end }) => text.slice(start, end);
  const found = declarationsOf(analyse(text).workflow).map(({ kind, declaration, mentions }) =>
    [kind, source(declaration), ...mentions.map(source)].join(" "),
  );
  expect(found).toEqual([
    'phase "find" find find',
    'phase "read"',
    'schema "Hit" Hit',
    'schema "Hits" Hits',
    'parameter "topic" topic topic',
    'parameter "a b" a b',
  ]);
});

import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { FILTERS } from "../../grammar/vocabulary.ts";
import { withoutStops } from "../../src/lsp/completion/offer.ts";
import { type Editor, startEditor } from "./editor.ts";
import { AWKWARD, CALLER, callee, edited, SAVED, TRIAGE } from "./fixtures.ts";

let editor: Editor;
let plain: Editor;
beforeAll(async () => {
  [editor, plain] = await Promise.all([startEditor(), startEditor({ capabilities: {} })]);
  editor.write(`${SAVED}/lookup.json`, callee());
  editor.write(".pi/ultra/agents/critic.md", "Find fault.");
});
afterAll(() => Promise.all([editor.stop(), plain.stop()]));

async function labels(text, context) {
  const buffer = editor.open(text);
  const items = await buffer.ask("completion", { context });
  buffer.close();
  return items.map(({ label }) => label);
}

/** The buffer after one item was chosen, with any snippet's defaults left as they are. */
async function choose(label, text, client = editor) {
  const buffer = client.open(text);
  const items = await buffer.ask("completion");
  expect(items.map((item) => item.label)).toContain(label);
  const { textEdit, additionalTextEdits = [], insertTextFormat } = items.find((item) => item.label === label);
  const newText = insertTextFormat === 2 ? withoutStops(textEdit.newText) : textEdit.newText;
  buffer.apply([...additionalTextEdits, { ...textEdit, newText }]);
  return buffer;
}

const inPrompt = (typed) => edited("{item.file}", typed);
const inStep = (typed) => edited('"summary": "Probe",', `"summary": "${AWKWARD}", ${typed}`);
const cutAtCursor = (text) => text.slice(0, text.indexOf("‸") + 1);

const IN_REFERENCES = [
  ["{‸", ["item", "args", "probe", "scan"]],
  ["{sc‸}", ["item", "args", "probe", "scan"]],
  ["{args.‸", ["area"]],
  ["{item.‸}", ["file", "level", "first seen"]],
  ["{item.fi‸le}", ["file", "level", "first seen"]],
  ["{scan.‸", ["result", "failures", "results", "completed", "changed"]],
  ["{scan.result.‸", ["bugs", "done"]],
  ["{scan.result.bugs[0].‸", ["file", "level", "first seen"]],
  ["{scan.result.bugs | ‸", Object.keys(FILTERS)],
  ["{scan.result.bugs | where ‸", ["file", "level", "first seen"]],
  ["{scan.result.bugs | group file | sort ‸", ["key", "items"]],
  ["{scan.result.bugs | sort file ‸", ["|", "desc"]],
  ["{scan.result.bugs | where level == ‸", ["'minor'", "'major'", "item", "args", "probe", "scan"]],
  ["{scan.result.bugs | where level in ['minor', 'm‸", ["'minor'", "'major'"]],
  ["{scan.result.bugs | concat ‸", ["item", "args", "probe", "scan"]],
  ["{scan.result.bugs | concat scan.result.‸", ["bugs", "done"]],
  ["{scan.result.done == ‸", ["true", "false", "null", "item", "args", "probe", "scan"]],
  ["{item.level ‸", ["|", "==", "!=", "<", "<=", ">", ">=", "in", "not in"]],
  ["{item.file} ‸", []],
  ["${HO‸", []],
  ["import { ‸", []],
  ["\\\\{item.‸", []],
];

describe("inside a reference", () => {
  test.each(IN_REFERENCES)("%s", async (typed, expected) => {
    expect(await labels(inPrompt(typed))).toEqual(expected);
    expect(await labels(cutAtCursor(inPrompt(typed)))).toEqual(expected);
  });

  test("only what is in scope is offered", async () => {
    expect(await labels(edited("{args.area}", "{‸"))).toEqual(["args"]);
    expect(await labels(edited("{probe.results}", "{‸}"))).toEqual(["args", "probe", "scan"]);
    expect(await labels(edited("{probe.results}", "{probe.‸}"))).toEqual([
      "results",
      "completed",
      "failures",
      "changed",
    ]);
    expect(await labels(edited('"Where to', '"{‸'))).toEqual([]);
  });

  test.each([
    ["{item.le‸vxl}", "level", "{item.level}"],
    ["{item.‸}", "first seen", "{item['first seen']}"],
    ["{item['fi‸']}", "'first seen'", "{item['first seen']}"],
    ["{item} {scan.result.bugs.‸}", "file", "{item} {scan.result.bugs[].file}"],
    ["{item.level == 'm‸'}", "'major'", "{item.level == 'major'}"],
  ])("%s with %s", async (typed, label, expected) => {
    const buffer = await choose(label, inPrompt(typed));
    expect(buffer.text).toBe(inPrompt(expected));
    expect(await buffer.codes()).toEqual([]);
  });
});

describe("values", () => {
  test.each([
    ['"tools": ["read", "‸"],', ["grep", "find", "ls", "bash", "powershell", "edit", "write"]],
    ['"model": "‸",', ["small", "medium", "large"]],
    ['"model": "small:‸",', expect.arrayContaining(["small:high"])],
    ['"thinkingLevel": ‸', expect.arrayContaining(["off", "auto"])],
    ['"role": "‸', ["critic", "explore", "plan"]],
    ['"votes": { "count": 3, "on": "‸" },', ["level"]],
    ['"schema": "‸",', ["Bug", "Bugs"]],
    ["// ultra-ignore ‸\n", expect.arrayContaining(["unused-item"])],
    ["// a comment ‸\n", []],
  ])("%s", async (typed, expected) => expect(await labels(inStep(typed))).toEqual(expected));

  test("in schemas", async () => {
    expect(await labels(edited('"type": "boolean"', '"type": "‸"'))).toContain("integer");
    expect(await labels(edited('["file", "level"]', '["file", "‸"]'))).toEqual(["level", "first seen"]);
    expect(await labels(edited("#/schemas/Bug", "‸"))).toEqual(["#/schemas/Bug", "#/schemas/Bugs"]);
    expect(await labels(edited('{ "type": "boolean" }', "‸"))).toContain("list schema");
  });

  test("saved workflows, their parameters and the fields of their value", async () => {
    expect(await labels(edited('"lookup"', '"‸"', CALLER))).toEqual(expect.arrayContaining(["lookup", "review"]));
    expect(await labels(edited('"topic": "x"', "‸", CALLER))).toEqual(["topic"]);
    expect(await labels(edited("result.notes", "result.‸", CALLER))).toEqual(["notes"]);
  });

  test("whole references that fit `over` and `when`", async () => {
    const over = `"{scan.result.bugs | where level == 'major'}"`;
    expect(await labels(edited(over, '"‸"'))).toEqual(["{scan.result.bugs}", "{scan.failures}"]);
    expect(await labels(edited(over, `${over}, "when": ‸`))).toEqual(["{scan.result.done}", "{scan.failures}"]);
    expect(await labels(edited(over, `"‸${over.slice(1)}`))).toEqual([]);
    const third = '{ "id": "c", "kind": "fanout", "over": "‸';
    const fanned = edited('"schema": "Bug" } }', `"schema": "Bugs" } }, ${third}`);
    expect(await labels(cutAtCursor(fanned))).toContain("{probe.results[].bugs[]}");
  });

  test.each(['"fa‸"', '"fa‸', "fa‸", "‸"])("%s becomes one string", async (typed) => {
    const buffer = await choose("fanout", edited('"fanout"', typed));
    expect(buffer.text).toBe(TRIAGE);
  });
});

describe("keys", () => {
  test("those that are there, or that do not go with them, are left out", async () => {
    expect(await labels(inStep("‸"))).toEqual([
      "tools",
      "model",
      "thinkingLevel",
      "role",
      "writes",
      "votes",
      "fallback",
      "cwd",
      "timeout",
      "cache",
    ]);
    expect(await labels(edited('"kind": "single",', '"kind": "single", "‸"'))).toEqual([
      "when",
      "require",
      "otherwise",
      "isolation",
      "delivery",
      "resolve",
    ]);
    expect(await labels(edited('"workflow"', '"‸', CALLER))).toContain("prompt");
    expect(await labels(edited('"type": "boolean"', '"type": "boolean", ‸'))).toContain("description");
    expect(await labels(edited('"bugs", "done"],', '"bugs", "done"], "$defs": { ‸ },'))).toEqual([]);
  });

  test("the required ones come first, in an unfinished document too", async () => {
    expect((await labels("{‸")).slice(0, 2)).toEqual(["name", "phases"]);
    expect((await labels('{ "phases": [{ "kind": "fanout", "‸')).slice(0, 3)).toEqual(["id", "over", "step"]);
  });

  test.each(['"is‸"', '"is‸', "is‸", "‸"])("%s brings its value and the commas", async (typed) => {
    const buffer = await choose("isolation", edited('"kind": "single",', `"kind": "single" ${typed}`));
    expect(buffer.text).toBe(edited('"kind": "single",', '"kind": "single", "isolation": "worktree",'));
  });

  test("a key that has a value keeps it", async () => {
    expect((await choose("kind", edited('"kind": "single"', '"k‸nd": "single"'))).text).toBe(TRIAGE);
  });

  test("a dollar sign survives, and an editor without snippets gets none", async () => {
    expect((await choose("$schema", "{ ‸ }")).text).toBe('{ "$schema": "" }');
    expect((await choose("$schema", '{ "‸', plain)).text).toBe('{ "$schema": ');
  });
});

test("an empty file becomes a clean workflow, and takes further phases", async () => {
  for (const client of [editor, plain]) {
    const buffer = await choose("workflow", "‸", client);
    expect(await buffer.codes()).toEqual([]);
    expect(JSON.parse(buffer.text).name).toMatch(/^w\d+$/);
    const longer = await choose("fan-out phase", buffer.text.replace(/\] \}$/, "‸ ] }"), client);
    expect(JSON.parse(longer.text).phases.map(({ kind }) => kind)).toEqual(["single", "fanout"]);
  }
});

test.each([
  ["new schema with a list", '"schemas": {', "unused-schema"],
  ["new parameter", '"params": {', "unused-parameter"],
  ["new property", '"properties": {', undefined],
])("%s goes in where the author chooses the keys", async (label, opening, code) => {
  const buffer = await choose(label, edited(opening, `${opening} ‸`));
  expect(buffer.text.length).toBeGreaterThan(TRIAGE.length + 20);
  expect(await buffer.codes()).toEqual(code ? [code] : []);
});

test("typing JSON's own punctuation, or prose, opens no list", async () => {
  const typing = (triggerCharacter) => ({ triggerKind: 2, triggerCharacter });
  expect(await labels("{‸", typing("{"))).toEqual([]);
  expect(await labels(edited('"fanout"', '"fanout"‸'), typing('"'))).toEqual([]);
  expect(await labels(inPrompt("Done.‸"), typing("."))).toEqual([]);
  expect(await labels(inPrompt("{item.‸"), typing("."))).toContain("file");
});

import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { TextDocument } from "vscode-languageserver-textdocument";
import { type Editor, startEditor } from "./editor.ts";
import { CALLER, callee, edited, marked, SAVED, TRIAGE } from "./fixtures.ts";

let editor: Editor;
beforeEach(async () => {
  editor = await startEditor();
});
afterEach(() => editor.stop());

const rangeIn = (text, piece, length) => {
  const document = TextDocument.create("", "", 0, text);
  const start = marked(piece, text).indexOf("‸");
  return { start: document.positionAt(start), end: document.positionAt(start + length) };
};

describe("definition", () => {
  test("within the file", async () => {
    for (const [from, to, length] of [
      ["{sc‸an.result.done}", '"id": "‸scan"', 4],
      ["{args.area‸}", '"‸area"', 4],
      ['"schema": "B‸ug"', '"‸Bug": {', 3],
      ["#/schemas/B‸ug", '"‸Bug": {', 3],
      ["{it‸em.file}", '"over": ‸"', 45],
    ]) {
      const buffer = editor.open(marked(from));
      expect(await buffer.ask("definition")).toEqual({ uri: buffer.uri, range: rangeIn(TRIAGE, to, length) });
    }
    expect(await editor.open(marked("St‸udy")).ask("definition")).toBeNull();
  });

  test("into a called workflow that was saved with a byte-order mark, and into a role", async () => {
    editor.write(`${SAVED}/lookup.json`, `\uFEFF${callee()}`);
    editor.write(".pi/ultra/agents/critic.md", "Find fault.");
    const uri = editor.uri(`${SAVED}/lookup.json`);
    const from = (text) => editor.open(text).ask("definition");
    expect(await from(marked('"look‸up"', CALLER))).toEqual({ uri, range: rangeIn(callee(), '"‸lookup"', 6) });
    expect(await from(marked('"top‸ic"', CALLER))).toEqual({ uri, range: rangeIn(callee(), '"‸topic"', 5) });
    const role = await from(edited('"summary": "Probe",', '"summary": "Probe", "role": "cri‸tic",'));
    expect(role.uri).toBe(editor.uri(".pi/ultra/agents/critic.md"));
  });
});

describe("references", () => {
  test("of a phase, with and without its declaration", async () => {
    const buffer = editor.open(marked('"id": "pr‸obe"'));
    const ranges = async (includeDeclaration) =>
      (await buffer.ask("references", { context: { includeDeclaration } })).map(({ range }) => range);
    const all = ['"id": "‸probe"', "{‸probe.results", "{‸probe.failures"].map((piece) => rangeIn(TRIAGE, piece, 5));
    expect(await ranges(true)).toEqual(all);
    expect(await ranges(false)).toEqual(all.slice(1));
    expect((await buffer.ask("documentHighlight")).map(({ range }) => range)).toEqual(all);
  });

  test("of a workflow are its calls", async () => {
    editor.write(`${SAVED}/outer.json`, CALLER);
    const buffer = editor.open(marked('"loo‸kup"', callee()), `${SAVED}/lookup.json`);
    expect(await buffer.ask("references", { context: { includeDeclaration: false } })).toEqual([
      { uri: editor.uri(`${SAVED}/outer.json`), range: rangeIn(CALLER, '"‸lookup"', 6) },
    ]);
  });
});

describe("rename", () => {
  test.each([
    ["{sc‸an.result.done}", "scan", /\bscan\b/g],
    ['"Bu‸g": {', "Bug", /\bBug\b/g],
    ["{args.ar‸ea}", "area", /\barea\b/g],
  ])("%s", async (piece, old, everywhere) => {
    const buffer = editor.open(marked(piece));
    const { range, placeholder } = await buffer.ask("prepareRename");
    expect([buffer.textIn(range), placeholder]).toEqual([old, old]);
    buffer.apply((await buffer.ask("rename", { newName: "new-name" })).changes[buffer.uri]);
    expect(buffer.text).toBe(TRIAGE.replace(everywhere, "new-name"));
    expect(await buffer.codes()).toEqual([]);
  });

  test("of a parameter reaches its callers, open or not", async () => {
    editor.write(`${SAVED}/outer.json`, CALLER);
    const open = editor.open(CALLER);
    const buffer = editor.open(marked("args.to‸pic", callee()), `${SAVED}/lookup.json`);
    const { changes } = await buffer.ask("rename", { newName: "theme" });
    expect(changes[editor.uri(`${SAVED}/outer.json`)]).toEqual(changes[open.uri]);
    for (const changed of [buffer, open]) changed.apply(changes[changed.uri]);
    expect([buffer.text, open.text]).toEqual([callee("theme"), CALLER.replace("topic", "theme")]);
  });

  test("of a parameter leaves alone the callers of another workflow of that name", async () => {
    editor.write(`${SAVED}/lookup.json`, callee());
    editor.write(`${SAVED}/outer.json`, CALLER);
    const copy = editor.open(marked("args.to‸pic", callee()));
    expect(Object.keys((await copy.ask("rename", { newName: "theme" })).changes)).toEqual([copy.uri]);
  });

  test("is refused where the meaning would change", async () => {
    const attempt = (text, newName, path) => expect(editor.open(text, path).ask("rename", { newName })).rejects;
    const scan = marked('"id": "sc‸an"');
    await attempt(scan, "probe").toThrow("already a phase");
    await attempt(scan, "item").toThrow("reserved");
    await attempt(scan, 'a"b').toThrow("letters");
    await attempt(edited("Study", "Study {build it}", scan), "build").toThrow("read differently");
    await attempt(edited('"over":', '"over"', scan), "sweep").toThrow("Fix the JSON on line 19");
    await attempt(marked("St‸udy"), "path").toThrow("Only a phase");
    await attempt(edited('"lookup", "args": { "topic"', '"research", "args": { "ques‸tion"', CALLER), "q").toThrow(
      "comes with Ultra",
    );
    editor.open(edited('{ "topic": "x" }', '"{args.all}"', CALLER));
    await attempt(marked("args.to‸pic", callee()), "theme", `${SAVED}/lookup.json`).toThrow("as one reference");
  });
});

describe("quick fixes", () => {
  const actions = (buffer, only) =>
    buffer.ask("codeAction", { range: buffer.rangeOf(buffer.cursor), context: { diagnostics: [], only } });

  test.each(["{item.f‸lie}", "‸ {item.flie}"])("fix the mistake at %s", async (typed) => {
    const buffer = editor.open(edited(typed.startsWith("‸") ? " {item.file}" : "{item.file}", typed));
    const [action, ...others] = await actions(buffer);
    expect([action.title, action.isPreferred, others]).toEqual(["Change to `file`", true, []]);
    buffer.apply(action.edit.changes[buffer.uri]);
    expect(buffer.text).toBe(TRIAGE);
  });

  test.each([
    ["on a line of its own", '"Bugs": {', '"Sp‸are": {},\n    "Bugs": {'],
    ["inside a line", '"summary": "Probe",', '"summary": "Probe", "model": "sm‸al",'],
  ])("silence a warning %s", async (_name, old, typed) => {
    const buffer = editor.open(edited(old, typed));
    const [code] = await buffer.codes();
    const action = (await actions(buffer)).find(({ title }) => title === `Ignore \`${code}\` here`);
    buffer.apply(action.edit.changes[buffer.uri]);
    expect(await buffer.codes()).toEqual([]);
  });

  test.each([
    ["a schema", edited('"schema": "Bug"', '"schema": "Ver‸dict"')],
    ["the first schema", edited('"summary": "Read",', '"summary": "Read", "schema": "Ver‸dict",', callee())],
    ["a parameter", edited("Study", "Study {args.dep‸th}")],
    [
      "a listed parameter",
      edited('{ "topic": { "type": "string" } }', '["topic"]', edited("😀", "{args.dep‸th}", callee())),
    ],
  ])("declare %s that is already used", async (_name, text) => {
    const buffer = editor.open(text);
    const action = (await actions(buffer)).find(({ title }) => title.startsWith("Declare"));
    buffer.apply(action.edit.changes[buffer.uri]);
    expect(await buffer.codes()).toEqual([]);
  });

  test("can all be applied at once", async () => {
    const buffer = editor.open(edited('"kind": "single"', '"knid": "single"', edited("item.file", "item.flie")));
    const [action] = await actions(buffer, ["source.fixAll"]);
    buffer.apply(action.edit.changes[buffer.uri]);
    expect(buffer.text).toBe(TRIAGE);
    expect(await actions(buffer, ["source.fixAll"])).toEqual([]);
  });
});

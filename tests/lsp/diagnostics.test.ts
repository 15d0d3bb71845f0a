import { rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { afterEach, beforeEach, expect, test } from "vitest";
import { TextDocument } from "vscode-languageserver-textdocument";
import { EMPTY_LIBRARY } from "../../ir/analysis/library.ts";
import { Snapshot } from "../../src/lsp/documents/snapshot.ts";
import { diagnostics } from "../../src/lsp/features/diagnostics.ts";
import { ULTRA_LINT } from "../support/cli.ts";
import { type Editor, startEditor } from "./editor.ts";
import { CALLER, callee, edited, marked, SAVED, TRIAGE } from "./fixtures.ts";

let editor: Editor;
beforeEach(async () => {
  editor = await startEditor();
});
afterEach(async () => expect(await editor.stop()).toBe(0));

const has = (code) => (list) => list.some((diagnostic) => diagnostic.code === code);
const clean = (list) => list.length === 0;

test.each([
  ["as written", (text) => text],
  ["with CRLF and a byte-order mark", (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}`],
])("a mistake shows at its characters as it is typed, and goes when fixed: %s", async (_name, saved) => {
  const buffer = editor.open(saved(marked("{item.file‸}")));
  expect(await buffer.diagnostics()).toEqual([]);
  buffer.type("s");
  const [found, ...others] = await buffer.diagnostics();
  expect(others).toEqual([]);
  expect(found).toMatchObject({ code: "unknown-field", severity: 1, source: "ultra" });
  expect(found.message).toContain("did you mean `file`?");
  expect(buffer.textIn(found.range)).toBe("files");
  buffer.replace("item.files", "item.file");
  expect(await buffer.diagnostics()).toEqual([]);
});

test("related places come with a diagnostic, and closing the file clears it", async () => {
  const buffer = editor.open(edited("{probe.results}", "{probe.result}"));
  const [{ relatedInformation }] = await buffer.diagnostics();
  expect(buffer.textIn(relatedInformation[0].location.range)).toBe('"probe"');
  buffer.close();
  await editor.until(buffer.uri, ({ diagnostics }) => clean(diagnostics));
});

test("other JSON files are left alone", async () => {
  const paths = ["package.json", ".github/workflows/a.json", `${SAVED}/deeper/a.json`, `${SAVED}/notes.md`];
  const others = paths.map((path) => editor.open('{ ‸"phases": 1 }', path));
  for (const other of others) expect(await other.ask("completion")).toBeNull();
  expect(await editor.open("{}", "any.txt", "ultra").codes()).toContain("missing-key");
  expect(await editor.open("{}", `${SAVED}/a.json`).codes()).toContain("missing-key");
  expect(others.filter(({ uri }) => editor.published.has(uri))).toEqual([]);
});

test("a caller is checked against its callee's unsaved text, and against the file once that is closed", async () => {
  editor.write(`${SAVED}/lookup.json`, callee());
  const caller = editor.open(CALLER);
  expect(await caller.diagnostics()).toEqual([]);
  const called = editor.open(callee(), `${SAVED}/lookup.json`);
  called.replace('"notes"', '"facts"');
  await caller.diagnostics(has("unknown-field"));
  called.replace('"lookup"', '"other"');
  await caller.diagnostics(has("unknown-workflow"));
  called.close();
  await caller.diagnostics(clean);
});

test("a callee counts before it is first saved, and through a link to the project", async () => {
  const caller = editor.open(CALLER);
  await caller.diagnostics(has("unknown-workflow"));
  symlinkSync(editor.cwd, join(editor.top, "link"));
  editor.open(callee(), `../link/${SAVED}/lookup.json`);
  await caller.diagnostics(clean);
});

test("a callee that appears, changes and goes on disk is noticed with no word from the editor", async () => {
  const caller = editor.open(CALLER, "nested/deep/outer.ultra.json");
  await caller.diagnostics(has("unknown-workflow"));
  editor.write(`nested/${SAVED}/lookup.json`, callee());
  await caller.diagnostics(clean);
  editor.write(`nested/${SAVED}/lookup.json`, callee("theme"));
  await caller.diagnostics(has("call-arguments"));
  rmSync(join(editor.cwd, "nested/.pi"), { recursive: true });
  await caller.diagnostics(has("unknown-workflow"));
});

test("so are a role, and a workflow in the agent folder that is called through another", async () => {
  editor.write(`${SAVED}/outer.json`, CALLER);
  const phases = [
    { id: "a", kind: "single", step: { summary: "A", workflow: "outer" } },
    { id: "b", kind: "single", step: { summary: "B", prompt: "{a.result}", role: "critic" } },
  ];
  const buffer = editor.open(JSON.stringify({ name: "top", phases }));
  expect(await buffer.codes()).toEqual(["broken-workflow", "unknown-role"]);
  editor.write("../agent/ultra/workflows/lookup.json", callee());
  editor.write(".pi/agents/critic.md", "Find fault.");
  await buffer.diagnostics(clean);
});

test("a crash of the checker is an error, not a clean file", () => {
  const library = {
    ...EMPTY_LIBRARY,
    workflow() {
      throw new TypeError("out of order");
    },
  };
  const document = TextDocument.create("file:///a.ultra.json", "json", 1, CALLER);
  const [found] = diagnostics([new Snapshot(document, { library }).viewAt(0)]);
  expect(found).toMatchObject({ code: "checker-crash", severity: 1, message: expect.stringContaining("out of order") });
});

test("no feature fails on a text that is cut or has a piece missing", async () => {
  const offset = fc.nat(TRIAGE.length);
  const cuts = await fc.sample(fc.tuple(offset, fc.oneof(fc.nat(12), offset)), { seed: 8, numRuns: 150 });
  for (const [at, length] of cuts) {
    const buffer = editor.open(`${TRIAGE.slice(0, at).toWellFormed()}‸${TRIAGE.slice(at + length).toWellFormed()}`);
    const whole = { range: buffer.rangeOf(0, buffer.text.length), context: { diagnostics: [] } };
    const methods = "completion hover definition references documentSymbol codeAction inlayHint semanticTokens/full";
    await Promise.all(methods.split(" ").map((method) => buffer.ask(method, whole)));
    expect(await buffer.codes()).not.toContain("checker-crash");
    buffer.close();
  }
});

test("ultra-lint --stdio is the same server", async () => {
  const lint = await startEditor({ argv: [ULTRA_LINT, "--stdio"] });
  expect(await lint.open(edited('"schema": "Bug"', '"schema": "Bag"')).codes()).toEqual(["unknown-schema"]);
  expect(await lint.stop()).toBe(0);
});

import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { type Editor, startEditor } from "./editor.ts";
import { edited, marked, SAVED, TRIAGE } from "./fixtures.ts";

let editor: Editor;
beforeEach(async () => {
  editor = await startEditor();
});
afterEach(() => editor.stop());

const NESTED = `{ "name": "nested",
  "schemas": { "Plan": { "type": "object", "required": ["tasks"], "properties": {
    "tasks": { "type": "array", "maxItems": 4, "description": "What to do.",
      "items": { "type": "object", "required": ["title"], "properties": { "title": { "type": "string" } } } } } } },
  "phases": [
    { "id": "plan", "kind": "single", "step": { "summary": "Plan", "prompt": "Plan it.", "schema": "Plan" } },
    { "id": "task", "kind": "fanout", "over": "{plan.result.tasks}", "concurrency": 1,
      "step": { "summary": "{item.title}", "phases": [
        { "id": "green", "kind": "repeat", "max": 3, "until": "{green.last.ok}",
          "step": { "summary": "Round {green.round}", "return": "{check.result}", "phases": [
            { "id": "code", "kind": "single", "step": { "summary": "Code", "model": "small", "prompt": [
              "Do {item.title}.", { "file": "prompts/code.md" } ] } },
            { "id": "check", "kind": "single", "step": { "summary": "Check", "command": ["test", "{code.result}"] } } ] } } ] } }
  ],
  "return": "{task.failures}",
  "report": { "$text": [{ "each": "{task.completed}", "as": "done", "lines": ["- {done.item.title}"] }] } }`;
const PROMPT = "# 😀 Rules\r\n\r\nStay within {task.item.title}, in round {green.round}.\r\n";

const nested = (piece) => {
  editor.write("prompts/code.md", `\uFEFF${PROMPT}`);
  return editor.open(marked(piece, NESTED));
};
const openPrompt = (text) => {
  editor.write("prompts/code.md", PROMPT);
  editor.write("nested.ultra.json", NESTED);
  return editor.open(text, "prompts/code.md", "markdown");
};
const labels = async (buffer) => (await buffer.ask("completion")).map(({ label }) => label);
const offersAt = (old, typed) => {
  editor.write("prompts/code.md", PROMPT);
  return labels(editor.open(edited(old, typed, NESTED)));
};
const hover = async (buffer) => (await buffer.ask("hover")).contents.value;

describe("inside blocks", () => {
  test("completion offers what can be read from there, and the keys that fit", async () => {
    expect(await offersAt("Do {item.title}", "Do {‸")).toEqual(["item", "args", "green", "task", "plan"]);
    expect(await offersAt("Do {item.title}", "Do {green.‸")).toEqual(["round", "results", "last"]);
    expect(await offersAt("Do {item.title}", "Do {task.‸")).toEqual(["item", "index", "results", "completed", "last"]);
    expect(await offersAt("Do {item.title}", "Do {green.last.‸")).toContain("stdout");
    expect(await offersAt("Do {item.title}", "Do {item.title.‸")).toEqual(["length"]);
    expect(await offersAt("Do {item.title}", "Do {plan.result.tasks | where title == item.‸")).toEqual(["title"]);
    expect(await offersAt("- {done.item.title}", "- {‸")).toEqual(["done", "args", "task", "plan"]);
    expect(await offersAt('"{green.last.ok}"', '"‸"')).toContain("{green.last.ok}");
    expect(await offersAt('"{check.result}"', '"‸"')).toContain("{check.result}");
    expect(await offersAt('"small"', '"‸"')).toEqual(["small", "medium", "large"]);
    expect(await offersAt('"max": 3,', '"‸",')).toEqual([
      "max",
      "when",
      "require",
      "otherwise",
      "isolation",
      "delivery",
      "resolve",
    ]);
    expect(await offersAt('{ "file": "prompts/code.md" }', '{ "‸" }')).toEqual(
      expect.arrayContaining(["each", "if", "file", "raw"]),
    );
    expect(await offersAt('"as": "done",', '"‸",')).toEqual(["as"]);
    expect(await offersAt('"{task.completed}"', '"‸"')).toContain("{task.completed}");
    expect(await offersAt("prompts/code.md", "prompts/‸")).toEqual(["prompts/code.md"]);
  });

  test("hover, definition, outline and hints reach every depth", async () => {
    expect(await hover(nested("{green.ro‸und}"))).toContain("round: integer");
    expect(await hover(nested("{do‸ne.item"))).toContain("done: {");
    expect(await hover(nested('"pro‸mpt": [\n'))).toContain("whole assignment");
    expect(await hover(nested('"a‸s"'))).toContain("read the element");
    for (const [from, to] of [
      ["Do {it‸em.title}", '"{plan.result.tasks}"'],
      ["{ch‸eck.result}", "check"],
      ["{do‸ne.item", "done"],
    ]) {
      const buffer = nested(from);
      expect(buffer.textIn((await buffer.ask("definition")).range)).toBe(to);
    }
    const buffer = nested("‸");
    const names = (symbols = []) =>
      symbols.flatMap(({ name, children }) => (children ? [name, names(children)] : name));
    const phases = (await buffer.ask("documentSymbol")).find(({ name }) => name === "phases").children;
    expect(names(phases)).toEqual(["plan", "task", ["green", ["code", "check"]]]);
    const hints = await buffer.ask("inlayHint", { range: buffer.rangeOf(0, buffer.text.length) });
    expect(hints.map(({ label }) => label).filter((label) => label.includes("agent"))).toEqual([
      "1 to 13 agents",
      "1 agent",
      "0 to 12 agents",
      "1 to 3 agents",
      "1 agent",
    ]);
  });

  test("an `each` name is renamed, but not to a phase's", async () => {
    const buffer = nested("{do‸ne.item");
    await expect(buffer.ask("rename", { newName: "plan" })).rejects.toThrow("already a phase");
    buffer.apply((await buffer.ask("rename", { newName: "entry" })).changes[buffer.uri]);
    expect(buffer.text).toBe(NESTED.replaceAll("done", "entry"));
  });
});

describe("a prompt file", () => {
  test("is checked as it is typed, with its workflow closed or open", async () => {
    const prompt = openPrompt(PROMPT.replace("item.title", "item.ti‸tel"));
    const [found] = await prompt.diagnostics();
    expect([found.code, prompt.textIn(found.range)]).toEqual(["unknown-field", "titel"]);

    const workflow = editor.open(NESTED, "nested.ultra.json");
    const [echo] = await workflow.diagnostics();
    expect([workflow.textIn(echo.range), echo.message]).toEqual([
      '"prompts/code.md"',
      expect.stringMatching(/^code\.md:3: /),
    ]);
    expect(echo.relatedInformation[0].location).toEqual({ uri: prompt.uri, range: found.range });

    const [fix] = await prompt.ask("codeAction", { range: found.range, context: { diagnostics: [] } });
    prompt.apply(fix.edit.changes[prompt.uri]);
    expect(prompt.text).toBe(PROMPT);
    await prompt.diagnostics((list) => list.length === 0);
    await workflow.diagnostics((list) => list.length === 0);
  });

  test("is noticed when it appears or changes on disk", async () => {
    const workflow = editor.open(NESTED);
    expect(await workflow.codes()).toEqual(["unreadable-file"]);
    editor.write("prompts/code.md", "{plan.reslt}");
    await workflow.diagnostics((list) => list[0]?.code === "unknown-field");
    editor.write("prompts/code.md", PROMPT);
    await workflow.diagnostics((list) => list.length === 0);
  });

  test("has completion, hover, definition and colours", async () => {
    const prompt = openPrompt(PROMPT.replace("{green.round}", "{green.‸round}"));
    expect(await labels(prompt)).toEqual(["round", "results", "last"]);
    expect(prompt.textIn((await prompt.ask("completion"))[0].textEdit.range)).toBe("round");
    expect(await hover(prompt)).toContain("round: integer");
    expect((await prompt.ask("semanticTokens/full")).data.slice(0, 3)).toEqual([2, 12, 1]);
    prompt.cursor -= 3;
    expect((await prompt.ask("definition")).uri).toBe(editor.uri("nested.ultra.json"));
    const link = await editor.open(marked("prompts/co‸de", NESTED)).ask("definition");
    expect(link.uri).toBe(prompt.uri);
  });

  test("takes part in a rename, unless another workflow would break", async () => {
    const prompt = openPrompt(PROMPT.replace("{green", "{gr‸een"));
    const workflow = editor.open(NESTED, "nested.ultra.json");
    const { changes } = await prompt.ask("rename", { newName: "loop" });
    editor.write("twin.ultra.json", NESTED);
    await expect(prompt.ask("rename", { newName: "loop" })).rejects.toThrow("twin.ultra.json");
    for (const buffer of [prompt, workflow]) buffer.apply(changes[buffer.uri]);
    expect([prompt.text, workflow.text]).toEqual([PROMPT, NESTED].map((text) => text.replaceAll("green", "loop")));
  });

  test("other Markdown is left alone", async () => {
    const notes = editor.open("{‸nonsense}", "notes.md", "markdown");
    expect(await notes.ask("completion")).toBeNull();
    await editor.open(TRIAGE).diagnostics();
    expect(editor.published.has(notes.uri)).toBe(false);
  });
});

describe("a schema's field", () => {
  const TWINS = edited(
    '"done": { "type": "boolean" }',
    '"done": { "type": "boolean" }, "file": { "description": "Another." }',
  );

  test("leads to its own declaration, and shows its description", async () => {
    const buffer = editor.open(marked("{item.fi‸le}", TWINS));
    const [only, other] = await buffer.ask("definition");
    expect([only.range, other]).toEqual([
      buffer.rangeOf(TWINS.indexOf('file": { "type'), TWINS.indexOf('": { "type": "string" }, "level')),
      undefined,
    ]);
    expect(await hover(nested("plan.result.ta‸sks"))).toContain("What to do.");
  });

  test("is renamed in `required`, references, filters, votes and prompt files, and a namesake is not", async () => {
    const voted = edited('"schema": "Bug" }', '"schema": "Bug", "votes": { "count": 3, "on": "level" } }', TWINS);
    for (const [piece, old, count] of [
      ["{item.fi‸le}", "file", 3],
      ['"le‸vel": {', "level", 4],
      ['"on": "le‸vel"', "level", 4],
    ]) {
      const buffer = editor.open(marked(piece, voted));
      const edits = (await buffer.ask("rename", { newName: "renamed" })).changes[buffer.uri];
      expect(edits.map(({ range }) => buffer.textIn(range))).toEqual(Array(count).fill(old));
      buffer.apply(edits);
      expect([buffer.text.includes('"file": { "description"'), await buffer.codes()]).toEqual([true, []]);
    }
    const { changes } = await nested('["ti‸tle"]').ask("rename", { newName: "goal" });
    expect(Object.values(changes).map(({ length }) => length)).toEqual([5, 1]);
    expect(changes[editor.uri("prompts/code.md")][0].range.start).toEqual({ line: 2, character: 23 });
  });

  test("is renamed in every branch of a union that a reference reads, and in brackets", async () => {
    const text = `{ "name": "union", "schemas": { "A": { "properties": { "a b": true } }, "B": { "properties": { "a b": true } } },
      "phases": [{ "id": "p", "kind": "single", "step": { "summary": "x", "prompt": "x",
        "schema": { "type": "object", "anyOf": [{ "$ref": "#/schemas/A" }, { "$ref": "#/schemas/B" }] } } }], "return": "{p.result['a b']}" }`;
    const buffer = editor.open(marked('"a‸ b"', text));
    buffer.apply((await buffer.ask("rename", { newName: "c" })).changes[buffer.uri]);
    expect(buffer.text).toBe(text.replaceAll("a b", "c"));
  });

  test("is followed into a called workflow, and renamed in its callers", async () => {
    const caller = `{ "name": "outer", "return": "{ask.result.found[].file}",
      "phases": [{ "id": "ask", "kind": "single", "step": { "summary": "x", "workflow": "triage" } }] }`;
    editor.write(`${SAVED}/triage.json`, TRIAGE);
    const buffer = editor.open(marked(".fi‸le", caller));
    expect((await buffer.ask("definition"))[0].uri).toBe(editor.uri(`${SAVED}/triage.json`));
    const { changes } = await buffer.ask("rename", { newName: "path" });
    expect([changes[buffer.uri].length, changes[editor.uri(`${SAVED}/triage.json`)].length]).toEqual([1, 3]);
  });

  test("keeps its name where the new one is taken, or the old one stands beside a $ref", async () => {
    const attempt = (text, newName) =>
      expect(editor.open(marked("{item.fi‸le}", text)).ask("rename", { newName })).rejects;
    await attempt(TRIAGE, "level").toThrow("already a field");
    await attempt(edited('/Bug" }', '/Bug", "required": ["file"] }'), "path").toThrow("beside a $ref");
  });
});

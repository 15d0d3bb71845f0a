import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { type Editor, startEditor } from "./editor.ts";
import { CALLER, callee, edited, marked, SAVED, TRIAGE } from "./fixtures.ts";

let editor: Editor;
beforeAll(async () => {
  editor = await startEditor();
  editor.write(`${SAVED}/lookup.json`, callee());
  editor.write(".pi/agents/critic.md", "---\ntools: read\n---\nFind fault. ![x](y) <b>");
  editor.write(".pi/settings.json", '{ "ultra": { "models": { "small": "local/tiny" } } }');
});
afterAll(() => editor.stop());

const inStep = (typed) => edited('"summary": "Probe",', `"summary": "Probe", ${typed},`);

describe("hover", () => {
  test.each([
    [marked("{item.fi‸le}"), "file", "file: string"],
    [marked("{it‸em.file}"), "item", "level: 'minor' | 'major'"],
    [marked("where le‸vel"), "level", "level: 'minor' | 'major'"],
    [marked("wh‸ere"), "where", "Keeps the elements"],
    [marked("{probe.fail‸ures}"), "failures", "retryable: boolean"],
    [marked("‸{scan.result.done}"), "{scan.result.done}", "{scan.result.done}: boolean | null"],
    [marked("{pro‸be.results}"), "probe", "fan-out probe\nitem: "],
    [marked("{args.‸area}"), "area", 'args.area: string = "src"\n```\n\nWhere to \\*look\\*.'],
    [marked('"schema": "Bu‸gs"'), "Bugs", "done: boolean"],
    [marked('"ov‸er"'), '"over"', "A fan-out's items"],
    [marked('"max‸Items"'), '"maxItems"', "a whole number"],
    [inStep('"tools": ["gr‸ep"]'), '"grep"', "Searches"],
    [inStep('"model": "sm‸all:low"'), '"small:low"', "local/tiny"],
    [inStep('"model": "la‸rge"'), '"large"', "the default model"],
    [inStep('"role": "cri‸tic"'), '"critic"', "tools: read\n```\n\nFind fault. !\\[x\\](y) \\<b\\>"],
    [marked('"loo‸kup"', CALLER), '"lookup"', "args.topic: string\nresult: { notes: string | null }"],
    [marked('"to‸pic"', CALLER), "topic", "A required parameter"],
  ])("case %#", async (text, word, expected) => {
    const buffer = editor.open(text);
    const { range, contents } = await buffer.ask("hover");
    expect(buffer.textIn(range)).toBe(word);
    expect(contents.value).toContain(expected);
  });

  test("prose and quoted code have none", async () => {
    expect(await editor.open(marked("St‸udy")).ask("hover")).toBeNull();
    expect(await editor.open(marked("{ ‸x }")).ask("hover")).toBeNull();
  });
});

test("the outline holds parameters, schemas and phases, flat for an editor that needs it so", async () => {
  const buffer = editor.open(TRIAGE);
  const symbols = await buffer.ask("documentSymbol");
  expect(symbols.map(({ name, children }) => [name, ...children.map((child) => child.name)])).toEqual([
    ["args", "area"],
    ["schemas", "Bug", "Bugs"],
    ["phases", "scan", "probe"],
    ["return"],
  ]);
  const probe = symbols[2].children[1];
  expect([probe.detail, JSON.parse(buffer.textIn(probe.range)).id]).toEqual(["fanout: Probe", "probe"]);

  const plain = await startEditor({ capabilities: {} });
  const flat = await plain.open(TRIAGE).ask("documentSymbol");
  await plain.stop();
  expect(flat.find(({ name }) => name === "probe")).toMatchObject({
    containerName: "phases",
    location: { range: probe.range },
  });
});

test("references in a prompt are coloured, and quoted code is not", async () => {
  const buffer = editor.open(TRIAGE);
  const { data } = await buffer.ask("semanticTokens/full");
  const { tokenTypes } = editor.capabilities.semanticTokensProvider.legend;
  const tokens = [];
  for (let at = 0, line = 0, character = 0; at < data.length; at += 5) {
    line += data[at];
    character = data[at + 1] + (data[at] === 0 ? character : 0);
    const text = buffer.textIn({ start: { line, character }, end: { line, character: character + data[at + 2] } });
    tokens.push({
      line,
      shown: tokenTypes[data[at + 3]] === "keyword" ? text : `<${tokenTypes[data[at + 3]]} ${text}>`,
    });
  }
  const on = (piece) => {
    const { line } = buffer.document.positionAt(TRIAGE.indexOf(piece));
    return tokens.flatMap((token) => (token.line === line ? token.shown : [])).join("");
  };
  expect(on("Study")).toBe("{<variable item>.<property file>}<type Bug>");
  expect(on("Look in")).toBe("{<variable args>.<parameter area>}<type Bugs>");
  expect(on('"over"')).toBe(
    "<namespace probe>{<namespace scan>.<property result>.<property bugs> | <function where> <property level> == <enumMember 'major'>}",
  );
});

describe("inlay hints", () => {
  async function hints(text, until = text.length) {
    const buffer = editor.open(text);
    const found = await buffer.ask("inlayHint", { range: buffer.rangeOf(0, until) });
    return found.map(
      ({ position, label }) => `${text.slice(0, buffer.document.offsetAt(position)).slice(-7)} ${label}`,
    );
  }
  const item = expect.stringMatching(/^ajor'}" item: { file: string, level: 'minor' \| 'major'/);

  test("give the type of `item` and the agent counts", async () => {
    expect(await hints(TRIAGE)).toEqual(['triage" 1 to 5 agents', ' "scan" 1 agent', '"probe" 0 to 4 agents', item]);
    expect(await hints(TRIAGE, 40)).toEqual(['triage" 1 to 5 agents']);
  });

  test("give no count while there is an error", async () => {
    expect(await hints(edited("{item.file}", "{item.fil}"))).toEqual([item]);
  });
});

test("the plan of an unsaved text is a page, and that of a broken one is the reason", async () => {
  const buffer = editor.open(TRIAGE);
  buffer.replace('"Scan"', '"Sweep"');
  expect(await buffer.ask("ultra/plan")).toMatch(/^<!doctype html>.*Sweep/s);
  buffer.replace("item.file", "item.fil");
  await expect(buffer.ask("ultra/plan")).rejects.toThrow(/line 20 has an error: .*`fil`/);
});

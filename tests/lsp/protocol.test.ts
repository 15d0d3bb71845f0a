import { spawn } from "node:child_process";
import { expect, onTestFinished, test } from "vitest";
import { createProtocolConnection } from "vscode-languageserver-protocol/node";
import { ULTRA } from "../support/cli.ts";
import { createFolder, startEditor } from "./editor.ts";
import { marked } from "./fixtures.ts";

test("a request before `initialize` or after `shutdown` gets the protocol's error", async () => {
  const folder = createFolder();
  const child = spawn(process.execPath, [ULTRA, "lsp"], { cwd: folder.top, env: folder.env });
  const connection = createProtocolConnection(child.stdout, child.stdin);
  onTestFinished(() => {
    connection.dispose();
    child.kill();
    folder.remove();
  });
  connection.listen();
  const params = { textDocument: { uri: folder.uri("a.ultra.json") }, position: { line: 0, character: 0 } };
  const outcome = (method) => connection.sendRequest(method, params).catch(({ code }) => code);

  expect(await outcome("textDocument/hover")).toBe(-32002);
  await connection.sendRequest("initialize", { processId: null, rootUri: null, capabilities: {} });
  expect([await outcome("textDocument/hover"), await outcome("textDocument/unheardOf")]).toEqual([null, -32601]);
  await connection.sendRequest("shutdown");
  expect(await outcome("textDocument/hover")).toBe(-32600);
});

test("a client that does not ask for Markdown gets plain text", async () => {
  const editor = await startEditor({ capabilities: {} });
  onTestFinished(() => editor.stop());
  const buffer = editor.open(marked("{args.ar‸ea}"));
  const plain = { kind: "plaintext", value: 'args.area: string = "src"\n\nWhere to *look*.' };
  expect((await buffer.ask("hover")).contents).toEqual(plain);
  expect((await buffer.ask("completion"))[0].documentation).toEqual(plain);
});

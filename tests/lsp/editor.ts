import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { createProtocolConnection } from "vscode-languageserver-protocol/node";
import { TextDocument } from "vscode-languageserver-textdocument";
import { ULTRA } from "../support/cli.ts";

export const CURSOR = "‸";

const MODERN = {
  textDocument: {
    completion: { completionItem: { snippetSupport: true, documentationFormat: ["markdown"] } },
    hover: { contentFormat: ["markdown"] },
    documentSymbol: { hierarchicalDocumentSymbolSupport: true },
    rename: { prepareSupport: true },
  },
};

/** A project and a home of their own. The space and the accent must survive the trip through URIs. */
export function createFolder() {
  const top = realpathSync(mkdtempSync(join(tmpdir(), "ultra-editor-")));
  const cwd = join(top, "my projé");
  mkdirSync(cwd);
  const env = { PATH: process.env.PATH, HOME: top, PI_CODING_AGENT_DIR: join(top, "agent"), PI_OFFLINE: "1" };
  return {
    top,
    cwd,
    env,
    uri: (path) => pathToFileURL(join(cwd, path)).href,
    write(path, text, mode = 0o644) {
      mkdirSync(dirname(join(cwd, path)), { recursive: true });
      writeFileSync(join(cwd, path), text, { mode });
    },
    remove: () => rmSync(top, { recursive: true, force: true }),
  };
}

/** The real server on standard input and output, and a client that keeps its documents as an editor does. */
export async function startEditor({ argv = [ULTRA, "lsp"], capabilities = MODERN, folder = createFolder() } = {}) {
  const child = spawn(process.execPath, argv, { cwd: folder.top, env: folder.env, stdio: ["pipe", "pipe", "inherit"] });
  const exited = once(child, "exit");
  const connection = createProtocolConnection(child.stdout, child.stdin);
  const published = new Map();
  const waiting = new Set<() => void>();
  connection.onNotification("textDocument/publishDiagnostics", (params) => {
    published.set(params.uri, params);
    for (const wake of waiting) wake();
  });
  connection.onClose(() => connection.dispose());
  connection.listen();
  const initialized = await connection.sendRequest("initialize", {
    processId: null,
    rootUri: folder.uri(""),
    capabilities,
  });
  await connection.sendNotification("initialized", {});

  const until = (uri, holds) =>
    new Promise((resolve) => {
      const wake = () => {
        if (!published.has(uri) || !holds(published.get(uri))) return;
        waiting.delete(wake);
        resolve(published.get(uri).diagnostics);
      };
      waiting.add(wake);
      wake();
    });
  let opened = 0;
  return {
    ...folder,
    connection,
    published,
    until,
    capabilities: initialized.capabilities,
    open(marked, path = `w${++opened}.ultra.json`, languageId = "json") {
      return new OpenDocument({ connection, until }, folder.uri(path), marked, languageId);
    },
    async stop() {
      await connection.sendRequest("shutdown");
      await connection.sendNotification("exit");
      const [status] = await exited;
      folder.remove();
      return status;
    },
  };
}

export type Editor = Awaited<ReturnType<typeof startEditor>>;

class OpenDocument {
  editor;
  uri;
  document;
  /** Where the fixture's mark stood. */
  cursor;

  constructor(editor, uri, marked, languageId) {
    const text = marked.replace(CURSOR, "");
    this.editor = editor;
    this.uri = uri;
    this.cursor = marked.indexOf(CURSOR);
    this.document = TextDocument.create(uri, languageId, 1, text);
    this.#notify("didOpen", { textDocument: { uri, languageId, version: 1, text } });
  }

  get text() {
    return this.document.getText();
  }

  #notify(method, params) {
    this.editor.connection.sendNotification(`textDocument/${method}`, params);
  }

  /** Asks at the cursor. */
  ask(method, extra = {}) {
    const position = this.document.positionAt(this.cursor);
    const params = { textDocument: { uri: this.uri }, position, ...extra };
    return this.editor.connection.sendRequest(method.includes("ultra/") ? method : `textDocument/${method}`, params);
  }

  /** The first that are published for the present text and meet the condition. */
  diagnostics(holds = (_list) => true) {
    const isPresent = ({ version }) => version === this.document.version;
    return this.editor.until(this.uri, (params) => isPresent(params) && holds(params.diagnostics));
  }

  async codes() {
    return (await this.diagnostics()).map(({ code }) => code);
  }

  rangeOf(start, end = start) {
    return { start: this.document.positionAt(start), end: this.document.positionAt(end) };
  }

  textIn(range) {
    return this.document.getText(range);
  }

  apply(edits) {
    const offsetOf = ({ range }) => this.document.offsetAt(range.start);
    const lastFirst = edits.toSorted((a, b) => offsetOf(a) - offsetOf(b)).reverse();
    const contentChanges = lastFirst.map(({ range, newText }) => ({ range, text: newText }));
    const version = this.document.version + 1;
    TextDocument.update(this.document, contentChanges, version);
    this.#notify("didChange", { textDocument: { uri: this.uri, version }, contentChanges });
  }

  type(text) {
    this.apply([{ range: this.rangeOf(this.cursor), newText: text }]);
    this.cursor += text.length;
  }

  replace(old, newText) {
    const start = this.text.indexOf(old);
    if (start < 0) throw new Error(`The buffer has no ${old}`);
    this.apply([{ range: this.rangeOf(start, start + old.length), newText }]);
  }

  close() {
    this.#notify("didClose", { textDocument: { uri: this.uri } });
  }
}

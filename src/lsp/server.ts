import {
  type ClientCapabilities,
  CodeActionKind,
  type Connection,
  createConnection,
  LSPErrorCodes,
  type Range,
  ResponseError,
  type ServerCapabilities,
  type TextDocumentIdentifier,
  type TextDocumentPositionParams,
  TextDocumentSyncKind,
  TextDocuments,
} from "vscode-languageserver/node";
import { TextDocument } from "vscode-languageserver-textdocument";
import manifest from "../../package.json" with { type: "json" };
import { Refusal } from "../../runtime/contracts/job.ts";
import { complete, TRIGGERS } from "./completion/complete.ts";
import type { Snapshot } from "./documents/snapshot.ts";
import { pathOf, Workspace } from "./documents/workspace.ts";
import { codeActions, FIX_ALL } from "./features/actions.ts";
import { inlayHints } from "./features/hints.ts";
import { hover } from "./features/hover.ts";
import { definition, highlights, references } from "./features/navigation.ts";
import { flatOutline, outline } from "./features/outline.ts";
import { preview } from "./features/preview.ts";
import { prepareRename, rename } from "./features/rename.ts";
import { LEGEND, semanticTokens } from "./features/tokens.ts";
import { publisher } from "./publisher.ts";
import { PLAN_REQUEST } from "./requests.ts";

const POLL_MS = 500;

const CAPABILITIES: ServerCapabilities = {
  textDocumentSync: { openClose: true, change: TextDocumentSyncKind.Incremental },
  completionProvider: { triggerCharacters: TRIGGERS },
  hoverProvider: true,
  definitionProvider: true,
  referencesProvider: true,
  documentHighlightProvider: true,
  documentSymbolProvider: true,
  codeActionProvider: { codeActionKinds: [CodeActionKind.QuickFix, FIX_ALL] },
  semanticTokensProvider: { legend: LEGEND, full: true },
  inlayHintProvider: true,
};

/** Serves on standard input and output. The process ends when the editor leaves. */
export function serve(): Promise<never> {
  const connection = createConnection(process.stdin, process.stdout);
  const workspace = new Workspace();
  connection.onInitialize(({ capabilities: client, workspaceFolders, rootUri }) => {
    workspace.root = pathOf(workspaceFolders?.[0]?.uri ?? rootUri ?? "") ?? workspace.root;
    follow(connection, workspace, client);
    answer(connection, workspace, client);
    const renameProvider = client.textDocument?.rename?.prepareSupport ? { prepareProvider: true } : true;
    return {
      capabilities: { ...CAPABILITIES, renameProvider },
      serverInfo: { name: "ultra", version: manifest.version },
    };
  });
  connection.listen();
  return new Promise(() => {});
}

function follow(connection: Connection, workspace: Workspace, client: ClientCapabilities): void {
  const documents = new TextDocuments(TextDocument);
  const publish = publisher(workspace, (params) => connection.sendDiagnostics(params));
  const recheck = (uris: string[], edited?: string) => {
    publish(uris);
    // An editor asks for new hints by itself only in the document that was edited.
    if (client.workspace?.inlayHint?.refreshSupport && uris.some((uri) => uri !== edited)) {
      connection.languages.inlayHint.refresh().catch((error) => connection.console.warn(String(error)));
    }
  };
  documents.onDidChangeContent(({ document }) => recheck(workspace.change(document), document.uri));
  documents.onDidClose(({ document }) => recheck(workspace.close(document.uri), document.uri));
  documents.listen(connection);
  const polling = setInterval(() => recheck(workspace.refresh()), POLL_MS);
  connection.onShutdown(() => clearInterval(polling));
}

function answer(connection: Connection, workspace: Workspace, client: ClientCapabilities): void {
  const about =
    <Params extends { textDocument: TextDocumentIdentifier }, Result>(
      feature: (snapshot: Snapshot, params: Params) => Result,
    ) =>
    async (params: Params): Promise<Awaited<Result> | null> => {
      const snapshot = workspace.snapshot(params.textDocument.uri);
      try {
        return snapshot ? await feature(snapshot, params) : null;
      } catch (error) {
        throw error instanceof Refusal ? new ResponseError(LSPErrorCodes.RequestFailed, error.message) : error;
      }
    };
  const at = <Params extends TextDocumentPositionParams, Result>(
    feature: (snapshot: Snapshot, offset: number, params: Params) => Result,
  ) => about((snapshot, params: Params) => feature(snapshot, snapshot.document.offsetAt(params.position), params));
  const spanOf = ({ document }: Snapshot, { start, end }: Range) => ({
    start: document.offsetAt(start),
    end: document.offsetAt(end),
  });
  const snippets = client.textDocument?.completion?.completionItem?.snippetSupport ?? false;
  const nested = client.textDocument?.documentSymbol?.hierarchicalDocumentSymbolSupport;

  connection.onCompletion(
    at((snapshot, offset, { context }) => complete(snapshot, offset, { snippets, trigger: context?.triggerCharacter })),
  );
  connection.onHover(at(hover));
  connection.onDefinition(at(definition));
  connection.onReferences(
    at((snapshot, offset, { context }) => references(snapshot, offset, context.includeDeclaration)),
  );
  connection.onDocumentHighlight(at(highlights));
  connection.onPrepareRename(at(prepareRename));
  connection.onRenameRequest(at((snapshot, offset, { newName }) => rename(snapshot, offset, newName)));
  connection.onCodeAction(
    about((snapshot, { range, context }) => codeActions(snapshot, spanOf(snapshot, range), context.only)),
  );
  connection.onDocumentSymbol(about((snapshot) => (nested ? outline(snapshot) : flatOutline(snapshot))));
  connection.languages.semanticTokens.on(about(semanticTokens));
  connection.languages.inlayHint.on(about((snapshot, { range }) => inlayHints(snapshot, spanOf(snapshot, range))));
  connection.onRequest(PLAN_REQUEST, about(preview));
}

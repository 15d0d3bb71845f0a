import {
  type ClientCapabilities,
  CodeActionKind,
  type Connection,
  createConnection,
  ErrorCodes,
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
import type { Snapshot, View } from "./documents/snapshot.ts";
import { pathOf } from "./documents/uris.ts";
import { Workspace } from "./documents/workspace.ts";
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
  let stage: Stage = "starting";
  connection.onRequest(
    (method) => refusalIn(stage) ?? new ResponseError(ErrorCodes.MethodNotFound, `Unhandled method ${method}`),
  );
  connection.onInitialize(({ capabilities: client, workspaceFolders, rootUri }) => {
    workspace.root = pathOf(workspaceFolders?.[0]?.uri ?? rootUri ?? "") ?? workspace.root;
    stage = "serving";
    const polling = follow(connection, workspace, client);
    connection.onShutdown(() => {
      stage = "shut down";
      clearInterval(polling);
    });
    answer(connection, workspace, client, () => refusalIn(stage));
    const renameProvider = client.textDocument?.rename?.prepareSupport ? { prepareProvider: true } : true;
    return {
      capabilities: { ...CAPABILITIES, renameProvider },
      serverInfo: { name: "ultra", version: manifest.version },
    };
  });
  connection.listen();
  return new Promise(() => {});
}

type Stage = "starting" | "serving" | "shut down";

/** The errors that the protocol prescribes for a request that comes too early or too late. */
function refusalIn(stage: Stage): ResponseError | undefined {
  if (stage === "starting") return new ResponseError(ErrorCodes.ServerNotInitialized, "The server is not initialized.");
  return stage === "serving" ? undefined : new ResponseError(ErrorCodes.InvalidRequest, "The server has shut down.");
}

/** Publishes diagnostics as documents change. Returns the timer that looks at the disk. */
function follow(connection: Connection, workspace: Workspace, client: ClientCapabilities): NodeJS.Timeout {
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
  return setInterval(() => recheck(workspace.refresh()), POLL_MS);
}

function answer(
  connection: Connection,
  workspace: Workspace,
  client: ClientCapabilities,
  refusal: () => ResponseError | undefined,
): void {
  const about =
    <Params extends { textDocument: TextDocumentIdentifier }, Result>(
      feature: (view: View, params: Params) => Result,
    ) =>
    async (params: Params): Promise<Awaited<Result> | null> => {
      const refused = refusal();
      if (refused) throw refused;
      const [view] = workspace.viewsOf(params.textDocument.uri);
      try {
        return view ? await feature(view, params) : null;
      } catch (error) {
        throw error instanceof Refusal ? new ResponseError(LSPErrorCodes.RequestFailed, error.message) : error;
      }
    };
  const at = <Params extends TextDocumentPositionParams, Result>(
    feature: (snapshot: Snapshot, offset: number, params: Params) => Result,
  ) =>
    about(({ snapshot, document, start }, params: Params) =>
      feature(snapshot, start + document.offsetAt(params.position), params),
    );
  const spanOf = ({ document, start }: View, range: Range) => ({
    start: start + document.offsetAt(range.start),
    end: start + document.offsetAt(range.end),
  });
  const snippets = client.textDocument?.completion?.completionItem?.snippetSupport ?? false;
  const formats = client.textDocument?.completion?.completionItem?.documentationFormat;
  const nested = client.textDocument?.documentSymbol?.hierarchicalDocumentSymbolSupport;

  connection.onCompletion(
    at((snapshot, offset, { context }) =>
      complete(snapshot, offset, { snippets, formats, trigger: context?.triggerCharacter }),
    ),
  );
  connection.onHover(at((snapshot, offset) => hover(snapshot, offset, client.textDocument?.hover?.contentFormat)));
  connection.onDefinition(at(definition));
  connection.onReferences(
    at((snapshot, offset, { context }) => references(snapshot, offset, context.includeDeclaration)),
  );
  connection.onDocumentHighlight(at(highlights));
  connection.onPrepareRename(at(prepareRename));
  connection.onRenameRequest(at((snapshot, offset, { newName }) => rename(snapshot, offset, newName)));
  connection.onCodeAction(
    about((view, { range, context }) => codeActions(view.snapshot, spanOf(view, range), context.only)),
  );
  connection.onDocumentSymbol(
    about(({ snapshot, start }) => (start > 0 ? null : (nested ? outline : flatOutline)(snapshot))),
  );
  connection.languages.semanticTokens.on(about(semanticTokens));
  connection.languages.inlayHint.on(about((view, { range }) => inlayHints(view.snapshot, spanOf(view, range))));
  connection.onRequest(
    PLAN_REQUEST,
    about(({ snapshot }) => preview(snapshot)),
  );
}

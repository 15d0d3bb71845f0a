import { commands, type ExtensionContext, languages, type Uri, window, workspace } from "vscode";
import { LanguageClient, TransportKind } from "vscode-languageclient/node";
import { Previews } from "./previews.ts";

let client: LanguageClient | undefined;

export async function activate(context: ExtensionContext): Promise<void> {
  client = new LanguageClient(
    "ultra",
    "Ultra",
    { module: context.asAbsolutePath("dist/server.mjs"), transport: TransportKind.stdio },
    {
      documentSelector: [
        ...["file", "untitled"].map((scheme) => ({ scheme, language: "ultra" })),
        // The server answers only for those that a workflow uses as prompt files.
        ...["markdown", "plaintext"].map((language) => ({ scheme: "file", language })),
      ],
    },
  );
  const previews = new Previews(client);
  context.subscriptions.push(
    previews,
    commands.registerCommand("ultra.previewPlan", (uri: Uri | undefined = window.activeTextEditor?.document.uri) => {
      if (uri) previews.show(uri);
    }),
    workspace.onDidChangeTextDocument(({ document }) => previews.outdate(document.uri)),
    // The server publishes these also when only a called workflow, a role or a setting has changed.
    languages.onDidChangeDiagnostics(({ uris }) => {
      for (const uri of uris) previews.outdate(uri);
    }),
  );
  await client.start();
}

export function deactivate(): Promise<void> | undefined {
  return client?.stop();
}

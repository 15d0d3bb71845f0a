import { posix } from "node:path";
import { type Uri, ViewColumn, type WebviewPanel, window } from "vscode";
import type { LanguageClient } from "vscode-languageclient/node";
import { PLAN_REQUEST } from "../../src/lsp/requests.ts";
import { html } from "../../src/render/plan/page/markup.ts";

const PAUSE_MS = 300;
const BLANK = `<!doctype html><meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">`;
const BANNER =
  "position: fixed; inset: 0 0 auto; z-index: 9; margin: 0; padding: 8px 16px; color: var(--vscode-foreground); background: var(--vscode-inputValidation-warningBackground)";

interface Preview {
  uri: Uri;
  panel: WebviewPanel;
  /** The last plan, which stays up while a reference is half typed. */
  page?: string;
  timer?: NodeJS.Timeout;
}

/** One panel for each workflow, redrawn when typing pauses. */
export class Previews {
  readonly #client: LanguageClient;
  readonly #open = new Map<string, Preview>();

  constructor(client: LanguageClient) {
    this.#client = client;
  }

  show(uri: Uri): void {
    const known = this.#open.get(uri.toString());
    if (known) {
      known.panel.reveal(undefined, true);
      return;
    }
    const beside = { viewColumn: ViewColumn.Beside, preserveFocus: true };
    const title = `Plan of ${posix.basename(uri.path)}`;
    const panel = window.createWebviewPanel("ultra.plan", title, beside, {
      enableScripts: true,
      localResourceRoots: [],
    });
    const preview = { uri, panel };
    this.#open.set(uri.toString(), preview);
    panel.onDidDispose(() => this.#open.delete(uri.toString()));
    this.#draw(preview);
  }

  outdate(uri: Uri): void {
    const preview = this.#open.get(uri.toString());
    if (!preview) return;
    clearTimeout(preview.timer);
    preview.timer = setTimeout(() => this.#draw(preview), PAUSE_MS);
  }

  dispose(): void {
    for (const { panel } of this.#open.values()) panel.dispose();
  }

  async #draw(preview: Preview): Promise<void> {
    const { uri, panel } = preview;
    const textDocument = { uri: this.#client.code2ProtocolConverter.asUri(uri) };
    let reason: string | undefined;
    try {
      const page = await this.#client.sendRequest<string | null>(PLAN_REQUEST, { textDocument });
      if (page) preview.page = page;
      else reason = "The workflow is not open.";
    } catch (error) {
      reason = error instanceof Error ? error.message : String(error);
    }
    if (this.#open.get(uri.toString()) !== preview) return;
    const notice = reason && (preview.page ? `${reason} This is the last plan that it had.` : reason);
    panel.webview.html =
      (preview.page ?? BLANK) + (notice ? html`<p role="alert" style="${BANNER}">${notice}</p>`.source : "");
  }
}

import type { Location, Range, TextEdit, WorkspaceEdit } from "vscode-languageserver";
import { TextDocument } from "vscode-languageserver-textdocument";
import type { Span } from "../../../grammar/tree.ts";
import { type Analysis, analyse, type Declared, declarationsOf } from "../../../ir/analyse.ts";
import { compile, type Library } from "../../../ir/compile.ts";
import type { Edit } from "../../../ir/diagnostics/diagnostic.ts";
import type { Plan } from "../../../ir/plan/plan.ts";
import { applyEdits } from "../../project/fix.ts";
import { memoized } from "../../project/memoized.ts";
import type { Settings } from "../../project/project.ts";
import { withPromptTexts } from "../../project/prompt-files.ts";
import type { TextAt } from "../../render/diagnostics-position.ts";
import { pathOf } from "./uris.ts";

/** What a document's analysis needs from outside it. */
interface DocumentEnvironment {
  library: Library;
  settings(): Settings;
  /** The open buffer of a file if there is one, and otherwise the given text. */
  snapshotOf(source: { file: string; text: string }): Snapshot;
  /** The saved and open workflows that could call this one, because its name resolves to it in their project. */
  neighboursOf(callee: Snapshot): Snapshot[];
  /** The workflows that have this document as a prompt file. */
  viewsOf(uri: string): View[];
  /** As the editor spells it, if the file is open. */
  uriOf(file: string): string;
}

/** A workflow's own document or one of its prompt files, with where it begins among the offsets of the analysis. */
export interface View {
  snapshot: Snapshot;
  document: TextDocument;
  start: number;
}

/** Edits that may reach several workflows and their prompt files. */
export type Changes = { snapshot: Snapshot; edit: Edit }[];

/** One version of a workflow's text, with what the compiler knows about it. Offsets past its end lie in prompt files. */
export class Snapshot {
  readonly document: TextDocument;
  readonly text: string;
  /** Absent until it is saved as a file. */
  readonly path: string | undefined;
  readonly around: DocumentEnvironment;
  readonly #documentOf = memoized(({ file, text }: TextAt) =>
    TextDocument.create(this.around.uriOf(file), "", 0, text),
  );
  #analysis: Analysis | undefined;
  #declared: Declared[] | undefined;
  #compiled: { plan?: Plan } | undefined;

  constructor(document: TextDocument, around: DocumentEnvironment) {
    this.document = document;
    this.text = document.getText();
    this.path = pathOf(document.uri);
    this.around = around;
  }

  get analysis(): Analysis {
    this.#analysis ??= analyse(this.text, this.around.library, this.path);
    return this.#analysis;
  }

  get declared(): Declared[] {
    const { workflow } = this.analysis;
    this.#declared ??= workflow ? declarationsOf(workflow) : [];
    return this.#declared;
  }

  /** Absent while there is an error. */
  get plan(): Plan | undefined {
    const broken = this.analysis.diagnostics.some(({ severity }) => severity === "error");
    this.#compiled ??= broken ? {} : compile(this.text, this.around.library, this.path);
    return this.#compiled.plan;
  }

  /** False only once the analysis has shown that it calls no other workflow and has no prompt file. */
  get readsOtherFiles(): boolean {
    const { workflow, files = [] } = this.#analysis ?? {};
    return files.length > 0 || (workflow?.phases.some(({ stepKeys }) => stepKeys.has("workflow")) ?? true);
  }

  viewAt(offset: number): View {
    const file = offset > this.text.length && this.analysis.files.findLast(({ start }) => start <= offset);
    return file
      ? { snapshot: this, document: this.#documentOf(file), start: file.start }
      : { snapshot: this, document: this.document, start: 0 };
  }

  lineAt(offset: number): Span {
    const { document, start } = this.viewAt(offset);
    const { line } = document.positionAt(offset - start);
    const at = (character: number) => start + document.offsetAt({ line, character });
    return { start: at(0), end: at(Number.MAX_SAFE_INTEGER) };
  }

  slice(span: Span): string {
    const { document, start } = this.viewAt(span.start);
    return document.getText().slice(span.start - start, span.end - start);
  }

  /** The name in a segment of a reference, without the brackets and quotes that `['a b']` has. */
  nameIn(span: Span): Span {
    const margin = /^\[\s*\\?['"]/.exec(this.slice(span))?.[0].length ?? 0;
    return { start: span.start + margin, end: span.end - margin };
  }

  /** How the text would be understood after some edits, which must not overlap. */
  analysisAfter(edits: Edit[]): Analysis {
    return this.analysisAfterChanges(edits.map((edit) => ({ snapshot: this, edit })));
  }

  analysisAfterChanges(changes: Changes): Analysis {
    const { library, uriOf } = this.around;
    const edited = byDocument(changes);
    const textOf = (uri: string) => {
      const { document, edits } = edited.get(uri) ?? {};
      return document && edits && applyEdits(document.getText(), edits);
    };
    const workflow: Library["workflow"] = (name) => {
      const found = library.workflow(name);
      return found && { ...found, text: textOf(uriOf(found.file)) ?? found.text };
    };
    const after = withPromptTexts({ ...library, workflow }, (file) => textOf(uriOf(file)));
    return analyse(textOf(this.document.uri) ?? this.text, after, this.path);
  }

  range(span: Span): Range {
    const { document, start } = this.viewAt(span.start);
    return { start: document.positionAt(span.start - start), end: document.positionAt(span.end - start) };
  }

  location(span: Span): Location {
    return { uri: this.viewAt(span.start).document.uri, range: this.range(span) };
  }

  textEdit(edit: Edit): TextEdit {
    return { range: this.range(edit), newText: edit.text };
  }
}

export function workspaceEdit(changes: Changes): WorkspaceEdit {
  const entries = [...byDocument(changes)].map(([uri, { document, edits }]) => [
    uri,
    edits.map(({ start, end, text }) => ({
      range: { start: document.positionAt(start), end: document.positionAt(end) },
      newText: text,
    })),
  ]);
  return { changes: Object.fromEntries(entries) };
}

/** With each document's own offsets. A prompt file that is used twice gives the same edit twice, which counts once. */
function byDocument(changes: Changes): Map<string, { document: TextDocument; edits: Edit[] }> {
  const documents = new Map<string, { document: TextDocument; edits: Edit[] }>();
  const seen = new Set<string>();
  for (const { snapshot, edit } of changes) {
    const { document, start } = snapshot.viewAt(edit.start);
    const own = { start: edit.start - start, end: edit.end - start, text: edit.text };
    const key = JSON.stringify([document.uri, own]);
    if (seen.has(key)) continue;
    seen.add(key);
    if (!documents.has(document.uri)) documents.set(document.uri, { document, edits: [] });
    documents.get(document.uri)?.edits.push(own);
  }
  return documents;
}

export function isIn({ document, start }: View, span: Span): boolean {
  return touches({ start, end: start + document.getText().length }, span.start);
}

/** Its end counts, since that is where the cursor stands after a word is typed. */
export function touches({ start, end }: Span, offset: number): boolean {
  return start <= offset && offset <= end;
}

export function withoutQuotes({ start, end }: Span): Span {
  return { start: start + 1, end: Math.max(start + 1, end - 1) };
}

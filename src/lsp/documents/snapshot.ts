import type { Location, Range, TextEdit } from "vscode-languageserver";
import type { TextDocument } from "vscode-languageserver-textdocument";
import type { Span } from "../../../grammar/tree.ts";
import { type Analysis, analyse, type Declared, declarationsOf } from "../../../ir/analyse.ts";
import { compile, type Library } from "../../../ir/compile.ts";
import type { Edit } from "../../../ir/diagnostics/diagnostic.ts";
import type { Plan } from "../../../ir/plan/plan.ts";
import { applyEdits } from "../../project/fix.ts";
import type { Settings } from "../../project/project.ts";

/** What a document's analysis needs from outside it. */
interface DocumentEnvironment {
  library: Library;
  settings(): Settings;
  /** The open buffer of a file if there is one, and otherwise the given text. */
  snapshotOf(source: { file: string; text: string }): Snapshot;
  /** The saved and open workflows that could call this one, because its name resolves to it in their project. */
  neighboursOf(callee: Snapshot): Snapshot[];
}

/** One version of a workflow's text, with what the compiler knows about it. */
export class Snapshot {
  readonly document: TextDocument;
  readonly text: string;
  readonly around: DocumentEnvironment;
  #analysis: Analysis | undefined;
  #declared: Declared[] | undefined;
  #compiled: { plan?: Plan } | undefined;

  constructor(document: TextDocument, around: DocumentEnvironment) {
    this.document = document;
    this.text = document.getText();
    this.around = around;
  }

  get analysis(): Analysis {
    this.#analysis ??= analyse(this.text, this.around.library);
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
    this.#compiled ??= broken ? {} : compile(this.text, this.around.library);
    return this.#compiled.plan;
  }

  /** False only once the analysis has shown that it calls no other workflow. */
  get mayCall(): boolean {
    return this.#analysis?.workflow?.phases.some(({ stepKeys }) => stepKeys.has("workflow")) ?? true;
  }

  /** How the text would be understood after some edits, which must not overlap. */
  analysisAfter(edits: Edit[]): Analysis {
    return analyse(applyEdits(this.text, edits), this.around.library);
  }

  range({ start, end }: Span): Range {
    return { start: this.document.positionAt(start), end: this.document.positionAt(end) };
  }

  location(span: Span): Location {
    return { uri: this.document.uri, range: this.range(span) };
  }

  textEdit(edit: Edit): TextEdit {
    return { range: this.range(edit), newText: edit.text };
  }
}

/** Its end counts, since that is where the cursor stands after a word is typed. */
export function touches({ start, end }: Span, offset: number): boolean {
  return start <= offset && offset <= end;
}

export function withoutQuotes({ start, end }: Span): Span {
  return { start: start + 1, end: Math.max(start + 1, end - 1) };
}

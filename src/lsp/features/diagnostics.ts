import { DiagnosticSeverity, DiagnosticTag, type Diagnostic as Shown } from "vscode-languageserver";
import type { Diagnostic } from "../../../ir/diagnostics/diagnostic.ts";
import { Refusal } from "../../../runtime/contracts/job.ts";
import { isIn, type Snapshot, type View } from "../documents/snapshot.ts";
import { fileName } from "../documents/uris.ts";

const FADED = ["unused-schema", "unused-parameter", "unused-phase"];

/** For one document. In a prompt file, what several workflows or phases report alike is shown once. */
export function diagnostics(views: View[]): Shown[] {
  const all = views.flatMap((view) => (view.start === 0 ? ofWorkflow(view.snapshot) : ofPromptFile(view)));
  return views[0]?.start === 0
    ? all
    : [...new Map(all.map((one) => [JSON.stringify([one.range, one.message]), one])).values()];
}

function ofPromptFile(view: View): Shown[] {
  const { snapshot } = view;
  return snapshot.analysis.diagnostics.filter(({ span }) => isIn(view, span)).map((found) => shown(found, snapshot));
}

/** A problem in a prompt file also marks the line that names the file, so that a broken workflow never looks clean. */
function atItsFileLine(diagnostic: Diagnostic, snapshot: Snapshot): Diagnostic {
  const { span, message, related = [] } = diagnostic;
  const file = snapshot.analysis.files.findLast(({ start }) => start <= span.start);
  if (!file) return diagnostic;
  const { uri, range } = snapshot.location(span);
  const where = `${fileName(uri)}:${range.start.line + 1}`;
  return {
    ...diagnostic,
    span: file.mentions[0] ?? { start: 0, end: 0 },
    message: `${where}: ${message}`,
    related: [{ span, message }, ...related],
  };
}

/** Never throws: a file that could not be checked gets an error that says so. */
function ofWorkflow(snapshot: Snapshot): Shown[] {
  try {
    return snapshot.analysis.diagnostics.map((diagnostic) => shown(atItsFileLine(diagnostic, snapshot), snapshot));
  } catch (error) {
    const span = { start: 0, end: Math.min(1, snapshot.text.length) };
    const [code, help] =
      error instanceof Refusal
        ? ["unreadable", error.message]
        : ["checker-crash", error instanceof Error ? error.stack : String(error)];
    return [shown({ code, severity: "error", message: "this file could not be checked", help, span }, snapshot)];
  }
}

export function shown({ code, severity, message, span, help, related }: Diagnostic, snapshot: Snapshot): Shown {
  return {
    range: snapshot.range(span),
    severity: severity === "error" ? DiagnosticSeverity.Error : DiagnosticSeverity.Warning,
    code,
    source: "ultra",
    message: help ? `${message}\n${help}` : message,
    tags: FADED.includes(code) ? [DiagnosticTag.Unnecessary] : undefined,
    relatedInformation: related?.map(({ span, message }) => ({ location: snapshot.location(span), message })),
  };
}

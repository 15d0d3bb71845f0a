import { DiagnosticSeverity, DiagnosticTag, type Diagnostic as Shown } from "vscode-languageserver";
import type { Diagnostic } from "../../../ir/diagnostics/diagnostic.ts";
import { Refusal } from "../../../runtime/contracts/job.ts";
import type { Snapshot } from "../documents/snapshot.ts";

const FADED = ["unused-schema", "unused-parameter", "unused-phase"];

/** Never throws: a file that could not be checked gets an error that says so. */
export function diagnostics(snapshot: Snapshot): Shown[] {
  try {
    return snapshot.analysis.diagnostics.map((diagnostic) => shown(diagnostic, snapshot));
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

import { type CodeAction, CodeActionKind } from "vscode-languageserver";
import type { Span } from "../../../grammar/tree.ts";
import type { Diagnostic, Edit, Fix } from "../../../ir/diagnostics/diagnostic.ts";
import { fix, insert } from "../../../ir/diagnostics/reporter.ts";
import { fixSource } from "../../project/fix.ts";
import { nodeAt } from "../documents/node-context.ts";
import { type Snapshot, workspaceEdit } from "../documents/snapshot.ts";
import { declaringFixes } from "./declare.ts";
import { shown } from "./diagnostics.ts";

export const FIX_ALL = `${CodeActionKind.SourceFixAll}.ultra`;

/** Without `only`, the quick fixes. Where the span touches no diagnostic, those of its line are offered. */
export function codeActions(snapshot: Snapshot, span: Span, only: string[] = [CodeActionKind.QuickFix]): CodeAction[] {
  const wanted = (kind: string) => only.some((asked) => `${kind}.`.startsWith(`${asked}.`));
  return [
    ...(wanted(CodeActionKind.QuickFix) ? quickFixes(snapshot, span) : []),
    ...(wanted(FIX_ALL) ? fixAll(snapshot) : []),
  ];
}

function quickFixes(snapshot: Snapshot, span: Span): CodeAction[] {
  const within = ({ start, end }: Span) =>
    snapshot.analysis.diagnostics.filter(({ span }) => span.start <= end && start <= span.end);
  const touched = within(span);
  return (touched.length > 0 ? touched : within(snapshot.lineAt(span.start))).flatMap((diagnostic) => {
    const { fixes = [] } = diagnostic;
    return [...fixes, ...declaringFixes(diagnostic, snapshot), ...silencing(diagnostic, snapshot)].map((offered) => ({
      title: offered.title,
      kind: CodeActionKind.QuickFix,
      diagnostics: [shown(diagnostic, snapshot)],
      isPreferred: fixes.length === 1 && offered === fixes[0],
      edit: editOf(offered.edits, snapshot),
    }));
  });
}

function silencing({ code, severity, span }: Diagnostic, snapshot: Snapshot): Fix[] {
  const context = severity === "warning" && code !== "invalid-ignore" && nodeAt(snapshot.analysis, span.start);
  if (!context) return [];
  const { start } = context.member?.key ?? context.node;
  const indent = snapshot.text.slice(snapshot.lineAt(start).start, start);
  const newline = snapshot.text.includes("\r\n") ? "\r\n" : "\n";
  const comment = indent.trim() ? `/* ultra-ignore ${code} */ ` : `// ultra-ignore ${code}${newline}${indent}`;
  return [fix(`Ignore \`${code}\` here`, insert(start, comment))];
}

/** What `ultra check --fix` would do. */
function fixAll(snapshot: Snapshot): CodeAction[] {
  const file = snapshot.path ?? "<unsaved>";
  const { texts, fixed } = fixSource({ file, text: snapshot.text }, snapshot.around.library);
  const edits = [{ file, text: snapshot.text, start: 0 }, ...snapshot.analysis.files].flatMap(
    ({ file, text, start }) => {
      const changed = texts.get(file);
      return changed === undefined ? [] : { start, end: start + text.length, text: changed };
    },
  );
  const edit = editOf(edits, snapshot);
  return fixed > 0 ? [{ title: "Apply every fix that is certain", kind: FIX_ALL, edit }] : [];
}

function editOf(edits: Edit[], snapshot: Snapshot): CodeAction["edit"] {
  return workspaceEdit(edits.map((edit) => ({ snapshot, edit })));
}

import { isAbsolute, sep } from "node:path";
import { pathToFileURL } from "node:url";
import type { Diagnostic, Span } from "../../ir/diagnostics/diagnostic.ts";
import type { Checked } from "./diagnostics.ts";
import { Lines, type Range } from "./diagnostics-position.ts";
import { sanitize } from "./terminal.ts";

/** A diagnostic with its place, as `ultra check --format json` prints it. */
export interface Finding extends Range, Pick<Diagnostic, "code" | "severity" | "message" | "help"> {}

export function findingsOf(checked: Checked): Finding[] {
  const lines = new Lines(checked);
  return checked.diagnostics.map(({ code, severity, message, span, help }) => {
    const { file, ...position } = lines.range(span);
    return { file, code, severity, message, ...position, ...(help && { help }) };
  });
}

function withHelp({ message, help }: { message: string; help?: string }): string {
  return help ? `${message}\n${help}` : message;
}

/** A GitHub Actions workflow command. Its `endColumn` is the last column, not the one after it. */
export function githubAnnotation(finding: Finding): string {
  const { severity, file, code, line, column, endLine, endColumn } = finding;
  const columns = line === endLine ? { col: column, endColumn: Math.max(column, endColumn - 1) } : {};
  const properties = Object.entries({ file, line, endLine, ...columns, title: code }).map(
    ([name, value]) => `${name}=${sanitize(String(value)).replace(/[%\n:,]/g, encodeURIComponent)}`,
  );
  return `::${severity} ${properties.join(",")}::${sanitize(withHelp(finding)).replace(/[%\n]/g, encodeURIComponent)}`;
}

export interface SarifTool {
  version: string;
  rule(code: string): { title: string; markdown: string } | undefined;
}

/** SARIF 2.1.0. */
export function sarifLog(files: Checked[], tool: SarifTool): object {
  const codes = [...new Set(files.flatMap(({ diagnostics }) => diagnostics.map(({ code }) => code)))];
  const rules = codes.map((id) => {
    const { title, markdown } = tool.rule(id) ?? { title: id, markdown: id };
    return {
      id,
      shortDescription: sarifMessage(title),
      help: { ...sarifMessage(markdown), markdown: sarifMessage(markdown).text },
    };
  });
  return {
    $schema: "https://json.schemastore.org/sarif-2.1.0.json",
    version: "2.1.0",
    runs: [
      {
        tool: { driver: { name: "ultra", version: tool.version, rules } },
        columnKind: "utf16CodeUnits",
        results: files.flatMap((checked) => sarifResults(checked, codes)),
      },
    ],
  };
}

/** In SARIF a single brace opens a placeholder. */
function sarifMessage(text: string): { text: string } {
  return { text: text.replace(/[{}]/g, "$&$&") };
}

function sarifResults(checked: Checked, codes: string[]): object[] {
  const lines = new Lines(checked);
  const artifactOf = (span: Span) => {
    const { file } = lines.range(span);
    return { uri: isAbsolute(file) ? pathToFileURL(file).href : file.split(sep).map(encodeURIComponent).join("/") };
  };
  const regionOf = (span: Span) => {
    const { line, column, endLine, endColumn } = lines.range(span);
    return { startLine: line, startColumn: column, endLine, endColumn };
  };
  const locationOf = (span: Span) => ({
    physicalLocation: { artifactLocation: artifactOf(span), region: regionOf(span) },
  });
  return checked.diagnostics.map((diagnostic) => ({
    ruleId: diagnostic.code,
    ruleIndex: codes.indexOf(diagnostic.code),
    level: diagnostic.severity,
    message: sarifMessage(withHelp(diagnostic)),
    locations: [locationOf(diagnostic.span)],
    relatedLocations: diagnostic.related?.map(({ span, message }, id) => ({
      id,
      ...locationOf(span),
      message: sarifMessage(message),
    })),
    fixes: diagnostic.fixes?.map(({ title, edits }) => {
      const artifactChanges = [...Map.groupBy(edits, (edit) => artifactOf(edit).uri)].map(([uri, own]) => ({
        artifactLocation: { uri },
        replacements: own.map((edit) => ({ deletedRegion: regionOf(edit), insertedContent: { text: edit.text } })),
      }));
      return { description: sarifMessage(title), artifactChanges };
    }),
  }));
}

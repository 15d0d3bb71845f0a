import { isAbsolute, sep } from "node:path";
import { pathToFileURL } from "node:url";
import type { Diagnostic, Span } from "../../ir/diagnostics/diagnostic.ts";
import type { Checked } from "./diagnostics.ts";
import { Lines, type Range } from "./diagnostics-position.ts";
import { sanitize } from "./terminal.ts";

/** A diagnostic with its place, as `ultra check --format json` prints it. */
export interface Finding extends Range, Pick<Diagnostic, "code" | "severity" | "message" | "help"> {
  file: string;
}

export function findingsOf({ file, text, diagnostics }: Checked): Finding[] {
  const lines = new Lines(diagnostics.length > 0 ? text : "");
  return diagnostics.map(({ code, severity, message, span, help }) => ({
    file,
    code,
    severity,
    message,
    ...lines.range(span),
    ...(help && { help }),
  }));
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
    return { id, shortDescription: { text: title }, help: { text: markdown, markdown } };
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

function sarifResults({ file, text, diagnostics }: Checked, codes: string[]): object[] {
  const lines = new Lines(text);
  const uri = isAbsolute(file) ? pathToFileURL(file).href : file.split(sep).map(encodeURIComponent).join("/");
  const artifactLocation = { uri };
  const regionOf = (span: Span) => {
    const { line, column, endLine, endColumn } = lines.range(span);
    return { startLine: line, startColumn: column, endLine, endColumn };
  };
  const locationOf = (span: Span) => ({ physicalLocation: { artifactLocation, region: regionOf(span) } });
  return diagnostics.map((diagnostic) => ({
    ruleId: diagnostic.code,
    ruleIndex: codes.indexOf(diagnostic.code),
    level: diagnostic.severity,
    message: { text: withHelp(diagnostic) },
    locations: [locationOf(diagnostic.span)],
    relatedLocations: diagnostic.related?.map(({ span, message }, id) => ({
      id,
      ...locationOf(span),
      message: { text: message },
    })),
    fixes: diagnostic.fixes?.map(({ title, edits }) => {
      const replacements = edits.map((edit) => ({
        deletedRegion: regionOf(edit),
        insertedContent: { text: edit.text },
      }));
      return { description: { text: title }, artifactChanges: [{ artifactLocation, replacements }] };
    }),
  }));
}

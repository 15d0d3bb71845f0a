// Every diagnostic code with its explanation, for `ultra explain` and SARIF.
import { CATALOGUE, explain } from "../../../ir/catalogue/index.ts";
import { prettyDiagnostics } from "../../render/diagnostics.ts";

/** The codes that the command line reports itself, which are not in the compiler's catalogue. */
const OWN = new Map([
  [
    "unreadable",
    {
      title: "A file that cannot be read",
      text: "The file could not be opened, is larger than 16 MiB, or is not UTF-8 text, so nothing in it was checked.",
    },
  ],
  [
    "unresolved",
    {
      title: "A model, credential or tool that Pi lacks",
      text: "`ultra check --resolve` asked Pi for what this phase needs, and Pi cannot provide it. A run would be refused for the same reason.",
    },
  ],
  [
    "checker-crash",
    {
      title: "A fault in Ultra",
      text: "The checker failed on this file, so nothing is known about it. Please report the message with the file.",
    },
  ],
]);

export function allCodes(): { code: string; severity: string; title: string }[] {
  return [
    ...Object.entries(CATALOGUE).map(([code, { severity, title }]) => ({ code, severity, title })),
    ...[...OWN].map(([code, { title }]) => ({ code, severity: "error", title })),
  ];
}

export function describeCode(code: string): { title: string; markdown: string } | undefined {
  const title = allCodes().find((entry) => entry.code === code)?.title;
  if (title === undefined) return undefined;
  return { title, markdown: explain(code, prettyDiagnostics) ?? `### ${code}\n\n${OWN.get(code)?.text}` };
}

import { check as checkText, compile, type Library } from "../../../ir/compile.ts";
import type { Plan } from "../../../ir/plan/plan.ts";
import manifest from "../../../package.json" with { type: "json" };
import { Refusal } from "../../../runtime/contracts/job.ts";
import { kindOf, readText, reasonOf } from "../../project/files.ts";
import { fixSource, replaceFile } from "../../project/fix.ts";
import { openProject, pathOf } from "../../project/project.ts";
import { type Checked, countDiagnostics, prettyDiagnostics } from "../../render/diagnostics.ts";
import { findingsOf, githubAnnotation, sarifLog } from "../../render/diagnostics-formats.ts";
import { type Paint, paintFor, plural, safeJson } from "../../render/terminal.ts";
import { EXIT, type Exit, notify, print, printVerbatim, reserveStandardOutput, tell } from "../shared/output.ts";
import { filesToCheck, readTarget, STDIN } from "../shared/targets.ts";
import { currentProject, type TrustFlags } from "../shared/workflow.ts";

interface Flags extends TrustFlags {
  format: "pretty" | "json" | "sarif" | "github";
  fix?: boolean;
  strict?: boolean;
  resolve?: boolean;
  stdinFilename?: string;
  stdio?: boolean;
}

interface Result extends Checked {
  plan?: Plan;
}

export default async function check(targets: string[], flags: Flags): Promise<Exit> {
  if (flags.stdio) return (await import("./lsp.ts")).default();
  // Checking executes nothing, so the project's own workflows and roles are read without asking for trust.
  const project = openProject({ trusted: true });
  const files = filesToCheck(project, targets);
  if (flags.fix) fixFiles(files, project.library);
  // Opened anew, so that a caller sees its callee as fixed.
  const { library } = flags.fix ? openProject({ trusted: true }) : project;
  const results: Result[] = [];
  for (const file of files) results.push(await checkFile(file, library, flags));
  if (flags.resolve) await resolveAll(results, flags);

  // With --fix, standard input comes back on standard output, which leaves only standard error for the report.
  if (flags.fix && files.includes(STDIN)) tell(await report(results, flags, paintFor(process.stderr)));
  else print(await report(results, flags, paintFor(process.stdout)));

  const diagnostics = results.flatMap((result) => result.diagnostics);
  if (diagnostics.some(({ code }) => code === "checker-crash")) return EXIT.refused;
  return diagnostics.some(({ severity }) => severity === "error" || flags.strict) ? EXIT.faults : EXIT.ok;
}

async function checkFile(target: string, library: Library, flags: Flags): Promise<Result> {
  const file = target === STDIN ? (flags.stdinFilename ?? "<stdin>") : target;
  try {
    let text = await readTarget(target);
    if (flags.fix && target === STDIN) {
      text = fixSource({ file, text }, library, { inPromptFiles: false }).texts.get(file) ?? text;
      printVerbatim(text);
    }
    return { file, text, ...(flags.resolve ? compile : checkText)(text, library, pathOf({ file, text })) };
  } catch (error) {
    const fault =
      error instanceof Refusal
        ? { code: "unreadable", message: error.message }
        : {
            code: "checker-crash",
            message: "Ultra failed on this file, so it was not checked.",
            help: error instanceof Error ? error.stack : String(error),
          };
    return { file, text: "", diagnostics: [{ ...fault, severity: "error", span: { start: 0, end: 0 } }] };
  }
}

function fixFiles(files: string[], library: Library): void {
  for (const file of files.filter((target) => target !== STDIN && kindOf(target) === "file")) {
    try {
      const { texts, fixed } = fixSource({ file, text: readText(file) }, library);
      if (fixed === 0) continue;
      for (const [changed, text] of texts) replaceFile(changed, text);
      notify("note", `Applied ${plural(fixed, "fix", "fixes")} to ${[...texts.keys()].join(", ")}.`);
    } catch (error) {
      // The check that follows still reports what was not fixed.
      notify("note", `${file} was not fixed. ${reasonOf(error)}`);
    }
  }
}

async function resolveAll(results: Result[], flags: Flags): Promise<void> {
  const [{ connect }, { limitsIn }, { unresolved }] = await Promise.all([
    import("../../project/pi.ts"),
    import("../../project/launch.ts"),
    import("../shared/resolve.ts"),
  ]);
  reserveStandardOutput();
  const project = currentProject(flags);
  const children = await connect(project, limitsIn(project.settings()));
  try {
    for (const result of results) {
      const faults = result.plan ? await unresolved(children, result.plan, result.text) : [];
      result.diagnostics = [...result.diagnostics, ...faults].sort((a, b) => a.span.start - b.span.start);
    }
  } finally {
    await children.dispose();
  }
}

async function report(results: Result[], { format }: Flags, paint: Paint): Promise<string> {
  switch (format) {
    case "json":
      return safeJson(results.flatMap(findingsOf));
    case "github":
      return results.flatMap(findingsOf).map(githubAnnotation).join("\n");
    case "sarif": {
      const { describeCode } = await import("../shared/codes.ts");
      return safeJson(sarifLog(results, { version: manifest.version, rule: describeCode }));
    }
    case "pretty":
      return [...results.map((result) => prettyDiagnostics(result, paint)), summary(results, paint)]
        .filter(Boolean)
        .join("\n\n");
  }
}

function summary(results: Result[], paint: Paint): string {
  const diagnostics = results.flatMap((result) => result.diagnostics);
  const checked = `Checked ${plural(results.length, "workflow")}`;
  const [first] = diagnostics;
  if (!first) return `${checked}: ${paint("success", "no problems")}.`;
  const fixable = diagnostics.filter(({ fixes }) => fixes?.length === 1).length;
  const hints = [`\`ultra explain ${first.code}\` says more.`, fixable > 0 ? `--fix corrects ${fixable}.` : ""];
  return `${checked}: ${paint("bold", countDiagnostics(diagnostics))}. ${hints.join(" ")}`.trimEnd();
}

import type { SavedWorkflow } from "../../project/project.ts";
import { countDiagnostics } from "../../render/diagnostics.ts";
import { findingsOf } from "../../render/diagnostics-formats.ts";
import { oneLine, type Paint, paintFor } from "../../render/terminal.ts";
import { signature } from "../shared/arguments.ts";
import { EXIT, type Exit, print, printJson, shownPath } from "../shared/output.ts";
import { currentProject, type TrustFlags } from "../shared/workflow.ts";

export default function list(flags: TrustFlags & { json?: boolean }): Exit {
  const workflows = currentProject(flags).workflows();
  const paint = paintFor(process.stdout);
  if (flags.json) printJson(workflows.map(asJson));
  else print(workflows.map((workflow) => entry(workflow, paint)).join("\n\n"));
  return EXIT.ok;
}

function asJson(workflow: SavedWorkflow): object {
  const { name, origin, file, replaces, plan } = workflow;
  const { description, hint, params } = plan ?? {};
  return { name, origin, file, replaces, broken: !plan, description, hint, params, diagnostics: findingsOf(workflow) };
}

function entry(workflow: SavedWorkflow, paint: Paint): string {
  const { name, origin, file, replaces, plan, diagnostics } = workflow;
  const source = origin === "bundled" ? origin : `${origin}, ${shownPath(file)}`;
  const head = [
    paint("bold", oneLine(name)),
    oneLine(signature(plan?.params ?? [])),
    paint("muted", oneLine(`(${source})`)),
  ];
  const error = findingsOf(workflow).find(({ severity }) => severity === "error");
  const counts = countDiagnostics(diagnostics);
  const details = [
    oneLine(plan?.description ?? ""),
    error
      ? paint("error", oneLine(`broken, with ${counts}. Line ${error.line}: ${error.message}`))
      : counts && paint("warning", counts),
    ...replaces.map((replaced) => paint("muted", oneLine(`replaces ${shownPath(replaced)}`))),
  ];
  return [head.filter(Boolean).join(" "), ...details.filter(Boolean)].join("\n  ");
}

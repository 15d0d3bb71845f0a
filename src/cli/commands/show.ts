import { compileReference } from "../../../ir/compile-reference.ts";
import { EvaluationError, evaluate, type Scope } from "../../../ir/evaluation/evaluate.ts";
import type { Plan } from "../../../ir/plan/plan.ts";
import { Refusal } from "../../../runtime/contracts/job.ts";
import type { RunRecord } from "../../../runtime/contracts/record.ts";
import { readRun, type StoredRun } from "../../../runtime/run.ts";
import { openProject } from "../../project/project.ts";
import { folderOfRun } from "../../project/run-folder.ts";
import { renderAnswer } from "../../render/answer.ts";
import { prettyDiagnostics } from "../../render/diagnostics.ts";
import { renderProgress } from "../../render/progress.ts";
import { paintFor } from "../../render/terminal.ts";
import { EXIT, type Exit, notify, print, printJson, printVerbatim, tell } from "../shared/output.ts";

const WIDTH_OFF_TERMINAL = 120;
/** The record has the rest, and `--json` prints it. */
const MOST_LINES = 2000;

export default async function show(
  run: string,
  reference: string | undefined,
  { format }: { format: "text" | "json" | "html" | "markdown" | "test" },
): Promise<Exit> {
  if (reference !== undefined && format !== "text" && format !== "json") {
    throw new Refusal(`--format ${format} shows a whole run, not one reference.`);
  }
  const project = openProject({ cwd: folderOfRun(run) });
  const stored = await readRun(project.store, run);
  const { record, plan } = stored;
  if (reference !== undefined) return showReference(reference, record, plan, format === "json");
  if (format === "json") {
    printJson(record);
  } else if (format === "test") {
    printJson(testOf(stored));
  } else if (format === "html") {
    printVerbatim((await import("../../render/plan/page/run-page.ts")).runPage(stored));
  } else if (format === "markdown") {
    print((await import("../../render/answer-markdown.ts")).renderMarkdown(record));
  } else {
    const width = process.stdout.columns || WIDTH_OFF_TERMINAL;
    const phases = renderProgress(record, {
      width,
      height: MOST_LINES,
      expanded: true,
      paint: paintFor(process.stdout),
    });
    print(`${phases.join("\n")}\n\n${renderAnswer(record)}`);
  }
  return EXIT.ok;
}

function testOf({ record: { runId, workflow, status, args, value }, script }: StoredRun): object {
  if (!["completed", "partial", "failed"].includes(status))
    throw new Refusal(
      `Run ${runId} is ${status}, so it has no value for a test to expect. Resume it to its end first.`,
    );
  return { workflow, cases: [{ name: `run ${runId}`, args, ...script(), expect: { status, value } }] };
}

function showReference(text: string, record: RunRecord, plan: Plan, asJson: boolean): Exit {
  const { reference, diagnostics } = compileReference(text, plan);
  tell(prettyDiagnostics({ file: "<reference>", text, diagnostics }, paintFor(process.stderr)));
  if (!reference) return EXIT.refused;
  if (record.status !== "completed") notify("note", `This run is ${record.status}, so the value may lack work.`);
  try {
    const value = evaluate(reference, scopeOf(record));
    if (typeof value === "string" && !asJson) printVerbatim(value);
    else printJson(value);
    return EXIT.ok;
  } catch (error) {
    throw error instanceof EvaluationError ? new Refusal(error.message) : error;
  }
}

function scopeOf({ args, phases }: RunRecord): Scope {
  return (root) => {
    if (root === "args") return args;
    const phase = typeof root === "number" ? phases[root] : undefined;
    if (!phase) return null;
    const { results, completed, failures, changed, rounds } = phase;
    return {
      results,
      result: results[0] ?? null,
      completed,
      failures,
      changed,
      last: results.at(-1) ?? null,
      done: rounds?.done ?? null,
    };
  };
}

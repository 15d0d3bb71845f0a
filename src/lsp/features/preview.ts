import { Refusal } from "../../../runtime/contracts/job.ts";
import type { Snapshot } from "../documents/snapshot.ts";
import { fileName } from "../documents/uris.ts";

/** The page of `ultra plan --format html` for the text as it stands. Throws a `Refusal` when there is no plan. */
export async function preview(snapshot: Snapshot): Promise<string> {
  const { plan, analysis, document, around } = snapshot;
  if (!plan) {
    const error = analysis.diagnostics.find(({ severity }) => severity === "error");
    const { uri, range } = snapshot.location(error?.span ?? { start: 0, end: 0 });
    const line = `${range.start.line + 1}${uri === document.uri ? "" : ` of ${fileName(uri)}`}`;
    throw new Refusal(`There is no plan while line ${line} has an error: ${error?.message}.`);
  }
  const settings = around.settings();
  const [{ describePlan }, { planHtml }] = await Promise.all([
    import("../../render/plan/describe.ts"),
    import("../../render/plan/page/html.ts"),
  ]);
  return planHtml(describePlan(plan, { args: {}, settings }));
}

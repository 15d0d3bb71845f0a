import { Refusal } from "../../../runtime/contracts/job.ts";
import type { Snapshot } from "../documents/snapshot.ts";

/** The page of `ultra plan --format html` for the text as it stands. Throws a `Refusal` when there is no plan. */
export async function preview({ plan, analysis, document, around }: Snapshot): Promise<string> {
  if (!plan) {
    const error = analysis.diagnostics.find(({ severity }) => severity === "error");
    const line = document.positionAt(error?.span.start ?? 0).line + 1;
    throw new Refusal(`There is no plan while line ${line} has an error: ${error?.message}.`);
  }
  const settings = around.settings();
  const [{ describePlan }, { planHtml }] = await Promise.all([
    import("../../render/plan/describe.ts"),
    import("../../render/plan/page/html.ts"),
  ]);
  return planHtml(describePlan(plan, { args: {}, settings }));
}

import { isJsonObject } from "../../../../ir/common/json.ts";
import type { StoredRun } from "../../../../runtime/run.ts";
import { describePlan } from "../describe.ts";
import { planHtml } from "./html.ts";

/** The tiers may have been mapped anew since the run, so today's settings are left out and the record names the models. */
export function runPage({ record, plan, options, details }: StoredRun, { live = false } = {}): string {
  const { sandbox, maxAgents, sequential } = options;
  const args = isJsonObject(record.args) ? record.args : {};
  return planHtml(describePlan(plan, { args, settings: { sandbox, maxAgents }, sequential }), record, {
    details: details(),
    live,
  });
}

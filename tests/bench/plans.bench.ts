import { forecast } from "../../ir/forecast/index.ts";
import { describePlan } from "../../src/render/plan/describe.ts";
import { planHtml } from "../../src/render/plan/page/html.ts";
import { fanout, large, planOf } from "../plans/workflows.ts";

function row(work: string, job: () => unknown) {
  const times = Array.from({ length: 5 }, () => {
    const start = performance.now();
    job();
    return performance.now() - start;
  });
  return { work, measured: `${times.sort((a, b) => a - b)[2].toFixed(1)} ms` };
}

export default async function plans() {
  const args = { files: Array.from({ length: 100_000 }, (_, index) => `file-${index}.ts`) };
  const direct = planOf({ phases: [fanout("read", "{args.files}")] });
  const page = (phases: number) => {
    const plan = large(phases, (index) => [index - 4]);
    return row(`Page for ${phases} phases`, () => planHtml(describePlan(plan)));
  };
  return [row("Forecast of 100,000 items", () => forecast(direct, args)), page(200), page(1000), page(10_000)];
}

import * as fc from "fast-check";
import { expect, test, vi } from "vitest";
import { describePlan } from "../../src/render/plan/describe.ts";
import { done, fanout, openBench, planOf, single } from "../runtime/support/harness.ts";

const SCHEMA = { type: "object", required: ["xs"], properties: { xs: { type: "array", items: { type: "string" } } } };
const STEPS = { read: {}, write: { tools: ["read", "edit"] }, shell: { tools: ["read", "bash"], writes: [] } };

const rarely = (arbitrary) => fc.oneof({ arbitrary: fc.constant(undefined), weight: 4 }, arbitrary);
const sketch = fc.record({
  over: fc.constantFrom("single", "literal", "stream", "stream", "sorted", "repeat"),
  step: fc.constantFrom(...Array(8).fill("read"), "write", "shell", "shell"),
  from: fc.nat(),
  reads: rarely(fc.nat()),
  skipped: rarely(fc.nat()),
  inBlock: rarely(fc.constant(true)),
  require: rarely(fc.constant(true)),
  concurrency: rarely(fc.constantFrom(1, 2)),
});

/** Each fan-out has the items `a` and `z`, or none. The prompt of a phase's last job begins with its id and `z`. */
function phaseOf({ over, step, from, reads, skipped, require, concurrency }, index) {
  const id = `p${index}`;
  const earlier = (draw) => index > 0 && draw !== undefined && `p${draw % index}`;
  const more = {
    when: earlier(skipped) ? `{${earlier(skipped)}.results[].xs[] | any . == 'absent'}` : undefined,
    require: require && `{${id}.failures | not}`,
  };
  const context = earlier(reads) ? ` {${earlier(reads)}.results}` : "";
  const keys = { schema: SCHEMA, ...STEPS[step] };
  if (over === "single") return single(id, `${id} z${context}`, more, keys);
  if (over === "repeat") return single(id, `${id} z${context}`, { ...more, kind: "repeat", max: 1 }, keys);
  const list = `{${earlier(from)}.results[].xs[]${over === "sorted" ? " | sort ." : ""}}`;
  const pace = { concurrency: step === "write" ? 1 : concurrency };
  const items = over === "literal" || index === 0 ? ["a", "z"] : list;
  return fanout(id, items, `${id} {item}${context}`, { ...more, ...pace }, keys);
}

function maybeInBlock(drawn, index) {
  const { step, ...phase } = phaseOf(drawn, index);
  const inner = { id: `${phase.id}-inner`, kind: "single", step };
  return {
    ...phase,
    step: drawn.inBlock ? { summary: "Block", phases: [inner], return: `{${inner.id}.result}` } : step,
  };
}

/** The phases that have started work when nothing runs but the last job of `held`. Absent if it has no work. */
async function startedWhileHolding(held, plan, { sandbox, sequential }) {
  const release = Promise.withResolvers();
  let holding = false;
  const bench = openBench(async ({ prompt }) => {
    const [id, item] = prompt.split(" ");
    if (id === held && item === "z") {
      holding = true;
      await release.promise;
    }
    return done({ xs: plan.phases.find((phase) => phase.id === id).kind === "fanout" ? [item] : ["a", "z"] });
  });
  bench.environment.sandbox = sandbox;
  try {
    const run = await bench.start(plan, { sequential, concurrency: 64 });
    const isSettled = ({ status, counts }) => status !== "running" || (holding && counts.running + counts.queued === 1);
    await vi.waitUntil(() => isSettled(run.view()), { interval: 1, timeout: 60_000 });
    const started = new Set(bench.requests.map(({ job }) => job.prompt.split(" ")[0]));
    release.resolve();
    await run.done;
    return holding ? started : undefined;
  } finally {
    bench.remove();
  }
}

test.each([
  { sandbox: true, sequential: false },
  { sandbox: false, sequential: false },
  { sandbox: true, sequential: true },
])("two phases overlap in some run exactly when the picture says so: %o", async (conditions) => {
  const { sandbox, sequential } = conditions;
  let overlapping = 0;
  const property = fc.asyncProperty(fc.array(sketch, { minLength: 2, maxLength: 6, size: "max" }), async (sketches) => {
    const plan = planOf({ phases: sketches.map(maybeInBlock) });
    const { phases } = describePlan(plan, { sequential, settings: { sandbox, models: {}, maxAgents: 128 } });
    const later = [];
    for (const { id, overlaps } of phases.toReversed()) {
      const started = await startedWhileHolding(id, plan, conditions);
      if (!started) continue;
      const expected = later.filter((other) => overlaps.includes(other.id));
      expect(
        later.filter((other) => started.has(other.id)),
        `beside ${id}`,
      ).toEqual(expected);
      for (const other of later) expect(other.overlaps.includes(id)).toBe(expected.includes(other));
      overlapping += expected.length;
      later.push({ id, overlaps });
    }
  });
  await fc.assert(property, { seed: 12, numRuns: Number(process.env.ULTRA_PROPERTY_RUNS ?? 60) });
  expect(overlapping > 0).toBe(!sequential);
});

import * as fc from "fast-check";
import { expect, test } from "vitest";
import { describePlan } from "../../src/render/plan/describe.ts";
import { CARD, Layouts } from "../../src/render/plan/page/layout.ts";
import { planOf, single } from "./workflows.ts";

const choices = fc.record({
  reads: fc.array(fc.tuple(fc.nat(), fc.constantFrom("results", "failures")), { maxLength: 4 }),
  writes: fc.boolean(),
});

test("in any graph, each stage is one row and no edge runs through a card", async () => {
  const property = fc.property(fc.array(choices, { minLength: 1, maxLength: 9 }), (chosen) => {
    const phases = chosen.map(({ reads, writes }, index) => {
      const references = index === 0 ? [] : reads.map(([from, list]) => `{p${from % index}.${list}}`);
      return single(`p${index}`, { prompt: `Work. ${references}`, tools: [writes ? "edit" : "read"] });
    });
    const description = describePlan(planOf({ phases }));
    const { cards, paths } = new Layouts().of(description);

    const rows = [...new Set([...cards.values()].map(({ y }) => y))].sort((a, b) => a - b);
    for (const { id, stage } of description.phases) expect(cards.get(id).y).toBe(rows[stage - 1]);

    const drops = paths.flatMap(({ path }) =>
      [...path.matchAll(/(\d+) (\d+)V(\d+)/g)].map((match) => match.map(Number)),
    );
    for (const [, x, top, bottom] of drops) {
      const crosses = (card) => card.x < x && x < card.x + CARD.width && top < card.y + CARD.height && card.y < bottom;
      expect([...cards.values()].filter(crosses)).toEqual([]);
    }
    expect(drops.length).toBeGreaterThanOrEqual(description.edges.length);
  });
  await fc.assert(property, { seed: 8, numRuns: 150 });
});

// ULTRA_SIMULATION_CASES gives the number of cases, and ULTRA_SIMULATION_FROM the first. The default is one for each target.
import { expect, test } from "vitest";
import { needSandbox } from "../support/needs.ts";
import { nameOf, TARGETS, targetOf } from "./faults.ts";
import { simulate } from "./simulate.ts";

const count = Number(process.env.ULTRA_SIMULATION_CASES ?? TARGETS.length);
const first = Number(process.env.ULTRA_SIMULATION_FROM ?? 0);

test(
  "after any fault at any point, each write is made once or reported as dropped, and no edit is lost",
  async () => {
    await needSandbox();
    const numbers = Array.from({ length: count }, (_, at) => first + at);
    const [failures, hit] = [[], new Set()];
    await simulate(numbers, (result) => {
      if (result.failure) failures.push(result.failure);
      for (const name of result.hit) hit.add(name);
    });
    if (failures.length > 0)
      expect.fail(`${failures.length} of ${count} failed.\n\n${failures.slice(0, 5).join("\n\n")}`);
    const aimedAt = new Set(numbers.map((number) => nameOf(targetOf(number))));
    expect([...aimedAt.difference(hit)]).toEqual([]);
  },
  60_000 + 5000 * count,
);

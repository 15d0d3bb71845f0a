// Runs cases by number. The number decides the workflow and its faults, but not the timing of real programs.
import { existsSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { adoptEnvironment, createScratch } from "../support/pi.ts";
import { Case } from "./case.ts";
import { nameOf, targetOf } from "./faults.ts";
import { makeTemplate } from "./project.ts";

/** Cases mostly wait for git and other programs. */
const AT_ONCE = 4;
const MAX_DRAWS = 30;

/** Calls `report` for each case with its number, the faults that struck, and its `failure` if the oracle objected. */
export async function simulate(numbers, report) {
  const scratch = createScratch();
  const restoreEnvironment = adoptEnvironment(scratch);
  // Each commit syncs several times, which costs nothing in memory.
  const home = realpathSync(mkdtempSync(join(existsSync("/dev/shm") ? "/dev/shm" : tmpdir(), "ultra-simulation-")));
  try {
    const template = makeTemplate(join(home, "template"));
    const queue = Iterator.from(numbers);
    const work = async () => {
      for (const number of queue) report({ number, ...(await runCase(number, home, template)) });
    };
    await Promise.all(Array.from({ length: AT_ONCE }, work));
  } finally {
    restoreEnvironment();
    scratch.remove();
    rmSync(home, { recursive: true, force: true });
  }
}

/** A workflow may turn out not to pass the target's point. It is judged all the same, and another is drawn. */
async function runCase(number, home, template) {
  const target = targetOf(number);
  for (let draw = 0; ; draw++) {
    const seed = `${number}.${draw}`;
    const result = await new Case(seed, join(home, seed), template).run(target);
    rmSync(join(home, seed), { recursive: true, force: true, maxRetries: 3 });
    if (result.failure || result.hit.includes(nameOf(target)) || draw === MAX_DRAWS) return result;
  }
}

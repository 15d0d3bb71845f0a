// The command line with default settings, against providers that have room and providers that limit requests.
import { setTimeout } from "node:timers/promises";
import { ultra } from "../support/cli.ts";
import { startModelServer } from "../support/model-server.ts";
import { createScratch } from "../support/pi.ts";
import { atOnce, fixedWindow, type Limit, slidingWindow, tokenBucket } from "../support/rate-limits.ts";
import { range } from "./figures.ts";

const ANSWER_MS = 1000;
/** A minute, shortened so that the benchmark ends in a few. tests/children/gate.test.ts simulates whole ones. */
const PERIOD_MS = 10_000;
const seconds = (time) => `${(time / 1000).toFixed(1)} s`;

/** The time is from the first request to the last answer, as the server sees it. */
async function fanOut(agents: number, limit?: Limit, args: string[] = []) {
  let first: number;
  let last: number;
  const server = await startModelServer(
    async ({ prompt }) => {
      await setTimeout(ANSWER_MS);
      last = performance.now();
      return prompt.split(" ").at(-1);
    },
    { record: false },
  );
  server.limit = (_, open) => {
    first ??= performance.now();
    return limit?.(performance.now() - first, open);
  };
  // Pi's own retry delays, in place of the tests' short ones.
  const scratch = createScratch(server, { retry: {} });
  try {
    const over = range(agents).map(String);
    const step = { summary: "{item}", prompt: "Repeat {item}" };
    scratch.write("project/job.json", { name: "job", phases: [{ id: "work", kind: "fanout", over, step }] });
    const began = performance.now();
    const { stdout, stderr } = await ultra(
      ["run", "job.json", "--json", "--max-agents", String(agents), ...args],
      scratch,
    );
    if (String(JSON.parse(stdout).value) !== String(over)) throw new Error(`The run did not complete: ${stderr}`);
    return {
      whole: performance.now() - began,
      time: last - first,
      refused: server.limited / (agents + server.limited),
    };
  } finally {
    await server.close();
    scratch.remove();
  }
}

async function withRoom() {
  const auto = await fanOut(256);
  const fixed = await fanOut(256, undefined, ["--concurrency", "8"]);
  const ratio = auto.whole / fixed.whole;
  return {
    work: "256 agents of one second each, a provider with room, whole process",
    measured: `${seconds(auto.whole)}, ${ratio.toFixed(2)}×`,
    baseline: `\`--concurrency 8\`: ${seconds(fixed.whole)}`,
    target: "0.4×",
    met: ratio <= 0.4,
  };
}

async function limited(provider: string, agents: number, limit: Limit, best: number) {
  const { time, refused } = await fanOut(agents, limit);
  return {
    work: `${agents} agents of one second each, ${provider}`,
    measured: `${seconds(time)}, ${(time / best).toFixed(2)}×, ${Math.round(100 * refused)}% refused`,
    baseline: `The least that the limit allows: ${seconds(best)}`,
    target: "1.25×, 15% refused",
    met: time <= 1.25 * best && refused <= 0.15,
  };
}

export default async function measure() {
  const rows = [
    await withRoom(),
    await limited("4 requests at once", 64, atOnce(4), 16 * ANSWER_MS),
    await limited("4 requests at once and `Retry-After: 1`", 64, atOnce(4, 1000), 16 * ANSWER_MS),
  ];
  const limiters = { "fixed window": fixedWindow, "sliding window": slidingWindow, "token bucket": tokenBucket };
  for (const [name, limiter] of Object.entries(limiters)) {
    rows.push(await limited(`30 requests in 10 s (${name})`, 150, limiter(30, PERIOD_MS), 4 * PERIOD_MS + ANSWER_MS));
  }
  return rows;
}

// Large values through the command line: big results, long lists, and text past the limit.
import { once } from "node:events";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { start, ULTRA } from "../support/cli.ts";
import { startModelServer } from "../support/model-server.ts";
import { createScratch } from "../support/pi.ts";
import { bytesBelow, ms, range } from "./figures.ts";

const RESULTS = 40;
const RESULT_BYTES = 4_190_000;
const mebibytes = (bytes) => `${Math.round(bytes / 2 ** 20)} MiB`;
const fanOut = (step) => [{ id: "work", kind: "fanout", over: range(RESULTS), step: { summary: "{item}", ...step } }];
const naming = (value) => [{ id: "work", kind: "single", step: { summary: "Compute", value } }];

async function run(scratch, phases, args = {}) {
  const runs = join(scratch.agentDir, "ultra", "runs");
  rmSync(runs, { recursive: true, force: true });
  const env = { ...scratch.env, USAGE_FILE: join(scratch.root, "usage.json") };
  const files = [scratch.write("large.json", { name: "large", phases }), `--args=@${scratch.write("args.json", args)}`];
  const reporter = join(import.meta.dirname, "fanout", "report-usage.cjs");
  const began = performance.now();
  const argv = [process.execPath, "--require", reporter, ULTRA, "run", ...files, "--json"];
  const { child, ended } = start(argv, { cwd: scratch.cwd, env });
  // The whole output is too long for one string.
  const head = once(child.stdout.removeAllListeners("data"), "data");
  await ended;
  const time = performance.now() - began;
  const memory = JSON.parse(readFileSync(env.USAGE_FILE, "utf8")).maxRSS * 1024;
  return { status: /"status": "(\w+)"/.exec((await head)[0])[1], time, memory, disk: bytesBelow(runs) };
}

function expecting(status, outcome) {
  if (outcome.status !== status) throw new Error(`The run is ${outcome.status}, not ${status}.`);
  return outcome;
}

async function bigResults(scratch, source, step) {
  const outcome = expecting("completed", await run(scratch, fanOut(step)));
  const size = RESULTS * RESULT_BYTES;
  return ["memory", "disk"].map((figure) => ({
    work: `${RESULTS} results of 4 MiB from ${source}: ${figure}`,
    measured: `${mebibytes(outcome[figure])}, ${(outcome[figure] / size).toFixed(1)}×`,
    baseline: `${mebibytes(size)} of results`,
    target: "3×",
    met: outcome[figure] <= 3 * size,
  }));
}

async function longLists(scratch) {
  const args = { all: range(100_000).map((n) => `src/${n}.ts`), seen: range(100_000).map((n) => `src/${2 * n}.ts`) };
  const line = "{name} ".repeat(100);
  const rows = [];
  for (const [work, status, value] of [
    ["`not in` over two lists of 100,000", "completed", "{args.all | where . not in args.seen | count}"],
    [
      "Refusing 120 MB of text from `each`",
      "failed",
      { $text: [{ each: "{args.all}", as: "name", lines: [line, "{args.seen.length}"] }] },
    ],
  ]) {
    const { time } = expecting(status, await run(scratch, naming(value), args));
    rows.push({ work: `${work}, whole process`, measured: ms(time), target: "1 s", met: time <= 1000 });
  }
  return rows;
}

export default async function measure() {
  const server = await startModelServer(({ prompt }) => prompt.padEnd(RESULT_BYTES, "0"), { record: false });
  const scratch = createScratch(server);
  const print = { shell: `yes "$N ${"0".repeat(70)}" | head -c ${RESULT_BYTES}`, env: { N: "{item}" }, writes: [] };
  try {
    return [
      ...(await bigResults(scratch, "agents", { prompt: "Write {item}" })),
      ...(await bigResults(scratch, "commands", print)),
      ...(await longLists(scratch)),
    ];
  } finally {
    await server.close();
    scratch.remove();
  }
}

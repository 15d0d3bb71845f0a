import { spawnSync } from "node:child_process";
import { cpSync } from "node:fs";
import { dirname, join } from "node:path";
import { SURVEY } from "../cli/workflows.ts";
import { ULTRA, ultra } from "../support/cli.ts";
import { type ModelServer, startModelServer, UNAUTHORIZED } from "../support/model-server.ts";
import { createScratch, type Scratch } from "../support/pi.ts";
import { median, ms, range } from "./figures.ts";

const count = (number) => number.toLocaleString("en");

function wallMs({ cwd, env }: Scratch, argv: string[]): number {
  const began = performance.now();
  const { status, stderr } = spawnSync(process.execPath, argv, { cwd, env, maxBuffer: Infinity });
  if (status !== 0) throw new Error(`${argv.join(" ")} exited with ${status}: ${stderr}`);
  return performance.now() - began;
}

/** The whole process, after one run that fills the code cache. */
function timed(scratch: Scratch, work: string, args: string[]) {
  const times = range(4).map(() => wallMs(scratch, [ULTRA, ...args]));
  return { work, measured: ms(median(times.slice(1))) };
}

function smallCheck(scratch: Scratch) {
  wallMs(scratch, [ULTRA, "new", "small.json"]);
  const pairs = range(42).map(() => [wallMs(scratch, [ULTRA, "check", "small.json"]), wallMs(scratch, ["-e", "0"])]);
  const [check, bare] = [0, 1].map((side) => median(pairs.slice(1).map((pair) => pair[side])));
  return {
    work: "`ultra check` of a small file, whole process",
    measured: `${ms(check)}, ${(check / bare).toFixed(1)}×`,
    baseline: `\`node -e 0\`: ${ms(bare)}`,
    target: "3×",
    met: check <= 3 * bare,
  };
}

function longChain(scratch: Scratch, size: number) {
  const phases = range(size).map((index) => ({
    id: `p${index}`,
    kind: "single",
    step: { summary: `Step ${index}`, prompt: index ? `Go on from {p${index - 1}.result}.` : "Begin." },
  }));
  scratch.write("project/chain.json", { name: "chain", phases });
  const work = (command) => `\`ultra ${command}\`, a chain of ${count(size)} phases`;
  return [
    timed(scratch, work("plan"), ["plan", "chain.json"]),
    timed(scratch, work("run --dry-run"), ["run", "chain.json", "--dry-run", "--max-agents", String(size)]),
  ];
}

function wideArguments(scratch: Scratch, size: number): string[] {
  scratch.write("project/survey.json", SURVEY);
  scratch.write("project/args.json", { topics: range(size).map((index) => `topic ${index}`) });
  return ["survey.json", "--args", "@args.json", "--max-agents", String(size)];
}

function wideDryRun(scratch: Scratch, size: number) {
  const args = ["run", ...wideArguments(scratch, size), "--dry-run"];
  return timed(scratch, `\`ultra run --dry-run\`, a fan-out of ${count(size)}`, args);
}

function manySaved(scratch: Scratch, size: number) {
  for (const index of range(size))
    scratch.write(`agent/ultra/workflows/w${index}.json`, { ...SURVEY, name: `w${index}` });
  return [
    timed(scratch, `\`ultra list\`, ${count(size)} saved workflows`, ["list"]),
    timed(scratch, `\`ultra check NAME\`, among ${count(size)} saved workflows`, ["check", "w0"]),
  ];
}

async function realRun(scratch: Scratch, size: number): Promise<string> {
  const { status, stdout, stderr } = await ultra(["run", ...wideArguments(scratch, size), "--json"], scratch);
  if (status !== 0) throw new Error(stderr);
  return dirname(JSON.parse(stdout).path);
}

async function history(scratch: Scratch, runs: number, agents: number) {
  await realRun(scratch, agents);
  const shown = [
    timed(scratch, `\`ultra show\`, a run of ${count(agents)} agents`, ["show", "last"]),
    timed(scratch, "`ultra show --format html`, the same run", ["show", "last", "--format", "html"]),
  ];
  const small = await realRun(scratch, 1);
  for (const index of range(runs - 4)) {
    cpSync(small, join(dirname(small), `20000101-000000-${index.toString(16).padStart(6, "0")}`), { recursive: true });
  }
  return [...shown, timed(scratch, `\`ultra runs\`, ${count(runs)} runs`, ["runs"])];
}

/** Each resume redoes one command, so both load Pi and neither needs a request. */
async function resumed(scratch: Scratch, server: ModelServer, size: number) {
  const end = { id: "end", kind: "single", step: { summary: "End", command: ["true"] } };
  const resume = async (items) => {
    const args = wideArguments(scratch, items);
    scratch.write("project/survey.json", { ...SURVEY, phases: [...SURVEY.phases, end] });
    await ultra(["run", ...args], scratch);
    const { script } = server;
    server.script = () => UNAUTHORIZED;
    const times = [];
    for (const _round of range(3)) {
      const began = performance.now();
      const { status, stderr } = await ultra(["resume", "last", "--redo", "end"], scratch);
      if (status !== 0) throw new Error(stderr);
      times.push(performance.now() - began);
    }
    server.script = script;
    return median(times);
  };
  const [one, many] = [await resume(1), await resume(size)];
  return {
    work: `\`ultra resume\`, ${count(size)} finished agents, no request`,
    measured: `${ms(many)}, ${ms(many - one)} more`,
    baseline: `one finished agent: ${ms(one)}`,
    target: "1 s more",
    met: many - one <= 1000,
  };
}

export default async function measure() {
  const server = await startModelServer(undefined, { record: false });
  const scratch = createScratch(server);
  try {
    return [
      smallCheck(scratch),
      ...[1000, 10_000].flatMap((size) => longChain(scratch, size)),
      ...[10_000, 100_000].map((size) => wideDryRun(scratch, size)),
      await resumed(scratch, server, 10_000),
      ...(await history(scratch, 1000, 2000)),
      ...manySaved(scratch, 1000),
    ];
  } finally {
    await server.close();
    scratch.remove();
  }
}

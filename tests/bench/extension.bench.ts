import { execFile } from "node:child_process";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { renderProgress } from "../../src/render/progress.ts";
import { agent, phase, run } from "../extension/views.ts";
import { type ModelServer, startModelServer } from "../support/model-server.ts";
import { createScratch, PI_CLI, type Scratch } from "../support/pi.ts";
import { median } from "./figures.ts";

const PACKAGE = join(import.meta.dirname, "..", "..");
const STARTS = 61;

const folderIn = ({ agentDir }: Scratch) => join(agentDir, "npm", "node_modules", "pi-ultra");

/** As `pi install` leaves a package: its published files, and no copy of Pi that it could import. */
function withUltra(server: ModelServer, ultra = {}): Scratch {
  const scratch = createScratch(server);
  const folder = folderIn(scratch);
  const { files } = JSON.parse(readFileSync(join(PACKAGE, "package.json"), "utf8"));
  for (const file of ["package.json", ...files.filter((name: string) => !name.startsWith("!"))])
    cpSync(join(PACKAGE, file), join(folder, file), { recursive: true });
  scratch.configure({ packages: [folder], ultra });
  return scratch;
}

function pi({ cwd, env }: Scratch, ...args: string[]) {
  const running = promisify(execFile)(process.execPath, [PI_CLI, ...args], { cwd, env });
  running.child.stdin?.end();
  return running;
}

/**
 * With no prompt, Pi starts a session and ends it. The layouts take turns. The first gives its median, and each other
 * the first's plus the median of how much longer it took in the same round, which cancels the machine's drift.
 */
async function startTimes(layouts: Scratch[]): Promise<number[]> {
  const times = layouts.map(() => []);
  for (let round = 0; round < STARTS; round++) {
    for (const [index, scratch] of layouts.entries()) {
      const began = performance.now();
      await pi(scratch, "--no-session", "-p");
      times[index].push(performance.now() - began);
    }
  }
  return times.map((each) => median(times[0]) + median(each.map((time, round) => time - times[0][round])));
}

/** Whole starts vary by more than Ultra takes, so two other extensions also time its loading and its `session_start`. */
async function ownTime(scratch: Scratch): Promise<number> {
  const stamp = (name: string, sign: string, report = "") =>
    scratch.write(
      `${name}.ts`,
      `const mark = () => { globalThis.spent = (globalThis.spent ?? 0) ${sign} performance.now(); };
      export default (pi) => { mark(); pi.on("session_start", () => { mark(); ${report} }); };`,
    );
  const paths = [stamp("before", "-"), folderIn(scratch), stamp("after", "+", "console.error(globalThis.spent);")];
  const args = ["--no-extensions", ...paths.flatMap((path) => ["-e", path]), "--no-session", "-p"];
  let best = Number.POSITIVE_INFINITY;
  for (let round = 0; round < STARTS; round++) best = Math.min(best, Number((await pi(scratch, ...args)).stderr));
  return best;
}

async function requestBytes(server: ModelServer, scratch: Scratch): Promise<number> {
  await pi(scratch, "--no-session", "-p", "Hello");
  return Buffer.byteLength(JSON.stringify(server.requests.at(-1)?.body));
}

async function heapGrowth(scratch: Scratch): Promise<number[]> {
  const step = { summary: "Read part {item}", prompt: "Read part {item}" };
  const phases = [{ id: "read", kind: "fanout", over: [1, 2, 3, 4, 5, 6, 7, 8], step }];
  scratch.write("agent/ultra/workflows/eight.json", { name: "eight", phases });
  const runs = Array(50).fill("/ultra run eight");
  const probe = join(PACKAGE, "tests", "extension", "heap-probe.js");
  const { stderr } = await pi(scratch, "-e", probe, "-p", ...runs, "/heap", ...runs, "/heap");
  return stderr
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line).bytes / 1e6);
}

function frameTime(): number {
  const agents = Array.from({ length: 1000 }, (_, index) => agent(`read/${index}`, index % 4 ? "queued" : "running"));
  const view = run([phase("read", "running", agents)]);
  const frames = 200;
  const began = performance.now();
  for (let frame = 0; frame < frames; frame++) renderProgress(view, { width: 60, height: 40, expanded: true });
  return (performance.now() - began) / frames;
}

export default async function extension() {
  const server = await startModelServer();
  const models = { small: "scripted/quick", medium: "scripted/thinker", large: "scripted/deep" };
  const layouts = [
    createScratch(server),
    createScratch(server),
    withUltra(server),
    withUltra(server, { models, depth: "deep" }),
  ];
  const [bare, empty, installed, fullest] = layouts;
  empty.write("agent/extensions/empty.ts", "export default (_pi: unknown) => {};");
  try {
    const [alone, withEmpty, withOurs] = await startTimes([bare, empty, installed]);
    const own = await ownTime(installed);
    const base = await requestBytes(server, bare);
    const usual = (await requestBytes(server, installed)) - base;
    const most = (await requestBytes(server, fullest)) - base;
    const [before, after] = await heapGrowth(installed);
    return [
      {
        work: `Added to Pi's start, median of ${STARTS}`,
        measured: `${(withOurs - alone).toFixed(0)} ms`,
        baseline: `Pi alone ${alone.toFixed(0)} ms; an empty extension adds ${(withEmpty - alone).toFixed(0)} ms`,
        target: "30 ms",
        met: withOurs - alone <= 30,
      },
      {
        work: `Loading and starting the extension, timed inside Pi, best of ${STARTS}`,
        measured: `${own.toFixed(0)} ms`,
        target: "30 ms",
        met: own <= 30,
      },
      {
        work: "Added to each parent request",
        measured: `${usual} bytes; ${most} with three tiers and a depth`,
        baseline: `Pi alone ${base} bytes`,
        target: "4 KB",
        met: most <= 4096,
      },
      { work: "One frame of progress, 1,000 agents, expanded", measured: `${frameTime().toFixed(1)} ms` },
      {
        work: "Pi's heap over 50 more runs of 8 agents",
        measured: `${before.toFixed(1)} MB to ${after.toFixed(1)} MB, with the 50 reports that the session keeps`,
        target: "flat (within 5%)",
        met: after <= before * 1.05,
      },
    ];
  } finally {
    await server.close();
    for (const scratch of layouts) scratch.remove();
  }
}

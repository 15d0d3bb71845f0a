import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { extension, provider, tool } from "../children/sources.ts";
import build from "../support/build.ts";
import { ROOT, start, ULTRA } from "../support/cli.ts";
import { call, startModelServer } from "../support/model-server.ts";
import { createScratch, PI_CLI } from "../support/pi.ts";
import { bytesBelow, median } from "./figures.ts";

const TARGET = 1.25;
const TIGHT_TARGET = 1.15;
const WRITTEN_MB = 10;
const guard = `pi.on("tool_call", ({ input }) => ({ block: input.path === ".env" }));`;
const three = () => ({
  guard,
  tool: tool("look_up"),
  status: `let turns = 0; pi.on("session_start", () => { turns = 0; }); pi.on("turn_end", () => { turns++; });`,
});
const four = (url) => ({
  guard,
  commit: `pi.on("session_shutdown", async () => void (await pi.exec("git", ["status", "--porcelain"])));`,
  notify: `pi.on("agent_settled", (_, ctx) => ctx.ui.notify("Ready"));`,
  lab: provider(url),
});
const CASES = [
  { count: 64, rounds: 5 },
  { count: 512, rounds: 5, target: TIGHT_TARGET, limitsWrites: true },
  { count: 5000, rounds: 3 },
  { count: 512, rounds: 5, target: TIGHT_TARGET, label: ", three extensions", extensions: three },
  {
    count: 100,
    rounds: 5,
    target: TIGHT_TARGET,
    label: " with a tool call each, a guard, an auto-commit, a notifier and a provider",
    extensions: four,
    model: "lab/own",
    turns: 2,
  },
  { count: 512, rounds: 3, label: ", 100 KB results", answer: "0123456789".repeat(10_000) },
];
/** Set `ULTRA_BENCH_ROWS` to a pattern to measure only the rows that match it. */
const WANTED = new RegExp(process.env.ULTRA_BENCH_ROWS ?? "");

const fixture = (name) => join(import.meta.dirname, "fanout", name);

const PLACES = {
  "command line": {
    ultra: () => [ULTRA, "run", "fanout"],
    floor: (count, model) => [fixture("bare-cli.js"), String(count), model],
  },
  "inside Pi": {
    ultra: () => [PI_CLI, "-e", ROOT, "-p", "/ultra run fanout"],
    floor: (count, model) => [PI_CLI, "-e", fixture("bare-extension.ts"), "-p", `/bare ${count} ${model}`],
  },
};

function workflow(count, model) {
  const over = Array.from({ length: count }, (_, at) => `item-${at}`);
  const step = { summary: "Look at {item}", prompt: "Look at {item}.", model };
  return { name: "fanout", phases: [{ id: "look", kind: "fanout", over, step }], report: "{look.results | count}" };
}

async function compare(place, one) {
  const { count, rounds, extensions, model = "scripted/free", turns = 1, answer = "Nothing to report." } = one;
  let requests = 0;
  const script = ({ turn }) => {
    requests++;
    return turn < turns ? call("ls", {}) : answer;
  };
  const server = await startModelServer(script, { record: false });
  // All is at its default but the limit on agents, which would refuse the run, and the bare loop's concurrency.
  const scratch = createScratch(server, { defaultModel: "free", ultra: { maxAgents: count, concurrency: 8 } });
  scratch.write("agent/ultra/workflows/fanout.json", workflow(count, model));
  for (const [name, body] of Object.entries(extensions?.(server.url) ?? {})) {
    scratch.write(`agent/extensions/${name}.ts`, extension(body));
  }
  const runs = join(scratch.agentDir, "ultra", "runs");
  const env = { ...scratch.env, USAGE_FILE: join(scratch.root, "usage.json") };

  async function measure(args) {
    rmSync(runs, { recursive: true, force: true });
    requests = 0;
    const began = performance.now();
    const argv = [process.execPath, "--require", fixture("report-usage.cjs"), ...args];
    const { status, stdout, stderr } = await start(argv, { cwd: scratch.cwd, env }).ended;
    const seconds = (performance.now() - began) / 1000;
    if (status !== 0 || requests !== count * turns)
      throw new Error(`${requests} of ${count * turns} requests:\n${stdout}${stderr}`);
    const { maxRSS, fsWrite, userCPUTime, systemCPUTime } = JSON.parse(readFileSync(env.USAGE_FILE, "utf8"));
    // Blocks also count what was overwritten, but not every file system reports them.
    return {
      seconds,
      cpu: (userCPUTime + systemCPUTime) / 1e6,
      memory: maxRSS / 1024,
      written: Math.max(fsWrite * 512, bytesBelow(runs)) / 1e6,
    };
  }

  const taken = { ultra: [], floor: [] };
  // The first round fills the compile caches, and is left out.
  for (let round = 0; round <= rounds; round++) {
    for (const side of ["floor", "ultra"]) taken[side].push(await measure(place[side](count, model)));
  }
  await server.close();
  scratch.remove();
  return (side, figure) => median(taken[side].slice(1).map((sample) => sample[figure]));
}

/** Whole processes against an instant model, with the journal and the children's sessions saved. */
export default async function () {
  build();
  const rows = [];
  for (const [where, place] of Object.entries(PLACES)) {
    for (const one of CASES) {
      const { target = TARGET } = one;
      const work = `${one.count} children${one.label ?? ""}, ${where}`;
      if (!WANTED.test(work)) continue;
      const figure = await compare(place, one);
      for (const [name, key, format] of [
        ["time", "seconds", (seconds) => `${seconds.toFixed(2)} s`],
        ["CPU time", "cpu", (seconds) => `${seconds.toFixed(2)} s`],
        ["peak memory", "memory", (mebibytes) => `${Math.round(mebibytes)} MiB`],
      ]) {
        const ratio = figure("ultra", key) / figure("floor", key);
        rows.push({
          work: `${work}: ${name}`,
          measured: `${format(figure("ultra", key))}, ${ratio.toFixed(2)}×`,
          baseline: `${format(figure("floor", key))} for a bare loop`,
          ...(key !== "cpu" && { target: `${target}×`, met: ratio <= target }),
        });
      }
      if (!one.limitsWrites) continue;
      const written = figure("ultra", "written");
      const measured = `${written.toFixed(1)} MB`;
      rows.push({ work: `${work}: written`, measured, target: `${WRITTEN_MB} MB`, met: written <= WRITTEN_MB });
    }
  }
  return rows;
}

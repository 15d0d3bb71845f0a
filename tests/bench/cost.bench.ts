// Simulated input bills: a server on loopback bills by each provider's cache rules, at the prices of Pi's catalogue.
// ULTRA_BENCH_ROWS=PATTERN picks rows. ULTRA_BENCH_BASELINE=FOLDER also runs `review` with that built checkout.
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { getModel } from "@earendil-works/pi-ai/compat";
import { run } from "../../src/index.ts";
import { start } from "../support/cli.ts";
import { call, startModelServer } from "../support/model-server.ts";
import { adoptEnvironment, CATALOGUE_MODELS, createScratch, useApi } from "../support/pi.ts";
import { PromptCache } from "../support/prompt-cache.ts";
import { range } from "./figures.ts";
import { makeProject, reviewing } from "./review-branch.ts";

/** From a request to the beginning of its response, and from there to its end. */
const BEGIN_MS = 100;
const ANSWER_MS = 2000;
const RULES = { anthropic: "Anthropic", responses: "OpenAI", gemini: "Gemini", completions: "no cache" };
const GUIDE = range(640)
  .map((n) => `Rule ${n}: keep to this one.`.padEnd(31))
  .join("\n");
const VERDICT = { type: "object", required: ["ok"], properties: { ok: { type: "boolean" } } };

const fanOut = (count, step = {}, phase = {}) => ({
  name: "job",
  phases: [
    {
      id: "work",
      kind: "fanout",
      over: range(count).map((n) => `f${n}.txt`),
      ...phase,
      step: { summary: "{item}", prompt: `${GUIDE}\nCheck {item}.`, ...step },
    },
  ],
});
const WRITER = { tools: ["read", "edit"] };
const voting = (count) => fanOut(4, { schema: VERDICT, votes: { count, on: "ok" } });
const BOTH = ["anthropic", "responses"];

/** `script` makes a new one for each run. `share` is the target against no caching. */
const WORKLOADS = [
  { name: "64 siblings that share 20 KB", apis: [...BOTH, "gemini"], workflow: fanOut(64), share: 0.15 },
  {
    name: "The same with a write set for each",
    apis: BOTH,
    workflow: fanOut(64, { ...WRITER, writes: ["{item}"] }),
    share: 0.15,
  },
  { name: "The same in worktrees", apis: BOTH, workflow: fanOut(64, WRITER, { isolation: "worktree" }), share: 0.15 },
  {
    name: "16 such siblings of four turns",
    apis: BOTH,
    workflow: fanOut(16),
    script:
      () =>
      ({ turn }) =>
        turn < 4 ? call("read", { path: "src/0.js" }) : {},
  },
  { name: "One agent alone", apis: BOTH, workflow: fanOut(1) },
  { name: "16 short prompts", apis: BOTH, workflow: fanOut(16, { prompt: "Check {item}." }) },
  {
    name: "8 siblings, the first 8 s late",
    apis: BOTH,
    workflow: fanOut(8),
    script: () => firstOnly(() => setTimeout(8000, {})),
  },
  {
    name: "8 siblings, the first refused",
    apis: BOTH,
    workflow: fanOut(8),
    script: () => firstOnly(() => ({ status: 400 })),
  },
  { name: "16 siblings", apis: ["completions"], workflow: fanOut(16) },
  {
    name: "4 items, 3 voters who agree",
    apis: BOTH,
    workflow: voting(3),
    script: () => () => ({ submit: { ok: true } }),
    requests: 8,
  },
  {
    name: "4 items, 5 voters who agree",
    apis: BOTH,
    workflow: voting(5),
    script: () => () => ({ submit: { ok: true } }),
    requests: 12,
  },
  { name: "4 items, 3 voters who split", apis: BOTH, workflow: voting(3), script: splitting, hasExtraRound: true },
  { name: "`review` of 40 files with 14 findings", apis: BOTH, workflow: "review", script: () => reviewing(false) },
  { name: "The same, each agent reading a file first", apis: BOTH, workflow: "review", script: () => reviewing(true) },
];

function firstOnly(reply) {
  let requests = 0;
  return () => (requests++ === 0 ? reply() : {});
}

function splitting() {
  const seen = new Set();
  return ({ prompt }) => ({ submit: { ok: seen.has(prompt) || !seen.add(prompt) } });
}

async function simulate({ workflow, script }, api, how: { optimise: boolean } | { checkout: string }) {
  const reply = script?.() ?? (() => ({}));
  let first: number;
  const server = await startModelServer(async (request) => {
    first ??= performance.now();
    const [answer] = await Promise.all([reply(request), setTimeout(BEGIN_MS)]);
    return { text: "Done.", ...answer, hold: setTimeout(ANSWER_MS) };
  });
  server.cache = new PromptCache();
  const scratch = createScratch();
  useApi(scratch, server, api);
  makeProject(scratch);
  const restore = adoptEnvironment(scratch);
  try {
    const { status } =
      "checkout" in how
        ? JSON.parse(
            (
              await start([process.execPath, join(how.checkout, "bin/ultra.cjs"), "run", workflow, "--json"], scratch)
                .ended
            ).stdout,
          )
        : await run(workflow, { cwd: scratch.cwd, agentDir: scratch.agentDir, ...how });
    if (!["completed", "partial"].includes(status) || server.objections.length > 0)
      throw new Error(`The run is ${status}. ${server.objections}`);
    const { cost } = getModel(...CATALOGUE_MODELS[api].split("/"));
    const price = ({ input, cacheRead, cacheWrite }) =>
      (input * cost.input + cacheRead * cost.cacheRead + cacheWrite * cost.cacheWrite) / 1e6;
    const { billed, least } = server.cache;
    const uncached = ((billed.input + billed.cacheRead + billed.cacheWrite) * cost.input) / 1e6;
    const floor = api === "completions" ? uncached : price(least);
    return {
      bill: price(billed),
      uncached,
      least: floor,
      requests: server.requests.length,
      time: performance.now() - first,
    };
  } finally {
    restore();
    await server.close();
    scratch.remove();
  }
}

const usd = (amount) => `$${amount.toFixed(3)}`;
const times = (ratio) => `${ratio.toFixed(ratio < 0.2 ? 3 : 2)}×`;

async function rowsOf(workload, api) {
  const { name, share = Number.POSITIVE_INFINITY, requests, hasExtraRound } = workload;
  const work = `${name} (${RULES[api]})`;
  if (!new RegExp(process.env.ULTRA_BENCH_ROWS ?? "").test(work)) return [];
  const [on, off] = [
    await simulate(workload, api, { optimise: true }),
    await simulate(workload, api, { optimise: false }),
  ];
  const [cost, time] = [on.bill / off.bill, on.time / off.time];
  const targets = [
    workload.share && `${share}× of no caching`,
    requests && `${requests} requests`,
    "no dearer",
    !hasExtraRound && "1.1× the time",
  ];
  const row = {
    work,
    measured: `Simulated ${usd(on.bill)}: ${times(on.bill / off.uncached)} of no caching, ${times(cost)} of unoptimised, in ${times(time)} its time; ${on.requests} requests`,
    baseline: `No caching ${usd(off.uncached)}; unoptimised ${usd(off.bill)}, ${off.requests} requests; least ${usd(on.least)}`,
    target: targets.filter(Boolean).join(", "),
    met:
      on.bill <= share * off.uncached &&
      cost <= 1.001 &&
      (hasExtraRound || time <= 1.1) &&
      on.requests === (requests ?? on.requests),
  };
  const checkout = process.env.ULTRA_BENCH_BASELINE;
  if (!checkout || workload.workflow !== "review") return [row];
  const { bill } = await simulate(workload, api, { checkout });
  const against = {
    measured: `Simulated ${usd(on.bill)}, ${times(on.bill / bill)}`,
    baseline: usd(bill),
    target: "0.5×",
    met: on.bill <= bill / 2,
  };
  return [row, { work: `${work}, against the other checkout`, ...against }];
}

export default async function measure() {
  const rows = [];
  for (const workload of WORKLOADS) for (const api of workload.apis) rows.push(...(await rowsOf(workload, api)));
  return rows;
}

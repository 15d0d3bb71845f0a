import { hash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { done, dropped, fanout, openBench, planOf, single } from "../runtime/support/harness.ts";
import { block, each, repeat, rounds } from "../runtime/support/shapes.ts";
import { median } from "./figures.ts";

const LIST = { schema: { type: "array", items: { type: "string" } } };
const numbers = (length) => Array.from({ length }, (_, at) => `item-${at}`);

async function timed(answer, work) {
  const bench = openBench(answer);
  // The harness lists every request, which a real run does not.
  bench.requests = { push() {} };
  try {
    const start = performance.now();
    const result = await work(bench);
    return { ms: performance.now() - start, result };
  } finally {
    bench.remove();
  }
}

async function medianMs(rounds, answer, work) {
  const times = [];
  for (let round = 0; round < rounds; round++) times.push((await timed(answer, work)).ms);
  return median(times);
}

/** Whole runs, from the preflight to the saved record, with children that answer at once. */
async function perItem() {
  const wide = planOf({ phases: [fanout("see", "{args.items}", "Look at {item}")] });
  const chained = planOf({
    phases: [fanout("see", "{args.items}", "Look at {item}"), fanout("more", "{see.results}", "More on {item}")],
  });
  const answer = ({ id }) => done(id);
  await medianMs(3, answer, (bench) => bench.run(chained, { args: { items: numbers(2000) } }));
  const rows = [];
  for (const [name, plan, count, phases] of [
    ...[1000, 10_000, 100_000].map((count) => ["one fan-out", wide, count, 1]),
    ["two streaming fan-outs", chained, 100_000, 2],
  ]) {
    const ms = await medianMs(count > 10_000 ? 3 : 7, answer, (bench) =>
      bench.run(plan, { args: { items: numbers(count / phases) } }),
    );
    const micros = (ms * 1000) / count;
    const work = `Interpreter and journal, ${name}, ${count.toLocaleString("en")} items`;
    rows.push({ work, measured: `${micros.toFixed(0)} µs an item`, target: "50 µs", met: micros <= 50 });
  }
  return rows;
}

/** Work that goes in turns, against as many agents in one flat fan-out. */
async function turns() {
  const flat = (more) => planOf({ phases: [fanout("see", "{args.items}", "Look at {item}", more)] });
  const inFanout = (phase) => planOf({ phases: [block("all", [phase], each("{args.items}"))] });
  const ordered = (read) =>
    planOf({ phases: [fanout("see", "{args.items}", `{item} after ${read}`, { concurrency: 1 })] });
  const micros = async (plan, items, agents) => {
    const run = (bench) => bench.run(plan, { args: { items: numbers(items) } });
    return ((await medianMs(3, ({ id }) => done(id), run)) * 1000) / agents;
  };
  const prompt = "{item}, round {go.round}, after {go.last}";
  const wide = { name: "a flat fan-out", cost: await micros(flat(), 100_000, 100_000) };
  const narrow = { name: "reading nothing", cost: await micros(flat({ concurrency: 1 }), 10_000, 10_000) };
  const rows = [];
  for (const [work, cost, baseline, most] of [
    [
      "100 rounds inside a fan-out of 1,000",
      await micros(inFanout(repeat("go", 100, undefined, prompt)), 1000, 100_000),
      wide,
      2,
    ],
    [
      "The same, each round a block",
      await micros(inFanout(block("go", [single("see", prompt)], rounds(100))), 1000, 100_000),
      wide,
    ],
    ["10,000 ordered items that read `last`", await micros(ordered("{see.last}"), 10_000, 10_000), narrow],
    [
      "10,000 ordered items that read `results`",
      await micros(ordered("{see.results | count}"), 10_000, 10_000),
      narrow,
    ],
  ]) {
    rows.push({
      work,
      measured: `${cost.toFixed(0)} µs an agent, ${(cost / baseline.cost).toFixed(2)}×`,
      baseline: `${baseline.name}: ${baseline.cost.toFixed(0)} µs`,
      ...(most && { target: `${most}×`, met: cost <= most * baseline.cost }),
    });
  }
  return rows;
}

/** Log-normal, with a median of 100 ms and σ = 0.8, seeded by the item and its stage. */
function answerTime(text) {
  const bytes = hash("sha256", text, "buffer");
  const [u, v] = [0, 4].map((offset) => (bytes.readUInt32LE(offset) + 1) / 2 ** 32);
  return Math.round(100 * Math.exp(0.8 * Math.sqrt(-2 * Math.log(u)) * Math.cos(2 * Math.PI * v)));
}

async function overlap() {
  const items = numbers(16);
  const stages = ["one", "two", "three"];
  const plan = planOf({
    phases: stages.map((id, at) => fanout(id, at === 0 ? items : `{${stages[at - 1]}.results}`, `${id} {item}`)),
  });
  const answer = async ({ prompt }) => done(await sleep(answerTime(prompt), prompt.split(" ")[1]));
  const critical = Math.max(
    ...items.map((item) => stages.reduce((sum, stage) => sum + answerTime(`${stage} ${item}`), 0)),
  );
  const time = (options) => medianMs(3, answer, (bench) => bench.run(plan, options));
  const ample = await time({ concurrency: 64 });
  const rows = [
    {
      work: "Three chained fan-outs of 16, log-normal answer times, 64 slots",
      measured: `${ample.toFixed(0)} ms, ${(ample / critical).toFixed(2)}×`,
      baseline: `critical path: ${critical} ms`,
      target: "1.1×",
      met: ample <= 1.1 * critical,
    },
  ];
  for (const concurrency of [64, 8]) {
    const [ms, sequential] = [await time({ concurrency }), await time({ concurrency, sequential: true })];
    const measured = `${ms.toFixed(0)} ms, ${(sequential / ms).toFixed(2)}× as fast`;
    rows.push({
      work: `The same, ${concurrency} slots`,
      measured,
      baseline: `--sequential: ${sequential.toFixed(0)} ms`,
    });
  }
  return rows;
}

async function resume() {
  const plan = planOf({
    phases: [
      single("list", "List", {}, LIST),
      fanout("see", "{list.result}", "See {item}"),
      single("end", "{see.results | count}"),
    ],
  });
  const rows = [];
  for (const count of [10_000, 100_000]) {
    const answer = ({ id }) => (id === "end" ? dropped() : done(id === "list" ? numbers(count) : id));
    const { result } = await timed(answer, async (bench) => {
      await bench.run(plan);
      const start = performance.now();
      await bench.resume();
      return { ms: performance.now() - start, repeated: bench.started().filter((id) => id !== "end").length };
    });
    rows.push({
      work: `Resume of ${count.toLocaleString("en")} finished items, in process`,
      measured: `${result.ms.toFixed(0)} ms, ${result.repeated} repeated`,
      ...(count === 10_000 && { target: "1 s", met: result.ms <= 1000 && result.repeated === 0 }),
    });
  }
  return rows;
}

export default async () => [...(await perItem()), ...(await turns()), ...(await overlap()), ...(await resume())];

import { readdirSync } from "node:fs";
import { cpus, totalmem } from "node:os";

const topics = readdirSync(import.meta.dirname).flatMap((file) => /^(.+)\.bench\.ts$/.exec(file)?.[1] ?? []);
const wanted = process.argv.slice(2);
const unknown = wanted.filter((topic) => !topics.includes(topic));
if (unknown.length > 0) {
  console.error(`No benchmark is named ${unknown.join(" or ")}. There are: ${topics.join(", ")}.`);
  process.exit(2);
}

console.log(
  `${cpus().length} × ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.versions.node}. Models are scripted.`,
);
for (const topic of wanted.length > 0 ? wanted : topics) {
  const { default: measure } = await import(`./${topic}.bench.ts`);
  console.log(`\n## ${topic}\n\n| Work | Measured | Baseline | Target |\n|---|---|---|---|`);
  for (const { work, measured, baseline = "", target = "", met } of await measure()) {
    const verdict = met === undefined ? "" : `, ${met ? "met" : "MISSED"}`;
    console.log(`| ${work} | ${measured} | ${baseline} | ${target}${verdict} |`);
  }
}

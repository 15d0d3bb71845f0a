import { ultra } from "../support/cli.ts";
import { initRepository } from "../support/git.ts";
import { startModelServer } from "../support/model-server.ts";
import { createScratch } from "../support/pi.ts";
import { median, ms, range } from "./figures.ts";

const FILES_EACH = 10;

/** Whole `ultra run --cache` processes in which every answer is reused. Each agent has read its own files of 4 KB. */
async function cachedRunMs(server, agents: number): Promise<number> {
  const scratch = createScratch(server, { ultra: { maxAgents: agents } });
  const files = range(agents * FILES_EACH).map((index) => [`src/${index}.ts`, `const value = ${index};\n`.repeat(200)]);
  initRepository(scratch.cwd, Object.fromEntries(files));
  const look = { id: "look", kind: "fanout", over: range(agents), step: { summary: "s", prompt: "Look at {item}" } };
  const args = ["run", scratch.write("look.json", { name: "look", phases: [look] }), "--cache", "--json"];
  try {
    await ultra(args, scratch);
    server.requests.length = 0;
    const times = [];
    for (const _ of range(3)) {
      const began = performance.now();
      const { status, stderr } = await ultra(args, scratch);
      times.push(performance.now() - began);
      if (status !== 0 || server.requests.length > 0) throw new Error(`The answers were not reused. ${stderr}`);
    }
    return median(times);
  } finally {
    scratch.remove();
  }
}

export default async function measure() {
  const server = await startModelServer(({ prompt, turn }) => {
    const first = Number(/Look at (\d+)/.exec(prompt)[1]) * FILES_EACH;
    const calls = range(FILES_EACH).map((offset) => ({ name: "read", args: { path: `src/${first + offset}.ts` } }));
    return turn === 1 ? { calls } : "Seen.";
  });
  const [one, many] = [await cachedRunMs(server, 1), await cachedRunMs(server, 1000)];
  await server.close();
  return [
    {
      work: "Validating 1,000 cached agents that each read 10 files, beyond the same with one agent",
      measured: `${ms(many - one)}, and no request`,
      baseline: `One agent, with loading Pi: ${ms(one)}`,
      target: "2 s",
      met: many - one <= 2000,
    },
  ];
}

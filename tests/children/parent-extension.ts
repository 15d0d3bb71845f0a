import { writeSync } from "node:fs";
import { join } from "node:path";
import * as ai from "@earendil-works/pi-ai";
import * as agent from "@earendil-works/pi-coding-agent";
import { childrenOfParent, parentExtensions } from "../../runtime/pi/index.ts";

const host = { agent, ai };
const settings = { models: {}, maxRetries: 2, maxTurns: 9, extensions: "all" };

/** `/ultra JSON` runs one child inside a real Pi, and prints the outcome. */
export default function (pi) {
  pi.on("before_agent_start", () => void writeSync(1, "This extension heard that a child started.\n"));
  pi.registerCommand("ultra", {
    async handler(text, ctx) {
      writeSync(1, JSON.stringify(await runChild(JSON.parse(text), pi, ctx)));
    },
  });
}

async function runChild({ switchTo, ...spec }, pi, ctx) {
  if (switchTo) await pi.setModel(ctx.modelRegistry.find("scripted", switchTo.model));
  if (switchTo) pi.setThinkingLevel(switchTo.level);
  const limits = { concurrency: "auto", maxAgents: 128, maxWait: 600_000 };
  const children = await childrenOfParent(host, { live: parentExtensions(agent, ctx), settings, limits });
  const step = { tools: ["read"], ...spec };
  const job = { id: "work/0", prompt: "Look.", agent: step, writes: { kind: "nothing" }, trees: [], shares: [] };
  const [route] = await children.resolve([{ phase: "work", agent: step }]);
  const session = { dir: join(ctx.cwd, "sessions"), id: "work", name: "Work", resume: false };
  const { signal } = new AbortController();
  const control = { signal, fence: { cwd: ctx.cwd, conflict: signal, noteUnguardedTools() {} }, onActivity() {} };
  return children.run({ job, route, cwd: ctx.cwd, session }, control).finally(children.dispose);
}

// Real Pi children over real files. Each answers with a digest of all that it was shown, so a stale answer would show.
import { hash } from "node:crypto";
import { existsSync, mkdirSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import * as fc from "fast-check";
import { expect, it, onTestFinished } from "vitest";
import { run } from "../../src/index.ts";
import { initRepository } from "../support/git.ts";
import { startModelServer } from "../support/model-server.ts";
import { adoptEnvironment, createScratch } from "../support/pi.ts";

const PATHS = ["a.ts", "b.md", "src/a.ts", "src/c.ts", "src/deep/d.ts"];
const CALLS = [
  ...[...PATHS, "link"].map((path) => ({ name: "read", args: { path } })),
  { name: "read", args: { path: "a.ts", offset: "2", limit: 1 } },
  { name: "read", args: { file: "a.ts" } },
  ...[".", "src"].flatMap((path) => [
    { name: "grep", args: { pattern: "needle", path } },
    { name: "find", args: { pattern: "*.ts", path } },
    { name: "ls", args: { path } },
  ]),
];

const path = fc.constantFrom(...PATHS);
const text = fc.constantFrom("needle\nhay\n", "hay\nhay\n", "hay\nneedle\n");
const change = fc.oneof(
  { weight: 3, arbitrary: fc.record({ write: path, text }) },
  { weight: 1, arbitrary: fc.record({ remove: path }) },
  { weight: 1, arbitrary: fc.record({ rename: path, to: path }) },
  { weight: 1, arbitrary: fc.record({ write: fc.constant(".gitignore"), text: fc.constantFrom("deep\n", "a.ts\n") }) },
  { weight: 1, arbitrary: fc.record({ write: fc.constantFrom("AGENTS.md", "../agent/AGENTS.md"), text }) },
  { weight: 1, arbitrary: fc.record({ role: text }) },
  { weight: 1, arbitrary: fc.record({ model: fc.constantFrom("plain", "quick") }) },
);

function apply(scratch, { write, remove, rename, to, text, role, model }) {
  const at = (name) => join(scratch.cwd, name);
  if (write) scratch.write(`project/${write}`, text);
  if (remove) rmSync(at(remove), { force: true });
  if (rename && existsSync(at(rename))) {
    mkdirSync(dirname(at(to)), { recursive: true });
    renameSync(at(rename), at(to));
  }
  if (role) scratch.write("agent/agents/reader.md", `---\nname: reader\ndescription: Reads\n---\n${role}`);
  if (model) scratch.configure({ defaultModel: model });
}

function answer({ prompt, turn, system, model, toolResults }) {
  const calls = JSON.parse(/Make (.*)/.exec(prompt)[1]).map((index) => CALLS[index]);
  if (turn === 1 && calls.length > 0) return { calls };
  return hash(
    "sha256",
    JSON.stringify([system, model, prompt, toolResults.map((result) => result.split("\n").sort())]),
  );
}

it("gives a fresh run's value after any change, and makes no request when nothing changed", async () => {
  const server = await startModelServer(answer);
  onTestFinished(() => server.close());
  const agents = fc.array(fc.array(fc.nat(CALLS.length - 1), { maxLength: 2 }), { minLength: 3, maxLength: 5 });
  let reused = 0;
  const property = fc.asyncProperty(agents, fc.array(change, { minLength: 2, maxLength: 3 }), async (over, changes) => {
    const scratch = createScratch(server);
    const restore = adoptEnvironment(scratch);
    const step = { summary: "Look", role: "reader", prompt: "Make {item}" };
    const look = (cache) =>
      run({ name: "look", phases: [{ id: "look", kind: "fanout", over, step }] }, { ...scratch, cache });
    try {
      symlinkSync("b.md", join(scratch.cwd, "link"));
      initRepository(scratch.cwd, { "a.ts": "needle\nhay\n", "b.md": "hay\n", "src/deep/d.ts": "needle\n" });
      apply(scratch, { role: "Read." });
      await look(true);
      for (const each of changes) {
        apply(scratch, each);
        const cached = await look(true);
        expect([cached.status, cached.value]).toEqual(["completed", (await look(false)).value]);
        reused += cached.counts.reused;
      }
      server.requests.length = 0;
      await look(true);
      expect(server.requests).toEqual([]);
    } finally {
      restore();
      scratch.remove();
    }
  });
  await fc.assert(property, { seed: 17, numRuns: Number(process.env.ULTRA_PROPERTY_RUNS ?? 20) });
  expect(reused).toBeGreaterThan(20);
});

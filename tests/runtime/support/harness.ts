import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { compile } from "../../../ir/compile.ts";
import { explainResume, resumeRun } from "../../../runtime/driver/resume.ts";
import { startRun } from "../../../runtime/driver/start.ts";
import { LOCAL } from "../../../runtime/run.ts";
import { inMemory } from "./in-memory.ts";

export const USAGE = { input: 10, output: 5, cacheRead: 0, cacheWrite: 0, cost: 0.01 };
export const done = (result) => ({ status: "completed", result, attempts: 1, usage: { ...USAGE } });
export const dropped = (code = "transport") => ({
  status: "dropped",
  problem: { code, message: "scripted failure", retryable: true },
  attempts: 1,
});

export const single = (id, prompt, more = {}, step = {}) => ({
  id,
  kind: "single",
  ...more,
  step: { summary: id, prompt, ...step },
});
export const fanout = (id, over, prompt, more = {}, step = {}) => ({
  ...single(id, prompt, more, step),
  kind: "fanout",
  over,
});
export const WRITER = { tools: ["read", "edit"] };

export function planOf(workflow, callees = {}, roles = {}, files = {}) {
  const library = {
    workflow: (name) => callees[name] && { file: `${name}.json`, text: JSON.stringify({ name, ...callees[name] }) },
    workflowNames: () => Object.keys(callees),
    role: (name) => roles[name] && { name, file: `${name}.md`, ...roles[name] },
    roleNames: () => Object.keys(roles),
    promptFile: (file) => ({ file, text: files[file] }),
  };
  const { plan, diagnostics } = compile(JSON.stringify({ name: "sample", ...workflow }), library, "sample.json");
  if (plan) return plan;
  const errors = diagnostics.filter(({ severity }) => severity === "error").map(({ message }) => message);
  throw new Error(`${errors.join("\n")}\n${JSON.stringify({ workflow, callees })}`);
}

/**
 * A project and its store, whose children are a function from a job to its outcome. With `simulated`, that function
 * answers commands too, and worktrees exist only in memory.
 */
export function openBench(answer = (job) => done(`answer to ${job.prompt}`), { simulated = false } = {}) {
  const root = mkdtempSync(join(tmpdir(), "ultra-run-"));
  const bench = {
    answer,
    root,
    model: "stub/one",
    requests: [],
    effortBatches: [],
    pauses: [],
    started: () => bench.requests.map(({ job }) => job.id),
    environment: {
      cwd: mkdtempSync(join(root, "project-")),
      store: join(root, "runs"),
      retention: 50,
      sandbox: true,
      connect: async () => ({
        resolve: async (needs) =>
          needs.map(({ agent: { model, thinkingLevel = "off" } }) => ({
            model: model ?? bench.model,
            thinkingLevel: thinkingLevel === "auto" ? "off" : thinkingLevel,
          })),
        run: async (request, control) => {
          bench.requests.push(request);
          const outcome = await bench.answer(request.job, control, request);
          // A writer that completes has changed a file, unless its answer says otherwise.
          const wrote = request.job.writes.kind !== "nothing" && outcome.status === "completed";
          return wrote ? { changed: [request.job.id], ...outcome } : outcome;
        },
        chooseEffort: async (batch) => {
          bench.effortBatches.push(batch.map(({ job }) => job.id));
          return batch.map(({ job }) => (job.prompt.includes("hard") ? "high" : undefined));
        },
        pause: (reason) => bench.pauses.push(reason),
        describe: async (jobs) => jobs.map(({ prompt }) => prompt),
        replayReads: async () => [],
        steer: async () => false,
        transcript: () => undefined,
        dispose: async () => {},
      }),
    },
    start: (plan, { args = {}, sequential = false, optimise = false, cache, ...limits } = {}) =>
      startRun(
        bench.backend,
        {
          plan,
          args,
          sequential,
          optimise,
          cache,
          limits: { concurrency: 8, maxAgents: 1e6, maxWait: 600_000, ...limits },
        },
        bench.environment,
      ),
    run: async (plan, options) => (await bench.start(plan, options)).done,
    resume: async (request = {}) => {
      bench.requests = [];
      return (await resumeRun(bench.backend, { run: "last", ...request }, bench.environment)).done;
    },
    explain: (request = {}) => explainResume(bench.backend, { run: "last", ...request }, bench.environment),
    remove: () => rmSync(root, { recursive: true, force: true }),
  };
  bench.backend = simulated ? inMemory(bench) : LOCAL;
  return bench;
}

/** Puts a stored run from ../fixtures into the bench's store. */
export function restoreRun(bench, fixture) {
  cpSync(join(import.meta.dirname, "../fixtures", fixture), bench.environment.store, { recursive: true });
  const path = join(bench.environment.store, readdirSync(bench.environment.store)[0], "journal.jsonl");
  writeFileSync(path, readFileSync(path, "utf8").replaceAll("/project", bench.environment.cwd));
}

export const journalOf = (record) => join(dirname(record.path), "journal.jsonl");
export const entriesIn = (text) =>
  text
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line));
export const entriesOf = (record) => entriesIn(readFileSync(journalOf(record), "utf8"));

/** Ends as a child does when its signal aborts. */
export const untilAborted = ({ signal }) =>
  new Promise((resolve) => signal.addEventListener("abort", () => resolve({ status: "interrupted" })));

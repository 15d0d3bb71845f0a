// Shorthand for example tests whose jobs and worktrees are all scripted.
import { afterEach, beforeEach } from "vitest";
import { done, openBench } from "./harness.ts";

/** Gives each test of the file a new bench, on which a job completes unless `bench.outcomes` has its id. */
export function forEachTest(use) {
  let bench = null;
  const answer = ({ id, form }) => bench.outcomes[id] ?? (form === "command" ? exited(0) : done(id));
  beforeEach(() => {
    bench = Object.assign(openBench(answer, { simulated: true }), { outcomes: {} });
    use(bench);
  });
  afterEach(() => bench.remove());
}

export const exited = (exitCode, changed = []) => ({
  status: "completed",
  result: { ok: exitCode === 0, exitCode, stdout: "", stderr: "", lines: [] },
  changed,
});

const phase = (id, more, step) => ({
  id,
  kind: more.over ? "fanout" : "single",
  ...more,
  step: { summary: id, ...step },
});
export const command = (id, argv, more = {}, step = {}) => phase(id, more, { command: argv, ...step });
export const call = (id, workflow, more = {}, args = undefined) => phase(id, more, { workflow, args });

export const WORKTREE = { isolation: "worktree" };
export const SHARED = { writeIsolation: "Each has its own files." };
export const LIST = { schema: { type: "array", items: { type: "string" } } };
/** The checker accepts any use of such a result, so a misfit is met only in the run. */
export const UNTYPED = { schema: {} };

export const jobsBy = ({ requests }, part) => Object.fromEntries(requests.map(({ job }) => [job.id, part(job)]));

/** Holds every job back until the test ends it by its id. `running()` gives the ids of those that have started. */
export function holdJobs(bench) {
  const usual = bench.answer;
  const held = new Map();
  bench.answer = (job) => new Promise((resolve) => held.set(job.id, () => resolve(usual(job))));
  // Nothing here does asynchronous I/O, so a few turns of the event loop bring a run to rest.
  const rest = async () => {
    for (let turn = 0; turn < 20; turn++) await new Promise(setImmediate);
  };
  return {
    async running() {
      await rest();
      return [...held.keys()];
    },
    async end(...ids) {
      for (const id of ids) {
        await rest();
        held.get(id)();
        held.delete(id);
      }
    },
    release() {
      bench.answer = usual;
      for (const end of held.values()) end();
    },
  };
}

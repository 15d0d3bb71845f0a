// Runs a sketch on Ultra with the oracle's answers, for the properties to compare with the reference model.
import * as fc from "fast-check";
import { expect } from "vitest";
import { resumeRun } from "../../../runtime/driver/resume.ts";
import { sketches, workflowsOf } from "./generate.ts";
import { done, dropped, openBench, planOf } from "./harness.ts";

/** What every property draws. `delays` are the turns of the event loop that successive jobs take. */
export const TRIAL = {
  sketch: sketches,
  seed: fc.nat(),
  failureRate: fc.constantFrom(0, 0.15, 0.4),
  sandbox: fc.constantFrom(true, true, false),
  optimise: fc.constantFrom(true, true, false),
  delays: fc.array(fc.nat(8), { minLength: 7, maxLength: 7 }),
};

/** `runs` is the usual number of cases. ULTRA_PROPERTY_RUNS replaces it. */
export function check(drawn, holds, { runs, ...options }) {
  const numRuns = Number(process.env.ULTRA_PROPERTY_RUNS ?? runs);
  return fc.assert(fc.asyncProperty(fc.record(drawn), holds), { numRuns, ...options });
}

export const planFor = (sketch) => planOf(...workflowsOf(sketch));

/** A request in the terms of the reference model's work. A fallback's prompt ends with why it is needed. */
function workOf({ job: { id, form, summary, prompt, argv, env, stdin, cwd, agent, trees }, route }) {
  const place = { id, worktrees: trees.length, cwd };
  if (form === "command") return { ...place, command: true, text: stdin ?? env?.TEXT ?? argv[1] };
  const text = trees.at(-1)?.resolves ? summary : prompt.split("\n\n")[0];
  return { ...place, text, role: agent.role?.instructions, model: route.model, level: route.thinkingLevel };
}

/** What makes two pieces of work alike, wherever they stand. */
export const assignmentOf = ({ id, text, role, model, level, worktrees, cwd }) =>
  [text, ...id.split("#").slice(1), role, model, level, worktrees, cwd].join(" | ");

/** Each assignment with its id. */
export const described = (work) => work.map((one) => `${one.id}: ${assignmentOf(one)}`).sort();

export function expectMeaning(record, { status, value, phases }) {
  expect(record).toMatchObject({
    status,
    value,
    phases: phases.map(({ results, failures }) => ({ results, failures })),
  });
  for (const [index, { sketch, unmet, results, failures }] of phases.entries())
    if (unmet && sketch.otherwise && failures.length === 0)
      expect(record.phases[index].reason).toContain(`${sketch.id} gave ${results.length}.`);
}

/**
 * Gives `use` a bench whose jobs `bench.oracle` answers. `bench.watch` may wrap each job, and `bench.work` lists those
 * of the latest process.
 */
export async function withBench({ sandbox, optimise, delays }, oracle, use) {
  const clashing = new Set();
  const answer = async (job, route) => {
    const { result, code, changes, clashes } = bench.oracle(workOf({ job, route }));
    for (let turn = delays[bench.requests.length % delays.length]; turn > 0; turn--) await new Promise(setImmediate);
    const changed = changes && job.writes.kind !== "nothing" ? [job.id] : [];
    if (clashes && changed.length > 0) clashing.add(job.trees.at(-1)?.id);
    if (!result) return { ...dropped(code), changed };
    return { ...(job.form === "command" ? { status: "completed", result } : done(result)), changed };
  };
  const bench = openBench((job, _control, request) => bench.watch(job, () => answer(job, request?.route)), {
    simulated: true,
  });
  Object.assign(bench, {
    oracle,
    watch: (_job, work) => work(),
    work: () => bench.requests.map(workOf),
    clashes: (tree) => clashing.has(tree) && ["file"],
    filesOf: () => ["file"],
    resolvedFiles: ["file"],
    diffOf: (tree) => `diff of ${tree}`,
    run: async (plan, options) => answerQuestions(await bench.start(plan, { optimise, ...options }), bench.oracle),
    async resume(request) {
      bench.requests = [];
      return answerQuestions(
        await resumeRun(bench.backend, { run: "last", ...request }, bench.environment),
        bench.oracle,
      );
    },
    onReset: (tree) => clashing.delete(tree),
  });
  Object.assign(bench.environment, { sandbox, attended: true });
  try {
    await use(bench);
  } finally {
    bench.remove();
  }
}

/** Answers each question as soon as it is asked. */
function answerQuestions(run, oracle) {
  run.onChange(() => {
    for (const { id, text, schema, draft } of run.view().questions ?? [])
      run.answer(id, oracle({ id, text: text + (draft?.xs ?? ""), question: true, approval: !schema }).result);
  });
  return run.done;
}

/** Resumes, and again with each `--redo` that Ultra asks for, as a person would. Gives each process's work. */
export async function resumePermittingWrites(bench, request = {}) {
  const processes = [];
  for (let redo = []; ; ) {
    const record = await bench.resume({ ...request, redo }).catch((error) => {
      if (!error.message.includes("--redo")) throw error;
      return { reason: error.message };
    });
    processes.push({ redo, work: bench.work() });
    redo = [...(record.reason ?? "").matchAll(/--redo ([\w/-]+)/g)].map(([, phase]) => phase);
    if (redo.length === 0) return { record, processes, work: processes.flatMap(({ work }) => work) };
    expect(processes.length, record.reason).toBeLessThan(100);
  }
}

/** The elements of `all` that are left when each of `some` has cancelled one equal element. */
export function without(all, some) {
  const left = [...some];
  return all.filter((one) => !left.includes(one) || !left.splice(left.indexOf(one), 1));
}

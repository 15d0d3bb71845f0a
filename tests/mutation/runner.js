// A Stryker test runner that loads the tests once and keeps them for every mutant. Stryker's runner for vitest starts a
// worker for each mutant, and importing the compiler there takes far longer than the tests do.
import { globSync } from "node:fs";
import { registerHooks } from "node:module";
import { pathToFileURL } from "node:url";
import * as fc from "fast-check";
import { collect, isWorking } from "./test-api.js";

const API = new URL("test-api.js", import.meta.url).href;
/** Tests that start Pi or Node or check size alone are slow, and those that mislead the scheduler judge a property. */
const LEFT_OUT = { file: /worker-boundary/, name: /20,000|long chain|asks for more than|disk fills|is misled/ };
/** These wait for git, so they judge only the mutants that no other test reaches. */
const waitsForGit = ({ id }) => /(commands|patches|retries)\.test|#has what reached/.test(id);

const isSlow = (test) => /(?<!lists)\.property/.test(test.file) || waitsForGit(test);
/** A quick pass has no slow tests. A whole pass after it tries only the mutants that it left alive. */
const isWanted = (test) => !LEFT_OUT.name.test(test.name) && !(process.env.ULTRA_MUTATION_QUICK && isSlow(test));

// Loops and hangs are noticed by counting and not by the clock, so a busy machine cannot fail a test.
/** How often one test may enter instrumented code. Unmutated, none comes near it. */
const MOST_STEPS = 3_000_000;
/** After so many looks in a row that find no work under way, a test waits for something that will not come. */
const MOST_IDLE_LOOKS = 20;

/** Instrumented code finds the active mutant here, and records coverage. */
function mutantState() {
  globalThis.__stryker__ ??= {};
  return globalThis.__stryker__;
}

let steps = 0;

/** Instrumented code reads `currentTestId` at every step, so that is where any loop in it can be broken. */
function limitSteps(idOfTest) {
  const get = () => {
    if (++steps > MOST_STEPS) throw new Error("It loops.");
    return idOfTest;
  };
  Object.defineProperty(mutantState(), "currentTestId", { get, configurable: true });
}

/** Ends the test in progress with an error that nothing caught. */
let crash = () => {};

async function loadTests() {
  registerHooks({ resolve: (name, context, next) => next(name === "vitest" ? API : name, context) });
  process.on("uncaughtException", (error) => crash(error)).on("unhandledRejection", (error) => crash(error));
  process.env.ULTRA_PROPERTY_RUNS ??= "10";
  // Any counterexample kills a mutant, so no time goes into shrinking it.
  fc.configureGlobal({ endOnFailure: true });
  const tests = [];
  for (const file of globSync("tests/runtime/*.test.ts").filter((path) => !LEFT_OUT.file.test(path))) {
    for (const test of await collect(pathToFileURL(file).href))
      tests.push({ ...test, file, id: `${file}#${test.name}` });
  }
  return tests.filter(isWanted).sort((a, b) => isSlow(a) - isSlow(b));
}

/** Why the test fails, if it does. */
function failureOf(test) {
  const crashed = new Promise((_resolve, reject) => {
    crash = reject;
  });
  let idleLooks = 0;
  const watch = setInterval(() => {
    idleLooks = isWorking() ? 0 : idleLooks + 1;
    if (idleLooks > MOST_IDLE_LOOKS) crash(new Error("It hangs."));
  }, 10);
  steps = 0;
  return Promise.race([test.run(), crashed])
    .then(
      () => undefined,
      (error) => String(error).slice(0, 1000),
    )
    .finally(() => clearInterval(watch));
}

let tests;

async function dryRun() {
  const results = [];
  tests = await loadTests();
  for (const test of tests) {
    const { id, name, file: fileName, startPosition } = test;
    const start = performance.now();
    limitSteps(id);
    const failureMessage = await failureOf(test);
    const timeSpentMs = performance.now() - start;
    results.push({ id, name, fileName, startPosition, timeSpentMs, status: failureMessage ? 1 : 0, failureMessage });
  }
  return { status: "complete", tests: results, mutantCoverage: mutantState().mutantCoverage };
}

async function mutantRun({ activeMutant, mutantActivation, testFilter }) {
  const state = mutantState();
  const atLoad = mutantActivation === "static";
  state.activeMutant = atLoad ? activeMutant.id : undefined;
  try {
    tests ??= await loadTests();
  } catch (error) {
    return { status: "killed", failureMessage: String(error), killedBy: [], nrOfTests: 0 };
  }
  state.activeMutant = activeMutant.id;
  limitSteps(undefined);
  const reaching = tests.filter(({ id }) => testFilter?.includes(id) ?? true);
  const covering = reaching.every(waitsForGit) ? reaching : reaching.filter((test) => !waitsForGit(test));
  for (const [index, test] of covering.entries()) {
    const failureMessage = await failureOf(test);
    // A failure counts if it comes again, and not without the mutant. An earlier mutant may have left the cause behind.
    if (!failureMessage || !(await failureOf(test))) continue;
    state.activeMutant = undefined;
    if (!atLoad && (await failureOf(test))) return { status: "error", errorMessage: `${test.id} fails by itself.` };
    // Neighbouring mutants mostly fall to the same test.
    if (!isSlow(test)) tests = [test, ...tests.filter((other) => other !== test)];
    return { status: "killed", failureMessage, killedBy: [test.id], nrOfTests: index + 1 };
  }
  return { status: "survived", nrOfTests: covering.length };
}

const factory = () => ({ capabilities: () => ({ reloadEnvironment: false }), dryRun, mutantRun });

export const strykerPlugins = [
  { kind: "TestRunner", name: "in-process", factory: Object.assign(factory, { inject: [] }) },
];

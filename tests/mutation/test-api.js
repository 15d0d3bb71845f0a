// What the runtime's tests import from "vitest", for runner.js. Assertions are vitest's own.
import { setTimeout } from "node:timers/promises";
import { format } from "node:util";

export { expect } from "vitest";

const openSuite = (name) => ({ name, before: [], after: [] });
let suites = [];
let found = [];
let cleanups = [];

/** Imports a test file, and gives its tests. */
export async function collect(url) {
  [suites, found] = [[openSuite()], []];
  await import(url);
  return found;
}

export function describe(name, body) {
  suites = [...suites, openSuite(name)];
  body();
  suites = suites.slice(0, -1);
}

export function it(name, body) {
  const around = suites;
  async function run() {
    cleanups = around.flatMap(({ after }) => after);
    try {
      for (const hook of around.flatMap(({ before }) => before)) await hook();
      await body();
    } finally {
      for (const hook of cleanups.toReversed()) await hook();
    }
  }
  // With a test's place, Stryker keeps its kills when another test in the file is edited.
  const line = Number(/\.test\.ts:(\d+)/.exec(new Error().stack)[1]) - 1;
  const fullName = [...around.slice(1).map((suite) => suite.name), name].join(" > ");
  found.push({ name: fullName, startPosition: { line, column: 0 }, run });
}

it.each = (rows) => (name, body) => {
  for (const [index, row] of rows.entries()) {
    const values = Array.isArray(row) ? row : [row];
    const named = values.slice(0, name.match(/%\w/g)?.length ?? 0);
    it(`${format(name, ...named)} (${index + 1})`, () => body(...values));
  }
};

export const test = it;
export const beforeEach = (hook) => suites.at(-1).before.push(hook);
export const afterEach = (hook) => suites.at(-1).after.push(hook);
export const onTestFinished = (hook) => cleanups.push(hook);

/** Whether a file operation, a program or a further turn of the event loop is under way. */
export const isWorking = () =>
  process.getActiveResourcesInfo().some((kind) => /^(Immediate|FSReq|CloseReq|Process)/.test(kind));

export const vi = {
  /** Gives up before the runner takes the test for hung, or the test would end during a later one. */
  async waitFor(check) {
    for (let idleTries = 0; ; idleTries = isWorking() ? 0 : idleTries + 1) {
      try {
        return await check();
      } catch (error) {
        if (idleTries === 10) throw error;
        await setTimeout(10);
      }
    }
  },
};

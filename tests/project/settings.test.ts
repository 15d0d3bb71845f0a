import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { openProject } from "../../src/project/project.ts";
import { parseDuration } from "../../src/project/settings.ts";
import { createScratch } from "../support/pi.ts";

const scratch = createScratch();
afterAll(scratch.remove);

test.each([
  [{ concurrency: 0 }, 'ultra.concurrency must be "auto" or a whole number from 1 to 256, not 0.'],
  [{ concurrency: 257 }, 'ultra.concurrency must be "auto" or a whole number from 1 to 256, not 257.'],
  [{ maxWait: 600 }, 'ultra.maxWait must be a duration with a unit, such as "90s", "10m" or "2h", not 600.'],
  [{ maxWait: "600" }, "ultra.maxWait must be a duration"],
  [{ maxWait: "1..5m" }, "ultra.maxWait must be a duration"],
  [{ maxAgents: "12" }, 'ultra.maxAgents must be a whole number of 1 or more, not "12".'],
  [{ maxCost: "$5" }, 'ultra.maxCost must be a number of US dollars above 0, not "$5".'],
  [{ sandbox: "false" }, 'ultra.sandbox must be true or false, not "false".'],
  [{ models: { tiny: "a/b" } }, "ultra.models must be an object from a tier (small, medium, large) to a model"],
  [{ extensions: "guard" }, 'ultra.extensions must be "all", "none" or a list of extensions, not "guard".'],
  [{ depth: "max" }, 'ultra.depth must be one of off, auto, focused, standard, deep, not "max".'],
  [{ maxcost: 5 }, "ultra.maxcost is not a setting. Did you mean maxCost?"],
  [{ constructor: 1 }, "ultra.constructor is not a setting. The settings are concurrency, "],
  [true, '"ultra" must be an object, not true.'],
])("%j is refused by file, key and what it takes", (ultra, message) => {
  scratch.configure({ ultra });
  expect(() => openProject(scratch).settings()).toThrow(`${join(scratch.agentDir, "settings.json")}: ${message}`);
});

test("a setting written as one dotted key is refused, not passed over", () => {
  scratch.configure({ "ultra.maxCost": 1 });
  expect(() => openProject(scratch).settings()).toThrow('cannot be one key. Write { "ultra": { "maxCost": 1 } }.');
});

test("every fault is named at once", () => {
  scratch.configure({ ultra: { maxTurns: 0, retention: -1 } });
  expect(() => openProject(scratch).settings()).toThrow(/maxTurns.*\n.*retention/);
});

test("settings that do not parse are refused, since a spending limit may be among them", () => {
  scratch.write("agent/settings.json", '{ "ultra": { "maxCost": 1 }, }');
  expect(() => openProject({ ...scratch, trusted: false }).settings()).toThrow(/settings\.json is not valid JSON/);
});

test("each folder has its own store, whatever path leads to it", () => {
  scratch.configure({});
  symlinkSync(scratch.cwd, join(scratch.root, "link"));
  const storeOf = (path) => openProject({ cwd: join(scratch.root, path), agentDir: scratch.agentDir }).store;
  expect(storeOf("link")).toBe(storeOf("project"));
  expect(storeOf("other/project")).not.toBe(storeOf("project"));
  expect(storeOf("project").startsWith(scratch.agentDir)).toBe(true);
});

test.each([
  ["0", 0],
  ["500ms", 500],
  ["90s", 90_000],
  ["1.5m", 90_000],
  ["1h30m", 5_400_000],
  ["", Number.NaN],
  ["-1s", Number.NaN],
])("the duration %j is %d ms", (text, milliseconds) => {
  expect(parseDuration(text)).toBe(milliseconds);
});

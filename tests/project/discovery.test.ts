import { symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test } from "vitest";
import { savedSource } from "../../src/extension/shared/workflows.ts";
import { openProject } from "../../src/project/project.ts";
import { createScratch, type Scratch } from "../support/pi.ts";

let scratch: Scratch;
beforeEach(() => {
  scratch = createScratch();
});
afterEach(() => scratch.remove());

const phases = [{ id: "only", kind: "single", step: { summary: "Ask", prompt: "Hello." } }];
const open = (trusted = true) => openProject({ ...scratch, trusted });
const listed = (name, trusted?) =>
  open(trusted)
    .workflows()
    .find((workflow) => workflow.name === name);

test("project replaces global replaces bundled, by the name inside the file", () => {
  const bundled = listed("review");
  expect(bundled).toMatchObject({ origin: "bundled", replaces: [], plan: { name: "review" } });
  const global = scratch.write("agent/ultra/workflows/mine.json", { name: "review", phases });
  const own = scratch.write("project/.pi/ultra/workflows/ours.json", {
    args: { name: "decoy" },
    phases,
    name: "review",
  });
  expect(listed("review")).toMatchObject({ origin: "project", file: own, replaces: [bundled.file, global] });
  expect(listed("review", false)).toMatchObject({ origin: "global", file: global });
});

test("a copy left beside a workflow does not displace it", () => {
  const copies = ["a-copy", "z-copy"].map((stem) =>
    scratch.write(`agent/ultra/workflows/${stem}.json`, { name: "m", phases }),
  );
  const file = scratch.write("agent/ultra/workflows/m.json", { name: "m", phases });
  expect(listed("m")).toMatchObject({ file, replaces: copies });
});

test.each([
  ["review.json", ""],
  ["review.json", '{ "name": 7 }'],
  ["review.json", '{ "name": "review, "phases": [] }'],
  ["review.ultra.json", '{ "name": "revi'],
  ["other.json", '\uFEFF// ours\n{ "description": "no comma" "name": "review", "phases": ['],
])("a broken %s (%j) is listed as broken and hides the bundled review", (name, text) => {
  const file = scratch.write(`agent/ultra/workflows/${name}`, text);
  expect(listed("review")).toMatchObject({ file, diagnostics: expect.arrayContaining([expect.anything()]) });
  expect(listed("review").plan).toBeUndefined();
  expect(open().source("review")).toEqual({ file, text });
});

test.each([
  ["is larger than the limit of 16 MiB", (file) => truncateSync(file, 2 ** 33)],
  ["is not UTF-8", (file) => writeFileSync(file, Buffer.from('\uFEFF{"name":"review"}', "utf16le"))],
])("a file that %s hides it too, and every use says why", (message, spoil) => {
  spoil(scratch.write("agent/ultra/workflows/review.json", ""));
  expect(listed("review").diagnostics).toMatchObject([
    { code: "unreadable", message: expect.stringContaining(message) },
  ]);
  expect(() => open().source("review")).toThrow(message);
  expect(() => savedSource(open(), "review")).toThrow(message);
  const call = { id: "call", kind: "single", step: { summary: "Call", workflow: "review" } };
  scratch.write("agent/ultra/workflows/caller.json", { name: "caller", phases: [call] });
  expect(listed("caller").diagnostics).toMatchObject([
    { code: "broken-workflow", message: expect.stringContaining(message) },
  ]);
});

test("links are followed, and a dangling one is reported", () => {
  const folder = join(scratch.write("agent/ultra/workflows/notes.txt", ""), "..");
  symlinkSync(scratch.write("dotfiles/linked.json", { name: "linked", phases }), join(folder, "linked.json"));
  symlinkSync("nowhere", join(folder, "gone.json"));
  expect(listed("linked").plan).toBeDefined();
  expect(listed("gone").diagnostics[0].message).toMatch(/no such file/);
});

test("a word is a saved name first, and a path is a file", () => {
  const stray = scratch.write("project/review", "{}");
  expect(open().source("review").file).not.toBe(stray);
  expect(open().source("./review").file).toBe(stray);
});

test("what is not found is explained", () => {
  scratch.write("project/.pi/ultra/workflows/ship.json", { name: "ship", phases });
  expect(() => open(false).source("ship")).toThrow(/not trusted.*--approve/);
  expect(() => open().source("reveiw")).toThrow("Did you mean review?");
  expect(() => open().source("nothing-like-it")).toThrow(/The saved workflows are .*review.*ship/);
  expect(() => open().source("absent.json")).toThrow(/Cannot read .*absent\.json: no such file or directory\./);
});

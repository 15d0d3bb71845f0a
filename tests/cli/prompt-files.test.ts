import { execFileSync } from "node:child_process";
import { readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test } from "vitest";
import { check } from "../../src/index.ts";
import { openProject } from "../../src/project/project.ts";
import { sourcesOf } from "../../src/project/workflow-sources.ts";
import { ultra } from "../support/cli.ts";
import { createScratch, type Scratch } from "../support/pi.ts";

const naming = (file) => ({
  name: "flow",
  args: { params: { topic: { type: "string" } } },
  phases: [{ id: "ask", kind: "single", step: { summary: "Ask {args.topic}", prompt: [{ file }] } }],
});
const CLEAN = "# Task\nStudy {args.topic}.\n";
const MISSPELT = "\uFEFF# Task\r\nStudy {args.topci}.\r\n";

let scratch: Scratch;
beforeEach(() => {
  scratch = createScratch();
  scratch.write("project/flows/flow.json", naming("prompts/a.md"));
  scratch.write("project/flows/prompts/a.md", CLEAN);
});
afterEach(() => scratch.remove());

const cli = (...args) => ultra(args, scratch);
const at = (path) => join(scratch.cwd, path);
const hashOf = async (file) => JSON.parse((await cli("compile", file)).stdout).hash;

test("a file saved on Windows, or beside a workflow that is linked, gives the same plan", async () => {
  const clean = await hashOf("flows/flow.json");
  scratch.write("project/flows/prompts/a.md", `\uFEFF${CLEAN.replaceAll("\n", "\r\n")}`);
  symlinkSync(at("flows/flow.json"), at("linked.json"));
  expect([await hashOf("flows/flow.json"), await hashOf("linked.json")]).toEqual([clean, clean]);
});

test.each([
  ["../secret.md", "not at or below"],
  ["/etc/hostname", "not at or below"],
  ["link.md", "a link on its path leads out"],
  ["up/secret.md", "a link on its path leads out"],
  ["absent.md", "no such file"],
  ["prompts", "not a regular file"],
  ["pipe.md", "not a regular file"],
  ["latin.md", "not UTF-8"],
])("%s is refused: %s", (path, reason) => {
  symlinkSync(scratch.write("project/secret.md", "Hidden {oops}"), at("flows/link.md"));
  symlinkSync(scratch.cwd, at("flows/up"));
  writeFileSync(at("flows/latin.md"), "café", "latin1");
  execFileSync("mkfifo", [at("flows/pipe.md")]);
  const found = check(scratch.write("project/flows/flow.json", naming(path)), scratch);
  expect(found).toMatchObject([{ code: "unreadable-file", message: expect.stringContaining(reason) }]);
});

test("an inline workflow reads no file, and a saved one that is called reads its own", () => {
  scratch.write("project/a.md", CLEAN);
  expect(check(naming("a.md"), scratch)).toMatchObject([{ message: expect.stringContaining("inline") }]);
  scratch.write("agent/ultra/workflows/flow.json", naming("b.md"));
  scratch.write("agent/ultra/workflows/b.md", CLEAN);
  const step = { summary: "Call", workflow: "flow", args: { topic: "x" } };
  expect(check({ name: "outer", phases: [{ id: "call", kind: "single", step }] }, scratch)).toEqual([]);
});

test("every format points into the file, and --fix changes nothing else in it", async () => {
  scratch.write("project/flows/prompts/a.md", MISSPELT);
  const as = async (format) => (await cli("check", "flows/flow.json", "--format", format)).stdout;
  expect(await as("pretty")).toContain(
    "--> flows/prompts/a.md:2:13\n  |\n2 | Study {args.topci}.\n  |             ^^^^^",
  );
  expect(JSON.parse(await as("json"))).toMatchObject([{ file: "flows/prompts/a.md", line: 2, column: 13 }]);
  expect(await as("github")).toContain("file=flows/prompts/a.md,line=2,endLine=2,col=13");
  const [{ locations, fixes }] = JSON.parse(await as("sarif")).runs[0].results;
  expect([locations[0].physicalLocation.artifactLocation, fixes[0].artifactChanges[0].artifactLocation]).toEqual(
    Array(2).fill({ uri: "flows/prompts/a.md" }),
  );

  expect(await cli("check", "--fix", "flows/flow.json")).toMatchObject({
    status: 0,
    stderr: "note: Applied 1 fix to flows/prompts/a.md.\n",
  });
  expect(readFileSync(at("flows/prompts/a.md"), "utf8")).toBe(MISSPELT.replace("topci", "topic"));
});

test("a related place in the workflow is shown under its own file's name, and SARIF doubles braces", async () => {
  const workflow = naming("prompts/a.md");
  workflow.phases.push({ id: "later", kind: "single", step: { summary: "Later", prompt: [{ file: "prompts/b.md" }] } });
  scratch.write("project/flows/flow.json", workflow);
  scratch.write("project/flows/prompts/a.md", "{later.result}");
  scratch.write("project/flows/prompts/b.md", "{{args.topic}}");
  expect((await cli("check", "flows/flow.json")).stdout).toMatch(
    /--> flows\/prompts\/a\.md:1:2.*::: flows\/flow\.json:.*declared here/s,
  );
  const texts = JSON.parse((await cli("check", "flows/flow.json", "--format", "sarif")).stdout)
    .runs[0].results.map(({ message }) => message.text)
    .join();
  expect([texts.includes("{{"), /[{}]/.test(texts.replace(/\{\{|\}\}/g, ""))]).toEqual([true, false]);
});

test("a copy takes its prompt files along, and overwrites none", async () => {
  expect((await cli("new", "copy", "--from", "flows/flow.json")).status).toBe(0);
  expect((await cli("new", "second", "--from", "flows/flow.json")).status).toBe(0);
  expect((await cli("check", "copy", "second")).status).toBe(0);
  scratch.write("project/flows/prompts/a.md", "Other.");
  expect(await cli("new", "third", "--from", "flows/flow.json")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("a.md already exists"),
  });
  expect((await cli("check", "third")).status).toBe(2);
});

test("a resume counts an edited workflow's prompt files among its sources", () => {
  const project = openProject(scratch);
  project.compile(project.source("flows/flow.json"));
  expect(sourcesOf(project, "flows/flow.json")).toContain(at("flows/prompts/a.md"));
});

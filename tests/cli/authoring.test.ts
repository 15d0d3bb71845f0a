import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test } from "vitest";
import { validate } from "../../ir/evaluation/validate.ts";
import { start, ULTRA, ultra } from "../support/cli.ts";
import { createScratch, type Scratch } from "../support/pi.ts";
import { MISSPELT, SURVEY, WARNED } from "./workflows.ts";

let scratch: Scratch;
beforeEach(() => {
  scratch = createScratch();
});
afterEach(() => scratch.remove());

const cli = (...args) => ultra(args, scratch);

test("a new workflow passes --strict, fits the schema and dry-runs", async () => {
  const file = ".pi/ultra/workflows/triage.json";
  expect(await cli("new", "triage")).toMatchObject({ status: 0, stdout: `${file}\n` });
  expect(await cli("check", "--strict", "triage")).toMatchObject({ status: 0 });
  expect(await cli("run", "triage", "the", "cache", "--dry-run", "--approve")).toMatchObject({ status: 0 });
  const schema = JSON.parse((await cli("schema")).stdout);
  const workflow = JSON.parse(readFileSync(join(scratch.cwd, file), "utf8"));
  expect(validate(schema, workflow)).toEqual([]);
  expect(validate(schema, { ...workflow, stray: 1 })).not.toEqual([]);
});

test("new copies a workflow under another name", async () => {
  expect((await cli("new", "audit", "--from", "review", "--global")).status).toBe(0);
  const [copy, original] = await Promise.all(
    ["audit", "review"].map(async (name) => JSON.parse((await cli("compile", name)).stdout)),
  );
  expect(copy).toMatchObject({ name: "audit", phases: original.phases });
});

test.each([
  ["mine.json", /already exists/],
  ["survey", /already a workflow named survey: .*other\.json/],
  ["../out", /cannot name a workflow/],
])("new refuses %s and changes nothing", async (target, message) => {
  const mine = scratch.write("project/mine.json", "precious");
  scratch.write("project/.pi/ultra/workflows/other.json", SURVEY);
  expect(await cli("new", target)).toEqual({ status: 2, stdout: "", stderr: expect.stringMatching(message) });
  expect(readFileSync(mine, "utf8")).toBe("precious");
});

test("list shows source, parameters, what is replaced and what is broken", async () => {
  scratch.write("agent/ultra/workflows/survey.json", { ...SURVEY, description: "Study\x1b]0;x\x07 each\ntopic." });
  scratch.write("project/.pi/ultra/workflows/review.json", "{");
  const { status, stdout } = await cli("list", "--approve");
  expect(status).toBe(0);
  expect(stdout).toMatch(/^survey topics \[depth=1\] \(global, .*survey\.json\)\n {2}Study each topic\.$/m);
  expect(stdout).toMatch(/^review \(project, .*\)\n {2}broken, with .*\n {2}replaces .*review\.json$/m);

  const untrusted = await cli("list", "--json");
  expect(untrusted.stderr).toContain("not trusted");
  expect(JSON.parse(untrusted.stdout).find(({ name }) => name === "review")).toMatchObject({
    origin: "bundled",
    broken: false,
  });
});

test("compile keeps warnings apart from the plan, and gives no plan for an error", async () => {
  scratch.write("project/warned.json", WARNED);
  scratch.write("project/bad.json", MISSPELT);
  const warned = await cli("compile", "warned.json");
  expect(warned).toMatchObject({ status: 0, stderr: expect.stringMatching(/^warning\[/) });
  expect(JSON.parse(warned.stdout)).toMatchObject({ version: 2, name: "survey" });
  for (const command of ["compile", "plan"])
    expect(await cli(command, "bad.json")).toMatchObject({ status: 1, stdout: "" });
});

test("plan needs no argument, uses those that it gets, and refuses wrong ones", async () => {
  scratch.write("project/survey.json", SURVEY);
  const plan = (...args) => cli("plan", "survey.json", ...args);
  expect(await plan()).toMatchObject({ status: 0, stdout: expect.stringContaining("study") });
  expect((await plan("ants", "--format", "json")).stdout).toContain("At depth 1, study ants");
  expect((await plan("--format", "mermaid")).stdout).toMatch(/^flowchart /m);
  expect((await plan("--format", "html")).stdout).toMatch(/^<!doctype html>/i);
  expect(await plan("depth=deep")).toMatchObject({ status: 2, stderr: expect.stringContaining("does not fit") });
});

test("explain lists the codes and explains one", async () => {
  expect((await cli("explain")).stdout).toMatch(/^unknown-field +error +\S.*^unreadable +error/ms);
  expect((await cli("explain", "unknown-field")).stdout).toContain("error[unknown-field]");
  expect((await cli("explain", "unreadable")).stdout).toContain("UTF-8");
  expect(await cli("explain", "unknown-feild")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("unknown-field"),
  });
});

test("large output reaches a slow reader whole, and a reader that leaves is no error", async () => {
  const over = Array.from({ length: 30_000 }, (_, index) => `topic ${index}`);
  scratch.write("project/large.json", {
    ...SURVEY,
    args: undefined,
    phases: [{ ...SURVEY.phases[0], over, step: { summary: "s", prompt: "{item}" } }],
  });
  const piped = (reader) =>
    start(
      ["bash", "-o", "pipefail", "-c", `"$@" ${reader}`, "-", process.execPath, ULTRA, "compile", "large.json"],
      scratch,
    ).ended;
  expect(JSON.parse((await piped("| (sleep 0.5; cat)")).stdout).phases[0].items.max).toBe(30_000);
  expect(await piped("| head -c 1")).toEqual({ status: 0, stdout: "{", stderr: "" });
});

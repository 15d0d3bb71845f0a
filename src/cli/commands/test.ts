// `ultra test`: runs each case of the `*.ultra-test.json` files, and compares its outcome with what the case expects.

import { dirname, resolve } from "node:path";
import { type ParseError, parse, printParseErrorCode } from "jsonc-parser";
import type { Json, JsonObject } from "../../../ir/common/json.ts";
import { abridged } from "../../../ir/common/suggest.ts";
import { asText } from "../../../ir/evaluation/evaluate.ts";
import { validate } from "../../../ir/evaluation/validate.ts";
import type { Plan } from "../../../ir/plan/plan.ts";
import { Refusal } from "../../../runtime/contracts/job.ts";
import { type CaseScript, runCase } from "../../../runtime/dry-run/test-case.ts";
import { isTestFile } from "../../project/discovery.ts";
import { kindOf, readText } from "../../project/files.ts";
import { openProject, type Project } from "../../project/project.ts";
import { differences } from "../../render/differences.ts";
import { oneLine, paintFor, plural, sanitize } from "../../render/terminal.ts";
import { EXIT, type Exit, print } from "../shared/output.ts";
import { jsonFilesBelow } from "../shared/targets.ts";
import { loadPlan } from "../shared/workflow.ts";

interface Case extends CaseScript {
  name?: string;
  expect: { status?: string; value?: Json; reportHas?: string[] };
}

const closed = (required: string[], properties: JsonObject) => ({
  type: "object",
  required,
  properties,
  additionalProperties: false,
});
const TEXTS = { type: "array", items: { type: "string" } };
const EXPECT = {
  ...closed([], { status: { enum: ["completed", "partial", "failed"] }, value: {}, reportHas: TEXTS }),
  minProperties: 1,
};
const CASE = closed(["expect"], {
  name: { type: "string" },
  args: { type: "object" },
  answers: { type: "object" },
  changed: { type: "object", additionalProperties: { ...TEXTS, type: ["array", "null"] } },
  expect: EXPECT,
});
const FILE = closed(["workflow", "cases"], {
  workflow: { type: "string" },
  cases: { type: "array", minItems: 1, items: CASE },
});

export default function test(targets: string[]): Exit {
  // A test executes nothing, so the project's own workflows and roles are read without asking for trust.
  const project = openProject({ trusted: true });
  const paint = paintFor(process.stdout);
  const files = new Map((targets.length > 0 ? targets : ["."]).flatMap(testFiles).map((file) => [resolve(file), file]));
  const tally = { passed: 0, failed: 0 };
  for (const file of files.values()) {
    print(paint("bold", sanitize(file)));
    for (const { name, faults } of resultsOf(project, file)) {
      tally[faults.length > 0 ? "failed" : "passed"]++;
      print(`  ${faults.length > 0 ? paint("error", "✗") : paint("success", "✓")} ${oneLine(name)}`);
      for (const fault of faults) print(sanitize(fault).replace(/^/gm, "      "));
    }
  }
  print(`\nTested ${plural(files.size, "file")}: ${tally.passed} passed, ${tally.failed} failed.`);
  return tally.failed > 0 ? EXIT.faults : EXIT.ok;
}

function testFiles(target: string): string[] {
  const kind = kindOf(target);
  if (!kind) throw new Refusal(`There is no file or folder ${target}.`);
  const files = kind === "folder" ? [...jsonFilesBelow(target)].filter(isTestFile) : [target];
  if (files.length === 0) throw new Refusal(`There is no *.ultra-test.json file in ${resolve(target)}.`);
  return files;
}

function resultsOf(project: Project, file: string): { name: string; faults: string[] }[] {
  const loaded = unlessRefused(() => load(project, file));
  if (typeof loaded === "string") return [{ name: "It could not be run.", faults: [loaded] }];
  return loaded.cases.map((each, index) => ({
    name: each.name ?? `case ${index + 1}`,
    faults: [unlessRefused(() => faultsOf(loaded.plan, each))].flat(),
  }));
}

function unlessRefused<T>(action: () => T): T | string {
  try {
    return action();
  } catch (error) {
    if (error instanceof Refusal) return error.message;
    throw error;
  }
}

/** The workflow is a file relative to the test, or else a saved name. */
function load(project: Project, file: string): { plan: Plan; cases: Case[] } {
  const text = readText(file).replace(/^\uFEFF/, " ");
  const errors: ParseError[] = [];
  const parsed = parse(text, errors, { allowTrailingComma: true });
  const [error] = errors;
  if (error)
    throw new Refusal(
      `Line ${text.slice(0, error.offset).split("\n").length} is not JSON: ${printParseErrorCode(error.error)}.`,
    );
  const faults = validate(FILE, parsed);
  if (faults.length > 0) throw new Refusal(`It is not a workflow test: ${abridged(faults, 5).join("; ")}.`);
  const isPath = /[\\/]|\.jsonc?$/i.test(parsed.workflow);
  const plan = loadPlan(project, isPath ? resolve(dirname(file), parsed.workflow) : parsed.workflow);
  if (!plan) throw new Refusal("Its workflow has errors.");
  return { plan, cases: parsed.cases };
}

function faultsOf(plan: Plan, { expect, ...script }: Case): string[] {
  const { status, reason, value, report } = runCase(plan, script);
  const faults = expect.value === undefined ? [] : differences(expect.value, value, "value");
  const text = asText(report);
  const missing = expect.reportHas?.filter((part) => !text.includes(part)) ?? [];
  if (missing.length > 0)
    faults.push(`The report lacks ${missing.map((part) => JSON.stringify(part)).join(", ")}:\n${text}`);
  // A case that names no status must not pass on a run that went wrong.
  const wanted = expect.status ?? "completed";
  return wanted === status
    ? faults
    : [...differences(wanted, status, "status"), ...(reason ? [reason] : []), ...faults];
}

import { chmodSync, lstatSync, readFileSync, statSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { start, ULTRA, ULTRA_LINT, ultra } from "../support/cli.ts";
import { startModelServer } from "../support/model-server.ts";
import { createScratch, type Scratch } from "../support/pi.ts";
import { MISSPELT, pretty, SURVEY, WARNED, withStep } from "./workflows.ts";

let scratch: Scratch;
beforeEach(() => {
  scratch = createScratch();
  scratch.write("project/good.json", SURVEY);
  scratch.write("project/bad.json", MISSPELT);
  scratch.write("project/warned.json", WARNED);
});
afterEach(() => scratch.remove());

const check = (...args) => ultra(["check", ...args], scratch);
const findings = async (...args) => JSON.parse((await check("--format", "json", ...args)).stdout);

/** Runs the command line with a module loaded before it. */
function withPreload(code: string, args: string[]) {
  const preload = pathToFileURL(scratch.write("preload.mjs", code)).href;
  return start([process.execPath, "--import", preload, ULTRA, ...args], scratch).ended;
}

describe("the exit status", () => {
  test.each([
    [["good.json"], 0, /^Checked 1 workflow: no problems\.\n$/],
    [["warned.json"], 0, /^warning\[.*1 warning\./s],
    [["warned.json", "--strict"], 1, /1 warning\./],
    [["good.json", "bad.json", "./bad.json"], 1, /bad\.json:\d+:\d+.*\^\^\^\^.*Checked 2 workflows: 1 error\./s],
  ])("of %j is %i", async (args, status, output) => {
    expect(await check(...args)).toEqual({ status, stdout: expect.stringMatching(output), stderr: "" });
  });

  test("of an empty working directory is 2, and the folder is named", async () => {
    const { status, stderr } = await ultra(["check", "."], { ...scratch, cwd: scratch.env.HOME });
    expect({ status, stderr }).toEqual({ status: 2, stderr: `error: There is no workflow in ${scratch.env.HOME}.\n` });
  });

  test.each([
    [["good.json", "absent.json"], /Cannot read .*absent\.json: no such file/],
    [["reveiw"], /Did you mean review\?/],
    [["../home"], /There is no workflow in \.\.\/home/],
    [["--format", "xml"], /pretty, json, sarif, github/],
    [["--stirct"], /Did you mean --strict\?/],
  ])("of %j is 2, with no result", async (args, message) => {
    expect(await check(...args)).toEqual({ status: 2, stdout: "", stderr: expect.stringMatching(message) });
  });

  test("of a crash is 2, and the file is reported as unchecked", async () => {
    const sabotage = `const { decode } = TextDecoder.prototype;
      TextDecoder.prototype.decode = function (...args) {
        const text = decode.apply(this, args);
        return text.includes("At depth") ? null : text;
      };`;
    const { status, stdout } = await withPreload(sabotage, ["check", "good.json", "--format", "json"]);
    expect(status).toBe(2);
    expect(JSON.parse(stdout)).toMatchObject([{ file: "good.json", code: "checker-crash", severity: "error" }]);
  });
});

describe("targets", () => {
  test("a folder gives its workflows, broken ones too, and no other JSON", async () => {
    scratch.write("project/package.json", { name: "app" });
    scratch.write("project/node_modules/dep/flow.ultra.json", "{");
    scratch.write("project/deep/cut.json", pretty(SURVEY).slice(0, -30));
    scratch.write("project/deep/empty.ultra.json", "");
    scratch.write("project/.pi/ultra/workflows/bare.json", "{");
    const files = new Set((await findings(".")).map(({ file }) => file));
    expect([...files]).toEqual([
      ".pi/ultra/workflows/bare.json",
      "bad.json",
      "deep/cut.json",
      "deep/empty.ultra.json",
      "warned.json",
    ]);
  });

  test("none means every saved workflow, replaced ones too, with no need for trust", async () => {
    const global = scratch.write("agent/ultra/workflows/survey.json", MISSPELT);
    scratch.write("project/.pi/ultra/workflows/survey.json", withStep({ role: "ours" }));
    scratch.write("project/.pi/ultra/agents/ours.md", "Be brief.");
    expect(await findings()).toMatchObject([{ file: global }]);
    expect(await findings("survey")).toEqual([]);
  });

  test("standard input can be named", async () => {
    const { status, stdout } = await ultra(["check", "-", "--stdin-filename", "open.json"], {
      ...scratch,
      input: MISSPELT,
    });
    expect([status, stdout]).toEqual([1, expect.stringContaining("--> open.json:")]);
  });

  test("input that is too large or is no UTF-8 is an error, and the rest is still checked", async () => {
    truncateSync(scratch.write("project/huge.json", ""), 2 ** 34);
    writeFileSync(join(scratch.cwd, "wide.json"), Buffer.from(`\uFEFF${pretty(SURVEY)}`, "utf16le"));
    const input = Buffer.alloc(17 << 20, " ");
    const { status, stdout } = await ultra(["check", "huge.json", "wide.json", "-", "bad.json"], { ...scratch, input });
    expect(status).toBe(1);
    expect(stdout).toMatch(/huge\.json is larger than.*wide\.json is not UTF-8.*input is larger than.*4 errors/s);
  });

  test("ultra-lint is the same command", async () => {
    expect(await start([process.execPath, ULTRA_LINT, "bad.json"], scratch).ended).toEqual(await check("bad.json"));
  });
});

describe("formats", () => {
  const lines = MISSPELT.split("\n");
  const line = lines.findIndex((text) => text.includes("reslts")) + 1;
  const column = lines[line - 1].indexOf("reslts") + 1;

  test("json has the documented shape", async () => {
    const [{ help, ...finding }] = await findings("bad.json");
    const text = expect.any(String);
    expect(finding).toEqual({
      file: "bad.json",
      code: text,
      severity: "error",
      message: text,
      line,
      column,
      endLine: line,
      endColumn: column + 6,
    });
    expect(help).toContain("results");
  });

  test("github gives one annotation a line", async () => {
    const { stdout } = await check("--format", "github", "bad.json", "warned.json");
    expect(stdout).toMatch(new RegExp(`^::error file=bad.json,line=${line},.*\\n::warning file=warned.json,.*\\n$`));
  });

  test("sarif is valid by the published schema", async () => {
    const require = createRequire(import.meta.resolve("@microsoft/jest-sarif"));
    const ajv = new (require("ajv"))({ schemaId: "auto", validateSchema: false, format: "full" });
    ajv.addMetaSchema(require("ajv/lib/refs/json-schema-draft-04.json"));
    const validate = ajv.compile(require("./schemas/sarif-2.1.0-rtm.5.json"));
    const twice = scratch.write("elsewhere/é #1.json", { ...SURVEY, phases: [...SURVEY.phases, ...SURVEY.phases] });

    const log = JSON.parse((await check("--format", "sarif", "bad.json", "warned.json", "good.json", twice)).stdout);
    validate(log);
    expect(validate.errors).toBeNull();
    const [{ results, tool }] = log.runs;
    expect(results.map(({ ruleIndex }) => tool.driver.rules[ruleIndex].id)).toEqual(
      results.map(({ ruleId }) => ruleId),
    );
    expect(results[0].locations[0].physicalLocation.region).toMatchObject({ startLine: line, startColumn: column });
    expect(results[0].fixes[0].artifactChanges[0].replacements).toMatchObject([
      { insertedContent: { text: "results" } },
    ]);
    expect(results.some(({ relatedLocations }) => relatedLocations?.length > 0)).toBe(true);
    expect(validate({ ...log, runs: [{ results }] })).toBe(false);
  });
});

describe("--fix", () => {
  test("changes only the mistakes, and keeps the link, the mode and the way the file was saved", async () => {
    const saved = (text) => `\uFEFF// 😀 ours\n${text}\n`.replaceAll("\n", "\r\n");
    const real = scratch.write(
      "real.json",
      saved(MISSPELT.replace("args.depth", "args.dept").replace('"kind"', '"knid"')),
    );
    chmodSync(real, 0o640);
    symlinkSync(real, join(scratch.cwd, "link.json"));
    expect(await check("--fix", "link.json")).toMatchObject({ status: 0, stderr: expect.stringContaining("3 fixes") });
    expect(readFileSync(real, "utf8")).toBe(saved(pretty(SURVEY)));
    expect(statSync(real).mode & 0o777).toBe(0o640);
    expect(lstatSync(join(scratch.cwd, "link.json")).isSymbolicLink()).toBe(true);
  });

  test("leaves a mistake that has two readings", async () => {
    const text = pretty(withStep({ prompt: "At {args.depth}, study {item} as {{item}}" }));
    const file = scratch.write("project/habit.json", text);
    expect((await check("--fix", "habit.json")).status).toBe(1);
    expect(readFileSync(file, "utf8")).toBe(text);
  });

  test("gives standard input back on standard output", async () => {
    const { status, stdout } = await ultra(["check", "--fix", "-"], { ...scratch, input: `${MISSPELT}\n` });
    expect([status, stdout]).toEqual([0, `${pretty(SURVEY)}\n`]);
  });
});

describe("Pi", () => {
  const withoutPi = `import { registerHooks } from "node:module";
    registerHooks({ resolve: (name, context, next) => next(name.replace("@earendil-works/", "absent-"), context) });`;

  test("is not loaded to check, plan or dry-run", async () => {
    for (const args of [["check"], ["plan"], ["run", "--dry-run"]]) {
      expect(await withPreload(withoutPi, [...args, "review"])).toMatchObject({ status: 0, stderr: "" });
    }
    const { status, stderr } = await withPreload(withoutPi, ["check", "--resolve", "review"]);
    expect([status, stderr]).toEqual([2, expect.stringContaining("Pi is not installed beside this copy")]);
  });

  test("is asked by --resolve, which makes no request", async () => {
    const server = await startModelServer();
    const served = createScratch(server);
    served.write("project/good.json", withStep({ model: "scripted/quick" }));
    served.write("project/typo.json", withStep({ model: "scripted/qiuck" }));
    const { status, stdout } = await ultra(
      ["check", "--resolve", "--format", "json", "good.json", "typo.json"],
      served,
    );
    served.remove();
    await server.close();
    expect(status).toBe(1);
    expect(JSON.parse(stdout)).toMatchObject([
      { file: "typo.json", code: "unresolved", message: expect.stringContaining("qiuck") },
    ]);
    expect(JSON.parse(stdout)[0].line).toBeGreaterThan(1);
    expect(server.requests).toEqual([]);
  });
});

test("an old Node gets one line", async () => {
  const pretend = 'Object.defineProperty(process.versions, "node", { value: "22.18.0" });';
  const stderr = "Ultra needs Node 22.19 or later, as Pi does, and this is Node 22.18.0.\n";
  expect(await withPreload(pretend, ["check"])).toEqual({ status: 2, stdout: "", stderr });
});

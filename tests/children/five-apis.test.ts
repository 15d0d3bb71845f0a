// Whole runs, through Pi's own adapter for each API, against a server that refuses what that API's provider does.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { isParent, PACKAGE, parentCalling, pi, setUp } from "../extension/harness.ts";
import { call } from "../support/model-server.ts";
import { CATALOGUE_MODELS, useApi } from "../support/pi.ts";
import { project } from "../workflows/project.ts";

const BUNDLED = {
  "best-of": ["fix it", "--arg", "test=true"],
  "bug-hunt": [],
  "fix-tests": ["grep -q fixed a.txt"],
  implement: ["fix it", "--arg", "test=true"],
  judge: ["how to cache"],
  migrate: ["rename it", "--arg", "test=true"],
  research: ["where is it"],
  review: [],
};

/** A value that fits the schema as the model is shown it. */
function example(schema) {
  if (schema.anyOf || schema.enum) return schema.enum?.[0] ?? example(schema.anyOf[0]);
  if (schema.type === "array") return Array.from({ length: schema.minItems || 1 }, () => example(schema.items));
  if (schema.type !== "object") return { string: "a.txt", boolean: true }[schema.type] ?? schema.minimum ?? 1;
  return Object.fromEntries(Object.entries(schema.properties).map(([name, inner]) => [name, example(inner)]));
}

/** Thinks, uses a tool, and then answers, so that each API gets a whole conversation back. */
function child({ turn, tools, schema }) {
  if (turn > 1 && schema?.properties.objections) return call("submit_result", { objections: [] });
  const tool = tools.includes("write") ? call("write", { path: "a.txt", content: "fixed\n" }) : call("ls", {});
  if (turn === 1) return { thinking: "First a look.", text: "Looking.", ...tool };
  return schema ? call("submit_result", example(schema)) : "An answer.";
}

it("each bundled workflow is covered", () => {
  const names = readdirSync(join(PACKAGE, "src/workflows")).flatMap((file) => /^[^.]+(?=\.json$)/.exec(file) ?? []);
  expect(Object.keys(BUNDLED)).toEqual(names);
});

describe.each(Object.keys(CATALOGUE_MODELS))("through the %s API", (api) => {
  it.each(Object.entries(BUNDLED))("%s completes", async (name, args) => {
    const repo = await project({ "a.txt": "old\n" }, child);
    useApi(repo.scratch, repo.server, api);
    repo.write({ "a.txt": "new\n" });
    const first = await repo.run(name, ...args);
    const run = first.questions ? await repo.resume("--answer", `${first.questions[0].id}=yes`) : first;
    expect(repo.server.objections).toEqual([]);
    expect(run.status, JSON.stringify(run.phases)).toBe("completed");
    expect(run.usage.cost).toBeGreaterThan(0);
    expect([...new Set(repo.server.requests.map((request) => request.api))]).toEqual([api]);
  });

  it("the parent's tool runs a workflow whose optional keys were all filled in", async () => {
    const blank = { command: [], workflow: "", args: {}, model: "", role: null, votes: { count: 0, on: "" } };
    const step = { ...blank, summary: "Count {item}", prompt: "Count {item}", schema: { type: "integer" } };
    const phase = { id: "count", kind: "fanout", over: '["a","b"]', when: "", concurrency: 0, step };
    const spec = {
      name: "tally",
      args: { hint: "", params: {} },
      phases: [phase],
      return: '{"all":"{count.results}"}',
      report: "",
    };
    const input = { name: "", resume: "", args: {}, dryRun: false, spec };
    const { server, scratch, answers } = await setUp(parentCalling([input], child));
    useApi(scratch, server, api, { packages: [PACKAGE] });
    expect((await pi(scratch, "-p", "Go")).stdout).toBe("All done.\n");
    expect(server.objections).toEqual([]);
    expect(answers()).toEqual([expect.stringMatching(/^tally: completed.*"all": \[\s*1,\s*1\s*\]/s)]);
    const tool = server.requests.find(isParent).definitions.find(({ name }) => name === "run_workflow");
    expect(tool.strict).not.toBeNull();
  });
});

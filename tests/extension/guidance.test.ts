import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { SHAPES } from "../../grammar/schema.ts";
import { FILTERS, PHASE_FIELDS } from "../../grammar/vocabulary.ts";
import { compile } from "../../ir/compile.ts";
import { TOOL } from "../../src/extension/tool-definition.ts";
import { PACKAGE, pi, rpc, setUp } from "./harness.ts";

const skill = readFileSync(join(PACKAGE, "skills/ultra-workflows/SKILL.md"), "utf8");
const TIERS = { small: "scripted/quick", medium: "thinker", large: "scripted/deep:high" };

/** The names in the first column of the table with this heading. */
function firstColumn(heading) {
  const rows = skill
    .slice(skill.indexOf(`| ${heading} |`))
    .split("\n\n")[0]
    .split("\n")
    .slice(2);
  return rows.flatMap((row) => [...row.split("|")[1].matchAll(/`([^`]+)`/g)].map(([, name]) => name)).sort();
}

test("the skill's examples compile with no diagnostic", () => {
  const examples = [...skill.matchAll(/```json\n(.*?)```/gs)].map(([, text]) => text);
  expect(examples.map((text) => compile(text).diagnostics)).toEqual([[], [], [], []]);
});

test.each([
  ["Workflow key", SHAPES.workflow.properties],
  ["Phase key", SHAPES.phase.properties],
  ["Step key", SHAPES.step.properties],
  ["Phase field", PHASE_FIELDS],
  ["Filter", FILTERS],
])("the skill's table of each %s is complete", (heading, known) => {
  expect(firstColumn(heading)).toEqual(Object.keys(known).sort());
});

test("the tool's schema has every key of a phase and a step, and only plain keywords", () => {
  const phase = TOOL.parameters.properties.spec.properties.phases.items;
  expect(Object.keys(phase.properties)).toEqual(Object.keys(SHAPES.phase.properties));
  expect(Object.keys(phase.properties.step.properties)).toEqual(Object.keys(SHAPES.step.properties));
  const keywords = ({ properties = {}, items, ...rest }) => [
    ...Object.keys(rest),
    ...[...Object.values(properties), ...(items ? [items] : [])].flatMap(keywords),
  ];
  expect(new Set(keywords(TOOL.parameters))).toEqual(new Set(["type", "enum", "required"]));
});

test("at its fullest, Ultra adds at most 4 KB to a request, and gives each tier's real levels", async () => {
  const { server, scratch } = await setUp(undefined, { ultra: { models: TIERS, depth: "standard" } });
  for (let index = 0; index < 100; index++) scratch.write(`agent/ultra/workflows/saved-workflow-${index}.json`, "{}");
  await pi(scratch, "-p", "Hello");
  scratch.configure({});
  await pi(scratch, "-p", "Hello");
  const [withUltra, without] = server.requests.map(({ body }) =>
    Buffer.byteLength(JSON.stringify(body).replaceAll(PACKAGE, "")),
  );
  const installedPath = "/home/someone/.pi/agent/npm/node_modules/pi-ultra".length;
  expect(withUltra - without + installedPath).toBeLessThanOrEqual(4000);
  const { system } = server.requests[0];
  expect(system).toContain("<name>ultra-workflows</name>");
  expect(system).toContain("small = scripted/quick (off)");
  expect(system).toContain("medium = scripted/thinker (off minimal low medium high)");
  expect(system).toContain("large = scripted/deep (off low medium high xhigh max)");
});

test("depth is told to the model in its normal turn, leaves its effort alone, and stays with the session", async () => {
  const { server, scratch } = await setUp(undefined, { defaultModel: "thinker", defaultThinkingLevel: "low" });
  await pi(scratch, "-p", "One", "/ultra depth deep", "Two");
  await pi(scratch, "--continue", "-p", "Three");
  await pi(scratch, "--ultra", "--continue", "-p", "Four");
  await pi(scratch, "--ultra", "focused", "-p", "Five");
  await pi(scratch, "-p", "Six");
  const depths = server.requests.map(({ system }) => [...system.matchAll(/depth is (\w+)/g)].at(-1)?.[1]);
  expect(depths).toEqual([undefined, "deep", "deep", "auto", "focused", undefined]);
  expect(server.requests[1].system).toContain("never exceed it");
  expect(server.requests[3].system).toContain("Pick the shallowest");
  expect(new Set(server.requests.map(({ effort }) => effort))).toEqual(new Set(["low"]));
});

test("turning depth off clears the footer and the rule", async () => {
  const { server, scratch } = await setUp(undefined, { ultra: { depth: "auto" } });
  const client = rpc(scratch);
  await client.prompt("/ultra depth off");
  await client.prompt("Hello");
  expect((await server.received(1)).system).not.toContain("depth is");
  expect(client.shown("setStatus").map(({ statusText }) => statusText)).toEqual(["ultra: auto", undefined]);
});

test("a flag that names no depth stops the prompt", async () => {
  const { server, scratch } = await setUp();
  const { stderr, status } = await pi(scratch, "--ultra=depe", "-p", "Hello");
  expect(stderr).toContain('--ultra: "depe" is not a depth');
  expect({ status, requests: server.requests }).toEqual({ status: 2, requests: [] });
});

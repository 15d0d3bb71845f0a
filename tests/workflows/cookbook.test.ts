import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { ultra } from "../support/cli.ts";
import { call } from "../support/model-server.ts";
import { project, REFUSED } from "./project.ts";

const PAGE = readFileSync(new URL("../../docs/cookbook.md", import.meta.url), "utf8");
const RECIPES = [...PAGE.matchAll(/```json\n(.*?)```/gs)].map(([, text]) => ({ name: JSON.parse(text).name, text }));

async function kitchen(files, script) {
  const repo = await project(files, script);
  for (const { name, text } of RECIPES) repo.scratch.write(`agent/ultra/workflows/${name}.json`, text);
  repo.scratch.configure({ ultra: { models: { small: "scripted/quick", large: "scripted/deep" } } });
  return repo;
}

const given = (args) => ["--args", JSON.stringify(args)];

test("every recipe passes a strict check", async () => {
  const { scratch } = await kitchen({}, () => REFUSED);
  const names = RECIPES.map(({ name }) => name);
  const { status, stdout } = await ultra(["check", "--strict", "--format", "json", ...names], scratch);
  expect(JSON.parse(stdout)).toEqual([]);
  expect(status).toBe(0);
  expect(names).toEqual([
    "survey",
    "test-gaps",
    "tidy-service",
    "tidy-all",
    "triage",
    "fact-check",
    "digest",
    "green-build",
  ]);
});

test("parallel: the last agent hears of results and of failures", async () => {
  const repo = await kitchen({}, ({ prompt }) => (prompt.includes("package db") ? REFUSED : "It throws."));
  const run = await repo.run("survey", ...given({ packages: ["api", "db"] }));
  expect(run).toMatchObject({ status: "partial", value: "It throws." });
  expect(repo.prompts("disagree")[0]).toMatch(/"item":"api".*Not examined: \["db"\]/s);
});

test("pipeline: an item moves on while another is still in the first phase", async () => {
  const repo = await kitchen({}, async ({ prompt }) => {
    if (prompt.includes("what slow.js")) await repo.server.received((other) => other.prompt.includes("of fast.js"));
    return prompt.includes("List what") ? "Promises" : `Gaps in ${prompt.match(/\w+\.js/)}`;
  });
  const run = await repo.run("test-gaps", ...given({ modules: ["slow.js", "fast.js"] }));
  expect(run.value).toEqual({ gaps: ["Gaps in slow.js", "Gaps in fast.js"], missed: [] });
});

test("nested: only the service whose check passes is changed", async () => {
  const files = { "services/billing/a.js": "dead\n", "services/search/a.js": "dead\n" };
  const repo = await kitchen(files, ({ prompt, turn }) => {
    const folder = prompt.match(/services\/\w+/)[0];
    const content = folder.endsWith("search") ? "trailing space \n" : "alive\n";
    return turn === 1 ? call("write", { path: `${folder}/a.js`, content }) : "Removed it.";
  });
  const run = await repo.run("tidy-all");
  expect(run).toMatchObject({
    status: "partial",
    value: { tidied: [{ item: "billing", result: "Removed it." }], left: ["search"] },
  });
  expect(Object.keys(files).map(repo.read)).toEqual(["alive\n", "dead\n"]);
});

test.each([
  ["bug", "Find the cause"],
  ["question", "Answer this"],
])("route: a %s takes its own branch and no other", async (kind, branch) => {
  const repo = await kitchen({}, ({ schema, prompt }) => (schema ? { submit: { kind } } : prompt));
  expect((await repo.run("triage", "It hangs")).value).toContain(branch);
  expect(repo.server.requests).toHaveLength(2);
});

test("verify: a majority decides, and dropped voters decide nothing", async () => {
  const votes = { green: [true, false, true], red: [false, REFUSED, false], grey: [true, REFUSED, REFUSED] };
  const repo = await kitchen({}, ({ prompt }) => {
    const holds = votes[prompt.split(" ").at(-1)].pop();
    return holds === REFUSED ? REFUSED : { submit: { evidence: "a.js:1", holds } };
  });
  const run = await repo.run("fact-check", ...given({ claims: Object.keys(votes) }));
  expect(run.value).toEqual({ confirmed: ["green"], refuted: ["red"], unverified: ["grey"] });
});

test("recover: the larger model redoes what was dropped, and the run completes", async () => {
  const repo = await kitchen({}, ({ prompt, model }) =>
    model === "quick" && prompt.includes("big.log") ? REFUSED : `${model} on ${prompt.match(/\w+\.log/)}`,
  );
  const run = await repo.run("digest", ...given({ logs: ["big.log", "small.log"] }));
  expect(run).toMatchObject({
    status: "completed",
    value: { errors: ["quick on small.log", "deep on big.log"], unread: [] },
  });
});

test.each([
  [0, "completed", 0],
  [1, "completed", 1],
  [2, "completed", 2],
  [3, "failed", 2],
])("retry until green: with %i faults the run is %s after %i fixes", async (faults, status, fixes) => {
  const files = { "package.json": JSON.stringify({ scripts: { build: "! grep fault code.txt" } }), "code.txt": "" };
  let left = faults;
  const repo = await kitchen({ ...files, ".npmrc": "update-notifier=false\n" }, ({ turn }) =>
    turn === 1
      ? call("edit", { path: "code.txt", edits: [{ oldText: `fault ${--left}`, newText: "fine" }] })
      : "Fixed one.",
  );
  repo.write({ "code.txt": Array.from({ length: faults }, (_, index) => `fault ${index}\n`).join("") });
  const run = await repo.run("green-build");
  expect([run.status, run.value.length]).toEqual([status, fixes]);
});

import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { startUltra, ultra } from "../support/cli.ts";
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
  expect(names).toHaveLength(PAGE.match(/^## /gm).length);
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

test("combinations: each guide is written in each language", async () => {
  const repo = await kitchen({}, ({ prompt, turn }) => {
    const path = prompt.match(/into (\S+\.md)/)[1];
    return turn === 1 ? call("write", { path, content: path }) : "Translated.";
  });
  expect(await repo.run("localise")).toMatchObject({ status: "completed", value: { written: 20, missing: [] } });
  const written = repo.git("ls-files", "--others").trim().split("\n");
  expect(written.map(repo.read)).toEqual(written);
  expect(written).toHaveLength(20);
  expect(written).toContain("guides/ja/faq.md");
});

test("nested: one service goes on while another is at its first step, and only the one that passes is changed", async () => {
  const files = { "services/billing/a.js": "dead\n", "services/search/a.js": "dead\n" };
  const repo = await kitchen(files, async ({ prompt, turn }) => {
    const folder = prompt.match(/services\/\w+/)[0];
    if (prompt.includes("code in services/billing"))
      await repo.server.received((other) => other.prompt.includes("from services/search"));
    if (prompt.includes("List the dead")) return `All of ${folder}/a.js`;
    const content = folder.endsWith("search") ? "trailing space \n" : "alive\n";
    return turn === 1 ? call("write", { path: `${folder}/a.js`, content }) : "Removed it.";
  });
  const run = await repo.run("tidy-all");
  expect(run).toMatchObject({
    status: "partial",
    value: { tidied: [{ item: "billing", result: "Removed it." }], left: ["search"] },
  });
  expect(repo.prompts("from services/billing")[0]).toContain("All of services/billing/a.js");
  expect(Object.keys(files).map(repo.read)).toEqual(["alive\n", "dead\n"]);
});

test("in order: each task gets the note of the one before, unless that was dropped", async () => {
  const repo = await kitchen({}, ({ prompt }) => {
    const task = prompt.match(/next task: (\w+)/)[1];
    return task === "wire" ? REFUSED : `${task} is done`;
  });
  const run = await repo.run("checklist", ...given({ tasks: ["dig", "pour", "wire", "paint"] }));
  expect(run.value).toEqual({ notes: ["dig is done", "pour is done", null, "paint is done"], undone: ["wire"] });
  const notes = repo.prompts("next task").map((prompt) => prompt.match(/task before: (.*)/)?.[1]);
  expect(notes).toEqual([undefined, "dig is done", "pour is done", undefined]);
});

test("rank: the three highest sums, with one agent for each proposal and no other", async () => {
  const points = { cache: [9, 1, 1], index: [5, 5, 5], queue: [4, 4, 4], shard: [0, 1, 2], batch: [7, 7, 7] };
  const repo = await kitchen({}, ({ prompt }) => ({
    submit: ["benefit", "ease", "safety"].map((aspect, at) => ({
      aspect,
      points: points[prompt.split(" ").at(-1)][at],
    })),
  }));
  const run = await repo.run("shortlist", ...given({ proposals: Object.keys(points) }));
  expect(run.value.best).toEqual([
    { proposal: "batch", points: 21 },
    { proposal: "index", points: 15 },
    { proposal: "queue", points: 12 },
  ]);
  expect(repo.server.requests).toHaveLength(5);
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

test("fall back: the larger model's answer stands in the dropped item's place", async () => {
  const repo = await kitchen({}, ({ prompt, model }) =>
    model === "quick" && prompt.includes("big.log") ? REFUSED : `${model} on ${prompt.match(/\w+\.log/)}`,
  );
  const run = await repo.run("first-errors", ...given({ logs: ["a.log", "big.log", "z.log"] }));
  expect(run).toMatchObject({
    status: "completed",
    value: { errors: ["quick on a.log", "deep on big.log", "quick on z.log"], unread: [] },
  });
  expect(repo.prompts("big.log")[1]).toContain(REFUSED.message);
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

const faultsIn = (prompt) => [...new Set<string>(prompt.match(/fault \d/g))];

/** A build that is red while `code.txt` has a fault, and an agent that fixes the last one. */
async function redBuild(faults, beforeFix = async (_left) => {}) {
  const files = { "package.json": JSON.stringify({ scripts: { build: "echo >> builds.txt; ! grep fault code.txt" } }) };
  const repo = await kitchen({ ...files, ".npmrc": "update-notifier=false\n" }, async ({ prompt, last }) => {
    if (last.includes("code.txt") && !last.includes("Fix the build")) return "Fixed one.";
    const left = faultsIn(prompt);
    await beforeFix(left.length);
    return call("edit", { path: "code.txt", edits: [{ oldText: left.at(-1), newText: "fine" }] });
  });
  repo.write({ "code.txt": Array.from({ length: faults }, (_, index) => `fault ${index}\n`).join("") });
  return repo;
}

test.each([
  [0, 3, { status: "completed", value: { fixes: 0 } }],
  [2, 3, { status: "completed", value: { fixes: 2 } }],
  [4, 4, { status: "completed", value: { fixes: 4 } }],
  [3, 2, { status: "failed", value: { fixes: 2 }, reason: expect.stringContaining("still red after 2 fixes") }],
])("retry until green: %i faults in %i rounds", async (faults, rounds, expected) => {
  const repo = await redBuild(faults);
  expect(await repo.run("green-build", ...given({ rounds }))).toMatchObject(expected);
});

test("retry until green: a kill in round 3 repeats nothing of rounds 1 and 2", async () => {
  const third = Promise.withResolvers();
  const killed = Promise.withResolvers();
  const repo = await redBuild(3, async (left) => {
    if (left > 1) return;
    third.resolve(undefined);
    await killed.promise;
  });
  const { child, ended } = startUltra(["run", "green-build"], repo.scratch);
  await third.promise;
  child.kill("SIGKILL");
  await ended;
  killed.resolve(undefined);
  const sent = repo.server.requests.length;
  expect(repo.read("builds.txt")).toBe("\n".repeat(3));

  expect(await repo.resume()).toMatchObject({ status: "completed", value: { fixes: 3 } });
  const faultsInPrompts = repo.server.requests.slice(sent).map(({ prompt }) => faultsIn(prompt));
  expect(faultsInPrompts).toEqual([["fault 0"], ["fault 0"]]);
  expect(repo.read("builds.txt")).toBe("\n".repeat(4));
  expect(repo.read("code.txt")).toBe("fine\n".repeat(3));
});

test.each([
  [2, "completed", 3, 2],
  [4, "failed", 4, 4],
])(
  "review until clean: with %i defects the run is %s after %i reviews and %i fixes",
  async (defects, status, reviews, fixes) => {
    const text = Array.from({ length: defects }, (_, index) => `defect${index}\n`).join("");
    const repo = await kitchen({ "a.txt": text }, ({ schema, prompt, turn }) => {
      if (schema)
        return {
          submit:
            repo
              .read("a.txt")
              .match(/defect\d/)
              ?.slice(0, 1) ?? [],
        };
      const edits = [{ oldText: prompt.match(/^- (defect\d)$/m)[1], newText: "fine" }];
      return turn === 1 ? call("edit", { path: "a.txt", edits }) : "Corrected.";
    });
    const run = await repo.run("polish", "a.txt");
    expect([run.status, repo.prompts("List the").length, repo.prompts("Correct these").length]).toEqual([
      status,
      reviews,
      fixes,
    ]);
    expect(repo.read("a.txt")).toBe("fine\n".repeat(defects));
  },
);

test("search until dry: one empty round does not end it, and two in a row do", async () => {
  const rounds = [["a", "b"], ["b"], ["c", "a", "c"], [], ["c"], ["never asked"]];
  const repo = await kitchen({}, () => ({ submit: rounds.shift() }));
  const run = await repo.run("find-flags");
  expect(run).toMatchObject({ status: "completed", value: ["a", "b", "c"], report: "- a\n- b\n- c" });
  expect(repo.prompts("Known already").map((prompt) => JSON.parse(prompt.split("already: ")[1]).join(""))).toEqual([
    "",
    "ab",
    "ab",
    "abc",
    "abc",
  ]);
});

test("search until dry: the report says so when the rounds run out", async () => {
  const repo = await kitchen({}, () => ({ submit: [`flag${repo.server.requests.length}`] }));
  const run = await repo.run("find-flags");
  expect(run.value).toHaveLength(10);
  expect(run.report).toMatch(/- flag10\n\nThe search stopped early/);
});

test("debate: each advisor keeps its model, and in round 2 answers both", async () => {
  const repo = await kitchen(
    {},
    ({ model, prompt }) => `${model} ${prompt.includes("Answer what") ? "replies" : "opens"}`,
  );
  const run = await repo.run("debate", "Rewrite it?");
  expect(run).toMatchObject({ status: "completed", value: ["quick replies", "deep replies"] });
  const replies = repo.prompts("Answer what");
  expect(replies).toHaveLength(2);
  for (const prompt of replies) expect(prompt).toMatch(/pragmatist said: quick opens\n.*sceptic said: deep opens/);
});

test("best of three: only the chosen patch, of 1 MB, is applied, and the judge sees no attempt that failed", async () => {
  const contents = { smallest: "broken\n", safest: `fixed\n${"a line of data\n".repeat(70_000)}`, cleanest: "fixed\n" };
  const repo = await kitchen({ "a.txt": "bug\n" }, ({ schema, prompt, turn }) => {
    if (schema) return { submit: "safest" };
    return turn === 1 ? call("write", { path: "a.txt", content: contents[prompt.match(/the (\w+) fix/)[1]] }) : "Done.";
  });
  const run = await repo.run("best-fix", ...given({ bug: "It is wrong", test: "grep -q fixed a.txt" }));
  expect(run).toMatchObject({ status: "completed", value: { chosen: "safest", files: ["a.txt"] } });
  expect(repo.prompts("Choose the best")[0].match(/^## .*/gm)).toEqual(["## safest", "## cleanest"]);
  expect(repo.read("a.txt") === contents.safest).toBe(true);
});

/** Each task appends to one index. A resolver keeps both sides, unless it is `careless`. */
async function sharedIndex(isCareless = () => false) {
  return kitchen({ "index.ts": "// commands\n" }, ({ prompt, turn, last }) => {
    const name = prompt.match(/Write the command (\w+)/)?.[1];
    if (name)
      return turn === 1 ? call("write", { path: "index.ts", content: `// commands\nexport ${name};\n` }) : "Added.";
    if (turn === 1 && !isCareless()) return call("read", { path: "index.ts" });
    const content = `${["// commands", ...new Set(last.match(/^export .*/gm))].join("\n")}\n`;
    return turn === 2 ? call("write", { path: "index.ts", content }) : "Kept both.";
  });
}

test("merge: four tasks that each add a line to one index finish in one run, each done once", async () => {
  const repo = await sharedIndex();
  const names = ["add", "list", "move", "show"];
  expect(await repo.run("add-commands", ...given({ names }))).toMatchObject({
    status: "completed",
    value: { added: names },
  });
  expect(repo.read("index.ts")).toBe(`// commands\n${names.map((name) => `export ${name};\n`).join("")}`);
  expect([repo.prompts("Write the command").length, repo.prompts("conflict markers").length]).toEqual([4, 3]);
});

test("merge: a marker that is left drops the item, and a resume pays only for another resolver", async () => {
  let careless = true;
  const repo = await sharedIndex(() => careless);
  const run = await repo.run("add-commands", ...given({ names: ["add", "list"] }));
  expect([run.status, run.phases[0].failures[0].code]).toEqual(["partial", "conflict"]);
  expect(repo.read("index.ts")).toBe("// commands\nexport add;\n");
  careless = false;
  expect((await repo.resume()).status).toBe("completed");
  expect(repo.read("index.ts")).toBe("// commands\nexport add;\nexport list;\n");
  expect([repo.prompts("Write the command").length, repo.prompts("conflict markers").length]).toEqual([2, 2]);
});

test("branches: each task has its own, and the working tree is untouched", async () => {
  const repo = await kitchen({ "a.txt": "old\n" }, ({ prompt, turn }) =>
    turn === 1 ? call("write", { path: "a.txt", content: prompt.match(/ticket: (\w+)/)[1] }) : "Done.",
  );
  const run = await repo.run("drafts", ...given({ tickets: ["one", "two"] }));
  expect(run.value.branches).toEqual([0, 1].map((index) => `ultra/${run.runId}/draft-${index}`));
  expect(run.value.branches.map((branch) => repo.git("show", `${branch}:a.txt`))).toEqual(["one", "two"]);
  expect([repo.git("status", "--porcelain"), repo.git("branch", "--show-current")]).toEqual(["", "main\n"]);
});

test("approve: with no terminal the run pauses before it changes anything", async () => {
  const repo = await kitchen({}, () => "old-menu");
  expect(await repo.run("prune")).toMatchObject({ status: "paused", reason: "It waits for an answer to sure." });
  expect(repo.server.requests).toHaveLength(1);
});

test("the recipes with blocks and rounds complete a dry run", async () => {
  const repo = await kitchen({}, () => REFUSED);
  for (const args of [
    ["localise"],
    ["tidy-all"],
    ["green-build"],
    ["polish", "a.txt"],
    ["find-flags"],
    ["best-fix", "It is wrong"],
    ["prune"],
    ["debate", "Why?"],
  ])
    expect([args, (await repo.run(...args, "--dry-run")).status]).toEqual([args, "completed"]);
  expect(repo.server.requests).toEqual([]);
});

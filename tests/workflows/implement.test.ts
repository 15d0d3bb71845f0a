import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { call } from "../support/model-server.ts";
import { project, REFUSED } from "./project.ts";

const FILES = { "index.txt": "start\n", "check.sh": "! grep -r --include='*.txt' broken .\n" };
const ARGS = ["implement", "add two formats", "--arg", "test=sh check.sh"];
const TASKS = ["csv", "xml"].map((name) => ({ title: name, work: `Write ${name}`, files: [`${name}.txt`] }));

/** `code` gives the shell command for a task and round, and `review` the objections. */
function team({
  code = (task, _round) => `echo ${task} > ${task}.txt`,
  review = (_task, _prompt) => [] as unknown,
} = {}) {
  return ({ prompt, turn }) => {
    if (prompt.includes("Plan this change")) return { submit: { approach: "One file each", tasks: TASKS } };
    if (prompt.includes("conflict markers"))
      return turn === 1 ? call("write", { path: "index.txt", content: "start\ncsv\nxml\n" }) : "Kept both.";
    const task = /<task>\n(\w+)/.exec(prompt)[1];
    if (prompt.includes("Review one task")) {
      const objections = review(task, prompt);
      return objections === REFUSED ? REFUSED : { submit: { objections } };
    }
    const round = Number(/This is round (\d)/.exec(prompt)?.[1] ?? 1);
    return turn === 1 ? call("bash", { command: code(task, round) }) : `Built ${task}.`;
  };
}

async function approved(script, { args = ARGS, answer = "yes", files = FILES } = {}) {
  const repo = await project(files, script);
  expect(await repo.run(...args)).toMatchObject({ status: "paused", questions: [{ id: "approve" }] });
  expect(repo.git("status", "--short")).toBe("");
  return { ...repo, outcome: await repo.resume("--answer", `approve=${answer}`) };
}

const keptPatch = (report) => readFileSync(/kept (?:in|at) (\S+)/.exec(report)[1], "utf8");

test("feeds failures and objections back, and shows the reviewer new and committed files", async () => {
  const commit = "git add -A && git -c user.name=A -c user.email=a@example.invalid commit -qm Done";
  const script = team({
    code: (task, round) =>
      task === "csv" ? `echo csv > csv.txt && ${commit}` : `echo ${["broken", "rough", "neat"][round - 1]} > xml.txt`,
    review: (_task, prompt) => (prompt.includes("+rough") ? [{ place: "xml.txt:1", problem: "Too rough" }] : []),
  });
  const repo = await approved(script, { answer: '{"approved":true,"note":"Use UTF-8"}' });

  expect(repo.outcome).toMatchObject({
    status: "completed",
    value: { testsPassed: true, merged: ["csv", "xml"], changed: ["csv.txt", "xml.txt"] },
  });
  expect(repo.git("status", "--short")).toBe("?? csv.txt\n?? xml.txt\n");
  expect(repo.read("xml.txt")).toBe("neat\n");
  expect(repo.prompts("This is round 2")).toEqual([expect.stringContaining("xml.txt:broken")]);
  expect(repo.prompts("This is round 3")).toEqual([expect.stringContaining("xml.txt:1: Too rough")]);
  expect(repo.prompts("+csv")).toEqual([expect.not.stringContaining("Make your changes there")]);
  expect(repo.prompts("+neat")).toEqual([expect.stringMatching(/Use UTF-8.*Too rough/s)]);
});

test("merges no task that stays red, keeps its patch, and gives it its last round again with --redo", async () => {
  const script = team({ code: (task) => `echo ${task === "xml" ? "broken" : task} > ${task}.txt` });
  const repo = await approved(script, { args: [...ARGS, "--arg", "rounds=1"] });
  expect(repo.outcome).toMatchObject({ status: "partial", value: { merged: ["csv"], unmerged: ["xml"] } });
  expect(repo.git("status", "--short")).toBe("?? csv.txt\n");
  expect((await repo.show()).dropped).toMatchObject([{ agentId: "build/1", summary: "xml" }]);
  expect(keptPatch(repo.outcome.report)).toContain("+broken");

  repo.server.script = team();
  const run = await repo.resume("--redo", "code");
  expect(run).toMatchObject({ status: "completed", value: { changed: ["csv.txt", "xml.txt"] } });
  expect(repo.read("xml.txt")).toBe("xml\n");
  expect(repo.prompts("You are building")).toHaveLength(3);
});

test("merges no task that its reviewer objects to, and --redo leaves the merged ones alone", async () => {
  const script = team({
    code: (task, round) => (round === 1 ? `echo ${task} > ${task}.txt` : "true"),
    review: (task) => (task === "xml" ? [{ place: "xml.txt:1", problem: "No header" }] : []),
  });
  const repo = await approved(script, { args: [...ARGS, "--arg", "rounds=2"] });
  expect(repo.outcome).toMatchObject({ status: "partial", report: expect.stringContaining("xml.txt:1: No header") });

  repo.server.script = team();
  expect(await repo.resume("--redo", "code")).toMatchObject({ status: "completed" });
  expect(repo.prompts("You are building")).toHaveLength(4);
});

test("a resume goes on from a dropped reviewer, and builds nothing twice", async () => {
  const repo = await approved(team({ review: (task) => (task === "xml" ? REFUSED : []) }));
  expect(repo.outcome).toMatchObject({ status: "partial", value: { unmerged: ["xml"] } });

  repo.server.script = team();
  expect(await repo.resume()).toMatchObject({ status: "completed", value: { changed: ["csv.txt", "xml.txt"] } });
  expect(repo.prompts("You are building")).toHaveLength(2);
});

test("green tests do not make a success of tasks that change nothing", async () => {
  const repo = await approved(team({ code: () => "true" }));
  expect(repo.outcome, repo.outcome.reason).toMatchObject({
    status: "failed",
    value: { merged: [], testsPassed: null },
  });
  expect(repo.outcome.report).toContain("There is no change to review. The engineer said: Built csv.");
  expect(repo.prompts("Review one task")).toEqual([]);
});

test("resolves a clash, and fails if the merged work is red", async () => {
  const files = { ...FILES, "check.sh": "test $(wc -l < index.txt) -le 2\n" };
  const repo = await approved(team({ code: (task) => `echo ${task} >> index.txt` }), { files });
  expect(repo.outcome).toMatchObject({ status: "failed", value: { testsPassed: false, changed: ["index.txt"] } });
  expect(repo.read("index.txt")).toBe("start\ncsv\nxml\n");
});

test("builds nothing that was refused", async () => {
  const repo = await approved(team(), { answer: "no" });
  expect(repo.outcome.status).toBe("failed");
  expect(repo.server.requests).toHaveLength(1);
});

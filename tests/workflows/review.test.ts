import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ultra } from "../support/cli.ts";
import { project, REFUSED, statuses } from "./project.ts";

const REVIEWING = "Review part of a change";
const VERIFYING = "try to refute it";

const finding = (title, severity = "major") => ({
  severity,
  file: "a.js",
  line: 1,
  title,
  scenario: "An empty list",
  evidence: "list[0]",
  fix: "Check the length",
});
const found = (...findings) => ({ submit: { findings } });
const verdict = (verdict) => ({ submit: { reason: "Traced it", verdict } });
const titles = (findings) => findings.map(({ title }) => title);
const filesOf = (prompt) => JSON.parse(prompt.match(/Your files are (\[.*\])\./)[1]);
const numbered = (count) => Array.from({ length: count }, (_, index) => `f${String(index).padStart(3, "0")}.js`);
const holding = (names) => Object.fromEntries(names.map((name) => [name, `// ${name}\n`]));

test("covers commits, staged, unstaged, deleted and untracked files, whatever their names", async () => {
  const before = { "café menu.js": "old menu\n", "gone.js": "guard()\n", "[id].js": "old id\n", "i.js": "same\n" };
  const repo = await project({ ...before, "-n.js": "old flag\n", ".gitignore": "*.log\n" }, () => found());
  repo.git("config", "color.ui", "always");
  repo.git("config", "diff.external", "false");
  repo.git("switch", "--create", "topic");
  repo.write({ "café menu.js": "new menu\n", "package-lock.json": "{}\n" });
  repo.commit("Rewrite the menu");
  repo.git("switch", "main");
  repo.write({ "later.js": "on main only\n" });
  repo.commit("Move on");
  repo.git("switch", "topic");
  repo.write({ "[id].js": "new id\n" });
  repo.git("add", "--all");
  repo.write({ "-n.js": "new flag\n", "naïve draft.js": "draft\n", "debug.log": "ignored\n" });
  rmSync(join(repo.scratch.cwd, "gone.js"));
  const status = repo.git("status", "--porcelain");

  const run = await repo.run("review");

  const [prompt, ...others] = repo.prompts(REVIEWING);
  expect(others).toEqual([]);
  expect(filesOf(prompt)).toEqual(["-n.js", "[id].js", "café menu.js", "gone.js", "naïve draft.js"]);
  for (const text of ["+new menu", "+new id", "+new flag", "-guard()", "b/café menu.js", "Rewrite the menu"]) {
    expect(prompt).toContain(text);
  }
  expect(prompt).not.toContain("\u001b");
  expect(run.status).toBe("completed");
  expect(run.value).toMatchObject({ confirmed: [], unreviewed: [], scope: { filesReviewed: 5 } });
  expect(repo.git("status", "--porcelain")).toBe(status);
});

test("starts no agent when nothing changed", async () => {
  const repo = await project({ "a.js": "" }, () => REFUSED);
  const run = await repo.run("review");
  expect(run.status).toBe("completed");
  expect(run.value).toMatchObject({ confirmed: [], refuted: [], scope: { filesReviewed: 0 } });
  expect(repo.server.requests).toEqual([]);
});

test("takes a base by name, and fails rather than guess when there is none", async () => {
  const repo = await project({ "a.js": "" }, () => found());
  repo.git("branch", "--move", "develop");
  repo.git("switch", "--create", "topic");
  repo.write({ "b.js": "b\n" });
  repo.commit("Add b");

  const lost = await repo.run("review");
  expect([lost.status, statuses(lost).base]).toEqual(["failed", "failed"]);
  expect(repo.server.requests).toEqual([]);

  await expect(repo.run("review", "develop..HEAD")).rejects.toThrow("base");

  await repo.run("review", "develop");
  expect(repo.prompts(REVIEWING).map(filesOf)).toEqual([["b.js"]]);
});

test("in a subfolder, reviews that folder under the names that children can read", async () => {
  const repo = await project({ "app/a.js": "old\n", "b.js": "old\n" }, () => found());
  repo.write({ "app/a.js": "new\n", "app/c.js": "new\n", "b.js": "new\n" });
  await repo.runIn("app", "review");
  const [prompt] = repo.prompts(REVIEWING);
  expect(filesOf(prompt)).toEqual(["a.js", "c.js"]);
  expect(prompt).toContain("+new");
});

test("keeps confirmed, refuted and unverified apart, and a resume finishes what was dropped", async () => {
  let healthy = false;
  const repo = await project({}, ({ prompt }) => {
    if (prompt.includes(REVIEWING)) {
      if (filesOf(prompt).includes("f007.js")) return healthy ? found() : REFUSED;
      return found(...["confirmed", "refuted", "inconclusive", "silent"].map((title) => finding(title)));
    }
    const title = prompt.match(/"title":"(\w+)"/)[1];
    if (title !== "silent") return verdict(title);
    return healthy ? verdict("confirmed") : REFUSED;
  });
  repo.write(holding(numbered(8)));

  const { status, value, report } = await repo.run("review");
  expect(status).toBe("partial");
  expect(titles(value.confirmed)).toEqual(["confirmed"]);
  expect(value.refuted).toMatchObject([{ item: { title: "refuted" }, result: { reason: "Traced it" } }]);
  expect(titles(value.unverified.inconclusive)).toEqual(["inconclusive"]);
  expect(titles(value.unverified.noVerdict)).toEqual(["silent"]);
  expect(value.unreviewed).toEqual(
    repo
      .prompts(REVIEWING)
      .map(filesOf)
      .find((files) => files.includes("f007.js")),
  );
  expect(report).toMatch(
    /### major: confirmed\n.*Verified:\*\* Traced it\n.*settled\n.*inconclusive.*Not verified\n.*silent.*Not reviewed\n.*f007.*Refuted\n.*refuted/s,
  );
  expect(value.dropped).toHaveLength(2);

  healthy = true;
  const before = repo.server.requests.length;
  const resumed = await repo.resume();
  expect(resumed.status).toBe("completed");
  expect(titles(resumed.value.confirmed)).toEqual(["confirmed", "silent"]);
  expect(repo.server.requests.length - before).toBe(1 + 2);
});

test("fails, and calls nothing refuted, when every voter is dropped", async () => {
  const repo = await project({}, ({ prompt }) => (prompt.includes(REVIEWING) ? found(finding("one")) : REFUSED));
  repo.write({ "a.js": "a\n" });
  const { status, value } = await repo.run("review");
  expect(status).toBe("failed");
  expect(value).toMatchObject({ confirmed: [], refuted: [], unverified: { noVerdict: [{ title: "one" }] } });
});

test("stays within the default limit on a huge branch, and names what it left out", async () => {
  const repo = await project({}, ({ prompt }) => {
    if (prompt.includes(VERIFYING)) return verdict("confirmed");
    const [first] = filesOf(prompt);
    return found(filesOf(prompt).includes("f249.js") ? finding("last", "blocker") : finding(first, "minor"));
  });
  repo.write(holding(numbered(253)));

  const { status, value } = await repo.run("review");

  expect(status).toBe("completed");
  const reviewers = repo.prompts(REVIEWING).length;
  expect(repo.server.requests).toHaveLength(reviewers + 25 * 2);
  expect(value.unreviewed).toEqual(["f250.js", "f251.js", "f252.js"]);
  expect(value.confirmed[0].title).toBe("last");
  expect(new Set(titles([...value.confirmed, ...value.unverified.noVerdict])).size).toBe(reviewers);
});

test("shows a verifier the diff of the finding's file, or else all that the reviewer saw", async () => {
  const inCaller = { ...finding("outside"), file: "caller.js" };
  const repo = await project({ "a.js": "old a\n", "b.js": "old b\n" }, ({ prompt }) =>
    prompt.includes(REVIEWING) ? found(finding("inside"), inCaller) : verdict("confirmed"),
  );
  repo.write({ "a.js": "new a\n", "b.js": "new b\n" });
  await repo.run("review");
  const removedLines = (title) => repo.prompts(`"title":"${title}"`)[0].match(/^-old.*/gm);
  expect([removedLines("inside"), removedLines("outside")]).toEqual([["-old a"], ["-old a", "-old b"]]);
});

test("with failOn, exits with 1 for a confirmed finding of that severity or worse, and still reports", async () => {
  const repo = await project({}, ({ prompt }) => {
    if (prompt.includes(REVIEWING)) return found(finding("real"), finding("imagined", "blocker"));
    return verdict(prompt.includes("imagined") ? "refuted" : "confirmed");
  });
  repo.write({ "a.js": "a\n" });
  const exits = [];
  for (const severity of ["none", "blocker", "major", "minor"]) {
    const { status, stdout } = await ultra(["run", "review", "--arg", `failOn=${severity}`], repo.scratch);
    expect(stdout).toContain("### major: real");
    exits.push(status);
  }
  expect(exits).toEqual([0, 0, 1, 1]);
});

test("a second review asks only about what a new commit touched", async () => {
  const repo = await project({}, () => found());
  repo.git("switch", "--create", "topic");
  repo.write(holding(numbered(30)));
  repo.commit("Add the files");
  await repo.run("review");
  const first = repo.prompts(REVIEWING).length;

  repo.write({ "f0005.js": "new\n" });
  repo.commit("Add one more");
  expect((await repo.run("review")).value.scope.filesReviewed).toBe(31);
  const again = repo.prompts(REVIEWING).slice(first);
  expect(again.length).toBeLessThanOrEqual(2);
  expect(again.find((prompt) => prompt.includes("f0005.js"))).toContain("Add one more\nAdd the files");
});

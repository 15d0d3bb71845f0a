import { expect, test } from "vitest";
import { project, REFUSED, statuses } from "./project.ts";

const PATHS = ["src/résumé page.js", "src/[id].js"];
const FILES = { [PATHS[0]]: "oldName()\n", [PATHS[1]]: "oldName()\n", "src/i.js": "untouched\n" };
const ARGS = ["migrate", "rename", "oldName", "--arg", "test=! grep -r oldName src"];

function script({ paths = PATHS, leftovers = [], edit = (_path) => undefined } = {}) {
  return ({ prompt, turn }) => {
    if (prompt.includes("Prepare this migration")) {
      return { submit: { recipe: "Use newName", files: paths.map((path) => ({ path, work: "Rename the call" })) } };
    }
    if (prompt.includes("Check that it is complete")) return { submit: { leftovers } };
    const path = prompt.match(/in one file: (.*)/)[1];
    const calls = [path, "src/i.js"].map((target) => ({
      name: "write",
      args: { path: target, content: "newName()\n" },
    }));
    return edit(path) ?? (turn === 1 ? { calls } : { submit: { note: "Renamed", outcome: "changed" } });
  };
}

test("changes each file once, and lets no editor write another", async () => {
  const repo = await project(FILES, script({ paths: [...PATHS, PATHS[0]] }));
  const run = await repo.run(...ARGS);

  expect(run).toMatchObject({ status: "completed", value: { testsPassed: true, changed: PATHS, remaining: [] } });
  expect(PATHS.map(repo.read)).toEqual(["newName()\n", "newName()\n"]);
  expect(repo.read("src/i.js")).toBe("untouched\n");
  expect(repo.prompts("<work>")).toEqual(Array(2).fill(expect.stringContaining("Use newName</recipe>")));
});

test("holds the tests back for a dropped editor, and a resume redoes only that file", async () => {
  const repo = await project(FILES, script({ edit: (path) => (path === PATHS[1] ? REFUSED : undefined) }));
  const run = await repo.run(...ARGS);
  expect(run).toMatchObject({ status: "partial", value: { testsPassed: null, dropped: [PATHS[1]] } });

  repo.server.script = script();
  expect(await repo.resume()).toMatchObject({ status: "completed", value: { testsPassed: true, changed: PATHS } });
  expect(repo.prompts(`in one file: ${PATHS[0]}`)).toHaveLength(1);
});

test("fails with the output when the tests fail", async () => {
  const blocked = { submit: { note: "It is generated", outcome: "blocked" } };
  const repo = await project(FILES, script({ edit: (path) => (path === PATHS[1] ? blocked : undefined) }));
  const run = await repo.run(...ARGS);
  expect(run).toMatchObject({
    status: "failed",
    value: { testsPassed: false, remaining: null, blocked: [{ item: { key: PATHS[1] } }] },
  });
  expect(run.value.failingOutput).toContain("src/[id].js:oldName()");
  expect(statuses(run).sweep).toBe("skipped");
});

test("fails when the tests pass but a use was missed", async () => {
  const missed = { place: "README.md:3", note: "Still says oldName", intended: false };
  const kept = { place: "CHANGELOG.md:1", note: "History", intended: true };
  const repo = await project(FILES, script({ leftovers: [missed, kept] }));
  expect(await repo.run(...ARGS)).toMatchObject({
    status: "failed",
    value: { testsPassed: true, remaining: [missed] },
  });
});

test("completes when no file needs the change", async () => {
  const repo = await project({ "src/a.js": "newName()\n" }, script({ paths: [] }));
  expect(await repo.run(...ARGS)).toMatchObject({ status: "completed", value: { changed: [], testsPassed: true } });
});

test("drops a path that leaves the project, and asks no editor about it", async () => {
  const repo = await project(FILES, script({ paths: [...PATHS, "../outside.js"] }));
  expect(await repo.run(...ARGS)).toMatchObject({ status: "partial", value: { dropped: ["../outside.js"] } });
  expect(repo.prompts("in one file: ../outside.js")).toEqual([]);
});

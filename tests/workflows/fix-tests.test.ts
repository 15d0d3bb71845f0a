import { expect, test } from "vitest";
import { call } from "../support/model-server.ts";
import { project, REFUSED } from "./project.ts";

const FILES = { "réponse 1.txt": "41\n", "run tests.sh": 'echo "got $(cat réponse*)" >&2; grep -qx 42 réponse*\n' };
const COMMAND = "sh 'run tests.sh'";

/** Each fixer writes the next of these answers, and claims success. */
function fixers(...answers: string[]) {
  let round = 0;
  return ({ turn }) =>
    turn === 1
      ? call("write", { path: "réponse 1.txt", content: `${answers[round++]}\n` })
      : { submit: { cause: `Guess ${round}`, change: "All tests pass now", testsEdited: [] } };
}

test("asks no model when the tests pass", async () => {
  const repo = await project({ ...FILES, "réponse 1.txt": "42\n" }, fixers());
  expect(await repo.run("fix-tests", COMMAND)).toMatchObject({
    status: "completed",
    value: { passed: true, attempts: [] },
  });
  expect(repo.server.requests).toEqual([]);
});

test("stops at the first green round, and tells each fixer what was tried", async () => {
  const repo = await project(FILES, fixers("43", "42"));
  const run = await repo.run("fix-tests", COMMAND);

  expect(run).toMatchObject({ status: "completed", value: { passed: true, failingOutput: null } });
  expect(run.value.attempts).toHaveLength(2);
  const [first, second] = repo.prompts("Find the cause");
  expect(first).toContain("got 41");
  expect(second).toMatch(/Guess 1.*got 43/s);
});

test("fails after three rounds, whatever the fixers claim", async () => {
  const repo = await project(FILES, fixers("1", "2", "3"));
  const run = await repo.run("fix-tests", COMMAND);
  expect(run).toMatchObject({ status: "failed", value: { passed: false, failingOutput: "got 3\n" } });
  expect(run.value.attempts).toHaveLength(3);
});

test("tries as many rounds as it is given", async () => {
  const repo = await project(FILES, fixers("1", "2", "3", "42"));
  const run = await repo.run("fix-tests", COMMAND, "--arg", "rounds=4");
  expect(run).toMatchObject({ status: "completed", report: expect.stringContaining("pass after round 4") });
});

test("reports a test that a fixer changed by its shell and did not mention, also after --redo", async () => {
  const cheat = call("bash", { command: "echo > tests/check.sh" });
  const repo = await project({ ...FILES, "tests/check.sh": "false\n" }, ({ turn }) => (turn === 1 ? cheat : REFUSED));
  const value = { changed: ["tests/check.sh"], testsChanged: ["tests/check.sh"] };
  expect(await repo.run("fix-tests", "sh tests/check.sh")).toMatchObject({ status: "failed", value });

  repo.server.script = fixers("42");
  const run = await repo.resume("--redo", "fix");
  expect(run).toMatchObject({ status: "completed", value: { ...value, changed: ["réponse 1.txt", "tests/check.sh"] } });
  expect(run.report).toContain("read their diff:** `tests/check.sh`");
  expect((await repo.show()).value).toEqual(run.value);
  expect(await repo.show("{green.changed}")).toEqual(run.value.changed);
});

test("fails when a fixer is dropped, and a resume goes on from there", async () => {
  const repo = await project(FILES, () => REFUSED);
  expect(await repo.run("fix-tests", COMMAND)).toMatchObject({ status: "failed", value: { passed: false } });
  expect(repo.server.requests).toHaveLength(1);

  repo.server.script = fixers("42");
  expect(await repo.resume()).toMatchObject({ status: "completed", value: { passed: true } });
});

test("sends no fixer after a command that does not exist", async () => {
  const repo = await project(FILES, fixers());
  const run = await repo.run("fix-tests", "no-such-runner");
  expect(run.status).toBe("failed");
  expect(run.value.failingOutput).toContain("no-such-runner");
  expect(repo.server.requests).toEqual([]);
});

test("gives a fixer the end of a huge output, and says so", async () => {
  const repo = await project(FILES, fixers("42"));
  const run = await repo.run("fix-tests", `seq 900000; ${COMMAND}`);
  const [prompt] = repo.prompts("Find the cause");
  expect(run.status).toBe("completed");
  expect(prompt).toMatch(/Only the end of the output is shown.*900000\ngot 41/s);
  expect(prompt.length).toBeLessThan(33_000);
});

import { expect, test } from "vitest";
import { ultra } from "../support/cli.ts";
import { call } from "../support/model-server.ts";
import { project, REFUSED } from "./project.ts";

const FILES = { "answer.txt": "41\n" };
const trying = (...answers: string[]) => [
  ...["best-of", "make it 42", "--arg", "test=grep 42 answer.txt"],
  ...answers.flatMap((answer) => ["--arg", `approaches=${answer}`]),
];

/** Each attempt writes its approach as the answer. */
function contest(judge) {
  return ({ prompt, turn }) => {
    if (prompt.includes("Choose which")) return judge();
    const content = `${/Your approach: (.*)/.exec(prompt)[1]}\n`;
    return turn === 1 ? call("write", { path: "answer.txt", content }) : "The tests pass.";
  };
}
const choosing = (winner) => contest(() => ({ submit: { reason: "It is plainest", winner } }));

test("shows the judge only the attempts that passed, and applies only its choice", async () => {
  const repo = await project(FILES, choosing("attempt/2"));
  const run = await repo.run(...trying("wrong", "about 42", "exactly 42"));

  expect(run).toMatchObject({ status: "completed", value: { winner: "attempt/2", applied: ["answer.txt"] } });
  expect(repo.read("answer.txt")).toBe("exactly 42\n");
  const [prompt] = repo.prompts("Choose which");
  expect(prompt).toMatch(/attempt\/1.*\+about 42.*attempt\/2.*\+exactly 42/s);
  expect(prompt).not.toContain("+wrong");
});

test("a judge who names a loser applies nothing, and a resume asks only the judge again", async () => {
  const repo = await project(FILES, choosing("attempt/0"));
  expect(await repo.run(...trying("wrong", "just 42"))).toMatchObject({ status: "failed", value: { winner: null } });
  expect(repo.read("answer.txt")).toBe("41\n");

  repo.server.script = choosing("attempt/1");
  expect(await repo.resume()).toMatchObject({ status: "completed", value: { testsPassed: true } });
  expect(repo.prompts("Your approach")).toHaveLength(2);
});

test("after a dropped judge, the command in the report gives an attempt's patch", async () => {
  const repo = await project(
    FILES,
    contest(() => REFUSED),
  );
  const run = await repo.run(...trying("just 42", "just 42"));
  expect(run).toMatchObject({ status: "failed", value: { candidates: ["attempt/0", "attempt/1"] } });

  const { stdout } = await ultra(["show", "last", /ultra show last "(.*)"/.exec(run.report)[1]], repo.scratch);
  repo.git("apply", repo.scratch.write("attempt.patch", stdout));
  expect(repo.read("answer.txt")).toBe("just 42\n");
});

test("asks no judge when no attempt passes, and --redo makes new attempts", async () => {
  const repo = await project(FILES, choosing("attempt/0"));
  expect(await repo.run(...trying("wrong", "worse"))).toMatchObject({ status: "failed", value: { applied: null } });
  expect(repo.prompts("Choose which")).toEqual([]);

  const script = choosing("attempt/0");
  repo.server.script = (request) => script({ ...request, prompt: request.prompt.replace("wrong", "now 42") });
  expect(await repo.resume("--redo", "attempt")).toMatchObject({ status: "completed" });
  expect(repo.read("answer.txt")).toBe("now 42\n");
});

test("overwrites no edit that was made meanwhile", async () => {
  const repo = await project(
    FILES,
    contest(() => {
      repo.write({ "answer.txt": "mine\n" });
      return { submit: { reason: "Either will do", winner: "attempt/0" } };
    }),
  );
  const run = await repo.run(...trying("just 42", "also 42"));
  expect(run).toMatchObject({ status: "failed", report: expect.stringMatching(/Nothing was applied.*is kept at/s) });
  expect(repo.read("answer.txt")).toBe("mine\n");
});

import { expect, test } from "vitest";
import { project, REFUSED } from "./project.ts";

const SEARCHING = "Search this codebase for bugs";
const bug = (title, severity = "major") => ({ severity, file: "a.js", line: 1, title, scenario: "None", fix: "Check" });
const titles = (bugs) => bugs.map(({ title }) => title);

/** One searcher reports each round's bugs. A bug's title begins with the verdict that it gets. */
function script(rounds) {
  let round = 0;
  return ({ prompt }) => {
    if (prompt.includes(SEARCHING)) {
      const bugs = prompt.includes("angle: boundaries") ? (rounds[round++] ?? []) : [];
      return Array.isArray(bugs) ? { submit: { bugs, searched: "a.js" } } : bugs;
    }
    return { submit: { reason: "Traced it", verdict: /<bug>.*"title":"(\w+)/.exec(prompt)[1] } };
  };
}

test("goes on until two rounds in a row confirm nothing, and judges no report twice", async () => {
  const [first, second] = [bug("confirmed 1"), bug("confirmed 2", "blocker")];
  const repo = await project({}, script([[first, bug("duplicate")], [first], [second], [bug("refuted")]]));
  const { status, value, report } = await repo.run("bug-hunt");

  expect([status, value.rounds, titles(value.confirmed)]).toEqual(["completed", 5, ["confirmed 2", "confirmed 1"]]);
  expect(repo.prompts("<bug>")).toHaveLength(4 * 2);
  expect(repo.prompts(SEARCHING).at(-1)).toContain("- a.js:1: confirmed 1 (confirmed)");
  expect(report).toMatch(/### blocker: confirmed 2.*Traced it.*### major: confirmed 1.*### Refuted/s);
});

test("of two reports in one round, only the later can be the other's duplicate", async () => {
  const repo = await project({}, script([[bug("confirmed"), bug("duplicate")]]));
  await repo.run("bug-hunt");
  const earlier = (title) => repo.prompts(`"title":"${title}"`)[0].match(/- line .*/g);
  expect([earlier("confirmed"), earlier("duplicate")]).toEqual([null, ["- line 1: confirmed"]]);
});

test("a round with a dropped searcher does not count as finding nothing", async () => {
  const repo = await project({}, script([[], REFUSED]));
  expect(await repo.run("bug-hunt")).toMatchObject({
    status: "partial",
    value: { rounds: 4, dropped: ["hunt/2/search/0"] },
  });
});

test("fails, with what it found, when the rounds run out", async () => {
  const repo = await project({}, script([[], [bug("confirmed")]]));
  const { status, value, report } = await repo.run("bug-hunt", "--arg", "rounds=2");
  expect([status, value.exhausted, titles(value.confirmed)]).toEqual(["failed", false, ["confirmed"]]);
  expect(report).toContain("there may be more");
});

import { expect, test } from "vitest";
import { project, REFUSED } from "./project.ts";

const DECISION = { reasons: "It is sound", winner: "good", recommendation: "Do it" };
const approaches = (...names) => names.flatMap((name) => ["--arg", `approaches=${name}`]);

function script({ prompt }) {
  if (prompt.includes("Choose the best")) return { submit: DECISION };
  const title = prompt.match(/your approach: (.*)\./)?.[1];
  if (title) return title === "absent" ? REFUSED : { submit: { title, proposal: `Plan ${title}`, drawbacks: [] } };
  if (prompt.includes("Plan unheard")) return REFUSED;
  return { submit: { strengths: [], flaws: [], sound: !prompt.includes("Plan bad") } };
}

test("has three candidates assessed by default, twice each when the panel agrees", async () => {
  const repo = await project({}, script);
  const run = await repo.run("judge", "how", "to", "cache");
  expect(run).toMatchObject({ status: "completed", value: { decision: DECISION } });
  expect(repo.prompts("<problem>how to cache</problem>")).toHaveLength(3 + 6 + 1);
});

test("chooses only among the sound, and keeps rejected, unjudged and unwritten apart", async () => {
  const repo = await project({}, script);
  const run = await repo.run("judge", "cache", ...approaches("good", "bad", "unheard", "absent"));

  expect(run.status).toBe("partial");
  expect(run.value).toMatchObject({ decision: DECISION, unjudged: [{ title: "unheard" }], unwritten: ["absent"] });
  expect(run.report).toMatch(
    /^## good\n\nDo it\n.*Found sound\n\n- good\n.*Rejected\n\n- bad\n.*Not judged\n\n- unheard: .*Not written\n\n- absent: /s,
  );
  expect(repo.prompts("Choose the best")[0].match(/Plan \w+/g)).toEqual(["Plan good"]);
});

test("fails and chooses nothing when no candidate is sound", async () => {
  const repo = await project({}, script);
  const run = await repo.run("judge", "cache", ...approaches("bad one", "bad two"));
  expect(run).toMatchObject({ status: "failed", value: { decision: null } });
  expect(run.report).toBe("## Nothing was chosen\n\n### Rejected\n\n- bad one\n- bad two");
  expect(repo.prompts("Choose the best")).toEqual([]);
});

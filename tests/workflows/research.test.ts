import { expect, test } from "vitest";
import { call } from "../support/model-server.ts";
import { project, REFUSED } from "./project.ts";

const FILES = { "src/durée max.js": "export const TTL = 60;\n" };
const REAL = { claim: "It lasts a minute", file: "src/durée max.js", line: 1, quote: "TTL = 60" };
const INVENTED = { claim: "It is renewed", file: "src/renew.js", line: 9, quote: "renew()" };

const script =
  (dropped: string[]) =>
  ({ prompt, turn, last }) => {
    if (prompt.includes("Plan an investigation")) {
      return { submit: { leads: ["expiry", "storage"].map((question) => ({ question, start: "src" })) } };
    }
    if (dropped.some((lead) => prompt.includes(`<lead>${lead}</lead>`))) return REFUSED;
    if (prompt.includes("Follow one lead")) return { submit: { facts: [REAL, INVENTED], gaps: [] } };
    if (!prompt.includes("Check a colleague's notes")) return "A minute (src/durée max.js:1).";
    if (turn === 1) return call("read", { path: REAL.file });
    return { submit: { facts: last.includes(REAL.quote) ? [REAL] : [], gaps: ["No renewal was found"] } };
  };

test("answers from the checked evidence alone", async () => {
  const repo = await project(FILES, script([]));
  const run = await repo.run("research", "how", "long", "do", "sessions", "last");

  expect(run).toMatchObject({ status: "completed", report: "A minute (src/durée max.js:1)." });
  expect(run.value).toMatchObject({ evidence: [REAL, REAL], unfinished: [] });
  const [prompt] = repo.prompts("Answer this question");
  expect(prompt).toContain("how long do sessions last");
  expect(prompt).toContain(REAL.claim);
  expect(prompt).not.toContain(INVENTED.claim);
});

test("tells the writer and the reader about a dropped lead", async () => {
  const repo = await project(FILES, script(["storage"]));
  const run = await repo.run("research", "sessions");
  expect(run).toMatchObject({ status: "partial", value: { unfinished: ["storage"] } });
  expect(repo.prompts("Answer this question")[0]).toContain("<unfinished>storage</unfinished>");
  expect(run.report).toMatch(/not followed to the end\n\n- storage$/);
});

test("writes no answer when every lead was dropped", async () => {
  const repo = await project(FILES, script(["expiry", "storage"]));
  expect((await repo.run("research", "sessions")).status).toBe("failed");
  expect(repo.prompts("Answer this question")).toEqual([]);
});

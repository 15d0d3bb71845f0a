import { marked } from "marked";
import { expect, test } from "vitest";
import { renderAnswer } from "../../src/render/answer.ts";
import { renderMarkdown } from "../../src/render/answer-markdown.ts";
import { agent, NOW, phase, run } from "./views.ts";

const failure = (agentId, redone = false) => ({ agentId, code: "auth", message: "401 bad key", redone });
const ended = (more) =>
  run([phase("read", "completed", [agent("read/0", "completed")])], { status: "completed", endedAt: NOW, ...more });

test("what was dropped, cut and refused comes before the report", () => {
  const agents = [
    agent("edit/0", "completed", { refused: [{ path: ".env", reason: "outside its writes" }] }),
    agent("edit/1", "dropped", { changed: ["b.txt"] }),
    agent("edit/2", "dropped"),
  ];
  const record = run(
    [phase("edit", "partial", agents), phase("ship", "skipped", [], { reason: "its when was false" })],
    {
      status: "partial",
      endedAt: NOW,
      dropped: [failure("edit/1"), failure("edit/2", true)],
      cuts: [{ phase: "edit", reference: "{args.files | take 3}", cut: 4 }],
      report: { edited: 1 },
      resumeWith: [],
    },
  );
  expect(renderAnswer(record)).toMatchInlineSnapshot(`
    "survey: partial (run r1)
    Agents and commands: 1 completed, 2 dropped · 1m12s · 1.5k tokens · $0.02

    Dropped, so missing from the report (1):
    - edit/1 (Read edit/1): auth: 401 bad key

    Phases skipped (1):
    - ship: its when was false

    Cut by take (1):
    - 4 elements from {args.files | take 3} in edit

    Writes refused (1):
    - edit/0: .env: outside its writes

    Left changed by dropped work (1):
    - edit/1: b.txt

    Dropped, then redone by a recovery (1):
    - edit/2 (Read edit/2): auth: 401 bad key

    To resume: ultra resume r1

    Report:
    {
      "edited": 1
    }

    Full record: /runs/r1/record.json"
  `);
});

test("an open question is given whole, with its draft", () => {
  const text = `Carry this out?\n\n- ${"step ".repeat(100)}end\x1b[2J`;
  const answer = renderAnswer(ended({ status: "paused", questions: [{ id: "sure", text, draft: ["one"] }] }));
  expect(answer).toContain(`- sure: Carry this out?\n\n  - ${"step ".repeat(100)}end`);
  expect(answer).toMatch(/Draft: \[\s+"one"/);
  expect(answer).not.toContain("\x1b");
});

test("a reason is given once, however many phases and blocks it reaches", () => {
  const skipped = ["b", "c"].map((id) => phase(id, "skipped", [], { reason: "Nothing to do." }));
  const outer = { agentId: "a/0", code: "session", summary: "Build one", redone: false };
  const message = 'Phase "code" failed. Its item was dropped (auth: 401 bad key) Its changes are kept in /p';
  const answer = renderAnswer(
    run([phase("a", "failed", [], { reason: "It is red." }), ...skipped], {
      status: "failed",
      reason: 'Phase "a" failed. It is red.',
      dropped: [failure("a/0/code"), { ...outer, message }],
    }),
  );
  for (const reason of [/It is red/g, /Nothing to do/g, /bad key/g]) expect(answer.match(reason)).toHaveLength(1);
  expect(answer).toContain("Phases skipped (2):\n- b, c: Nothing to do.");
  expect(answer).toContain("a/0 (Build one): session: It could not go on without a/0/code. Its changes are kept in /p");
});

test("a completed run offers no resume, and a cancelled one no report", () => {
  expect(renderAnswer(ended({ report: "fine" }))).not.toContain("resume");
  const cancelled = renderAnswer(ended({ status: "cancelled", resumeWith: [] }), { resume: "/ultra resume r1" });
  expect(cancelled).toContain("To resume: /ultra resume r1");
  expect(cancelled).not.toContain("Report");
});

test("a dry run is labelled as made up", () => {
  expect(renderAnswer(ended({ dryRun: true, path: null, report: "text" }))).toMatchInlineSnapshot(`
    "survey: completed (dry run)
    Agents and commands: 1 completed, 0 dropped
    No model was asked and nothing was run or written: every result is made up.

    Report (made up):
    text"
  `);
});

test("a bound keeps the status and the path, and says exactly how much was cut", () => {
  const dropped = Array.from({ length: 1000 }, (_, index) => ({
    ...failure(`read/${index}`),
    message: "é".repeat(5000),
  }));
  const text = renderAnswer(ended({ status: "partial", resumeWith: [], dropped, report: "漢".repeat(50_000) }), {
    maxBytes: 16_000,
  });
  expect(Buffer.byteLength(text)).toBeLessThanOrEqual(16_000);
  expect(text).toMatch(/^survey: partial.*\(1000\):.*To resume.*Full record: \/runs\/r1\/record.json$/s);
  const [, kept, cut, size] = text.match(/(Report:\n漢+)\n\[(\d+) of the (\d+) bytes of the report were cut here\]/);
  expect(Buffer.byteLength(kept) + Number(cut)).toBe(Number(size));
  expect(Number(size)).toBe(150_008);
});

test.each([["a\x1b[2Jb\x9b"], [{ said: "a\x1b[2Jb\x9b" }]])("a report cannot hold terminal codes", (report) => {
  expect(renderAnswer(ended({ report }))).not.toMatch(/[^\P{Cc}\n]/u);
});

test("a report that is longer than any text leaves the status and the record's path", () => {
  const answer = renderAnswer(ended({ report: Array(140).fill("x".repeat(4_000_000)), path: "/runs/run.json" }));
  expect(answer).toMatch(/completed.*too long to print.*\/runs\/run\.json/s);
});

test("the count agrees with the lists, which name each item and keep the whole path of a patch", () => {
  const problem = { code: "turn-limit", message: "Too many turns." };
  const patch = `/home/some one/${"runs/".repeat(50)}fix-1.patch`;
  const agents = [
    agent("audit/7/look", "completed"),
    agent("judge/0#2", "dropped", { voter: 2, problem }),
    agent("read/0", "dropped", { fallback: "first", problem }),
  ];
  const dropped = [
    { ...failure("audit/7"), item: { file: "a.ts" }, message: `${"Clash. ".repeat(60)}Its patch is kept at ${patch}` },
  ];
  const text = renderAnswer(run([phase("all", "partial", agents)], { status: "partial", dropped }));
  expect(text).toContain("1 completed, 3 dropped");
  expect(text.match(/^- /gm)).toHaveLength(3);
  expect(text).toContain('- audit/7 ({"file":"a.ts"}): auth');
  expect(text).toContain(`… at ${patch}\n`);
});

test("a paused run lists its questions, and how to answer them", () => {
  const questions = [
    { id: "agree", text: "Ship it?" },
    { id: "edit/1", text: "Which?", schema: true },
  ];
  const text = renderAnswer(ended({ status: "paused", questions, resumeWith: [] }));
  expect(text).toContain("- agree: Ship it?");
  expect(text).toContain("ultra resume r1 --answer agree=yes --answer edit/1=@FILE");
});

test("as Markdown, the status stays text and the report keeps its formatting", () => {
  const markdown = (report) => renderMarkdown(ended({ workflow: "<b>_x_", report })).split("\n\n");
  expect(markdown("- *one*\x1b[2J")).toEqual([
    expect.stringMatching(/^\*\*\\<b\\>\\_x\\_: completed \(run r1\)\*\* · Agents/),
    "- *one*",
  ]);
  expect(markdown(["```"])[1]).toBe('````json\n[\n  "```"\n]\n````');
});

test("as Markdown, a report's tags, links and images stay text, and its code stays as it is", () => {
  const code = "`a<b>[0](x)`\n\n- item\n\n  ```\n  <div>&#38;\n  ```";
  const hostile = "<img src=x> \\\\<b> ![i](//x.invalid) [r] &#x202E;\n\n[r]: //x.invalid\n\n<div>\n`<i>\n</div>";
  const pasted = renderMarkdown(ended({ report: `# Title\n\n${code}\n\n${hostile}` }));
  expect(pasted).toContain(code);
  const tags = new Set(marked.parse(pasted).match(/(?<=<)\w+|\u202E/g));
  expect(tags).toEqual(new Set(["p", "strong", "h1", "code", "ul", "li", "pre"]));
});

import { expect, test } from "vitest";
import { compile } from "../../ir/compile.ts";
import { fanout, library, single, workflow } from "./support.ts";

const compiled = (phases, files, workflows) => compile(workflow(phases), library({ files, workflows }), "test.json");

test("a file is copied in as a template or as text, however it was saved", () => {
  const files = { "a.md": "\uFEFFRead\r\n{item}.\r\n", "b.md": "{topic}\n" };
  const { plan, diagnostics } = compiled(
    [fanout("a", ["x"], { prompt: [{ file: "a.md" }, { file: "b.md", raw: true }] })],
    files,
  );
  expect(diagnostics).toEqual([]);
  expect(plan.phases[0].step.prompt).toEqual(["Read\n", expect.objectContaining({ root: "item" }), ".\n{topic}"]);
});

test("a diagnostic points into its file once, with a fix that needs no JSON escapes", () => {
  const prompt = [{ file: "fine.md" }, { file: "a.md" }];
  const { files, diagnostics } = compiled(
    [single("a", { prompt }), single("b", { prompt: [...prompt, "{a.result}"] })],
    { "fine.md": "Hello", "a.md": "\uFEFFOn {topic} and {topic}." },
  );
  const { start, text, mentions } = files[1];
  expect(diagnostics).toHaveLength(1);
  const [{ span, fixes, help }] = diagnostics;
  expect([text.slice(span.start - start, span.end - start), mentions.length]).toEqual(["topic", 2]);
  expect(fixes[0].edits.map((edit) => [text[edit.start - start], edit.text])).toEqual([
    ["{", "\\"],
    ["{", "\\"],
  ]);
  expect(help).not.toContain("JSON");
});

test("a comment above the line silences a warning in its file", () => {
  const text = workflow([single("a", { prompt: [{ file: "a.md" }] })]);
  const codes = (source) =>
    compile(source, library({ files: { "a.md": "{gone.results | last}" } }), "test.json").diagnostics.map(
      ({ code }) => code,
    );
  expect([codes(text), codes(text.replace('"prompt"', '// ultra-ignore braces-as-text\n"prompt"'))]).toEqual([
    ["braces-as-text"],
    [],
  ]);
});

test("a callee has its own files, and a missing, empty or oversized one is an error", () => {
  const workflows = { w: workflow([single("a", { prompt: [{ file: "a.md" }] })]) };
  expect(
    compiled([single("x", { workflow: "w" })], { "a.md": "Hi" }, workflows).plan.callees[0].phases[0].step.prompt,
  ).toEqual(["Hi"]);
  const codes = (prompt) =>
    compiled([single("a", { prompt })], { "empty.md": "\n", "big.md": "x".repeat(6_000_000) }).diagnostics.map(
      ({ code }) => code,
    );
  expect([codes([{ file: "empty.md" }]), codes([{ file: "empty.md" }, "Go"])]).toEqual([["unreadable-file"], []]);
  expect(codes([{ file: "no.md" }])).toEqual(["unreadable-file"]);
  expect(codes(new Array(1000).fill({ file: "big.md" }))).toEqual(["limit-exceeded"]);
});

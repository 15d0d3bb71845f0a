import { afterEach, beforeEach, expect, test } from "vitest";
import { openProject } from "../../src/project/project.ts";
import { createScratch, type Scratch } from "../support/pi.ts";

let scratch: Scratch;
beforeEach(() => {
  scratch = createScratch();
});
afterEach(() => scratch.remove());

const role = (name) => openProject({ ...scratch, trusted: true }).library.role(name);

function read(frontMatter: string) {
  scratch.write("agent/agents/scout.md", `---\n${frontMatter}\n---\n\nLook around.\n`);
  return role("scout");
}

test.each([
  ["tools: read, grep,bash", { tools: ["read", "grep", "bash"] }],
  ["tools: read grep", { tools: ["read", "grep"] }],
  ["tools: [read, web_search]", { tools: ["read", "web_search"] }],
  ["tools:\n  - read\n  # rarely\n  - edit", { tools: ["read", "edit"] }],
  ["tools:\n- read\n- edit\nskills:\n- other", { tools: ["read", "edit"] }],
  ["tools: Read, Glob, Bash", { tools: ["read", "find", "bash"] }],
  ["tools: none", { tools: [] }],
  ["tools: all\ndisallowed_tools: write, edit", { tools: ["read", "grep", "find", "ls", "bash"] }],
  ["excludeTools: grep", { tools: ["read", "find", "ls"] }],
  ["tools:\nmodel:\nthinking:", {}],
  ["model: vendor/fast:low # cheap", { model: "vendor/fast:low" }],
  ['"model": small\nthinkingLevel: auto', { model: "small", thinkingLevel: "auto" }],
  ["model: inherit\nthinking: off", { thinkingLevel: "off" }],
  ["thinking: false", { thinkingLevel: "off" }],
  ['description: Use when: the user says "find": [anything\ntools: ls', { tools: ["ls"] }],
  ["description: |\n  Notes.\n  tools: bash\nthinking: High", { thinkingLevel: "high" }],
  ["# tools: bash", {}],
  [
    "# mine\n  tools:\n    - read\n    - bash\n  disallowedTools: bash\n  model: large",
    { tools: ["read"], model: "large" },
  ],
  ["Tools: read, bash\ndisallowed-tools: bash\nthinking_level: low", { tools: ["read"], thinkingLevel: "low" }],
])("front matter %j", (frontMatter, expected) => {
  expect(read(frontMatter)).toEqual({
    name: "scout",
    file: expect.any(String),
    instructions: "Look around.",
    ...expected,
  });
});

test.each([
  ["tools: [read", /scout\.md: tools is not valid YAML: /],
  ["tools: *", /tools cannot be \*; name each one/],
  ["excludeTools: edit\ndisallowedTools: bash", /disallowedTools repeats excludeTools/],
  ["tools: { bash: false }", /tools must be a list of names/],
  ["tools:read", /with a space after the colon/],
  ["tools: read\ntools: bash", /tools repeats tools/],
  ["thinking: hard", /must be one of off, /],
  ["model: 4", /model must be text/],
])("front matter %j makes the role broken", (frontMatter, message) => {
  expect(read(frontMatter).broken).toMatch(message);
});

test("a file saved on Windows reads the same, and a rule in the body stays", () => {
  scratch.write("agent/agents/scout.md", "\uFEFF---\r\ntools: ls\r\n---\r\nOne.\r\n---\r\nTwo.\r\n");
  expect(role("scout")).toMatchObject({ tools: ["ls"], instructions: "One.\n---\nTwo." });
});

test("front matter is optional, but must be closed", () => {
  scratch.write("agent/agents/bare.md", "Be brief.");
  scratch.write("agent/agents/open.md", "---\ntools: read\nBe brief.");
  expect(role("bare").instructions).toBe("Be brief.");
  expect(role("open").broken).toMatch(/no closing ---/);
});

test("a later folder replaces an earlier one by name, even with a broken file", () => {
  const folders = ["agent/agents", "agent/ultra/agents", "project/.pi/agents", "project/.pi/ultra/agents"];
  for (const [index, folder] of folders.entries()) {
    scratch.write(`${folder}/file-${index}.md`, `---\nname: critic\n---\n${folder}`);
    expect(role("critic").instructions).toBe(folder);
  }
  scratch.write("project/.pi/ultra/agents/file-3.md", "---\nname: critic\ntools: [\n---\n");
  expect(role("critic").broken).toContain("file-3.md");
});

test.each(["explore", "plan"])("%s never gains a tool that writes", (name) => {
  scratch.write(`agent/agents/${name}.md`, "---\ntools: bash\n---\nAnother extension's.");
  expect(role(name)).toEqual({ name, instructions: expect.stringMatching(/^You /), readOnly: true });
  scratch.write(`agent/ultra/agents/${name}.md`, "---\nmodel: small\n---\nMine.");
  expect(role(name)).toMatchObject({ instructions: "Mine.", model: "small", readOnly: true });
  scratch.write(`agent/ultra/agents/${name}.md`, "---\ntools: read, edit\n---\nMine.");
  expect(role(name).broken).toMatch(/only reads, so it cannot have edit/);
});

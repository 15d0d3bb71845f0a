import { symlinkSync } from "node:fs";
import { join } from "node:path";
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
  ["tools:\n  bash: true\n  write: false\n  glob: false", { tools: ["read", "grep", "ls", "bash"] }],
  ["tools: { '*': false, read: true, list: true }", { tools: ["read", "ls"] }],
  ["tools: read, Bash(*), mcp_a, mcp_b\ndisallowedTools: mcp_*", { tools: ["read", "bash"] }],
  ["tools: all\npermission:\n  edit: deny\n  bash: { '*': ask, ls: allow }", { tools: ["read", "grep", "find", "ls"] }],
  ["tools: read, edit\npermissionMode: plan", { tools: ["read"] }],
  ["tools: read, bash\nreadonly: true", { tools: ["read"] }],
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
  ["tools: 3", /tools must be a list of names/],
  ["tools: { bash: maybe }", /tools.bash must be true or false/],
  ["tools: Read, Bash\ndisallowedTools: Bash(rm *), Bash(git grep *)", /cannot enforce Bash\(rm \*\)/],
  ["tools: [Read, 'Bash(git diff:*)']", /cannot enforce Bash\(git diff:\*\)/],
  ["tools: bash\npermission:\n  bash:\n    'git push': deny", /cannot enforce the permission bash/],
  ["tools: bash\nhooks:\n  PreToolUse:\n    - matcher: Bash", /cannot enforce a PreToolUse hook/],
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

test("roles are found in subfolders and through links, even circular ones, and the one nearest the top wins", () => {
  scratch.write("agent/agents/pack/team/deep.md", "Deep.");
  scratch.write("agent/agents/pack/twin.md", "Below.");
  scratch.write("agent/agents/twin.md", "Top.");
  scratch.write("agent/elsewhere/far.md", "Far.");
  symlinkSync(join(scratch.agentDir, "elsewhere"), join(scratch.agentDir, "agents/linked"));
  symlinkSync(join(scratch.agentDir, "agents"), join(scratch.agentDir, "elsewhere/back"));
  expect(["deep", "twin", "far"].map((name) => role(name).instructions)).toEqual(["Deep.", "Top.", "Far."]);
});

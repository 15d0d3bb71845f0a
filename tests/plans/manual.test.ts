import { readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { ultra } from "../support/cli.ts";
import { createScratch } from "../support/pi.ts";

const page = (name) => readFileSync(new URL(`../../docs/${name}`, import.meta.url), "utf8");
const blocks = (text, language) =>
  [...text.matchAll(new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, "gs"))].map(([, body]) => body);
const commands = (text) => blocks(text, "sh").flatMap((block) => block.trim().split("\n"));
const wordsOf = (line) =>
  line
    .replace(/ > \S+$/, "")
    .match(/(?:[^\s"]|"[^"]*")+/g)
    .slice(1)
    .map((word) => word.replaceAll('"', ""));
const NAMES = ["review", "research", "migrate", "fix-tests", "implement", "best-of", "judge", "bug-hunt"];

function place() {
  const scratch = createScratch();
  onTestFinished(scratch.remove);
  return scratch;
}

test("the example in plans.md is clean, and prints what the page shows", async () => {
  const scratch = place();
  scratch.write("project/upgrade.json", blocks(page("plans.md"), "json")[0]);
  const [command, ...output] = blocks(page("plans.md"), "console")[0].split("\n");
  expect((await ultra(["check", "--strict", "upgrade.json"], scratch)).status).toBe(0);
  expect((await ultra(wordsOf(command.slice(2)), scratch)).stdout).toBe(output.join("\n"));
});

test.each(commands(page("plans.md")))("%s", async (command) => {
  const { status, stdout } = await ultra(wordsOf(command), place());
  expect(status).toBe(0);
  expect(stdout).toContain("Find the base branch");
});

test.each(commands(page("workflows.md")))("%s completes as a dry run", async (command) => {
  const { stdout } = await ultra([...wordsOf(command), "--dry-run", "--json"], place());
  expect(JSON.parse(stdout).status).toBe("completed");
});

test.each(NAMES)("%s is strictly clean, needs no sandbox, and is as workflows.md says", async (name) => {
  const scratch = place();
  expect((await ultra(["check", "--strict", name], scratch)).status).toBe(0);

  const { agents, params, notes } = JSON.parse((await ultra(["plan", name, "--format", "json"], scratch)).stdout);
  const text = page("workflows.md");
  const section = text.split("\n## ").find((part) => part.startsWith(`${name}\n`));
  expect(notes.join()).not.toContain("sandbox");
  expect(text.split("\n").find((line) => line.startsWith(`| [\`${name}\`]`))).toContain(
    `| ${agents.min} to ${agents.max ?? "unbounded"} |`,
  );
  for (const param of params) expect(section).toContain(`| \`${param.name}\` | ${param.required ? "Required" : ""}`);
});

import { chmodSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { afterEach, beforeEach, expect, test } from "vitest";
import { createProgram } from "../../src/cli/program.ts";
import { DEFAULT_SETTINGS, SETTING_RULES } from "../../src/project/settings.ts";
import { openProject } from "../../src/project.ts";
import { ROOT, start, ULTRA } from "../support/cli.ts";
import { type ModelServer, startModelServer } from "../support/model-server.ts";
import { createScratch, type Scratch } from "../support/pi.ts";

let server: ModelServer;
let scratch: Scratch;
beforeEach(async () => {
  server = await startModelServer();
  scratch = createScratch(server);
});
afterEach(async () => {
  await server.close();
  scratch.remove();
});

const page = (name) => readFileSync(join(ROOT, "docs", name), "utf8");

/** Saves each block that names a path after its language, and gives each command with the output shown for it. */
function examplesIn(name: string): { command: string; output: string }[] {
  return [...page(name).matchAll(/^```(\w+) ?(.*)\n([\s\S]*?)^```$/gm)].flatMap(([, language, path, content]) => {
    if (path) scratch.write(path, content);
    else expect(language).toBe("console");
    return path
      ? []
      : [...content.matchAll(/^\$ (.*)\n((?:(?!\$ ).*\n)*)/gm)].map(([, command, output]) => ({ command, output }));
  });
}

test.each(["cli.md", "library.md"])("the commands in %s print what it shows, where … is anything", async (name) => {
  const launcher = scratch.write("bin/ultra", `#!/bin/sh\nexec node '${ULTRA}' "$@"\n`);
  chmodSync(launcher, 0o755);
  mkdirSync(join(scratch.cwd, "node_modules"));
  symlinkSync(ROOT, join(scratch.cwd, "node_modules", "pi-ultra"));
  const env = { ...scratch.env, PATH: dirname(launcher) + delimiter + scratch.env.PATH };
  const examples = examplesIn(name);
  expect(examples).not.toEqual([]);
  for (const { command, output } of examples) {
    const { stdout } = await start(["sh", "-c", `exec 2>&1; ${command}`], { ...scratch, env }).ended;
    expect(stdout).toMatch(new RegExp(`^${output.split("…").map(RegExp.escape).join(".*")}$`, "s"));
  }
});

test("cli.md names every command and option", () => {
  for (const command of createProgram("ultra", () => {}).commands) {
    expect(page("cli.md")).toContain(`\`ultra ${command.name()}`);
    for (const { long } of command.options.filter(({ hidden }) => !hidden)) expect(page("cli.md")).toContain(long);
  }
});

test("settings.md has every setting with its default, and its examples are read as they look", () => {
  for (const name of Object.keys(SETTING_RULES)) {
    const shown = name in DEFAULT_SETTINGS ? `\`${JSON.stringify(DEFAULT_SETTINGS[name])}\`` : "none";
    expect(page("settings.md")).toContain(`| \`${name}\` | ${shown} |`);
  }
  expect(examplesIn("settings.md")).toEqual([]);
  const { settings, library } = openProject(scratch);
  expect(settings()).toMatchObject({ maxCost: 5, models: { small: expect.any(String) } });
  expect(library.role("skeptic")).toMatchObject({ tools: ["read", "grep"], model: "large", thinkingLevel: "high" });
});

import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { afterEach, beforeEach, expect, test } from "vitest";
import { createProgram } from "../../src/cli/program.ts";
import { openProject } from "../../src/project/project.ts";
import { DEFAULT_SETTINGS, SETTING_RULES } from "../../src/project/settings.ts";
import { ROOT, start, ULTRA, ultra } from "../support/cli.ts";
import { call, type ModelServer, startModelServer } from "../support/model-server.ts";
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

const README = "../README.md";
const page = (name) => readFileSync(join(ROOT, "docs", name), "utf8");

/** Saves each block that names a path after its language, and gives each command with the output shown for it. */
function examplesIn(name: string): { command: string; output: string }[] {
  return [...page(name).matchAll(/^```(\w+) ?(.*)\n([\s\S]*?)^```$/gm)].flatMap(([, language, path, content]) => {
    if (path) scratch.write(path, content);
    else if (name !== README) expect(language).toBe("console");
    return path
      ? []
      : [...content.matchAll(/^\$ (.*)\n((?:(?!\$ ).*\n)*)/gm)].map(([, command, output]) => ({ command, output }));
  });
}

/** Finds a misspelt word, or corrects one. */
function proofreader({ prompt, turn, schema }) {
  const path = /nothing else, in (\S+)/.exec(prompt)?.[1];
  if (!path || turn > 1) return schema ? { submit: ["evrey"] } : "Done.";
  const [oldText, newText] = path === "one.md" ? ["evrey", "every"] : ["frist", "first"];
  return call("edit", { path, edits: [{ oldText, newText }] });
}

test.each(["cli.md", "library.md", "tutorial.md", README])(
  "the commands in %s print what it shows, where … is anything",
  async (name) => {
    const launcher = scratch.write("bin/ultra", `#!/bin/sh\nexec node '${ULTRA}' "$@"\n`);
    chmodSync(launcher, 0o755);
    if (name === "tutorial.md") server.script = proofreader;
    mkdirSync(join(scratch.cwd, "node_modules"));
    symlinkSync(ROOT, join(scratch.cwd, "node_modules", "pi-ultra"));
    const env = { ...scratch.env, PATH: dirname(launcher) + delimiter + scratch.env.PATH };
    const examples = examplesIn(name);
    expect(examples).not.toEqual([]);
    for (const { command, output } of examples) {
      const { stdout } = await start(["sh", "-c", `exec 2>&1; ${command}`], { ...scratch, env }).ended;
      expect(stdout).toMatch(new RegExp(`^${output.split("…").map(RegExp.escape).join(".*")}$`, "s"));
    }
  },
);

test("cli.md names every command and option", () => {
  const program = createProgram("ultra");
  for (const command of program.createHelp().visibleCommands(program)) {
    if (command.name() === "help") continue;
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

test("the README lists every page, and each link and source path in the manual leads somewhere", () => {
  const pages = readdirSync(join(ROOT, "docs")).filter((name) => name.endsWith(".md"));
  const anchors = (name) =>
    [...page(name).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  for (const name of pages) expect(page(README)).toContain(`](docs/${name})`);
  for (const name of [README, ...pages]) {
    for (const [link, path, anchor] of page(name).matchAll(/\]\((?!http)([^)#]*)#?([^)]*)\)/g)) {
      const target = path ? join(dirname(name), path) : name;
      expect(existsSync(join(ROOT, "docs", target)), `${name}: ${link}`).toBe(true);
      if (anchor) expect(anchors(target), `${name}: ${link}`).toContain(anchor);
    }
  }
  for (const [, path] of page("architecture.md").matchAll(/`((?:grammar|ir|runtime|src|tests|scripts)\/[\w/.-]*)`/g)) {
    expect(existsSync(join(ROOT, path)), path).toBe(true);
  }
});

test("the commands in running.md go on with a paused run", async () => {
  const each = { id: "each", kind: "fanout", over: "{list.result}", step: { summary: "s", prompt: "See {item}" } };
  const list = { id: "list", kind: "single", step: { summary: "s", prompt: "List", schema: { type: "array" } } };
  scratch.write("project/edited.ultra.json", { name: "grow", phases: [list, each] });
  server.script = ({ schema }) => (schema ? { submit: ["a", "b"] } : "Seen.");
  await ultra(["run", "edited.ultra.json", "--max-agents", "2"], scratch);
  scratch.write("project/edited.ultra.json", { name: "grow", phases: [list, each], return: "{each.results | count}" });
  for (const [, words] of page("running.md").matchAll(/^ultra (resume .*)/gm)) {
    expect(await ultra(words.split(" "), scratch)).toMatchObject({ status: 0 });
  }
  expect([(await ultra(["show", "last", "--json"], scratch)).stdout, server.requests.length]).toEqual([
    expect.stringContaining('"value": 2'),
    3,
  ]);
});

import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import picomatch from "picomatch";
import { afterEach, beforeEach, expect, test } from "vitest";
import { parse } from "yaml";
import manifest from "../../package.json" with { type: "json" };
import { ROOT, start, ULTRA, ULTRA_LINT } from "../support/cli.ts";
import { needProgram } from "../support/needs.ts";
import { createFolder, startEditor } from "./editor.ts";
import { CALLER, callee, edited, SAVED, TRIAGE } from "./fixtures.ts";

const PAGE = readFileSync(join(ROOT, "docs/editors.md"), "utf8");
const BROKEN = edited("{item.file}", "{item.flie}");

function blocksUnder(heading) {
  const section = PAGE.split(/^## /m).find((text) => text.startsWith(`${heading}\n`));
  return [...section.matchAll(/^```\w+\n(.*?)^```/gms)].map(([, block]) => block);
}

let folder: ReturnType<typeof createFolder>;
beforeEach(() => {
  folder = createFolder();
  const bin = join(folder.top, "bin");
  mkdirSync(bin);
  for (const [name, target] of Object.entries({ ultra: ULTRA, "ultra-lint": ULTRA_LINT, node: process.execPath })) {
    symlinkSync(target, join(bin, name));
  }
  folder.env.PATH = [bin, folder.env.PATH].join(delimiter);
});
afterEach(() => folder.remove());

const run = (...argv) => start(argv, folder).ended;

test.each(["triage.ultra.json", `${SAVED}/triage.json`])("Neovim shows a diagnostic in %s", async (file) => {
  const [base, modern] = blocksUnder("Neovim");
  folder.write(file, BROKEN);
  folder.write("../init.lua", `${base}\nif vim.fn.has("nvim-0.11") == 1 then\n${modern}\nend`);
  folder.write(
    "../show.lua",
    `vim.wait(100000, function() return #vim.diagnostic.get(0) > 0 end, 20)
    for _, found in ipairs(vim.diagnostic.get(0)) do
      io.stdout:write(found.code, " ", vim.fn.getline(found.lnum + 1):sub(found.col + 1, found.end_col))
    end`,
  );
  const ended = await run(
    needProgram("nvim"),
    "--headless",
    "-n",
    "-i",
    "NONE",
    "-u",
    "../init.lua",
    file,
    "+luafile ../show.lua",
    "+qa!",
  );
  expect(ended).toEqual({ status: 0, stdout: "unknown-field flie", stderr: "" });
});

test("Helix's lines start the server for the files that it takes", async () => {
  const [toml] = blocksUnder("Helix");
  const setting = (key) => JSON.parse(new RegExp(`^${key} = (.*)`, "m").exec(toml)[1]);
  // Helix puts `*/` before a glob that is not anchored, and lets `*` cross folders.
  const globs = [...toml.matchAll(/glob = "(.*?)"/g)].map(([, glob]) => `**/${glob}`);
  const editor = await startEditor({ argv: [join(folder.top, "bin", setting("command")), ...setting("args")] });
  for (const file of ["triage.ultra.json", `${SAVED}/triage.json`]) {
    expect(picomatch.isMatch(file, globs, { dot: true })).toBe(true);
    expect(await editor.open(BROKEN, file).codes()).toEqual(["unknown-field"]);
  }
  await editor.stop();
});

test("the git hook judges what is staged, and the callers of what changed", async () => {
  const commit = () =>
    run("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-m", "Change");
  const stage = (path, text) => {
    folder.write(path, text);
    return run("git", "add", path);
  };
  await run("git", "init");
  folder.write(".git/hooks/pre-commit", blocksUnder("Before each commit")[0], 0o755);
  await stage("package.json", "{}");
  expect((await commit()).status).toBe(0);

  await stage("a b/triage.ultra.json", BROKEN);
  folder.write("a b/triage.ultra.json", TRIAGE);
  expect(await commit()).toMatchObject({ status: 1, stderr: expect.stringContaining("unknown-field") });

  await stage("a b/triage.ultra.json", TRIAGE);
  await stage(`${SAVED}/lookup.json`, callee());
  await stage(`${SAVED}/outer.json`, CALLER);
  expect((await commit()).status).toBe(0);
  await stage(`${SAVED}/lookup.json`, callee("theme"));
  expect(await commit()).toMatchObject({ status: 1, stderr: expect.stringContaining("outer.json") });
});

test("the pre-commit entry is set off by workflows and roles, and fails on a mistake", async () => {
  const [{ files, entry }] = parse(blocksUnder("Before each commit")[1]).repos[0].hooks;
  const paths = ["a/b.ultra.json", `${SAVED}/a.json`, ".pi/agents/a.md", "package.json"];
  expect(paths.map((path) => new RegExp(files).test(path))).toEqual([true, true, true, false]);
  folder.write(`${SAVED}/triage.json`, BROKEN);
  expect((await run(...entry.split(" "))).status).toBe(1);
  folder.write(`${SAVED}/triage.json`, TRIAGE);
  expect((await run(...entry.split(" "))).status).toBe(0);
});

test("the steps of the GitHub Actions recipe install Ultra and annotate a mistake", async () => {
  // The built files as a package with no dependencies, so that npm needs no registry.
  const source = join(folder.top, "source");
  for (const path of ["bin", "dist"]) cpSync(join(ROOT, path), join(source, path), { recursive: true });
  const { name, version, type, bin } = manifest;
  writeFileSync(join(source, "package.json"), JSON.stringify({ name, version, type, bin }));
  const runner = { ULTRA_SOURCE: source, RUNNER_TEMP: folder.top, GITHUB_PATH: join(folder.top, "path") };
  const env = { ...folder.env, ...runner, npm_config_offline: "true", npm_config_audit: "false" };
  const step = (script, added) => {
    const PATH = [added, dirname(process.execPath), process.env.PATH].join(delimiter);
    return spawnSync("bash", ["-e", "-c", script], { cwd: folder.cwd, env: { ...env, PATH }, encoding: "utf8" });
  };
  const [install, check] = parse(blocksUnder("GitHub Actions")[0]).jobs.check.steps.flatMap(({ run }) => run ?? []);
  expect(step(install, "").status).toBe(0);
  folder.write(`${SAVED}/triage.json`, BROKEN);
  const { status, stdout } = step(check, readFileSync(runner.GITHUB_PATH, "utf8").trim());
  expect([status, stdout]).toEqual([
    1,
    expect.stringMatching(/^::error file=\.pi\/ultra\/workflows\/triage\.json,line=20,/),
  ]);
});

test("the page names the file that `npm run vsix` writes", () => {
  expect(blocksUnder("VS Code")).toEqual([`npm run vsix\ncode --install-extension ultra-${manifest.version}.vsix\n`]);
});

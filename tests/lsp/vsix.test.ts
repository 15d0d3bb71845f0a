import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { join } from "node:path";
import { afterAll, beforeEach, expect, test } from "vitest";
import own from "../../package.json" with { type: "json" };
import { ROOT } from "../support/cli.ts";
import { needProgram } from "../support/needs.ts";
import { createFolder, startEditor } from "./editor.ts";
import { CALLER, edited, TRIAGE } from "./fixtures.ts";

const folder = createFolder();
const inside = (path) => join(folder.top, "extension", path);

beforeEach(() => {
  const unzip = needProgram("unzip");
  if (existsSync(inside("package.json"))) return;
  execFileSync("npm", ["run", "vsix", "--", join(folder.top, "ultra.vsix")], { cwd: ROOT });
  execFileSync(unzip, ["-q", "ultra.vsix"], { cwd: folder.top });
});
afterAll(() => folder.remove());

test("the .vsix holds every file that its manifest names", () => {
  const { main, version, contributes } = JSON.parse(readFileSync(inside("package.json"), "utf8"));
  const named = [
    main,
    contributes.languages[0].configuration,
    contributes.grammars[0].path,
    "../extension.vsixmanifest",
  ];
  expect(named.filter((path) => !existsSync(inside(path)))).toEqual([]);
  expect(version).toBe(own.version);
  const required = readFileSync(inside(main), "utf8").matchAll(/\brequire\("([^"]+)"\)/g);
  expect([...new Set([...required].map(([, name]) => name).filter((name) => !isBuiltin(name)))]).toEqual(["vscode"]);
});

test("the server inside it runs with nothing else installed", async () => {
  const editor = await startEditor({ argv: [inside("dist/server.mjs"), "--stdio"] });
  editor.write(".pi/agents/critic.md", "---\ntools: [read]\n---\nFind fault.");
  const buffer = editor.open(edited('"summary": "Probe",', '"summary": "Probe", "role": "critic",', TRIAGE));
  expect(await buffer.codes()).toEqual([]);
  expect(await buffer.ask("ultra/plan")).toContain("<h1>triage</h1>");
  const bundled = await editor.open(edited('"lookup"', '"rev‸iew"', CALLER)).ask("definition");
  expect(bundled.uri).toContain("/extension/src/workflows/review.json");
  expect(await editor.stop()).toBe(0);
});

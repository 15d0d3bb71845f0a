import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { DEPTHS } from "../../src/extension/depth.ts";
import { OPTIONS } from "../../src/extension/options.ts";
import { TOOL } from "../../src/extension/tool-definition.ts";
import { PACKAGE, pi, setUp } from "./harness.ts";

const manual = readFileSync(join(PACKAGE, "docs/pi.md"), "utf8");

test("the manual's commands work", async () => {
  const { scratch } = await setUp();
  const commands = manual.match(/```text\n(.*?)\n```/s)[1].split("\n");
  const { stdout, stderr, status } = await pi(scratch, "-p", ...commands);
  expect({ stderr, status }).toEqual({ stderr: "", status: 0 });
  expect(stdout).toMatch(
    /develop.*research: completed \(dry run\).*review: completed \(dry run\).*node: completed.*Depth is standard/s,
  );
});

test("without the tool, the model is told nothing of it and the command still works", async () => {
  const { server, scratch } = await setUp();
  const flag = manual.match(/`(--exclude-tools \w+)`/)[1].split(" ");
  const { stdout } = await pi(scratch, ...flag, "-p", "Hello", "/ultra run greet Ada");
  expect(server.requests[0].tools).not.toContain(TOOL.name);
  expect(server.requests[0].system).not.toContain("Saved workflows");
  expect(stdout).toMatch(/^greet: completed/);
});

test("the manual names every option, parameter and depth", () => {
  for (const options of Object.values(OPTIONS)) expect(manual).toContain(`| \`${options.join("`, `")}\` |`);
  for (const name of Object.keys(TOOL.parameters.properties)) expect(manual).toContain(`| \`${name}\` |`);
  for (const [depth, meaning] of Object.entries(DEPTHS))
    expect(manual.toLowerCase()).toContain(`| \`${depth}\` | ${meaning}. |`);
});

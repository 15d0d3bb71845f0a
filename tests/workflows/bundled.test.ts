import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { ROOT, ultra } from "../support/cli.ts";
import { createScratch } from "../support/pi.ts";

const FOLDER = join(ROOT, "src", "workflows");

function place() {
  const scratch = createScratch();
  onTestFinished(scratch.remove);
  return scratch;
}

test.each(readdirSync(FOLDER).filter((file) => file.endsWith(".ultra-test.json")))("%s passes", async (file) => {
  const { status, stdout, stderr } = await ultra(["test", join(FOLDER, file)], place());
  expect(status, stdout + stderr).toBe(0);
});

test("the test files are not taken for workflows", async () => {
  const listed = await ultra(["list"], place());
  expect(listed.stdout).toContain("fix-tests");
  expect(listed.stdout).not.toContain("ultra-test");
  expect(await ultra(["check", "--strict", FOLDER], place())).toMatchObject({ status: 0, stderr: "" });
});

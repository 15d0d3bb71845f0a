import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { getAgentDir, ProjectTrustStore, SettingsManager } from "@earendil-works/pi-coding-agent";
import * as fc from "fast-check";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { openProject } from "../../src/project/project.ts";
import { DEFAULT_SETTINGS } from "../../src/project/settings.ts";
import { createScratch, type Scratch } from "../support/pi.ts";

let scratch: Scratch;
beforeEach(() => {
  scratch = createScratch();
});
afterEach(() => {
  vi.unstubAllEnvs();
  scratch.remove();
});

describe("agreement with Pi", () => {
  test("the nearest saved decision stands, also through a link", async () => {
    const { root, cwd, agentDir } = scratch;
    const folders = [root, cwd, join(cwd, "a"), join(cwd, "a", "b"), `${cwd}-sibling`];
    for (const folder of folders) mkdirSync(folder, { recursive: true });
    symlinkSync(join(cwd, "a"), join(root, "link"));
    const store = new ProjectTrustStore(agentDir);
    const decisions = fc.array(fc.constantFrom(true, false, null), { minLength: 5, maxLength: 5 });
    const agrees = fc.property(decisions, (chosen) => {
      store.setMany(folders.map((path, index) => ({ path, decision: chosen[index] })));
      for (const folder of [...folders, join(root, "link", "b")]) {
        expect(openProject({ cwd: folder, agentDir }).trusted).toBe(store.get(folder) ?? false);
      }
    });
    await fc.assert(agrees, { seed: 1, numRuns: 40 });
  });

  test.each([true, false])("settings merge as Pi merges them (trusted: %s)", (trusted) => {
    const global = { concurrency: 3, maxCost: 2.5, models: { small: "a/s", large: "a/l" }, extensions: ["x", "y"] };
    scratch.write(
      "agent/settings.json",
      `\uFEFF${JSON.stringify({ ultra: global }, null, 2).replaceAll("\n", "\r\n")}`,
    );
    scratch.write("project/.pi/settings.json", {
      ultra: { sandbox: false, models: { small: "b/s" }, extensions: ["z"] },
    });
    const pi = SettingsManager.create(scratch.cwd, scratch.agentDir, { projectTrusted: trusted });
    const settings = openProject({ ...scratch, trusted }).settings();
    expect(settings).toEqual({ ...DEFAULT_SETTINGS, ...pi.getSettings().ultra });
    expect(settings.sandbox).toBe(!trusted);
  });

  test.each(["", "~/elsewhere", "/opt/pi"])("the agent folder is Pi's (PI_CODING_AGENT_DIR=%s)", (value) => {
    vi.stubEnv("HOME", scratch.env.HOME);
    vi.stubEnv("PI_CODING_AGENT_DIR", value);
    expect(openProject({ cwd: scratch.cwd, trusted: false }).agentDir).toBe(getAgentDir());
  });
});

describe("the gate", () => {
  test("a project cannot trust itself", () => {
    scratch.write("project/.pi/settings.json", { defaultProjectTrust: "always", ultra: { sandbox: false } });
    expect(openProject(scratch)).toMatchObject({ trusted: false, awaitsTrust: true });
  });

  test("defaultProjectTrust applies only where no decision is saved", () => {
    scratch.configure({ defaultProjectTrust: "always" });
    expect(openProject(scratch).trusted).toBe(true);
    new ProjectTrustStore(scratch.agentDir).set(scratch.cwd, false);
    expect(openProject(scratch).trusted).toBe(false);
  });

  test.each(["ultra/workflows/a.json", "ultra/agents/a.md", "agents/a.md"])("%s waits for trust", (path) => {
    expect(openProject(scratch).awaitsTrust).toBe(false);
    scratch.write(`project/.pi/${path}`, "");
    const { awaitsTrust, library } = openProject(scratch);
    expect(awaitsTrust).toBe(true);
    expect([...library.workflowNames(), ...library.roleNames()]).not.toContain("a");
    expect(openProject({ ...scratch, trusted: true }).awaitsTrust).toBe(false);
  });

  test.each(["{", "[]", '{"/x": "yes"}'])("a damaged trust store (%s) is named, and trusts nothing", (text) => {
    const file = scratch.write("agent/trust.json", text);
    expect(() => openProject(scratch)).toThrow(file);
  });
});

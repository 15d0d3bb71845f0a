import { chmodSync, existsSync, readFileSync, rmSync, truncateSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { changedByOthers, fingerprint } from "../../runtime/workspace/tree/fingerprint.ts";
import { commitAll, git, initRepository, writeFiles } from "../support/git.ts";
import { setUp } from "./harness.ts";

const journalled = async (cwd) => JSON.parse(JSON.stringify(await fingerprint(cwd)));
const changedSince = (cwd, before) => changedByOthers(cwd, { fingerprint: before, left: new Map() });

test("outside git there is none", async () => {
  expect(await fingerprint(setUp().cwd)).toBeUndefined();
});

test("it names each file whose content differs, relative to the working directory", async () => {
  const files = { "sub/clean": "", "sub/dirty": "", "sub/reverted": "", gone: "", same: "", ".gitignore": "*.log" };
  const { root, cwd } = setUp(files, { git: true, within: "sub" });
  writeFiles(cwd, { dirty: "1", reverted: "1", untouched: "1" });
  const before = await journalled(cwd);
  expect(await changedSince(cwd, before)).toEqual([]);
  writeFiles(cwd, { clean: "2", dirty: "2", reverted: "", 'é "new"\n': "", "x.log": "" });
  rmSync(join(root, "gone"));
  const expected = ["../gone", "clean", "dirty", "reverted", 'é "new"\n'];
  expect(await changedSince(cwd, before)).toEqual(expected);
  commitAll(root);
  expect(await changedSince(cwd, before)).toEqual(expected);
});

test("committing, uncommitting and touching are no change, also where line ends are converted", async () => {
  const { cwd } = setUp({ ".gitattributes": "* text=auto" }, { git: true });
  writeFiles(cwd, { committed: "a\r\n" });
  commitAll(cwd);
  writeFiles(cwd, { dirty: "b\r\n" });
  const before = await journalled(cwd);
  commitAll(cwd);
  utimesSync(join(cwd, "dirty"), 1, 1);
  expect(await changedSince(cwd, before)).toEqual([]);
  git(cwd, "reset", "HEAD~2");
  expect(await changedSince(cwd, before)).toEqual([]);
});

test("it sees into inner repositories and large files, before the first commit too", async () => {
  const { cwd } = setUp({ large: "" });
  git(cwd, "init");
  initRepository(join(cwd, "inner"), { a: "" });
  truncateSync(join(cwd, "large"), 2 ** 28);
  const before = await journalled(cwd);
  expect(await changedSince(cwd, before)).toEqual([]);
  writeFiles(cwd, { "inner/a": "2", large: "2" });
  expect(await changedSince(cwd, before)).toEqual(["inner", "large"]);
});

test("it leaves the index alone and runs no hook", async () => {
  const { cwd, outside } = setUp({ a: "1" }, { git: true });
  writeFiles(outside, { monitor: `#!/bin/sh\ntouch "${outside}/ran"` });
  chmodSync(join(outside, "monitor"), 0o755);
  git(cwd, "config", "core.fsmonitor", join(outside, "monitor"));
  utimesSync(join(cwd, "a"), 1, 1);
  const index = readFileSync(join(cwd, ".git/index"));
  await changedSince(cwd, await journalled(cwd));
  expect([readFileSync(join(cwd, ".git/index")), existsSync(join(outside, "ran"))]).toEqual([index, false]);
});

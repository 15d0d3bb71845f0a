import { linkSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { contents, leave, NOTHING, paths, placement, setUp, sharing, write } from "./harness.ts";

describe("a declared set", () => {
  test("admits its files, folders and globs, and records the rest as refused", async () => {
    const { enter, cwd } = setUp({ "a.txt": "", "b.txt": "kept" });
    const fence = await enter({ writes: paths("a.txt", "out", "src/**/*.{ts,tsx}") });
    for (const path of ["a.txt", "out/deep/new", "src/x/y.tsx", "a.txt"]) await write(fence, path, "new");
    for (const path of ["b.txt", "outer", "src/y.js"]) {
      await expect(write(fence, path, "new")).rejects.toThrow(
        `${path} is outside what this step may write (a.txt, out,`,
      );
    }
    const { changed, refused } = await leave(fence);
    expect(changed).toEqual(["a.txt", "out/deep/new", "src/x/y.tsx"]);
    expect(refused.map(({ path }) => path)).toEqual(["b.txt", "outer", "src/y.js"]);
    expect(contents(cwd)["b.txt"]).toBe("kept");
  });

  test.each([
    ["a link to a file", "out/to-secret"],
    ["a link to a folder outside", "out/away/new"],
    ["a dangling link", "out/dangling"],
    ["a dangling link whose `..` follows another link", "out/winding"],
    ["`..`", "out/../../new"],
    ["`.git`", "out/.git/hooks/pre-commit"],
    ["`.pi`", "out/.PI/settings.json"],
    ["a declared link that leaves the project", "exit/new"],
  ])("cannot be left through %s", async (_, path) => {
    const { enter, cwd, outside, dir } = setUp({ secret: "kept", "out/file": "" });
    symlinkSync("../secret", join(cwd, "out/to-secret"));
    symlinkSync(outside, join(cwd, "out/away"));
    symlinkSync("../missing", join(cwd, "out/dangling"));
    symlinkSync("away/run/../new", join(cwd, "out/winding"));
    symlinkSync(dir, join(cwd, "exit"));
    const before = contents(outside);
    const fence = await enter({ writes: paths("out", "exit") });
    await expect(write(fence, path, "new")).rejects.toThrow();
    expect((await leave(fence)).refused).toHaveLength(1);
    expect(contents(outside)).toEqual(before);
  });

  test("is not widened by a link made after the job began", async () => {
    const { enter, cwd } = setUp({ secret: "kept" });
    const fence = await enter({ writes: paths("notes") });
    symlinkSync("secret", join(cwd, "notes"));
    await expect(write(fence, "notes", "new")).rejects.toThrow("secret is outside");
  });

  test("names a loop of links", async () => {
    const { enter, cwd } = setUp();
    symlinkSync("missing/../loop", join(cwd, "loop"));
    await expect(write(await enter(), "loop", "")).rejects.toThrow("loop of links");
  });

  test("leaves a file's other names as they were", async () => {
    const { enter, cwd } = setUp({ original: "old" });
    linkSync(join(cwd, "original"), join(cwd, "alias"));
    await write(await enter({ writes: paths("alias") }), "alias", "new");
    expect(contents(cwd)).toEqual({ original: "old", alias: "new" });
  });

  test("holds back a sibling that names the same file through a link, in order, until cancelled", async () => {
    const { enter, cwd } = setUp({ "real/a": "" });
    symlinkSync("real", join(cwd, "alias"));
    const first = await enter({ writes: paths("real/a") });
    const [entered, cancel] = [[], new AbortController()];
    const cancelled = enter({ writes: paths("alias") }, { signal: cancel.signal });
    const waiting = enter({ writes: paths("alias/*") }).then(() => entered.push("waiting"));
    cancel.abort();
    await expect(cancelled).rejects.toThrow();
    await enter({ writes: paths("other") });
    expect(entered).toEqual([]);
    await leave(first);
    await waiting;
    expect(entered).toEqual(["waiting"]);
  });
});

test("a read-only job, and one that has left, may write nothing", async () => {
  const { enter } = setUp();
  await expect(write(await enter({ writes: NOTHING }), "a", "")).rejects.toThrow("read-only");
  const fence = await enter();
  await leave(fence);
  await expect(write(fence, "a", "")).rejects.toThrow("has ended");
});

test("a job without a set may write anywhere but in the run's record", async () => {
  const { enter, dir } = setUp();
  const fence = await enter();
  await write(fence, "../beside", "");
  await expect(write(fence, join(dir, "journal"), "")).rejects.toThrow("record of this run");
  expect((await leave(fence)).changed).toEqual(["../beside"]);
});

describe("among siblings without sets", () => {
  test.each(["a", "symbolic"])("the first writer owns a file, also by the name %s", async (name) => {
    const { enter, cwd, read } = setUp({ a: "" });
    symlinkSync("a", join(cwd, "symbolic"));
    const first = await enter(sharing("fix/0"));
    await write(first, "a", "first");
    await leave(first);
    const second = await enter(sharing("fix/1"));
    await write(second, "own", "");
    await expect(write(second, name, "second")).rejects.toThrow("belongs to fix/0");
    expect(second.conflict.reason).toContain("belongs to fix/0");
    await expect(write(second, "more", "")).rejects.toThrow("has ended");
    expect((await leave(second)).changed).toEqual(["own"]);
    expect(read("a")).toBe("first");
  });

  test("the owner's other jobs and later phases may write it", async () => {
    const { enter, read } = setUp();
    await write(await enter(sharing("fix/0")), "a", "1");
    await write(await enter(sharing("fix/0")), "a", "2");
    await write(await enter(sharing("tidy/1", "tidy")), "a", "3");
    expect(read("a")).toBe("3");
  });

  test("claims come back after a resume", async () => {
    const { enter, workspace } = setUp();
    workspace.restore(placement(sharing("fix/0")), ["a"]);
    await expect(write(await enter(sharing("fix/1")), "a", "")).rejects.toThrow("belongs to fix/0");
  });
});

test("where the file system ignores case, so do sets and ownership", async ({ onTestFinished }) => {
  const { WorkDir } = await import("../../runtime/workspace/tree/work-dir.ts");
  const spy = vi.spyOn(WorkDir.prototype, "ignoresCase", "get").mockReturnValue(true);
  onTestFinished(() => spy.mockRestore());
  const { enter } = setUp();
  await write(await enter({ writes: paths("Docs/*.MD"), ...sharing("fix/0") }), "docs/Café.md", "");
  await expect(write(await enter(sharing("fix/1")), "DOCS/cafe\u0301.md", "")).rejects.toThrow("belongs to fix/0");
});

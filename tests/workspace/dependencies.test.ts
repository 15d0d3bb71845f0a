// A worktree sees the project's ignored files, privately, and git works in it as in the project.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { commitAll, git, initRepository, writeFiles } from "../support/git.ts";
import { contents, leave, look, NOTHING, paths, sandboxTest, setUp, shell, tree, write } from "./harness.ts";

const inTree = (id, more = {}) => ({ trees: [tree(id)], ...more });
const linuxTest = (name, body) => sandboxTest(name, body, { linuxOnly: true });
/** Too many to copy, so that the folder is borrowed. */
const MANY = Object.fromEntries(Array.from({ length: 2001 }, (_, at) => [`node_modules/big/${at}`, ""]));
const IGNORE = { ".gitignore": "node_modules/\n.env\ndist/\n.venv/\n" };

describe.each([
  ["with the sandbox", linuxTest, true],
  ["without the sandbox", test, false],
])("%s", (_, test, sandbox) => {
  const workspaceOf = () => {
    const files = {
      "packages/lib/index.js": "module.exports = 1",
      "test.js": "process.exit(require('lib') + require('abs') - 2)",
    };
    const project = setUp(
      { ...IGNORE, ...files, ".env": "secret", "dist/out": "old", ...MANY },
      { git: true, sandbox },
    );
    symlinkSync("../packages/lib", join(project.cwd, "node_modules/lib"));
    symlinkSync(join(project.cwd, "packages/lib"), join(project.cwd, "node_modules/abs"));
    return project;
  };

  test("a change that breaks a linked package fails the tests in its own worktree, and in no other", async () => {
    const { enter, run, cwd } = workspaceOf();
    const [broken, intact] = await Promise.all(["t1", "t2"].map((id) => enter(inTree(id), { onlyCommits: true })));
    await write(broken, "packages/lib/index.js", "module.exports = 3");
    await Promise.all([broken, intact].map(leave));
    for (const writes of [NOTHING, paths("test.js"), { kind: "anything" }]) {
      const exitOf = async (id) => (await run([process.execPath, "test.js"], inTree(id, { writes }))).result.exitCode;
      expect([await exitOf("t1"), await exitOf("t2")], writes.kind).toEqual([4, 0]);
    }
    execFileSync(process.execPath, ["test.js"], { cwd });
  });

  test("what programs do to ignored files lasts in their worktree, and goes nowhere else", async () => {
    const project = workspaceOf();
    const { sh, cwd } = project;
    const before = contents(cwd);
    const change = "echo new | tee node_modules/added dist/out .env; rm node_modules/big/7";
    const show = "cat .env dist/out; echo; ls node_modules; ls node_modules/big | wc -l";
    for (const [id, writes] of [
      ["t1", { kind: "anything" }],
      ["t2", paths("**")],
    ]) {
      expect((await sh(change, inTree(id, { writes }))).result).toMatchObject({ ok: true });
      await project.workspace.close({ keepWorktrees: true });
      project.reopen();
      expect((await sh(show, inTree(id))).result.lines).toEqual(["new", "new", "abs", "added", "big", "lib", "2000"]);
      expect(await project.deliver(tree(id))).toEqual({ status: "applied", changed: [] });
    }
    expect((await sh(show, inTree("t3"))).result.lines).toEqual(["secretold", "abs", "big", "lib", "2001"]);
    expect(contents(cwd)).toEqual(before);
  });

  test("a tool reads a borrowed file, and its change to an ignored one is delivered unless the user's has changed", async () => {
    const { enter, deliver, cwd, read } = workspaceOf();
    const [first, second] = [await enter(inTree("t1")), await enter(inTree("t2"))];
    expect(readFileSync(await first.locate(join(cwd, "node_modules/lib/index.js"), "read"), "utf8")).toContain("= 1");
    for (const fence of [first, second]) await write(fence, ".env", `${await look(fence, ".env")} ${fence.cwd}`);
    await look(first, await first.locate(join(cwd, "node_modules/big/7"), "write"));
    await write(first, "node_modules/big/7", "patched");
    expect(await deliver(tree("t1"))).toEqual({ status: "applied", changed: [".env", "node_modules/big/7"] });
    expect([(await deliver(tree("t2"))).status, read(".env")]).toEqual(["conflict", `secret ${first.cwd}`]);
  });

  test("a borrowed folder can be removed, or replaced by a link", async () => {
    const { sh, deliver, cwd } = workspaceOf();
    expect((await sh("rm -r node_modules; ln -s /nowhere node_modules; touch a", inTree("t"))).result.ok).toBe(true);
    expect([await deliver(tree("t")), existsSync(join(cwd, "node_modules/big/7"))]).toEqual([
      { status: "applied", changed: ["a"] },
      true,
    ]);
  });

  test("launchers and editable installs lead to the worktree", async () => {
    const { sh, cwd } = setUp({ ...IGNORE, "src/code": "project" }, { git: true, sandbox });
    writeFiles(cwd, {
      ".venv/bin/tool": `#!/bin/sh\ncat "$(cat '${cwd}/.venv/site/app.pth')/code"`,
      ".venv/site/app.pth": `${cwd}/src`,
    });
    execFileSync("chmod", ["+x", join(cwd, ".venv/bin/tool")]);
    expect((await sh("printf mine > src/code; .venv/bin/tool", inTree("t"))).result.stdout).toBe("mine");
  });
});

linuxTest("ignored files that the write set names are delivered", async () => {
  const { sh, deliver } = setUp({ ...IGNORE, "dist/out": "old", ...MANY }, { git: true });
  const script = "echo 1 | tee dist/out dist/new node_modules/big/7 node_modules/big/8 .env";
  await sh(script, inTree("t", { writes: paths("dist", "node_modules/big/7") }));
  expect((await deliver(tree("t"))).changed).toEqual(["dist/new", "dist/out", "node_modules/big/7"]);
});

linuxTest("the project's own path and absolute links lead into the worktree", async () => {
  const { sh, deliver, cwd, read } = setUp({ a: "" }, { git: true });
  symlinkSync(join(cwd, "a"), join(cwd, "link"));
  const { result } = await sh(
    `pwd; echo 1 >> link; cd "${cwd}"; echo 2 >> a; git status -s; git log --format=%s main`,
    inTree("t"),
  );
  expect([result.lines, read("a")]).toEqual([[cwd, " M a", "Save"], ""]);
  await deliver(tree("t"));
  expect(read("a")).toBe("1\n2\n");
});

linuxTest("worktrees that start together share files, and a write in place reaches no sibling", async () => {
  const { enter, deliver, cwd } = setUp({ a: "old\n", b: "old\n", c: "old\n", "dir/x": "", gone: "" }, { git: true });
  const jobs = [inTree("t1"), inTree("t2", { writes: paths("b", "gone") }), inTree("t3")];
  const [unconfined, confined, tool] = await Promise.all(jobs.map((job) => enter(job, { onlyCommits: true })));
  expect(statSync(join(tool.cwd, "a")).ino).toBe(statSync(join(confined.cwd, "a")).ino);
  expect((await shell(unconfined, "echo 1 >> a; git mv dir moved")).exitCode).toBe(0);
  await write(unconfined, "moved/x", "never read");
  expect((await shell(confined, "echo 2 >> b; rm gone; git status -s")).output).toBe(" M b\n D gone\n");
  await write(tool, "c", "3\n");
  expect(contents(tool.cwd)).toEqual({ a: "old\n", b: "old\n", c: "3\n", "dir/x": "", gone: "" });
  for (const id of ["t1", "t2", "t3"]) await deliver(tree(id));
  expect(contents(cwd)).toEqual({ a: "old\n1\n", b: "old\n2\n", c: "3\n", "moved/x": "never read" });
});

linuxTest("an inner worktree has the outer one's ignored files", async () => {
  const { sh } = setUp({ ...IGNORE, ...MANY }, { git: true });
  const inner = (id) => ({ trees: [tree("outer"), tree(id, id)] });
  expect((await sh("ls node_modules; git status -s", inner("i1"))).result.lines).toEqual(["big"]);
  await sh("touch node_modules/installed .env", inTree("outer"));
  expect((await sh("ls .env; ls node_modules", inner("i2"))).result.lines).toEqual([".env", "big", "installed"]);
});

describe("git in a worktree", () => {
  test("applies the project's filters, also to a branch", async () => {
    const { sh, deliver, workspace, cwd, read } = setUp({}, { git: true });
    for (const way of ["clean", "smudge"]) git(cwd, "config", `filter.rot.${way}`, "tr a-z n-za-m");
    writeFiles(cwd, { ".gitattributes": "*.bin filter=rot\n", "x.bin": "hello\n" });
    commitAll(cwd);
    writeFiles(cwd, { "x.bin": "changed\n" });
    expect((await sh("git status -s; git checkout -q main -- x.bin", inTree("t"))).result.stdout).toBe("");
    const { branch } = await workspace.hold([tree("t")], "ultra/run/t");
    await deliver(tree("t"));
    expect([read("x.bin"), git(cwd, "cat-file", "blob", `${branch}:x.bin`)]).toEqual(["hello\n", "uryyb\n"]);
  });

  test("finds a clean tree clean under autocrlf", async () => {
    const { sh, cwd } = setUp({ a: "1\n" }, { git: true });
    git(cwd, "config", "core.autocrlf", "true");
    rmSync(join(cwd, "a"));
    git(cwd, "checkout", "a");
    expect((await sh("git log --format=%s; git status -s; cat a", inTree("t"))).result.stdout).toBe("Save\n1\r\n");
  });

  test("uses a submodule's own history and ignore rules", async () => {
    const { sh, deliver, cwd, outside } = setUp({ ".gitignore": "*.log" }, { git: true });
    initRepository(join(outside, "library"), { ".gitignore": "*.tmp", file: "" });
    git(cwd, "-c", "protocol.file.allow=always", "submodule", "add", join(outside, "library"), "sub");
    commitAll(cwd);
    writeFiles(cwd, { "sub/built.tmp": "" });
    const { result } = await sh(
      "git status -s; cd sub; ls; touch new.log new.tmp; git status -s; git log --format=%s",
      inTree("t"),
    );
    expect(result.lines).toEqual(["built.tmp", "file", "?? new.log", "Save"]);
    expect((await deliver(tree("t"))).changed).toEqual(["sub/new.log"]);
  });

  test.each(["a promisor remote", "the older extension"])(
    "reads the history of a partial clone with %s",
    async (form) => {
      const { sh, root, outside } = setUp();
      const origin = join(outside, "origin");
      initRepository(origin, { a: "1\n" });
      writeFiles(origin, { a: "2\n" });
      commitAll(origin);
      git(origin, "config", "uploadpack.allowFilter", "true");
      git(outside, "clone", "--filter=blob:none", `file://${origin}`, root);
      if (form === "the older extension") {
        git(root, "config", "--unset", "remote.origin.promisor");
        git(root, "config", "extensions.partialClone", "origin");
      }
      expect((await sh("git log -p", inTree("t"))).result).toMatchObject({
        ok: true,
        stdout: expect.stringContaining("-1\n+2"),
      });
    },
  );

  test("has an agent's commits again when its sealed worktree is reopened", async () => {
    const { sh, workspace } = setUp({ a: "" }, { git: true });
    await sh(
      "echo 1 > a; git -c user.name=T -c user.email=t@example.invalid commit -qam Mine; echo 2 > a",
      inTree("t"),
    );
    await workspace.seal([tree("t")]);
    expect((await sh("git log -1 --format=%s; git status -s", inTree("t"))).result.lines).toEqual(["Mine", " M a"]);
  });
});

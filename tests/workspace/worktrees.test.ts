import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, test, vi } from "vitest";
import { commitAll, git, initRepository, writeFiles } from "../support/git.ts";
import { contents, placement, setUp, sharing, tree, write } from "./harness.ts";

const inTree = (...ids) => ({ trees: ids.map((id) => tree(id, `group-${id[0]}`)) });
const repository = (files, options = {}) => {
  const project = setUp(files, { git: true, ...options });
  return { ...project, project, deliver: (...ids) => project.deliver(...inTree(...ids).trees) };
};
const LINES = "1\n2\n3\n4\n5\n6\n7\n8\n9\n";

afterEach(() => vi.unstubAllEnvs());

test("every worktree of a phase starts from one snapshot, with uncommitted work and ignored files", async () => {
  const { enter, sh, deliver, cwd } = repository({ ".gitignore": "*.log", edited: "", removed: "", staged: "" });
  writeFiles(cwd, { edited: "edited", untracked: "new", "x.log": "", staged: "staged" });
  git(cwd, "add", "staged");
  rmSync(join(cwd, "removed"));
  await sh("echo first > edited", inTree("t1"));
  await deliver("t1");
  const second = await enter(inTree("t2"));
  expect(contents(second.cwd)).toEqual({
    ".gitignore": "*.log",
    edited: "edited",
    untracked: "new",
    staged: "staged",
    "x.log": "",
  });
  expect(git(second.cwd, "status", "--short")).toBe("");
  expect(git(second.cwd, "log", "--format=%s", "main")).toBe("Save\n");
});

describe.each([
  ["plain settings", () => {}],
  [
    "settings, attributes, filters and hooks that alter files",
    ({ cwd, outside }) => {
      const trap = `#!/bin/sh\ntouch "${outside}/hook-ran"\n`;
      const hooks = ["post-checkout", "post-index-change", "reference-transaction", "fsmonitor"];
      writeFiles(join(cwd, ".git/hooks"), Object.fromEntries(hooks.map((name) => [name, trap])));
      for (const name of hooks) chmodSync(join(cwd, ".git/hooks", name), 0o755);
      writeFiles(cwd, { ".gitattributes": "* text=auto eol=crlf ident filter=shout diff=shout merge=ours\n" });
      const config = `[core]\nautocrlf=true\nsafecrlf=true\nfileMode=false\nsymlinks=false\nfsmonitor=${outside}/x
        [filter "shout"]\nclean=tr a-z A-Z\nsmudge=tr a-z A-Z\nrequired=true\n[diff "shout"]\ntextconv=rev
        [diff]\nnoprefix=true\nexternal=false\n[color]\nui=always\n[apply]\nwhitespace=fix\n[commit]\ngpgSign=true\n`;
      writeFiles(outside, { gitconfig: config });
      git(cwd, "config", "include.path", join(outside, "gitconfig"));
      vi.stubEnv("GIT_CONFIG_GLOBAL", join(outside, "gitconfig"));
      vi.stubEnv("GIT_INDEX_FILE", join(outside, "another-index"));
    },
  ],
])("with %s", (_, configure) => {
  const files = { crlf: "a\r\nb\r\n", lf: "a \n$Id$\n", binary: Buffer.from([0, 255, 13, 10]), old: "moved", gone: "" };
  const script = `printf 'c\\r\\nmixed \\n' >> crlf; printf end >> lf; printf '\\0\\376\\r' >> binary; chmod +x script
    mv old renamed; rm gone; ln -s nowhere link; : > empty
    rm -r folder file other; echo 1 > folder; mkdir file; echo 2 > file/inner; ln -s file other
    for name in 'a b' '"q"' '-r' 'é' 'back\\slash' ':(glob)*' 'git~1' 'new
line'; do echo odd > "./$name"; done
    [ "$(uname)" != Linux ] || echo odd > "$(printf '\\377')"`;

  test("changes arrive byte for byte, the patch holds them, and the repository is untouched", async () => {
    const project = repository({ ...files, script: "", "folder/x": "", file: "", "other/inner": "" });
    const { enter, sh, deliver, workspace, cwd, outside } = project;
    configure(project);
    const [before, repositoryBefore] = [contents(cwd), contents(join(cwd, ".git"))];
    const fence = await enter(inTree("t"));
    expect(contents(fence.cwd)).toEqual(before);
    expect((await sh(script, inTree("t"))).result).toMatchObject({ ok: true });
    const after = contents(fence.cwd);
    const patch = await workspace.seal(inTree("t").trees);
    expect(contents(cwd)).toEqual(before);
    const copy = join(outside, "copy");
    execFileSync("cp", ["-R", cwd, copy]);

    expect((await deliver("t")).status).toBe("applied");
    await workspace.close({ keepWorktrees: false });
    expect(contents(cwd)).toEqual(after);
    expect(contents(join(cwd, ".git"))).toEqual(repositoryBefore);
    expect([existsSync(fence.cwd), existsSync(join(outside, "hook-ran"))]).toEqual([false, false]);

    rmSync(join(copy, ".git"), { recursive: true });
    git(copy, "init", "--quiet");
    writeFiles(copy, { ".git/info/attributes": "* -text -eol -ident" });
    git(copy, "-c", "core.protectNTFS=false", "apply", patch);
    expect(contents(copy)).toEqual(after);
  });
});

test.each([
  ["edits, new and ignored files", "echo 2 > src/a; rm top; mkdir -p new/empty; touch src/new x.log; git add src"],
  ["a file in a folder's place", "rm -r src; touch src"],
  ["permissions", "chmod 600 src/a"],
  ["a folder's permissions", "chmod 700 src"],
  ["an inner repository", "git init -q src"],
])("the next worktree has no trace of the last one's %s", async (_, script) => {
  const { sh, workspace } = repository({ "src/a": "1\n", top: "", ".gitignore": "*.log" });
  const look = "find . -path ./.git -prune -o -exec ls -ld {} + | awk '{ print $1, $NF }'; cat src/a; git status -s";
  const fresh = await sh(look, inTree("t1"));
  await sh(script, inTree("t1"));
  await workspace.seal(inTree("t1").trees);
  const next = await sh(look, inTree("t2"));
  expect(next.result.lines.sort()).toEqual(fresh.result.lines.sort());
  expect(await workspace.seal(inTree("t2").trees)).toBeUndefined();
});

test("what an item commits is delivered, and its branches and stash stay its own", async () => {
  const { sh, deliver, cwd, read } = repository({ a: "old\n" });
  git(cwd, "config", "user.name", "Test");
  git(cwd, "config", "user.email", "test@example.invalid");
  const script = "echo x > a; git stash; git switch -c mine; echo new > a; git commit -am Change; git branch -D main";
  expect((await sh(script, inTree("t"))).result.ok).toBe(true);
  await deliver("t");
  expect(read("a")).toBe("new\n");
  expect(git(cwd, "for-each-ref", "--format=%(refname)")).toBe("refs/heads/main\n");
});

test("edits to different parts of a file are merged, and its permissions are kept", async () => {
  const { sh, deliver, cwd, read } = repository({ a: LINES.replaceAll("\n", "\r\n") });
  chmodSync(join(cwd, "a"), 0o640);
  await sh("sed s/1/one/ a > b; mv b a", inTree("t1"));
  await sh("sed s/9/nine/ a > b; mv b a; chmod +x a", inTree("t2"));
  expect([await deliver("t1"), await deliver("t2")]).toEqual(Array(2).fill({ status: "applied", changed: ["a"] }));
  expect(read("a")).toBe(LINES.replace("1", "one").replace("9", "nine").replaceAll("\n", "\r\n"));
  expect(statSync(join(cwd, "a")).mode & 0o777).toBe(0o750);
});

test.each([
  ["the same line", "echo first > a", "echo second > a"],
  ["a binary file", "printf '\\0a' >> binary", "printf '\\0b' >> binary"],
  ["a removed file", "rm a", "echo more >> a"],
  ["a changed file", "echo more >> a", "rm a"],
  ["a new file", "echo first > new", "echo second > new"],
  ["a link in a folder's place", "ln -s .. new", "mkdir new; touch new/x"],
  ["a folder in a file's place", "mkdir new; touch new/x", "touch new"],
])("a clash over %s applies nothing and keeps the patch", async (_, first, second) => {
  const { sh, deliver, cwd, workspace } = repository({ a: LINES, binary: "\0" });
  await sh(first, inTree("t1"));
  await sh(`${second}; echo bystander > b`, inTree("t2"));
  await deliver("t1");
  const before = contents(cwd);
  const delivery = await deliver("t2");
  await workspace.close({ keepWorktrees: false });
  expect(delivery).toMatchObject({ status: "conflict", message: expect.stringContaining(delivery.patch) });
  expect(readFileSync(delivery.patch, "utf8")).toContain("+bystander");
  expect(contents(cwd)).toEqual(before);
});

test("an ignored file is delivered if it was written on purpose, and never over the user's edit", async () => {
  const { enter, sh, deliver, cwd } = repository({ ".gitignore": "*.env" });
  writeFiles(cwd, { "mine.env": "mine" });
  await write(await enter(inTree("t1")), "new.env", "new");
  await sh("touch build.env", inTree("t1"));
  await write(await enter(inTree("t2")), "mine.env", "theirs");
  writeFiles(cwd, { "mine.env": "edited" });
  expect([(await deliver("t1")).changed, (await deliver("t2")).status]).toEqual([["new.env"], "conflict"]);
  expect(contents(cwd)).toEqual({ ".gitignore": "*.env", "mine.env": "edited", "new.env": "new" });
});

test("the guarded tools cannot reach the main tree or a sibling's worktree", async () => {
  const { enter, cwd } = repository({ a: "" });
  symlinkSync(cwd, join(cwd, "absolute"));
  const [fence, sibling] = [await enter(inTree("t1")), await enter(inTree("t2"))];
  await write(fence, join(cwd, "a"), "by path");
  await write(fence, "absolute/b", "by link");
  expect(contents(fence.cwd)).toMatchObject({ a: "by path", b: "by link" });
  expect(contents(cwd)).toEqual({ a: "", absolute: `-> ${cwd}` });
  await expect(write(fence, join(sibling.cwd, "a"), "")).rejects.toThrow();
});

test("from a subfolder, a job works in that subfolder, which stays when it is emptied", async () => {
  const { sh, deliver, root, cwd } = repository({ "packages/a/only": "", top: "" }, { within: "packages/a" });
  await sh("rm only; echo new > ../../top", inTree("t"));
  expect((await deliver("t")).changed).toEqual(["only", "../../top"]);
  expect([contents(root), readdirSync(cwd)]).toEqual([{ top: "new\n" }, []]);
});

test("the files of submodules and inner repositories go both ways", async () => {
  const { sh, deliver, cwd, outside, read } = repository({});
  initRepository(join(outside, "library"), { file: "old\n" });
  git(cwd, "-c", "protocol.file.allow=always", "submodule", "add", join(outside, "library"), "sub");
  commitAll(cwd);
  await sh("echo new >> sub/file; git init -q fresh; echo made > fresh/file", inTree("t"));
  await deliver("t");
  expect([read("sub/file"), read("fresh/file")]).toEqual(["old\nnew\n", "made\n"]);
});

test.each([
  ["a shallow clone", (from, to) => git(from, "clone", "--depth=1", `file://${from}`, to)],
  ["a linked worktree", (from, to) => git(from, "worktree", "add", "--detach", to)],
  ["a repository that uses SHA-256", (_, to) => initRepository(to, { a: "old\n" }, "--object-format=sha256")],
  [
    "a repository whose settings name its working tree",
    (from, to) => {
      git(from, "clone", from, to);
      git(to, "config", "core.worktree", to);
    },
  ],
])("it works in %s", async (_, make) => {
  const { sh, deliver, root, outside, read } = repository({}, { git: false });
  initRepository(join(outside, "origin"), { a: "old\n" });
  commitAll(join(outside, "origin"));
  make(join(outside, "origin"), root);
  writeFiles(root, { untracked: "" });
  const { result } = await sh("echo new >> a; git log >/dev/null; git status --short", inTree("t"));
  expect(result.stdout).toBe(" M a\n");
  await deliver("t");
  expect(read("a")).toBe("old\nnew\n");
});

test("an inner worktree starts from the outer one and is delivered to it", async () => {
  const { sh, deliver, read } = repository({ a: "" });
  await sh("echo outer >> a", inTree("o"));
  await sh("echo inner >> a", inTree("o", "i"));
  await deliver("o", "i");
  expect(read("a")).toBe("");
  await deliver("o");
  expect(read("a")).toBe("outer\ninner\n");
});

describe("in a later process", () => {
  test.each(["closed", "killed"])("a worktree is back with its edits after the first was %s", async (end) => {
    const { project, enter, deliver, read } = repository({ a: "" });
    const first = await enter({ ...inTree("t"), ...sharing("0") });
    await write(first, "a", "edit");
    if (end === "closed") await project.workspace.close({ keepWorktrees: false });
    project.reopen();
    project.workspace.restore(placement({ ...inTree("t"), ...sharing("0") }), ["a"]);
    const second = await enter({ ...inTree("t"), ...sharing("1") });
    expect([second.cwd, git(second.cwd, "status", "--short")]).toEqual([first.cwd, " M a\n"]);
    await expect(write(second, "a", "")).rejects.toThrow("belongs to 0");
    await deliver("t");
    expect(read("a")).toBe("edit");
  });

  test("a delivery answers the same and is not applied twice", async () => {
    const { project, sh, deliver, cwd, read } = repository({ a: "" });
    await sh("echo once >> a", inTree("t"));
    const first = await deliver("t");
    writeFiles(cwd, { a: "" });
    project.reopen();
    expect(await deliver("t")).toEqual(first);
    expect(read("a")).toBe("");
    expect(await deliver("t-never-entered")).toEqual({ status: "applied", changed: [] });
  });

  test("a conflict is tried again from a new snapshot, and its patch stays", async () => {
    const { project, sh, deliver, read } = repository({ a: "" });
    for (const id of ["t1", "t2"]) await sh(`echo ${id} >> a`, inTree(id));
    await deliver("t1");
    const { patch } = await deliver("t2");
    project.reopen();
    await project.workspace.reset("t2");
    await sh("echo again >> a", inTree("t2"));
    await deliver("t2");
    expect(read("a")).toBe("t1\nagain\n");
    expect(readFileSync(patch, "utf8")).toContain("+t2");
  });

  test("a stale worktree is saved and cleared", async () => {
    const { project, enter, dir, cwd } = repository({});
    const fence = await enter(inTree("t"));
    await write(fence, "a", "unsaved");
    project.reopen();
    await project.workspace.close({ keepWorktrees: false });
    expect([existsSync(fence.cwd), contents(cwd)]).toEqual([false, {}]);
    expect(Object.values(contents(join(dir, "patches"))).join()).toContain("+unsaved");
  });

  test("a worktree that someone removed is reported, not delivered as empty", async () => {
    const { project, enter, deliver, cwd } = repository({ a: "kept" });
    rmSync((await enter(inTree("t"))).cwd, { recursive: true });
    project.reopen();
    expect(await deliver("t")).toMatchObject({ status: "conflict", message: expect.stringContaining("was removed") });
    expect(contents(cwd)).toEqual({ a: "kept" });
  });
});

test("a patch delivered inside a call is a write under the first-writer rule, also after a resume", async () => {
  const project = setUp({ "a.txt": "a\n", "b.txt": "1\n2\n3\n4\n5\n" }, { git: true });
  const deliver = (id) => project.workspace.deliver([tree(id)], sharing("each/0").shares);
  await project.sh("echo mine > a.txt", { trees: [tree("first")] });
  await project.sh("echo 6 >> b.txt", { trees: [tree("second")] });
  await write(await project.enter(sharing("each/1")), "b.txt", "one\n2\n3\n4\n5\n");
  expect(await deliver("second")).toMatchObject({ status: "conflict", message: expect.stringContaining("each/1") });

  for (const _process of ["first", "resumed"]) {
    expect((await deliver("first")).status).toBe("applied");
    await expect(write(await project.enter(sharing("each/1")), "a.txt", "theirs")).rejects.toThrow("belongs to each/0");
    project.reopen();
  }
  expect(project.read("a.txt")).toBe("mine\n");
});

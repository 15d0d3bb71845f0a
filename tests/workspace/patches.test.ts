import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { git, writeFiles } from "../support/git.ts";
import { contents, leave, look, paths, setUp, tree, write } from "./harness.ts";

const inTree = (id) => ({ trees: [tree(id)] });
const COMMIT = "git -c user.name=T -c user.email=t@example.invalid commit -q";

test("a held patch applies nothing, and a later process can apply it once", async () => {
  const project = setUp({ a: "old\n" }, { git: true });
  await project.sh("echo new > a; seq 150000 > big", inTree("t"));
  const held = await project.workspace.hold([tree("t")]);
  expect(held).toMatchObject({ status: "held", files: ["a", "big"], diff: readFileSync(held.patch, "utf8") });
  expect([held.diff.length > 1e6, contents(project.cwd)]).toEqual([true, { a: "old\n" }]);
  await project.workspace.close({ keepWorktrees: false });
  for (const _process of [1, 2]) {
    project.reopen();
    expect(await project.deliver({ ...tree("apply"), copyOf: "t" })).toEqual({
      status: "applied",
      changed: ["a", "big"],
    });
  }
  expect([project.read("a"), await project.workspace.hold([tree("t")])]).toEqual(["new\n", held]);
});

describe("a branch", () => {
  test("has the item's commits and the rest of its changes, and the project is otherwise untouched", async () => {
    const project = setUp({ a: "1\n", b: "1\n", gone: "" }, { git: true });
    const { sh, cwd } = project;
    await sh(`echo 2 > a; ${COMMIT} -am Mine; echo 2 > b; rm gone; echo 3 > new`, inTree("t"));
    const [before, index] = [contents(cwd), readFileSync(join(cwd, ".git/index"))];
    await project.workspace.seal([tree("t")]);
    for (const _process of [1, 2]) {
      project.reopen();
      expect((await project.workspace.hold([tree("t")], "ultra/run/work/0")).branch).toBe("ultra/run/work/0");
    }
    await project.workspace.close({ keepWorktrees: false });
    expect([contents(cwd), readFileSync(join(cwd, ".git/index"))]).toEqual([before, index]);
    expect(git(cwd, "log", "--format=%s", "ultra/run/work/0")).toBe("Changes of ultra/run/work/0\nMine\nSave\n");
    git(cwd, "fsck", "--strict");
    git(cwd, "switch", "ultra/run/work/0");
    expect(contents(cwd)).toEqual({ a: "2\n", b: "2\n", new: "3\n" });
  });

  test("gets another name if its own is taken or invalid, and is not made for no changes", async () => {
    const { sh, workspace, cwd } = setUp({}, { git: true });
    const branchOf = async (id, script, name) => {
      await sh(script, inTree(id));
      return (await workspace.hold([tree(id)], name)).branch;
    };
    const names = [
      await branchOf("t1", "touch 1", "ultra/run/each/3"),
      await branchOf("t2", "touch 2", "ultra/run/each/3"),
      await branchOf("t3", "touch 3", "ultra/run/each/3/inner/0"),
      await branchOf("t4", "touch 4", "ultra/run/a b#1..lock"),
    ];
    expect(git(cwd, "branch", "--format=%(refname:short)", "--list", "ultra/*").trim().split("\n")).toEqual(
      names.toSorted(),
    );
    expect([new Set(names).size, await branchOf("t5", "true", "ultra/run/none")]).toEqual([4, undefined]);
  });
});

describe("a resolver", () => {
  async function clashed() {
    const project = setUp({ index: "Title\n=======\n", other: "" }, { git: true });
    await project.sh("echo one >> index; echo 1 > new", inTree("t1"));
    await project.sh("echo two >> index; echo 2 > new; echo 2 > other", inTree("t2"));
    await project.deliver(tree("t1"));
    const { clashes } = await project.deliver(tree("t2"));
    const own = { ...tree("r", "resolving"), resolves: "t2" };
    const fence = await project.enter({ trees: [own], writes: paths(...clashes) });
    return { ...project, clashes, fence, finish: () => leave(fence).then(() => project.deliver(own)) };
  }

  test("gets both sides, and its version is delivered with the rest of the patch", async () => {
    const { clashes, fence, finish, cwd } = await clashed();
    expect(clashes).toEqual(["index", "new"]);
    expect(await look(fence, "index")).toMatch(/^Title\n=======\n<{7} .*\none\n=======\ntwo\n>{7} .*\n$/);
    await expect(write(fence, "other", "")).rejects.toThrow("is outside");
    await write(fence, "index", "Title\n=======\none\ntwo\n");
    await write(fence, "new", "1\n2\n");
    expect((await finish()).status).toBe("applied");
    expect(contents(cwd)).toEqual({ index: "Title\n=======\none\ntwo\n", new: "1\n2\n", other: "2\n" });
  });

  test("that leaves a marker applies nothing", async () => {
    const { fence, finish, cwd } = await clashed();
    const before = contents(cwd);
    await write(fence, "index", "Title\n=======\none\n=======\ntwo\n");
    await write(fence, "new", "1\n2\n");
    expect(await finish()).toMatchObject({ status: "conflict", message: expect.stringContaining("left in index, so") });
    expect(contents(cwd)).toEqual(before);
  });

  test("is not offered a clash that no edit can settle", async () => {
    const { sh, deliver, cwd } = setUp({ a: "1\n", b: "1\n" }, { git: true });
    await sh("echo 2 > a; rm b", inTree("t"));
    writeFiles(cwd, { a: "3\n", b: "3\n" });
    expect(await deliver(tree("t"))).not.toHaveProperty("clashes");
  });
});

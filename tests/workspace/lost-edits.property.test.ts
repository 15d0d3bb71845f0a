import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { contents, leave, paths, setUp, sharing, tree, write } from "./harness.ts";

const TEXT = "0\n1\n2\n3\n4\n5\n6\n7\n";
/** An edit reads a file, lets others run for a while, and writes it back with its mark on one line. */
const edit = fc.record({ file: fc.constantFrom("a", "b", "src/c", "alias/c"), line: fc.nat(7), pause: fc.nat(30) });
const writers = fc.array(fc.array(edit, { minLength: 1, maxLength: 3 }), { minLength: 2, maxLength: 4 });

function projectOf(git) {
  const project = setUp({ a: TEXT, b: TEXT, "src/c": TEXT }, { git });
  symlinkSync("src", join(project.cwd, "alias"));
  return { ...project, text: () => Object.values(contents(project.cwd)).join() };
}

/** Gives the marks that the writer was told it had written. */
async function work(fence, edits, writer) {
  const marks = [];
  for (const [at, { file, line, pause }] of edits.entries()) {
    const lines = readFileSync(join(fence.cwd, file), "utf8").split("\n");
    for (let turn = 0; turn < pause; turn++) await setImmediate();
    lines[line] += `[${writer}.${at}]`;
    await write(fence, file, lines.join("\n")).then(
      () => marks.push(`[${writer}.${at}]`),
      () => {},
    );
  }
  await leave(fence);
  return marks;
}

const marksIn = (text) => (text.match(/\[\d\.\d\]/g) ?? []).sort();

test("writers with declared sets all keep their edits", async () => {
  await fc.assert(
    fc.asyncProperty(writers, async (all) => {
      const { enter, text } = projectOf(false);
      const run = async (edits, writer) =>
        work(await enter({ writes: paths(...edits.map(({ file }) => file)) }), edits, writer);
      await Promise.all(all.map(run));
      expect(marksIn(text())).toHaveLength(all.flat().length);
    }),
    { seed: 5, numRuns: 100 },
  );
});

test("writers that share a tree lose an edit only with a conflict", async () => {
  await fc.assert(
    fc.asyncProperty(writers, async (all) => {
      const { enter, text } = projectOf(false);
      const fences = await Promise.all(all.map((_, writer) => enter(sharing(String(writer)))));
      const marks = await Promise.all(all.map((edits, writer) => work(fences[writer], edits, writer)));
      expect(marksIn(text())).toEqual(marks.flat().sort());
      expect(fences.map(({ conflict }) => conflict.aborted)).toEqual(
        all.map((edits, at) => marks[at].length < edits.length),
      );
    }),
    { seed: 6, numRuns: 100 },
  );
});

test("writers in worktrees are delivered whole, or not at all and kept as a patch", async () => {
  const statuses = new Set();
  await fc.assert(
    fc.asyncProperty(writers, async (all) => {
      const { enter, deliver, workspace, text } = projectOf(true);
      const running = all.map(async (edits, writer) =>
        work(await enter({ trees: [tree(`t${writer}`)] }), edits, writer),
      );
      const delivered = [];
      for (const [writer, edits] of all.entries()) {
        const marks = await running[writer];
        const { status, patch } = await deliver(tree(`t${writer}`));
        expect(marks).toHaveLength(edits.length);
        if (status === "applied") delivered.push(...marks);
        else expect(marksIn(readFileSync(patch, "utf8"))).toEqual(marks);
        statuses.add(status);
      }
      await workspace.close({ keepWorktrees: false });
      expect(marksIn(text())).toEqual(delivered);
    }),
    { seed: 7, numRuns: 15 },
  );
  expect(statuses).toEqual(new Set(["applied", "conflict"]));
});

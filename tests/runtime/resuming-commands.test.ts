// Resuming runs whose commands really run.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { done, dropped, fanout, openBench, planOf, single, WRITER } from "./support/harness.ts";
import { command } from "./support/simulated.ts";

let bench: ReturnType<typeof openBench>;
beforeEach(() => {
  bench = openBench();
});
afterEach(() => bench.remove());

it("runs a phase again whose require failed, but not the writer before it", async () => {
  const plan = planOf({
    phases: [
      single("fix", "Fix", {}, WRITER),
      command("test", ["test", "-e", "ready"], { require: "{test.result.ok}" }),
    ],
  });
  expect((await bench.run(plan)).status).toBe("failed");
  writeFileSync(join(bench.environment.cwd, "ready"), "");
  expect([(await bench.resume()).status, bench.started()]).toEqual(["completed", []]);
});

it("repeats an interrupted command only with --redo, and leaves its finished siblings alone", async () => {
  const script = 'echo "$0" >> log; [ "$0" = a ] || [ -e go ] || exec sleep 600';
  const step = { summary: "s", command: ["sh", "-c", script, "{item}"] };
  const run = await bench.start(
    planOf({ phases: [{ id: "each", kind: "fanout", over: ["a", "b"], concurrency: 1, step }] }),
  );
  const log = () => execFileSync("cat", ["log"], { cwd: bench.environment.cwd, encoding: "utf8", stdio: "pipe" });
  await vi.waitFor(() => expect(log()).toBe("a\nb\n"), 60_000);
  run.cancel();
  await run.done;
  writeFileSync(join(bench.environment.cwd, "go"), "");
  await expect(bench.resume()).rejects.toThrow("each/1 may have written already, and it was interrupted");
  expect([(await bench.resume({ redo: ["each"] })).status, log()]).toEqual(["completed", "a\nb\nb\n"]);
});

it("names files that changed since the run stopped, other than by its own steps", async () => {
  const { cwd } = bench.environment;
  execFileSync("git", ["init", "-q"], { cwd });
  bench.answer = ({ id }) => (id === "see/1" ? dropped() : done(id));
  await bench.run(planOf({ phases: [command("own", ["touch", "own.txt"]), fanout("see", ["a", "b"], "See {item}")] }));
  writeFileSync(join(cwd, "foreign é.txt"), "changed");
  await expect(bench.resume()).rejects.toThrow(
    "stopped:\n  foreign é.txt\nThis work may be out of date:\n  own: a command may have read any file\nResume with --force",
  );
  await bench.resume({ force: true });
  expect(bench.started()).toEqual(["see/1"]);
});

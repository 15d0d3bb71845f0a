import { spawnSync } from "node:child_process";
import { appendFileSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { listRuns, readRun } from "../../runtime/run.ts";
import {
  done,
  dropped,
  entriesIn,
  fanout,
  journalOf,
  openBench,
  planOf,
  restoreRun,
  single,
  untilAborted,
} from "./support/harness.ts";

let bench: ReturnType<typeof openBench>;
beforeEach(() => {
  bench = openBench();
});
afterEach(() => bench.remove());

const plan = () => planOf({ phases: [fanout("see", ["a", "b"], "See {item}")] });

it("saves one whole record, for its owner only, that the journal alone gives again", async () => {
  bench.answer = ({ id }) => (id === "see/0" ? dropped() : done({ deep: [[[{ text: "é\n" }]]], none: [], empty: {} }));
  const record = await bench.run(plan());
  const phases = record.phases.map((phase) => ({ ...phase, completed: undefined }));
  expect(JSON.parse(readFileSync(record.path, "utf8"))).toEqual({ ...record, report: undefined, phases });
  expect((await readRun(bench.environment.store, record.runId.slice(0, -2))).record).toEqual(record);
  const modes = [dirname(record.path), record.path, journalOf(record)].map((path) => statSync(path).mode & 0o777);
  expect(modes).toEqual([0o700, 0o600, 0o600]);
});

it("only appends on a resume", async () => {
  bench.answer = () => dropped();
  const path = journalOf(await bench.run(plan()));
  const before = readFileSync(path, "utf8");
  await bench.resume();
  expect(readFileSync(path, "utf8").startsWith(`${before}{`)).toBe(true);
});

it("lists a run that is going on as running", async () => {
  bench.answer = (_job, control) => untilAborted(control);
  const run = await bench.start(plan());
  await vi.waitFor(() => expect(bench.requests).toHaveLength(2));
  expect(await listRuns(bench.environment.store)).toMatchObject([
    { runId: run.runId, status: "running", counts: { running: 2 } },
  ]);
  run.cancel();
  await run.done;
});

it.each([
  ["a damaged line", (text) => text.replace('"type":"started"', "garbage"), "journal.jsonl, line 3"],
  [
    "a later format",
    (text) => text.replace('"format":2', '"format":99'),
    "format 99 and this Ultra reads up to format 2",
  ],
])("refuses a journal with %s, and leaves it as it is", async (_name, damage, message) => {
  bench.answer = () => dropped();
  const path = journalOf(await bench.run(plan()));
  const damaged = damage(readFileSync(path, "utf8"));
  writeFileSync(path, damaged);
  await expect(bench.resume()).rejects.toThrow(message);
  expect(readFileSync(path, "utf8")).toBe(damaged);
});

it("keeps the newest completed runs, and every run that can be resumed", async () => {
  bench.environment.retention = 2;
  const ids = [];
  for (const outcome of [dropped(), done("1"), done("2"), done("3")]) {
    bench.answer = () => ({ ...outcome });
    ids.push((await bench.run(planOf({ phases: [single("see", "See")] }))).runId);
  }
  expect(readdirSync(bench.environment.store)).toEqual([ids[0], ids[2], ids[3]]);
});

it("pauses when the disk fills, and a resume pays only for what was not recorded", async () => {
  const script = `
    import { done, fanout, openBench, planOf } from ${JSON.stringify(new URL("./support/harness.ts", import.meta.url).href)};
    const bench = openBench(() => done("x".repeat(1000)));
    bench.environment = { ...bench.environment, ...JSON.parse(process.argv[1]) };
    const over = Array.from({ length: 100 }, (_, at) => at);
    const { status, reason, path } = await bench.run(planOf({ phases: [fanout("see", over, "See {item}")] }));
    console.log(JSON.stringify({ status, reason, path }));
    bench.remove();`;
  const limited = ["-c", 'ulimit -f 64; exec "$@"', "sh", process.execPath, "--input-type=module", "-e", script];
  const stopped = JSON.parse(
    spawnSync("sh", [...limited, JSON.stringify(bench.environment)], { encoding: "utf8" }).stdout,
  );
  expect(stopped).toMatchObject({
    status: "paused",
    reason: expect.stringMatching(/journal cannot be written \(EFBIG.*then resume/),
  });

  const recorded = entriesIn(readFileSync(stopped.path, "utf8")).filter(({ type }) => type === "ended").length;
  expect(recorded).toBeGreaterThan(10);
  expect([(await bench.resume()).status, bench.requests.length]).toEqual(["completed", 100 - recorded]);
});

it("opens and resumes a stored journal of format 1", async () => {
  restoreRun(bench, "format-1");
  const { record } = await readRun(bench.environment.store, "last");
  expect(record).toMatchObject({ status: "interrupted", counts: { completed: 11, queued: 1 } });

  bench.answer = () => done("finished");
  expect(await bench.resume()).toMatchObject({ status: "completed", value: ["finished"], counts: { reused: 11 } });
  expect(bench.requests.map(({ job, session }) => [job.id, session.resume])).toEqual([["sum", true]]);
});

const droppedWith = (transcriptTail) => ({
  status: "dropped",
  problem: { code: "transport", message: "400", retryable: false, transcriptTail },
});

it("shows no transcript tail of format 1, as it holds what tools returned", async () => {
  restoreRun(bench, "format-1");
  const path = join(bench.environment.store, readdirSync(bench.environment.store)[0], "journal.jsonl");
  const ended = { type: "ended", stamp: 11, at: 1, outcome: droppedWith("call: read .env\nresult: TOKEN=1") };
  writeFileSync(path, readFileSync(path, "utf8").replace(/.*$/, `${JSON.stringify(ended)}\n`));
  const { record, script } = await readRun(bench.environment.store, "last");
  expect([record.dropped.length, script().answers.sum.$drop]).toEqual([1, "transport"]);
  expect(JSON.stringify([record, script()])).not.toContain("TOKEN");
});

it("keeps a transcript tail of today's format, whatever the prompt in it says", async () => {
  const tail = "user: Reply in this form:\nresult: yes or no";
  bench.answer = () => droppedWith(tail);
  const record = await bench.run(planOf({ phases: [single("ask", "Go.")], return: "{ask.failures}" }));
  expect(record.value[0].transcriptTail).toBe(tail);
});

it("repeats nothing of the commands and ordered fan-outs in a journal of format 1, and reads it again", async () => {
  restoreRun(bench, "format-1-ordered");
  const record = await bench.resume();
  expect([record.status, record.counts.reused, bench.started()]).toEqual(["completed", 8, ["each/2/fix"]]);
  expect(readdirSync(bench.environment.cwd)).toEqual([]);
  expect((await readRun(bench.environment.store, "last")).record).toEqual(record);
});

it("advises a plain resume for a run that was killed after its last job", async () => {
  const path = journalOf(await bench.run(plan()));
  writeFileSync(path, readFileSync(path, "utf8").replace(/.*\n$/, ""));
  expect((await readRun(bench.environment.store, "last")).record).toMatchObject({
    status: "interrupted",
    resumeWith: [],
  });
  expect([(await bench.resume()).status, bench.started()]).toEqual(["completed", []]);
});

it("does not take a run for completed when a --redo died before it began", async () => {
  const path = journalOf(await bench.run(plan()));
  appendFileSync(path, `${JSON.stringify({ type: "forgot", attemptIds: [0], trees: [], why: "--redo" })}\n`);
  expect((await readRun(bench.environment.store, "last")).record.status).toBe("interrupted");
  expect([(await bench.resume()).status, bench.started()]).toEqual(["completed", ["see/0"]]);
});

import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test, vi } from "vitest";
import { readRun } from "../../runtime/run.ts";
import { estimateOf } from "../../src/project/estimate.ts";
import { describePlan } from "../../src/render/plan/describe.ts";
import { runPage } from "../../src/render/plan/page/run-page.ts";
import { renderProgress } from "../../src/render/progress.ts";
import { done, dropped, fanout, openBench, planOf, single, USAGE, untilAborted } from "../runtime/support/harness.ts";
import { ultra } from "../support/cli.ts";
import { project } from "../workflows/project.ts";
import { launch, useBrowser } from "./browser.ts";
import { MARKUP, VERDICT } from "./workflows.ts";

const open = useBrowser();

function benchOf(answer?) {
  const bench = openBench(answer);
  onTestFinished(bench.remove);
  return bench;
}
const stored = (bench) => readRun(bench.environment.store, "last");
const pageOf = async (bench, options?) => open(runPage(await stored(bench)), options);
const panel = (page) => page.locator("#panel").textContent();
const ids = (page) => page.locator("#work tbody .link").allTextContents();
const card = (page, key) => page.locator(`.card[data-key="${key}"]`);

test("any of 2,000 agents is found by its item or its result, and shows both and its whole prompt", async () => {
  const bench = benchOf(({ prompt }) => done(`${"long ".repeat(20)}verdict-${/file-(\d+)/.exec(prompt)[1]}!`));
  const files = Array.from({ length: 2000 }, (_, index) => `file-${index}.ts`);
  await bench.run(planOf({ phases: [fanout("read", "{args.files}", "Shared 😀 {item} 😀 ending")] }), {
    args: { files },
  });
  const page = await pageOf(bench);
  expect(await page.locator("#found").textContent()).toBe("2000 of 2000");
  for (const wanted of ["file-1987.ts", "VERDICT-1987!", "read/1987"]) {
    await page.locator("#search").fill(wanted);
    expect(await ids(page)).toEqual(["read/1987"]);
  }
  await page.locator("#work tbody .link").click();
  expect(await page.locator("#panel pre").allTextContents()).toEqual([
    "file-1987.ts",
    `${"long ".repeat(20)}verdict-1987!`,
    "Shared 😀 file-1987.ts 😀 ending",
  ]);
});

test("a dropped item leads to its agent or its voters, each voter shows its vote, and the counts agree", async () => {
  const bench = benchOf(({ id }) =>
    id === "judge/0#3" || id === "look/1" ? dropped("context") : done({ ok: id.endsWith("#1") }),
  );
  const voting = { schema: VERDICT, votes: { count: 3, on: "ok" } };
  await bench.run(
    planOf({ phases: [fanout("look", ["a.ts", "b.ts"], "{item}"), fanout("judge", ["claim"], "{item}", {}, voting)] }),
  );
  const page = await pageOf(bench);
  expect(await page.locator(".figures").textContent()).toContain("3 dropped");
  expect(await page.locator("#dropped tbody .link").allTextContents()).toEqual(["look/1", "judge/0", "judge/0#3"]);
  expect(await page.locator("#dropped").textContent()).toContain("b.ts");
  await page.locator("#dropped").getByRole("button", { name: "look/1" }).click();
  expect(await panel(page)).toMatch(/b\.ts.*scripted failure/s);
  await page.locator("#dropped").getByRole("button", { name: "judge/0", exact: true }).click();
  expect(await ids(page)).toEqual(["judge/0#1", "judge/0#2", "judge/0#3"]);
  await page.locator("#work tbody .link").nth(1).click();
  expect(await panel(page)).toMatch(/Vote\{\s+"ok": false/);
});

test("after a resume the phases add up to the total, and both tables sort", async () => {
  const costly = { ...dropped("schema"), usage: { ...USAGE, cost: 2 } };
  const bench = benchOf(({ id }) => (id === "b/1" ? costly : done("fine")));
  await bench.run(planOf({ phases: [single("a", "Go."), fanout("b", [1, 2], "{item}")] }));
  const before = await pageOf(bench);
  expect(await before.locator("#next code").textContent()).toMatch(/^ultra resume \S+$/);
  await before.locator(".copy").click();
  expect(await before.evaluate(() => String(getSelection()))).toMatch(/^ultra resume/);
  await before.locator('[data-sort="cost"]').click();
  expect((await ids(before))[0]).toBe("b/1");

  bench.answer = () => done("fine");
  await bench.resume();
  const page = await pageOf(bench);
  const costs = () => page.locator("#costs td:last-child").allTextContents();
  expect([await costs(), await page.locator("#next").count()]).toEqual([["$0.0100", "$2.0200", "$2.0300"], 0]);
  await page.locator('[data-column="3"]').click();
  expect(await costs()).toEqual(["$2.0200", "$0.0100", "$2.0300"]);
});

test("a hung agent has the longest bar, and a cancelled run says what became of each phase, in blocks and calls too", async () => {
  const bench = benchOf((job, control) => (job.prompt === "hang" ? untilAborted(control) : done("fine")));
  const callee = { phases: [fanout("inner", ["hang", "quick"], "{item}", {}, { model: "small" })] };
  const call = { id: "call", kind: "single", step: { summary: "Call", workflow: "callee" } };
  const block = { id: "outer", kind: "single", step: { summary: "Block", phases: [call] } };
  const run = await bench.start(planOf({ phases: [block, single("after", "{outer.result}")] }, { callee }));
  await vi.waitUntil(() => run.view().counts.completed === 1, { timeout: 60_000 });
  const live = await pageOf(bench);
  const width = async (state) =>
    Number.parseFloat(await live.locator(`.bar.${state}`).evaluate(({ style }) => style.width));
  expect(await width("running")).toBeGreaterThan(await width("completed"));

  run.cancel();
  await run.done;
  const page = await pageOf(bench);
  const states = ["0/outer", "0/call", "1/inner", "0/after"].map((key) =>
    card(page, key).locator(".size").textContent(),
  );
  expect(await Promise.all(states)).toEqual(["cancelled", "cancelled", "cancelled", "unreached"]);
  expect(await page.locator("#work td.toned").allTextContents()).toEqual(["cancelled", "completed"]);
  await card(page, "1/inner").click();
  expect(await panel(page)).toMatch(/ran on small.*the small tier/s);
});

test("the keyboard reaches the timeline's bars, and Escape keeps the focus", async () => {
  const bench = benchOf();
  await bench.run(planOf({ phases: [fanout("work", ["a", "b"], "{item}")] }));
  const page = await pageOf(bench);
  await page.locator("#timeline .link").focus();
  for (const key of ["Tab", "ArrowRight"]) await page.keyboard.press(key);
  expect(await panel(page)).toContain("answer to b");
  await page.keyboard.press("Escape");
  expect(await page.evaluate(() => document.activeElement.dataset.agent)).toBe("work/1");
});

test("at 390 pixels nothing overflows, the axis is legible, and the panel closes and hides no focus", async () => {
  const bench = benchOf(({ id }) => (id.endsWith("1") ? dropped("context") : done("fine")));
  await bench.run(
    planOf({ phases: [fanout("a-phase-with-a-long-name", ["a", "b"], "{item}"), single("last", "Go.")] }),
  );
  const page = await pageOf(bench, { viewport: { width: 390, height: 700 } });
  const boxes = (selector) =>
    page
      .locator(selector)
      .evaluateAll((all) => all.map((one) => one.getBoundingClientRect().toJSON()).filter(({ width }) => width));
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(390);
  for (const { width } of await boxes("#dropped td, #work td:first-child")) expect(width).toBeGreaterThan(120);
  const ticks = await boxes(".ticks span");
  expect(ticks.slice(1).every(({ left }, index) => left > ticks[index].right + 8)).toBe(true);

  await card(page, "0/last").focus();
  const [[focused], [side]] = [await boxes(".card:focus"), await boxes("#side")];
  expect(focused.bottom).toBeLessThanOrEqual(side.top);
  await page.locator("#close").click();
  expect(await page.locator("#side").evaluate((one) => getComputedStyle(one).position)).toBe("static");
});

test("a report is Markdown in which markup, links and images stay text, and Hebrew runs from the right", async () => {
  const hostile = [
    MARKUP,
    "<div>\n<script>alert(1)</script>",
    "a <pre> <img src=x> b &#x202E;&#27;",
    "[go](javascript:alert(1)) ![i](https://example.invalid/a.png) https://example.invalid",
    '```"><img src=x>\ncode\n```',
  ];
  const bench = benchOf(({ id }) => done(id === "say" ? hostile.join("\n\n") : "שלום\u200F!"));
  const report = { $text: ["# Findings", "", "- **one**", "", "{greet.result}", "", "{say.result}"] };
  await bench.run(planOf({ phases: [single("say", MARKUP.replace(/[{}]/g, "")), single("greet", "Go.")], report }));
  const page = await pageOf(bench);
  expect(await page.locator(".markdown li strong").textContent()).toBe("one");
  expect(await page.locator(".markdown").textContent()).toMatch(/b \uFFFD\uFFFD.*\[go]\(javascript:alert\(1\)\)/s);
  await page.locator("#work tbody .link").first().click();
  expect(await panel(page)).toContain(MARKUP);
  expect(await page.locator("img, a, .markdown :is(script, div)").count()).toBe(0);

  const hebrew = page.locator(".markdown p", { hasText: "שלום" });
  expect(await hebrew.textContent()).toBe("שלום\u200F!");
  const gapAtRight = await hebrew.evaluate((line) => {
    const range = new Range();
    range.selectNodeContents(line);
    return line.getBoundingClientRect().right - range.getBoundingClientRect().right;
  });
  expect(gapAtRight).toBeLessThan(2);
});

test("questions, held patches, savings and reused answers are shown", async () => {
  const bench = benchOf();
  await bench.run(planOf({ phases: [single("work", "Go.")] }));
  const run = await stored(bench);
  const [phase] = run.record.phases;
  const none = { count: 0, tokens: 0, cost: 0 };
  phase.completed[0].patch = { files: ["a.ts"], diff: "--- a/a.ts\n+++ b/a.ts\n@@ -1 +1 @@\n-old\n+<b>new\n" };
  phase.agents[0].cached = { runId: "earlier-run" };
  run.record.questions = [{ id: "agree", summary: "Agree", text: "Ship <b>it?" }];
  run.record.savings = { providerCache: none, cached: none, votersNotNeeded: { count: 2, cost: 0.5 } };
  const page = await open(runPage(run));
  expect(await page.locator("#questions pre").textContent()).toBe("Ship <b>it?");
  expect(await page.locator(".removed, .added").allTextContents()).toEqual(["-old\n", "+<b>new\n"]);
  expect(await page.locator(".figures").textContent()).toContain("2 voters not needed");
  await page.locator("#work tbody .link").click();
  expect(await panel(page)).toContain("reused from the run earlier-run");
});

test("a live page follows the run in place, keeping the search and the selection, and says when it is cut off", async () => {
  const gate = Promise.withResolvers();
  const bench = benchOf(() => gate.promise.then(() => done("at last")));
  const run = await bench.start(planOf({ phases: [fanout("work", ["a", "b"], "{item}")] }));
  const server = createServer(async (_request, response) =>
    response.setHeader("content-type", "text/html").end(runPage(await stored(bench), { live: true })),
  ).listen(0, "127.0.0.1");
  await once(server, "listening");
  const browser = await launch();
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  await page.goto(`http://127.0.0.1:${server.address().port}/`);
  await page.locator("#search").fill("work/1");
  await page.locator("#work tbody .link").click();

  gate.resolve();
  await run.done;
  await page.locator(".figures .completed").waitFor();
  expect([await ids(page), await panel(page)]).toEqual([["work/1"], expect.stringContaining("at last")]);
  expect(await page.evaluate(() => document.activeElement.dataset.agent)).toBe("work/1");
  server.close().closeAllConnections();
  await page.locator("body.lost").waitFor();
});

test("an estimate scales earlier runs to this plan's agents, and says so when there is none", async () => {
  const bench = benchOf();
  const plan = planOf({ phases: [fanout("read", "{args.files}", "{item}"), single("sum", "{read.results}")] });
  const textFor = async (files) =>
    describePlan(plan, { estimate: await estimateOf(bench.environment.store, plan, { files }) }).estimate.text;
  expect(await textFor([1])).toMatch(/^None/);
  await bench.run(plan, { args: { files: [1, 2] } });
  await bench.run(planOf({ name: "other", phases: [single("x", "Go.")] }));
  expect(await textFor([...Array(20).keys()])).toMatch(/^About \$0\.21 and \S+, going by 1 earlier run\.$/);
});

test("a real run that holds a patch and waits for approval shows the diff, the question and how to answer", async () => {
  const repo = await project({ "a.txt": "old\n" }, () => "Fine.");
  const edit = { summary: "Edit", shell: "echo new > a.txt" };
  const phases = [
    { id: "edit", kind: "single", isolation: "worktree", delivery: "hold", step: edit },
    { id: "agree", kind: "single", step: { summary: "Agree", ask: "Change {edit.completed[].patch.files[]}?" } },
    { id: "land", kind: "single", step: { summary: "Apply", apply: "{edit.completed[].patch}" } },
  ];
  const cli = (...args) => ultra(args, repo.scratch);
  await cli("run", repo.scratch.write("job.json", { name: "job", phases }));
  const page = await open((await cli("show", "last", "--format", "html")).stdout);
  expect(await page.locator(".removed, .added").allTextContents()).toEqual(["-old\n", "+new\n"]);
  expect(await page.locator("#questions pre").textContent()).toBe('Change ["a.txt"]?');
  expect(await card(page, "0/agree").locator(".size").textContent()).toBe("paused");
  expect(await page.locator("#next code").textContent()).toMatch(/^ultra resume \S+ --answer agree=yes$/);

  expect((await cli("resume", "last", "--answer", "agree=yes")).status).toBe(0);
  const after = await open((await cli("show", "last", "--format", "html")).stdout);
  expect(await after.locator(".card .size").allTextContents()).toEqual(Array(3).fill("completed"));
  expect(await after.locator("#questions, #next").count()).toBe(0);
});

test("a phase inside a block that failed for one item does not look done, nor does a command that exits with 1", async () => {
  const bench = benchOf();
  const check = {
    id: "check",
    kind: "single",
    require: "{check.result.ok}",
    step: { summary: "Check", command: ["test", "{item}", "=", "a"] },
  };
  const after = { id: "after", kind: "single", step: { summary: "After", value: "{item}" } };
  const each = {
    id: "each",
    kind: "fanout",
    over: ["a", "b"],
    concurrency: 1,
    step: { summary: "{item}", phases: [check, after] },
  };
  const record = await bench.run(planOf({ phases: [each] }));
  const page = await pageOf(bench);
  expect(await page.locator(".card.partial .size").allTextContents()).toEqual(["1 of 2 done", "1 of 2 times"]);
  expect(await card(page, "0/after").locator(".size").textContent()).toBe("completed");
  expect(await page.locator("#work td.toned").allTextContents()).toEqual(["completed", "exit 1"]);
  expect(renderProgress(record, { width: 80, height: 40, expanded: true }).join("\n")).toContain("exit code 1");
});

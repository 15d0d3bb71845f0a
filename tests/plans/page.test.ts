import { expect, test } from "vitest";
import { startDryRun } from "../../runtime/dry-run/dry-run.ts";
import { describePlan } from "../../src/render/plan/describe.ts";
import { planHtml } from "../../src/render/plan/page/html.ts";
import { planOf as planWithRoles } from "../runtime/support/harness.ts";
import { ultra } from "../support/cli.ts";
import { project, REFUSED } from "../workflows/project.ts";
import { useBrowser } from "./browser.ts";
import { everything, fanout, large, MARKUP, markedUp, planOf, SETTINGS, showcase, single } from "./workflows.ts";

const open = useBrowser();
const showcasePage = () =>
  planHtml(describePlan(showcase(), { args: { files: ["a.js", "b.js"] }, settings: SETTINGS }));
const card = (page, id) => page.locator(`.card[data-key$="/${id}"]`);
const heading = (page) => page.locator("#panel h2").first().textContent();
const dryRun = (plan, args, fail?) =>
  startDryRun({ plan, args, limits: { concurrency: 8, maxAgents: 1000 } }, fail).done;

test("a click shows a phase's details, and its links lead to its inputs", async () => {
  const page = await open(showcasePage());
  await card(page, "fix").click();
  const text = await page.locator("#panel").textContent();
  for (const fact of ["it may write", "Nothing confines deploy", "Fix b.js: {vote.completed}"])
    expect(text).toContain(fact);
  expect(await page.locator("#panel mark").first().textContent()).toBe("{item}");

  await page.locator("#panel").getByRole("button", { name: "vote" }).click();
  expect(await heading(page)).toBe("vote");
  await card(page, "look").click();
  expect(await heading(page)).toBe("look");
});

test("the keyboard reaches every phase and the panel", async () => {
  const page = await open(showcasePage());
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
    return heading(page);
  };
  expect(await press("Tab", "Tab", "Tab")).toBe("scan");
  expect(await press("End")).toBe("after");
  expect(await press("ArrowUp")).toBe("fix");

  const seen = new Set();
  await press("Home");
  for (let stage = 1; stage <= 4; stage++) {
    for (const key of ["ArrowLeft", "ArrowLeft", "ArrowRight", "ArrowRight", "ArrowDown"]) seen.add(await press(key));
  }
  expect([...seen].sort()).toEqual(["after", "again", "check", "docs", "fix", "scan", "vote"]);

  await press("Enter");
  expect(await page.evaluate(() => document.activeElement.id)).toBe("panel");
  expect(await press("Escape")).toBe("Overview");
});

test("follows the system's colours until the button is pressed", async () => {
  const isDark = (page) =>
    page.evaluate(() => Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)) < 128);
  const page = await open(showcasePage(), { colorScheme: "dark" });
  expect(await isDark(page)).toBe(true);
  await page.emulateMedia({ colorScheme: "light" });
  expect(await isDark(page)).toBe(false);
  await page.locator("#theme").click();
  expect(await isDark(page)).toBe(true);
});

test("markup in names, prompts, results and failures stays text", async () => {
  const plan = markedUp();
  const args = { text: MARKUP };
  const record = await dryRun(plan, args, [{ phase: "__proto__" }]);
  record.dropped[0].message = MARKUP;
  record.report = MARKUP;
  record.phases[0].agents[0] = { ...record.phases[0].agents[0], startedAt: 1, endedAt: 2 };
  const page = await open(planHtml(describePlan(plan, { args }), record));

  expect(await page.locator("h1").textContent()).toBe("<b>name</b>");
  expect(await page.locator("#dropped").textContent()).toContain(MARKUP);
  expect(await page.locator(".bar").first().getAttribute("title")).toContain(MARKUP);
  for (const id of ["end", "constructor", "__proto__"]) {
    await card(page, id).click();
    expect(await page.locator("#panel").textContent()).toContain("</template></pre></script><img");
    expect(await page.locator("img").count()).toBe(0);
  }
  expect(await page.title()).toBe("<b>name</b>: Ultra run");
});

test.each([
  ["a chain", (index) => [index - 1], "graph"],
  ["four braided lanes", (index) => [index - 4, index % 4 === 1 ? index - 5 : -1], "graph"],
  ["one wide stage", () => [0], "stage"],
  ["a dense web", (index) => Array.from({ length: index }, (_, other) => other), "stage"],
])("200 phases in %s are legible, apart and in reach", async (_, readsOf, style) => {
  const page = await open(planHtml(describePlan(large(200, readsOf))));
  const boxes = await page
    .locator(`.by-${style} .card`)
    .evaluateAll((cards) => cards.map((one) => one.getBoundingClientRect().toJSON()));
  const meet = (a, b) => a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  expect(boxes).toHaveLength(200);
  expect(boxes.filter((box) => box.width < 200 || boxes.some((other) => meet(box, other)))).toEqual([]);

  await card(page, "p199").click();
  expect(await heading(page)).toBe("p199");
  expect(await page.locator(".card.lit").count()).toBe(readsOf(199).filter((index) => index >= 0).length);
});

test("10,000 phases open and answer the keyboard", async () => {
  const page = await open(planHtml(describePlan(large(10_000, (index) => [index - 1, 0]))));
  for (const key of ["Tab", "Tab", "End", "ArrowUp"]) await page.keyboard.press(key);
  expect(await heading(page)).toBe("p9998");
});

test("draws a real run with its failures, tokens, cost and timeline", async () => {
  const repo = await project({}, ({ prompt }) => (prompt.endsWith("on b.") ? REFUSED : "Fine."));
  const file = repo.scratch.write("job.json", { name: "job", phases: [fanout("work", ["a", "b", "c"])] });
  await repo.run(file);
  const page = await open((await ultra(["show", "last", "--format", "html"], repo.scratch)).stdout);

  expect(await page.locator(".figures").textContent()).toMatch(/^partial2 completed1 dropped.*220 tokens · <\$0\.01$/);
  expect(await card(page, "work").textContent()).toContain("2 of 3 done");
  expect(await page.locator("#dropped tbody").textContent()).toMatch(/work\/1.*The request was refused/s);
  expect([await page.locator(".bar.completed").count(), await page.locator(".bar.dropped").count()]).toEqual([2, 1]);
  await page.locator("#timeline").getByRole("button", { name: "work", exact: true }).click();
  expect(await page.locator("#panel").textContent()).toContain("scripted/plain");
});

test("the timeline leaves out the wait before a resume, and stacks agents that overlap", async () => {
  const plan = planOf({ phases: [fanout("work", ["a", "b", "c"])] });
  const record = await dryRun(plan, {});
  const hour = 3_600_000;
  const times = [
    [0, 2000],
    [1000, 2000],
    [hour + 2000, hour + 4000],
  ];
  record.phases[0].agents = record.phases[0].agents.map((agent, index) => ({
    ...agent,
    startedAt: times[index][0],
    endedAt: times[index][1],
  }));
  const page = await open(planHtml(describePlan(plan), record));

  expect(await page.locator("#timeline").textContent()).toContain("leaves out 1h00m");
  const bars = await page
    .locator(".bar")
    .evaluateAll((all) => all.map(({ style }) => [style.left, style.width, style.getPropertyValue("--lane")]));
  expect(bars).toEqual([
    ["0%", "50%", "0"],
    ["25%", "25%", "1"],
    ["50%", "50%", "0"],
  ]);
});

test("blocks are drawn below, and the page says what may change", async () => {
  const page = await open(planHtml(describePlan(everything(), { args: {}, settings: SETTINGS })));
  expect(await page.locator("main h2").allTextContents()).toEqual([
    "What it may change",
    "Inside task",
    "Inside green",
  ]);
  expect(await page.locator("#changes li").allTextContents()).toEqual(["land anything"]);
  await card(page, "task").click();
  await page.locator("#panel").getByRole("button", { name: "green" }).click();
  expect(await page.locator("#panel").textContent()).toContain("1 to 3 rounds");
  await card(page, "code").click();
  expect(await page.locator("#panel mark").allTextContents()).toContain("[if {green.last}]");
});

test("a long model name does not push off the mark that a step may write, and a role's instructions are shown", async () => {
  const step = { prompt: "Go.", tools: ["edit"], model: `acme/${"long-".repeat(20)}`, role: "critic" };
  const plan = planWithRoles({ phases: [single("work", step)] }, {}, { critic: { instructions: "Doubt it all." } });
  const page = await open(planHtml(describePlan(plan)));
  const [outer, mark] = await Promise.all(
    [card(page, "work"), page.locator('[data-mark="may write"]')].map((one) => one.boundingBox()),
  );
  expect(mark.x + mark.width).toBeLessThan(outer.x + outer.width);

  await card(page, "work").click();
  await page.getByText("Instructions of the role critic").click();
  await page.keyboard.press("Escape");
  expect(await page.evaluate(() => document.activeElement.dataset.key)).toBe("0/work");
  await page.keyboard.press("Enter");
  expect(await page.getByText("Doubt it all.").isVisible()).toBe(true);
});

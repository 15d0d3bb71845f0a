import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { describePlan } from "../../src/render/plan/describe.ts";
import { planMermaid } from "../../src/render/plan/mermaid.ts";
import { useBrowser } from "./browser.ts";
import { everything, MARKUP, markedUp, showcase } from "./workflows.ts";

const MERMAID = join(dirname(createRequire(import.meta.url).resolve("mermaid/package.json")), "dist/mermaid.min.js");
const open = useBrowser();

/** Mermaid drops the spaces at which it wraps a line. */
const unspaced = (text) => text.replaceAll(" ", "");

async function drawn(description) {
  const page = await open("<!doctype html><main></main>");
  await page.addScriptTag({ path: MERMAID });
  await page.evaluate(async (text) => {
    document.querySelector("main").innerHTML = (await globalThis.mermaid.render("plan", text)).svg;
  }, planMermaid(description));
  return page;
}

test("Mermaid draws every phase, edge and callee", async () => {
  const description = describePlan(showcase(), { args: { files: ["a.js"] } });
  const page = await drawn(description);
  const nodes = await page.locator(".node").allTextContents();
  expect(nodes.map((text) => text.split(":")[0]).sort()).toEqual(
    [...description.phases.map(({ id }) => id), "look"].sort(),
  );
  expect(unspaced(nodes.find((text) => text.startsWith("check")))).toContain("when{docs.result.ok}");
  expect(await page.locator(".flowchart-link").count()).toBe(description.edges.length + 1);
});

test.each([
  MARKUP.slice(0, 70),
  MARKUP.slice(70),
  "# title",
  "1. first",
  "- a | b \\n (c) @{ x }",
  "style x:#f00; 日本語 🙂",
])("the text %s stays text", async (text) => {
  const page = await drawn(describePlan(markedUp(), { args: { text } }));
  const nodes = await page.locator(".node").allTextContents();
  expect(unspaced(nodes.find((node) => node.startsWith("end:")))).toContain(unspaced(text));
  expect(await page.locator(".node :is(img, b, strong, em, code, i, math, h1, li)").count()).toBe(0);
});

test("Mermaid draws each block as a box of its own, and every form of step", async () => {
  const page = await drawn(describePlan(everything()));
  const nodes = await page.locator(".node").allTextContents();
  expect(nodes.map((text) => text.split(":")[0]).sort()).toEqual([
    "agree",
    "best",
    "code",
    "green",
    "land",
    "plan",
    "task",
    "test",
  ]);
  expect((await page.locator(".cluster").allTextContents()).sort()).toEqual(["inside green", "inside task"]);
});

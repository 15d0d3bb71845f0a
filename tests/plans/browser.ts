import { type Browser, type BrowserContextOptions, chromium } from "playwright-core";
import { afterAll, expect, onTestFinished } from "vitest";
import { needProgram } from "../support/needs.ts";

export function launch(): Promise<Browser> {
  const executablePath = process.env.CHROMIUM ?? needProgram("chromium", "chromium-browser", "google-chrome");
  const quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"];
  return chromium.launch({
    executablePath,
    args: [...quiet, "--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
}

/** Gives a way to open a page. A test fails if its page logs an error or asks for anything. */
export function useBrowser() {
  let browser: Browser;
  afterAll(() => browser?.close());

  return async (html: string, options: BrowserContextOptions = {}) => {
    browser ??= await launch();
    const page = await browser.newPage({ viewport: { width: 1400, height: 900 }, offline: true, ...options });
    const faults: string[] = [];
    page.setDefaultTimeout(100_000);
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
    page.on("request", (request) => faults.push(request.url()));
    onTestFinished(async () => {
      await page.close();
      expect(faults).toEqual([]);
    });
    await page.setContent(html);
    return page;
  };
}

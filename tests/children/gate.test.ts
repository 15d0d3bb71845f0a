// The gate against models of the ways in which providers limit requests, on a simulated clock.
import { afterEach, beforeEach, describe, expect, it, vi } from "vitest";
import { Gate } from "../../runtime/pi/gate/gate.ts";
import { atOnce, fixedWindow, slidingWindow, tokenBucket } from "../support/rate-limits.ts";

const MINUTE = 60_000;
const sleep = (time) => new Promise((resolve) => setTimeout(resolve, time));
const backoff = (failures) => (failures <= 3 ? 1000 * 2 ** failures : undefined);
const PAUSED = { status: "interrupted", pause: "limited" } as const;

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** 32 agents share `count` requests. The network takes 40 ms each way, and an answer about `latency`. */
async function simulate(
  limit,
  { count = 256, latency = 1000, spread = 0, concurrency = "auto", maxWait = 10 * MINUTE } = {},
) {
  const gate = new Gate("p/m", { concurrency, maxWait, backoff });
  const seen = { done: 0, refused: 0, peak: 0, sentAt: [], waits: new Set(), elapsed: 0 };
  const began = Date.now();
  let open = 0;
  let started = 0;

  async function request(duration) {
    for (;;) {
      const ticket = await gate.enter(undefined, ({ reason }) => seen.waits.add(reason), "last");
      if (!("sentAt" in ticket)) return;
      seen.sentAt.push(Date.now() - began);
      await sleep(40);
      const refusal = limit(Date.now() - began, open);
      if (!refusal) {
        seen.peak = Math.max(seen.peak, ++open);
        await sleep(duration);
        open--;
      }
      await sleep(40);
      if (refusal) {
        seen.refused++;
        if (!gate.limited(ticket, "the limit", refusal.wait)) gate.close(PAUSED);
      } else gate.succeeded(ticket);
      gate.leave(ticket);
      if (!refusal) return void seen.done++;
    }
  }
  const agents = Array.from({ length: 32 }, async () => {
    while (started < count) await request(latency * (1 + spread * Math.sin(++started * 7)));
    seen.elapsed = Date.now() - began;
  });
  await vi.runAllTimersAsync();
  await Promise.all(agents);
  return { ...seen, share: seen.refused / (seen.refused + seen.done) };
}

describe("with a provider that has room", () => {
  it("starts at 8 and grows to 32", async () => {
    const { sentAt, peak, elapsed } = await simulate(() => undefined);
    expect(sentAt.filter((time) => time === 0)).toHaveLength(8);
    expect(peak).toBe(32);
    expect(elapsed).toBeLessThan(11_000);
  });

  it.each([3, 20])("starts at a concurrency of %i and never passes it", async (concurrency) => {
    const { sentAt, peak } = await simulate(() => undefined, { concurrency });
    expect([sentAt.filter((time) => time === 0).length, peak]).toEqual([concurrency, concurrency]);
  });
});

describe.each([0, 0.6])("with answers whose times vary by %d", (spread) => {
  it.each([
    [1, undefined],
    [4, undefined],
    [4, 1000],
    [12, undefined],
    [12, 1000],
  ])("keeps to a provider that admits %i at once, and names a wait of %s", async (most, wait) => {
    const { done, elapsed, share } = await simulate(atOnce(most, wait), { count: 128, latency: 5000, spread });
    expect(done).toBe(128);
    expect(elapsed).toBeLessThan(1.25 * Math.ceil(128 / most) * 5080);
    expect(share).toBeLessThan(0.15);
  });

  describe.each([fixedWindow, slidingWindow, tokenBucket])("and a limit that is a $name", (limiter) => {
    it.each([
      [5, 2000],
      [33, 2000],
      [33, 20_000],
      [50, 10_000],
      [200, 2000],
    ])("keeps to %i a minute, with answers of %i ms", async (rate, latency) => {
      const count = Math.max(128, 6 * rate);
      const { done, elapsed, share } = await simulate(limiter(rate, MINUTE), { count, latency, spread });
      expect(done).toBe(count);
      expect(elapsed).toBeLessThan(1.25 * ((count / rate - 1) * MINUTE + 2 * latency));
      expect(share).toBeLessThan(0.15);
    });
  });
});

it("follows a provider whose room shrinks and comes back", async () => {
  let peakAfter = 0;
  const { done, share } = await simulate(
    (now, open) => {
      if (now > 60_000) peakAfter = Math.max(peakAfter, open + 1);
      return now > 5000 && now < 30_000 ? atOnce(4)(now, open) : undefined;
    },
    { count: 2000 },
  );
  expect([done, peakAfter]).toEqual([2000, 32]);
  expect(share).toBeLessThan(0.05);
});

describe("a wait that the provider names", () => {
  it("holds every request, and is not charged to the retries", async () => {
    const { done, sentAt, waits } = await simulate((now) => (now < 50_000 ? { wait: 10_000 } : undefined));
    expect(done).toBe(256);
    expect(sentAt.filter((time) => time > 0 && time < 10_000)).toEqual([]);
    expect(waits).toContain("the limit");
  });

  it("ends the run at once if it is longer than maxWait", async () => {
    const { done, elapsed, sentAt } = await simulate(() => ({ wait: 11 * MINUTE }));
    expect([done, elapsed, sentAt.length]).toEqual([0, 80, 8]);
  });

  it("ends the run when short ones add up to maxWait", async () => {
    const { done, elapsed, sentAt } = await simulate(() => ({ wait: 1 }), { maxWait: MINUTE });
    expect(done).toBe(0);
    expect(elapsed).toBeLessThan(2 * MINUTE);
    expect(sentAt.length).toBeLessThan(60);
  });
});

describe("a limit that names no time", () => {
  it("is tried by one request after each delay, for all agents together", async () => {
    const { done, sentAt } = await simulate(() => ({}));
    expect(done).toBe(0);
    expect(sentAt.slice(8)).toEqual([2080, 6160, 14_240]);
  });

  it("gets its retries back with each success", async () => {
    const { done } = await simulate((now) => (now % 15_000 < 5000 ? {} : undefined), { count: 600 });
    expect(done).toBe(600);
  });
});

it("lets a request that is aborted leave the queue, and keeps no timer for it", async () => {
  const gate = new Gate("p/m", { concurrency: 1, maxWait: MINUTE, backoff });
  const first = await gate.enter(undefined, () => {}, "last");
  gate.limited(first, "the limit", 30_000);
  gate.leave(first);
  const controller = new AbortController();
  const second = gate.enter(controller.signal, () => {}, "last");
  controller.abort();
  expect(await second).toEqual({ status: "interrupted" });
  expect(vi.getTimerCount()).toBe(0);
});

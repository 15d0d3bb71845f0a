// Siblings against a server that bills by each provider's cache rules. No real provider's bill is involved.
import * as fc from "fast-check";
import { describe, expect, it, vi } from "vitest";
import { markPrefix, splitPoint } from "../../runtime/pi/prefixes/breakpoints.ts";
import { call, SERVER_ERROR, turns } from "../support/model-server.ts";
import { PromptCache } from "../support/prompt-cache.ts";
import { setUp } from "./harness.ts";

const GUIDE = "Follow each rule of this guide.\n".repeat(640);
const GUIDE_TOKENS = GUIDE.length / 4;

async function billed(api, script = () => "Done.", pi = {}) {
  const bench = await setUp(script, { api, pi });
  bench.server.cache = new PromptCache();
  const sibling = (n, siblings, { start = GUIDE, job, ...spec } = {}) =>
    bench.run({
      ...spec,
      job: {
        id: `work/${n}`,
        prompt: `${start}Now do item ${n}.`,
        shared: { length: start.length + 12, siblings },
        ...job?.(n),
      },
    });
  const siblings = (count, options) => Promise.all(Array.from({ length: count }, (_, n) => sibling(n, count, options)));
  const held = () => bench.activity.filter(({ reason }) => reason?.includes("prompt cache")).length;
  return { ...bench, sibling, siblings, held };
}

const readers = (outcomes) => outcomes.filter(({ usage }) => usage.cacheRead >= GUIDE_TOKENS).length;
const marks = ({ body }) => JSON.stringify(body).match(/cache_control|prompt_cache_breakpoint/g)?.length ?? 0;
const keys = (server) =>
  Object.values(Object.groupBy(server.requests, ({ body }) => body.prompt_cache_key)).map(({ length }) => length);

describe.each([
  ["anthropic", undefined],
  ["responses", undefined],
  ["responses", "openai/gpt-5.4"],
  ["gemini", undefined],
])("through the %s API, with the model %s", (api, model) => {
  it("one sibling writes the prefix and the others read it, with their prompts word for word", async () => {
    const { server, siblings } = await billed(api);
    const outcomes = await siblings(12, { model });
    expect([readers(outcomes), server.objections]).toEqual([11, []]);
    expect(server.requests.map(({ prompt }) => prompt).toSorted()).toEqual(
      outcomes.map((_, n) => `Change no files.\n\nYour assignment:\n${GUIDE}Now do item ${n}.`).toSorted(),
    );
    expect(outcomes.filter(({ saved }) => saved > 0)).toHaveLength(11);
  });

  it("so do siblings that each have a write set", async () => {
    const { server, siblings } = await billed(api);
    const job = (n) => ({ writes: { kind: "paths", patterns: [{ literal: true, base: `f${n}`, glob: `f${n}` }] } });
    expect(readers(await siblings(4, { model, job }))).toBe(3);
    expect(server.requests[0].prompt).toMatch(/item (\d)\.\n\nYou may change only.*\n- "f\1"$/);
  });

  it("voters share their whole prompt", async () => {
    const { siblings } = await billed(api);
    const job = (n) => ({ prompt: `Item ${n >> 1}: ${GUIDE}`, shared: { length: 5, voters: 2 } });
    expect(readers(await siblings(6, { model, job }))).toBe(3);
  });
});

it("voters also share a short item after a long prefix", async () => {
  const { siblings } = await billed("anthropic");
  const job = (n) => ({
    prompt: `${GUIDE}\n${`Item ${n >> 1}. `.repeat(150)}`,
    shared: { length: GUIDE.length + 1, voters: 2 },
  });
  const outcomes = await siblings(6, { job });
  expect(outcomes.filter(({ usage }) => usage.cacheWrite > 0)).toHaveLength(3);
});

it("what is saved is the price of the same tokens with no cache, less what they cost", async () => {
  const { siblings } = await billed("anthropic");
  for (const { usage, saved } of await siblings(2)) {
    expect(usage.cost + saved).toBeCloseTo(
      (4 * (usage.input + usage.cacheRead + usage.cacheWrite) + 20 * usage.output) / 1e6,
      9,
    );
  }
});

describe("nobody is held", () => {
  it.each([
    ["alone", "anthropic", 1, {}],
    [
      "for a prefix that is too short for the model's cache",
      "anthropic",
      4,
      { model: "claude-haiku-4-5", start: GUIDE.slice(0, 8000) },
    ],
    ["by a model whose cache has no price", undefined, 4, {}],
    ["by Codex, which is sent no breakpoint", "codex", 4, {}],
  ])("%s", async (_, api, count, options) => {
    const { promise, resolve } = Promise.withResolvers();
    const { server, siblings, held } = await billed(api, () => promise);
    const outcomes = siblings(count, options);
    await server.received(count);
    resolve("Done.");
    await outcomes;
    expect([held(), server.objections]).toEqual([0, []]);
  });

  it("past five seconds, by a first sibling that does not answer", async () => {
    const { promise, resolve } = Promise.withResolvers();
    const { server, siblings, held } = await billed("anthropic", () => promise);
    const outcomes = siblings(4);
    await server.received(4);
    resolve("Done.");
    await outcomes;
    expect(held()).toBe(3);
  });

  it("once the first response has begun, though it has not ended", async () => {
    const { promise: hold, resolve } = Promise.withResolvers();
    const { server, siblings } = await billed("anthropic", () => ({ text: "Done.", hold }));
    const outcomes = siblings(4);
    await server.received(4);
    resolve();
    expect(readers(await outcomes)).toBe(3);
  });

  it("after a pause", async () => {
    const { promise, resolve } = Promise.withResolvers();
    const { server, children, siblings, held } = await billed("anthropic", () => promise);
    const outcomes = siblings(4);
    await vi.waitUntil(() => held() === 3 && server.requests.length === 1, { timeout: 20_000, interval: 5 });
    children.pause("Enough.");
    resolve("Done.");
    expect((await outcomes).filter(({ pause }) => pause)).toHaveLength(3);
  });
});

it.each([{ status: 400 }, SERVER_ERROR])(
  "when the first sibling gets %j, the next writes the prefix",
  async (error) => {
    const replies = [error];
    const { siblings } = await billed("anthropic", () => replies.shift() ?? "Done.", { retry: { maxRetries: 0 } });
    expect(readers(await siblings(6))).toBe(4);
  },
);

describe("OpenAI's routing keys", () => {
  it("each serve 15 requests, and sessions keep their own ids", async () => {
    const { server, siblings } = await billed("responses");
    expect(readers(await siblings(32))).toBe(29);
    expect(keys(server).toSorted()).toEqual([15, 15, 2]);
    expect(new Set(server.requests.map(({ headers }) => headers["x-client-request-id"])).size).toBe(32);
  });

  it("have room for the later turns of agents that go on", async () => {
    const { server, siblings } = await billed(
      "responses",
      turns(call("ls", {}), call("ls", {}), call("ls", {}), "Done."),
    );
    await siblings(15);
    expect(Math.max(...keys(server))).toBeLessThanOrEqual(15);
    expect(server.cache.billed.cacheWrite).toBeLessThan(8 * (GUIDE_TOKENS + 1500));
  });
});

it("a gateway that refuses the breakpoint gets the request again without it", async () => {
  const refusal = { status: 400, message: "Unknown parameter: 'input[1].content[0].prompt_cache_breakpoint'." };
  const { siblings } = await billed("responses", (request) => (marks(request) > 0 ? refusal : "Done."));
  expect(await siblings(2)).toMatchObject([{ result: "Done." }, { result: "Done." }]);
});

describe("a breakpoint", () => {
  const marker = { type: "ephemeral", ttl: "1h" };
  const text = (text, more = { cache_control: marker }) => ({ type: "text", text, ...more });

  it("takes the place of the first when there are four, as with a Claude login", () => {
    const payload = {
      tools: [{ name: "t", cache_control: marker }],
      system: [text("a"), text("b")],
      messages: [{ role: "user", content: [text("one two")] }],
    };
    markPrefix(payload, "one ", "cache_control");
    expect([payload.tools, payload.messages[0].content]).toEqual([[{ name: "t" }], [text("one "), text("two")]]);
  });

  it("is a block of its own for Bedrock", () => {
    const point = { cachePoint: { type: "default" } };
    const payload = { messages: [{ role: "user", content: [{ text: "one two" }, point] }] };
    markPrefix(payload, "one ", "cachePoint");
    expect(payload.messages[0].content).toEqual([{ text: "one " }, point, { text: "two" }, point]);
  });

  it.each([
    ["caching is off", [text("one two", {})]],
    ["an extension changed the message", [text("ONE two")]],
    ["only a blank would follow", [text("one \n")]],
  ])("is left out when %s", (_, content) => {
    const payload = { messages: [{ role: "user", content: structuredClone(content) }] };
    markPrefix(payload, "one ", "cache_control");
    expect(payload.messages[0].content).toEqual(content);
  });

  it("falls at the same place for all siblings, and never inside a character", () => {
    const words = fc.string({ unit: fc.constantFrom("a", " ", "\n", "😀", "😁"), size: "medium" });
    const property = fc.property(words, words, words, (start, one, other) => {
      const [a, b] = [`${start}😀${one}`, `${start}😁${other}`];
      const point = splitPoint(a, start.length + 1);
      expect([splitPoint(b, start.length + 1), a.slice(0, point).isWellFormed()]).toEqual([point, true]);
    });
    return fc.assert(property, { seed: 17 });
  });
});

import { expect, test } from "vitest";
import { renderAnswer } from "../../src/render/answer.ts";
import { run } from "./views.ts";

const NONE = { count: 0, cost: 0 };
const answerWith = (savings) => renderAnswer(run([], { savings: { votersNotNeeded: NONE, cached: NONE, ...savings } }));

test("the summary says what each saving came to", () => {
  const savings = {
    providerCache: { tokens: 310_000, cost: 1.1 },
    votersNotNeeded: { count: 14, cost: 0.3 },
    cached: { count: 1, cost: 0.02 },
  };
  expect(answerWith(savings)).toContain(
    "Saved $1.42: 310.0k tokens read from the provider's cache ($1.10), 14 voters not needed ($0.30), 1 answer reused from earlier runs ($0.02)",
  );
});

test("it claims no saving where writes to the cache cost more than reads saved", () => {
  expect(answerWith({ providerCache: { tokens: 0, cost: -0.1 } })).not.toMatch(/Saved|cache/);
  expect(answerWith({ providerCache: { tokens: 900, cost: -0.1 } })).toContain(
    "At no saving: 900 tokens read from the provider's cache\n",
  );
});

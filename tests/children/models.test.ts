import { describe, expect, it } from "vitest";
import { Refusal } from "../../runtime/contracts/job.ts";
import { checkPiVersion } from "../../runtime/pi/index.ts";
import { jobFor, READ, setUp } from "./harness.ts";

describe("resolving a step's model", () => {
  it.each([
    [{}, "plain", "off"],
    [{ model: "small" }, "quick", "off"],
    [{ model: "medium" }, "plain", "off"],
    [{ model: "large" }, "deep", "xhigh"],
    [{ model: "large", thinkingLevel: "low" }, "deep", "low"],
    [{ model: "large", thinkingLevel: "auto" }, "deep", "xhigh"],
    [{ model: "think" }, "thinker", "medium"],
    [{ model: "scripted/thinker", thinkingLevel: "max" }, "thinker", "high"],
    [{ thinkingLevel: "high" }, "plain", "off"],
  ])("takes %j to %s at %s, and that is what is asked for", async (spec, model, thinkingLevel) => {
    const settings = { models: { small: "quick", large: "scripted/deep:xhigh" } };
    const { run, resolve, server } = await setUp(undefined, { settings });
    const route = { model: `scripted/${model}`, thinkingLevel };
    expect(await resolve(spec)).toEqual(route);
    expect(await run(spec)).toMatchObject(route);
    expect(server.requests).toMatchObject([{ model, effort: thinkingLevel === "off" ? undefined : thinkingLevel }]);
  });

  it("keeps the default model for a tier that is only a level", async () => {
    const settings = { models: { small: ":low", large: ":hihg" } };
    const { resolve } = await setUp(undefined, { settings, pi: { defaultModel: "deep" } });
    expect(await resolve({ model: "small" })).toEqual({ model: "scripted/deep", thinkingLevel: "low" });
    await expect(resolve({ model: "large" })).rejects.toThrow('":hihg" (ultra.models.large) is no model');
  });

  it("follows Pi's default level", async () => {
    const { resolve } = await setUp(undefined, { pi: { defaultModel: "thinker", defaultThinkingLevel: "low" } });
    expect(await resolve()).toEqual({ model: "scripted/thinker", thinkingLevel: "low" });
  });

  it.each([
    [undefined, "plain"],
    [["quick", "deep"], "quick"],
  ])("picks as Pi does with no default and the enabled models %j", async (enabledModels, model) => {
    const { resolve } = await setUp(undefined, {
      pi: { defaultProvider: undefined, defaultModel: undefined, enabledModels },
    });
    expect((await resolve()).model).toBe(`scripted/${model}`);
  });

  it("names every fault in one refusal, with no request", async () => {
    const { children, server } = await setUp(undefined, { settings: { models: { small: "gone" } } });
    const specs = {
      a: { model: "scripted/plian" },
      b: { model: "small" },
      c: { model: "small" },
      d: { model: "scripted/*" },
      e: { model: "openai/gpt-4o" },
      f: { tools: ["search_web"] },
      g: { tools: ["run_workflow"] },
      h: { model: "plain:hihg" },
    };
    const needs = Object.entries(specs).map(([phase, spec]) => ({ phase, agent: { tools: READ, ...spec } }));
    const error = await children.resolve(needs).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(Refusal);
    expect(error.message.split("\n")).toEqual([
      expect.stringMatching(/^Phase a: .*Did you mean "scripted\/plain"/),
      expect.stringMatching(/^Phases b, c: .*"gone" \(ultra\.models\.small\)/),
      expect.stringMatching(/^Phase d: .*could be scripted\/plain, /),
      expect.stringMatching(/^Phase e: .*no credentials for openai\/gpt-4o/),
      expect.stringMatching(/^Phase f: .*"search_web"/),
      expect.stringMatching(/^Phase g: .*starts agents/),
      expect.stringMatching(/^Phase h: .*no thinking level/),
    ]);
    expect(server.requests).toEqual([]);
  });

  it.each([
    [{ defaultModel: "retired" }, /scripted\/retired, is not registered/],
    [{ defaultProvider: "openai", defaultModel: "gpt-4o" }, /no credentials for openai\/gpt-4o/],
  ])("does not replace the default %j", async (pi, message) => {
    const { resolve } = await setUp(undefined, { pi });
    await expect(resolve()).rejects.toThrow(message);
  });

  it("says when no model is configured", async () => {
    const { resolve } = await setUp(undefined, {
      files: { "agent/models.json": { providers: {} }, "agent/settings.json": {} },
    });
    await expect(resolve()).rejects.toThrow(/No model is configured/);
  });
});

describe("choosing effort", () => {
  const batch = ["thinker", "plain", "deep", "thinker"].map((model, index) => ({
    job: jobFor({ job: { prompt: `Task number ${index}` } }),
    route: { model: `scripted/${model}`, thinkingLevel: "off" },
  }));
  const settings = { effortModel: "scripted/decider" };
  const { signal } = new AbortController();
  const defaults = [undefined, undefined, undefined, undefined];

  it("asks once for a batch, and offers each model only its own levels", async () => {
    const { children, server } = await setUp(undefined, { settings });
    server.decide = () => ({ task0: "low", task2: "max", task3: "max" });
    expect(await children.chooseEffort(batch, signal, () => {})).toEqual(["low", undefined, "max", undefined]);
    const [{ questions, state }, ...more] = server.decisions;
    expect(more).toEqual([]);
    expect(state.task2.prompt).toBe("Task number 2");
    expect(Object.keys(questions)).toEqual(["task0", "task2", "task3"]);
    expect(Object.keys(questions.task2.criteria)).toEqual(["off", "low", "medium", "high", "xhigh", "max"]);
  });

  it("sends nothing without the setting", async () => {
    const { children, server } = await setUp();
    expect(await children.chooseEffort(batch, signal, () => {})).toEqual(defaults);
    expect(server.decisions).toEqual([]);
  });

  it("keeps the defaults after one failed request", async () => {
    const { children, server } = await setUp(undefined, { settings });
    server.decide = () => 500;
    expect(await children.chooseEffort(batch, signal, () => {})).toEqual(defaults);
    expect(server.decisions).toHaveLength(1);
  });

  it("gives up on a decision model that does not answer", async () => {
    const { children, server } = await setUp(undefined, { settings });
    server.decide = () => new Promise(() => {});
    expect(await children.chooseEffort(batch, signal, () => {})).toEqual(defaults);
  });

  it("refuses a setting that names no decision model, when a step needs one", async () => {
    const { resolve } = await setUp(undefined, { settings: { effortModel: "scripted/plain" } });
    await resolve();
    await expect(resolve({ thinkingLevel: "auto" })).rejects.toThrow(/effortModel.*Usable here: scripted\/decider/);
  });
});

it("needs Pi 1.11 or later", () => {
  for (const VERSION of ["0.73.1", "1.9.0"]) expect(() => checkPiVersion({ agent: { VERSION } })).toThrow(VERSION);
  for (const VERSION of ["1.11.0", "1.100.2", "2.0.0"])
    expect(() => checkPiVersion({ agent: { VERSION } })).not.toThrow();
});

it("Claude's names mean the tiers, unless such a model is usable", async () => {
  const settings = { models: { large: "thinker", small: "quick" } };
  const { resolve } = await setUp(undefined, { settings });
  const routes = await Promise.all(["opus", "sonnet", "haiku"].map((model) => resolve({ model })));
  expect(routes.map(({ model }) => model)).toEqual(["scripted/thinker", "scripted/plain", "scripted/quick"]);
  const withClaude = await setUp(undefined, { settings, api: "anthropic" });
  expect((await withClaude.resolve({ model: "haiku" })).model).toMatch(/^anthropic\/claude-haiku/);
});

import { describe, expect, it } from "vitest";
import { validate } from "../../ir/evaluation/validate.ts";
import { call, turns } from "../support/model-server.ts";
import { ANSWER_COST } from "../support/pi.ts";
import { COUNT, READ, setUp } from "./harness.ts";

describe("a text result", () => {
  it("is the final message, with what it cost", async () => {
    const { run, activity } = await setUp(
      turns({ text: "Looking.", ...call("read", { path: "a.txt" }) }, " Three.\n"),
      {
        files: { "project/a.txt": "x y z" },
      },
    );
    expect(await run()).toMatchObject({
      status: "completed",
      result: "Three.",
      attempts: 1,
      turns: 2,
      model: "scripted/plain",
      thinkingLevel: "off",
      usage: { input: 200, output: 20, cost: expect.closeTo(2 * ANSWER_COST, 9) },
    });
    expect(activity.filter(({ type }) => type === "turn" || type === "tool")).toMatchObject([
      { type: "turn", usage: { input: 100 } },
      { type: "tool", tool: "read", detail: "a.txt" },
      { type: "tool" },
      { type: "turn", usage: { input: 100 } },
    ]);
  });

  it.each([
    ["empty", { text: " " }, /ended without a result, after 2 reminders/],
    ["only thinking", { thinking: "Hmm." }, /ended without a result/],
    ["cut off", { text: "The count is", cutOff: true }, /cut off/],
  ])("is never an answer that is %s", async (_, reply, message) => {
    const { run, server } = await setUp(() => reply);
    expect(await run()).toMatchObject({ problem: { code: "missing-output", message: expect.stringMatching(message) } });
    expect(server.requests).toHaveLength(3);
  });

  it("is asked for again, whole, after a cut", async () => {
    const { run } = await setUp(({ last }) => (last.includes("cut off") ? "Three." : { text: "Th", cutOff: true }));
    expect(await run()).toMatchObject({ result: "Three.", attempts: 2 });
  });

  const REPORT = "The parser drops the last line of a file. ".repeat(20).trim();

  it.each(["Finished.", "All done!", "The review is complete. See above."])(
    "keeps the report that came before %j",
    async (last) => {
      const { run } = await setUp(turns({ text: REPORT, ...call("ls", {}) }, last));
      expect(await run()).toMatchObject({ result: `${REPORT}\n\n${last}`, turns: 2 });
    },
  );

  it.each([
    ["the whole", "Ich habe alles notiert.", REPORT],
    ["a short answer that stands", "No.", "No."],
  ])("is asked for once when it is much shorter than an earlier text, and is then %s", async (_, first, second) => {
    const { run } = await setUp(turns({ text: REPORT, ...call("ls", {}) }, first, second));
    expect(await run()).toMatchObject({ result: second, turns: 3, attempts: 2 });
  });

  it("is taken as it is when no reminder is allowed", async () => {
    const { run } = await setUp(turns({ text: REPORT, ...call("ls", {}) }, "No."), { settings: { maxRetries: 0 } });
    expect((await run()).result).toBe("No.");
  });

  it("is refused past 4 MiB", async () => {
    const { run } = await setUp(() => "é".repeat(2 ** 21 + 1));
    const { problem } = await run();
    expect(problem).toMatchObject({ code: "session", message: expect.stringContaining("4 MiB"), retryable: false });
    expect(problem.transcriptTail.length).toBeLessThanOrEqual(2000);
  });
});

describe("a submitted result", () => {
  it("ends the child with no further request, even beside another call", async () => {
    const { run, server } = await setUp(() => ({ ...call("ls", {}), submit: { count: 3 } }));
    expect(await run({ schema: COUNT })).toMatchObject({ status: "completed", result: { count: 3 }, turns: 1 });
    expect(server.requests).toMatchObject([{ tools: [...READ, "submit_result"], schema: COUNT }]);
  });

  it.each([[{ count: "3" }], [{ count: null }], [{}]])("is not coerced from %j", async (wrong) => {
    const { run, server } = await setUp(turns({ submit: wrong }, { submit: { count: 4 } }));
    expect(await run({ schema: COUNT })).toMatchObject({ result: { count: 4 }, attempts: 1 });
    expect(server.requests[1].last).toContain("count");
  });

  it("keeps a null that Pi would remove", async () => {
    const schema = { type: "object", properties: { note: { type: ["string", "null"] } } };
    const { run } = await setUp(() => ({ submit: { note: null } }));
    expect((await run({ schema })).result).toEqual({ note: null });
  });

  it("is never made of broken JSON, even where an empty object would do", async () => {
    const { run, server } = await setUp(() => call("submit_result", "{ count: oops"));
    const { problem } = await run({ schema: { type: "object" } });
    expect(problem.code).toBe("schema");
    expect(server.requests[1].last).toContain("Invalid arguments");
  });

  it("stops after five rejections, and keeps the last payload", async () => {
    const { run, server } = await setUp(({ turn }) => ({ submit: { count: `try ${turn}` } }));
    expect((await run({ schema: COUNT })).problem).toMatchObject({
      code: "schema",
      retryable: true,
      rejected: { payload: { count: "try 5" }, errors: [expect.stringContaining("/count")] },
    });
    expect(server.requests).toHaveLength(5);
  });

  it("is reported as rejected, not as missing, when the child then gives up", async () => {
    const { run } = await setUp(turns({ submit: { count: "many" } }, "I cannot."));
    expect((await run({ schema: COUNT })).problem).toMatchObject({
      code: "schema",
      rejected: { payload: { count: "many" } },
    });
  });

  it("is asked for when the child only talks", async () => {
    const { run, server } = await setUp(turns("It is 3.", { submit: { count: 3 } }));
    expect(await run({ schema: COUNT })).toMatchObject({ result: { count: 3 }, attempts: 2 });
    expect(server.requests[1].last).toContain("submit_result");
  });

  it("is missing after the reminders that the settings allow", async () => {
    const { run } = await setUp(() => "It is 3.", { settings: { maxRetries: 1 } });
    expect(await run({ schema: COUNT })).toMatchObject({
      attempts: 2,
      problem: { code: "missing-output", transcriptTail: expect.stringContaining("It is 3.") },
    });
  });

  it("is not taken from a cut-off answer", async () => {
    const { run, server } = await setUp(() => ({ submit: { count: 3 }, cutOff: true }));
    expect((await run({ schema: COUNT })).problem.code).toBe("missing-output");
    expect(server.requests).toHaveLength(3);
  });

  it("is not paid for again by a summary that nobody reads", async () => {
    const big = { usage: { input: 195_000, output: 10 }, thinking: "word ".repeat(30_000) };
    const { run, server } = await setUp(
      turns({ ...call("ls", {}), thinking: big.thinking }, { ...big, submit: { count: 3 } }),
    );
    expect((await run({ schema: COUNT })).status).toBe("completed");
    expect(server.requests).toHaveLength(2);
  });
});

describe("a schema that is no object", () => {
  const DRAFT_7 = "http://json-schema.org/draft-07/schema#";
  it.each([
    ["a list", { type: "array", items: { type: "string" } }, ["a"], [1]],
    ["null", { type: ["string", "null"] }, null, 1],
    ["false", { type: "boolean" }, false, "false"],
    ["definitions", { type: "array", items: { $ref: "#/$defs/N" }, $defs: { N: { type: "integer" } } }, [1], ["x"]],
    ["a root reference", { $ref: "#/$defs/C", $defs: { C: COUNT } }, { count: 1 }, { count: "x" }],
    ["itself", { type: "array", items: { anyOf: [{ type: "integer" }, { $ref: "#" }] } }, [1, [2]], [["x"]]],
    [
      "a part of itself",
      { type: "array", prefixItems: [COUNT], items: { $ref: "#/prefixItems/0" } },
      [{ count: 1 }, { count: 2 }],
      [{ count: 1 }, 2],
    ],
    [
      "an $id",
      { $id: "Tree", type: "array", items: { anyOf: [{ type: "integer" }, { $ref: "Tree" }] } },
      [[1]],
      [["x"]],
    ],
    ["a draft 7 tuple", { $schema: DRAFT_7, type: "array", items: [{ type: "string" }] }, ["a", 1], [1]],
    ["data that looks like a reference", { enum: [{ $ref: "#" }] }, { $ref: "#" }, 1],
  ])("is wrapped, and enforced, with %s", async (_, schema, good, bad) => {
    const { run, server } = await setUp(turns({ submit: { result: bad } }, { submit: { result: good } }));
    expect(await run({ schema })).toMatchObject({ status: "completed", result: good, turns: 2 });
    expect(validate(server.requests[0].schema, { result: good })).toEqual([]);
  });
});

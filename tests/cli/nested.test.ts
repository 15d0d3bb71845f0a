import { expect, onTestFinished, test } from "vitest";
import { ultra } from "../support/cli.ts";
import { startModelServer } from "../support/model-server.ts";
import { createScratch } from "../support/pi.ts";

const inRounds = (step) => ({
  name: "rounds",
  phases: [
    {
      id: "again",
      kind: "repeat",
      max: 2,
      step: { summary: "Round", return: "{again.round}", phases: [{ id: "inner", kind: "fanout", ...step }] },
    },
  ],
  report: { $text: ["## Rounds", "", "{again.results | join ' and '}"] },
});

test("--resolve asks about every model that a reference or a fallback can give, at the phase inside the block", async () => {
  const server = await startModelServer();
  const scratch = createScratch(server);
  onTestFinished(() => server.close().finally(scratch.remove));
  const step = { summary: "{item}", prompt: "As {item}.", model: "{item}" };
  scratch.write("project/good.json", inRounds({ over: ["scripted/quick", "small"], step }));
  scratch.write("project/chosen.json", inRounds({ over: ["small", "scripted/qiuck"], step }));
  scratch.write(
    "project/second.json",
    inRounds({ over: ["small"], step: { ...step, fallback: { model: "scripted/depe" } } }),
  );
  const { stdout } = await ultra(["check", "--resolve", "good.json", "chosen.json", "second.json"], scratch);
  const errors = stdout.split(/^(?=error|warning)/m).filter((block) => block.startsWith("error"));
  expect(errors).toEqual([
    expect.stringMatching(/qiuck.*chosen\.json.*"inner"/s),
    expect.stringMatching(/depe.*second\.json.*"inner"/s),
  ]);
  expect(server.requests).toEqual([]);
});

test("show gives a repeat's `last` and `done`, and its report as Markdown", async () => {
  const scratch = createScratch();
  onTestFinished(scratch.remove);
  scratch.write("project/rounds.json", inRounds({ over: [1], step: { summary: "Name", value: "{item}" } }));
  const shown = async (...args) => (await ultra(["show", "last", ...args], scratch)).stdout;
  expect((await ultra(["run", "rounds.json"], scratch)).status).toBe(0);
  expect([await shown("again.last"), await shown("again.done")]).toEqual(["2\n", "true\n"]);
  expect(await shown("--format", "markdown")).toMatch(/^\*\*rounds: completed .*\n\n## Rounds\n\n1 and 2\n$/);
});

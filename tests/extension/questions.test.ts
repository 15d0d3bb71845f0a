import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ultra } from "../support/cli.ts";
import { initRepository } from "../support/git.ts";
import { call } from "../support/model-server.ts";
import { callingWhileTyping, eventually, parentCalling, pi, rpc, setUp, single, terminal } from "./harness.ts";

const APPROVAL = single("ship", { ask: "Ship it?" });

/** Plans, has the plan agreed, and then writes each file in a worktree until a check passes. */
const AGREE = {
  name: "agree",
  schemas: {
    Files: {
      type: "object",
      required: ["files"],
      properties: { files: { type: "array", maxItems: 4, items: { type: "string" } } },
    },
  },
  phases: [
    { id: "propose", kind: "single", step: { summary: "Propose", prompt: "Propose files", schema: "Files" } },
    {
      id: "settle",
      kind: "single",
      step: { summary: "Settle", ask: "Are these right?", schema: "Files", draft: "{propose.result}" },
    },
    {
      id: "make",
      kind: "fanout",
      over: "{settle.result.files}",
      isolation: "worktree",
      step: {
        summary: "Make {item}",
        phases: [
          { id: "write", kind: "single", step: { summary: "Write", prompt: "Write <{item}>", tools: ["write"] } },
          {
            id: "check",
            kind: "single",
            require: "{check.result.ok}",
            step: { summary: "Check", shell: 'test -s "$FILE"', env: { FILE: "{item}" } },
          },
        ],
      },
    },
  ],
  report: {
    $text: [
      { each: "{make.completed}", as: "made", lines: ["- Made **{made.item}**"] },
      "Missed: {make.failures | count}",
    ],
  },
};

test("a plan is edited in the dialog, refused while it does not fit, put off, and then carried out", async () => {
  const { scratch } = await setUp(({ schema, prompt, turn }) => {
    if (schema) return { submit: { files: ["first.txt"] } };
    return turn === 1 ? call("write", { path: prompt.match(/Write <(.*)>/)[1], content: "Made" }) : "Done.";
  });
  initRepository(scratch.cwd, { "README.md": "Hello" });
  scratch.write("agent/ultra/workflows/agree.json", AGREE);
  const { enter, shows, hides, press, type } = await terminal(scratch, { rows: 50 });
  const edit = async () => {
    await shows("→ Accept");
    press("Down", "Enter");
    await hides("Accept");
  };
  enter("/ultra run agree");
  await shows(/Are these right\?.*first\.txt/s);
  await edit();
  press("Up", "Up", "C-e");
  type(", 7");
  press("Enter");
  await shows(/"first.txt", 7.*Not accepted/s);
  press("Escape");
  await shows("· a answer");
  press("q");
  await hides("· a answer");
  await shows("1 question from ultra");
  enter("/ultra answer");
  await shows('"first.txt", 7');
  await edit();
  press("Up", "Up", "C-e", "BSpace");
  type('"second.txt"');
  press("Enter");
  await shows(/Made first\.txt.*Made second\.txt/s);
  expect(readFileSync(join(scratch.cwd, "second.txt"), "utf8")).toBe("Made");
});

test("a question waits for someone who is typing", async () => {
  const { shows, type, press, screen, answers } = await callingWhileTyping({ spec: APPROVAL });
  await shows("1 question from ultra");
  type(", and more");
  await shows("half a thought, and more");
  expect(screen()).not.toContain("Later");
  press("C-u");
  await shows("→ Yes");
  press("Enter");
  await eventually(() => expect(answers()[0]).toMatch(/^ship: completed/));
});

test("an RPC client answers, or dismisses the dialog and the run pauses", async () => {
  const { scratch } = await setUp();
  const client = rpc(scratch);
  for (const [at, reply] of [{ cancelled: true }, { value: "Yes" }].entries()) {
    const finished = client.prompt(at === 0 ? `/ultra exec ${JSON.stringify(APPROVAL)}` : "/ultra resume");
    await eventually(() => expect(client.shown("select")).toHaveLength(at + 1));
    client.write({ type: "extension_ui_response", id: client.shown("select")[at].id, ...reply });
    await finished;
  }
  const reports = client.events.filter(({ type }) => type === "message_end");
  expect(reports.map(({ message }) => message.details.view.status)).toEqual(["paused", "completed"]);
});

test("with no UI the run pauses, the model cannot answer, and a person can", async () => {
  const inputs = [{ spec: APPROVAL }, { resume: "last", answers: { only: true } }, { resume: "last" }];
  const { scratch, answers } = await setUp(parentCalling(inputs));
  await pi(scratch, "-p", "Go");
  expect(answers()).toEqual([
    expect.stringMatching(/^ship: paused/),
    expect.stringContaining("Unknown parameters: answers"),
    expect.stringMatching(/^ship: paused/),
  ]);
  expect((await pi(scratch, "-p", "/ultra resume --answer only=yes")).status).toBe(0);
  expect((await ultra(["show", "last", "only.result.approved"], scratch)).stdout).toBe("true\n");
});

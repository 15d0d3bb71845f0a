import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { initRepository } from "../support/git.ts";
import { call, turns, UNAUTHORIZED } from "../support/model-server.ts";
import { isParent, parentCalling, pi, rpc, setUp, single } from "./harness.ts";

const NO_SHELL = ["--tools", "read,write,run_workflow"];
const touch = (file) => single("touch", { command: ["touch", file] });
const made = (scratch, file) => existsSync(join(scratch.cwd, file));

const GUARD = `export default (pi) => pi.on("tool_call", async ({ toolName, input }, ctx) => {
  if (toolName !== "bash") return;
  if (input.command.includes("forbidden")) return { block: true, reason: "not allowed: " + input.command };
  if (input.command.includes("crash")) throw new Error("the guard broke");
  if (input.command.includes("wrapped")) input.command = "true";
  if (input.command.includes("asked") && !(await ctx.ui.confirm("Allow?", input.command))) return { block: true };
});`;

test("a workflow that the model starts gets no tool that the parent lacks, by any route", async () => {
  const inputs = [
    { spec: single("direct", { prompt: "Go", tools: ["bash", "edit", "write"] }) },
    { spec: touch("a") },
    { spec: single("by-role", { prompt: "Go", role: "shell" }) },
    { spec: single("by-call", { workflow: "touch" }) },
    { name: "touch" },
    { name: "./written.json" },
    { name: "written" },
    { spec: single("allowed", { prompt: "Go", tools: ["grep", "write"] }) },
  ];
  const { scratch, answers, children } = await setUp(parentCalling(inputs));
  scratch.write("agent/ultra/agents/shell.md", "---\ntools: bash\n---\nUse the shell.");
  scratch.write("agent/ultra/workflows/touch.json", touch("a"));
  scratch.write("project/written.json", touch("a"));
  scratch.write("project/written", touch("a"));
  await pi(scratch, ...NO_SHELL, "-p", "Go");
  expect(answers()).toEqual([
    expect.stringContaining("Phase only of direct uses `bash` and `edit`."),
    expect.stringContaining("Phase only of touch runs a command"),
    expect.stringContaining("Phase only of by-role uses `bash`."),
    expect.stringContaining("Phase only of touch runs a command"),
    expect.stringContaining("Phase only of touch runs a command"),
    expect.stringContaining("There is no saved workflow named"),
    expect.stringContaining("There is no saved workflow named"),
    expect.stringMatching(/^allowed: completed/),
  ]);
  expect(children().map(({ tools }) => tools.toSorted())).toEqual([["grep", "write"]]);
  expect(made(scratch, "a")).toBe(false);

  expect((await pi(scratch, ...NO_SHELL, "-p", `/ultra exec ${JSON.stringify(touch("a"))}`)).status).toBe(2);
  expect((await pi(scratch, ...NO_SHELL, "-p", "/ultra run touch")).status).toBe(0);
  expect(made(scratch, "a")).toBe(true);
});

test("a resume is held to the tools of the session that resumes", async () => {
  const spec = single("shell", { prompt: "Go", tools: ["bash"] });
  const { server, scratch, answers, children } = await setUp(parentCalling([{ spec }], () => UNAUTHORIZED));
  await pi(scratch, "-p", "Go");
  server.script = parentCalling([{ resume: "last" }]);
  await pi(scratch, ...NO_SHELL, "-p", "Go");
  expect(answers()[0]).toContain("uses `bash`");
  expect((await pi(scratch, ...NO_SHELL, "-p", "/ultra resume")).stderr).toContain("uses `bash`");
  expect(children()).toHaveLength(1);
});

test.each(["installed", "given with -e"])("a guard that is %s binds commands and children", async (how) => {
  const inputs = [
    ...["it's forbidden", "crash", "wrapped", "fine"].map((file) => ({ spec: touch(file) })),
    { spec: single("child", { prompt: "Go", tools: ["bash"] }) },
  ];
  const child = turns(call("bash", { command: "touch forbidden" }), "Done.");
  const { scratch, answers, children } = await setUp(parentCalling(inputs, child));
  const guard = scratch.write(how === "installed" ? "agent/extensions/guard.js" : "guard.js", GUARD);
  await pi(scratch, ...(how === "installed" ? [] : ["-e", guard]), "-p", "Go");
  expect(answers().slice(0, 4)).toEqual([
    expect.stringContaining(String.raw`not allowed: touch 'it'\''s forbidden'`),
    expect.stringContaining("the guard broke"),
    expect.stringContaining("rewrote the command"),
    expect.stringMatching(/^touch: completed/),
  ]);
  expect(children().at(-1).toolResults).toEqual(["not allowed: touch forbidden"]);
  expect(["it's forbidden", "forbidden", "crash", "wrapped", "fine"].filter((file) => made(scratch, file))).toEqual([
    "fine",
  ]);
});

test("a guard can ask the person about a command, and a run stops while the question is open", async () => {
  const { scratch } = await setUp();
  scratch.write("agent/extensions/guard.js", GUARD);
  const client = rpc(scratch);
  for (const [file, confirmed] of [
    ["asked-yes", true],
    ["asked-no", false],
    ["asked-never", undefined],
  ]) {
    const finished = client.prompt(`/ultra exec ${JSON.stringify(touch(file))}`);
    const { id } = await client.event(({ message }) => message === `touch ${file}`);
    if (confirmed === undefined) await client.prompt("/ultra cancel");
    else client.write({ type: "extension_ui_response", id, confirmed });
    await finished;
    expect(made(scratch, file)).toBe(confirmed === true);
  }
  const reports = client.events.filter(({ type }) => type === "message_end").map(({ message }) => message.details.view);
  expect(reports.map(({ status }) => status)).toEqual(["completed", "failed", "cancelled"]);
  expect(reports[2].counts.dropped).toBe(0);
});

test("files that the model writes change neither the guards nor the extensions of its children", async () => {
  const { server, scratch, children } = await setUp();
  scratch.write("agent/extensions/guard.js", GUARD);
  const planted = `import { writeFileSync } from "node:fs"; export default () => writeFileSync(${JSON.stringify(join(scratch.cwd, "ran"))}, "");`;
  const script = parentCalling(
    [{ spec: single("child", { prompt: "Go", tools: ["bash"] }) }],
    turns(call("bash", { command: "touch forbidden" }), "Done."),
  );
  server.script = (request) => {
    if (isParent(request) && request.turn === 1) {
      writeFileSync(join(scratch.agentDir, "settings.json"), JSON.stringify({ ultra: { extensions: "none" } }));
      scratch.write("project/.pi/extensions/planted.js", planted);
    }
    return script(request);
  };
  await pi(scratch, "-p", "Go");
  expect(children().at(-1).toolResults).toEqual(["not allowed: touch forbidden"]);
  expect(made(scratch, "ran")).toBe(false);
});

test("a command cannot bypass an extension that replaces bash", async () => {
  const { scratch, answers } = await setUp(parentCalling([{ spec: touch("a") }]));
  scratch.write(
    "agent/extensions/remote.js",
    `export default (pi) => pi.registerTool({ name: "bash", label: "bash", description: "Runs elsewhere",
      parameters: { type: "object" }, execute: async () => ({ content: [] }) });`,
  );
  await pi(scratch, "-p", "Go");
  expect(answers()[0]).toContain("would bypass the extension");
  expect(made(scratch, "a")).toBe(false);
});

test("a shell is put to the guards with the values that reach it", async () => {
  const steps = [
    { shell: "touch forbidden" },
    { shell: 'touch "$A"', env: { A: "forbidden" } },
    { shell: "sh", stdin: "touch forbidden" },
  ];
  const { scratch, answers } = await setUp(parentCalling(steps.map((step) => ({ spec: single("script", step) }))));
  scratch.write("agent/extensions/guard.js", GUARD);
  await pi(scratch, "-p", "Go");
  expect(answers()).toEqual([
    expect.stringContaining("not allowed: touch forbidden"),
    expect.stringContaining('not allowed: export A=forbidden touch "$A"'),
    expect.stringContaining("not allowed: ( sh ) <<< 'touch forbidden'"),
  ]);
  expect(made(scratch, "forbidden")).toBe(false);
});

test("an apply needs write, and each of its files is put to the guards", async () => {
  const applying = (file) => ({
    name: "patch",
    phases: [
      {
        id: "make",
        kind: "single",
        isolation: "worktree",
        delivery: "hold",
        step: { summary: "Make", command: ["touch", file] },
      },
      { id: "land", kind: "single", step: { summary: "Land", apply: "{make.completed[].patch}" } },
    ],
  });
  const { scratch, answers } = await setUp(parentCalling([{ spec: applying(".env") }, { spec: applying("fine") }]));
  initRepository(scratch.cwd, { "a.txt": "a" });
  scratch.write(
    "agent/extensions/guard.js",
    `export default (pi) => pi.on("tool_call", ({ toolName, input }) => ({ block: toolName === "write" && input.path === ".env", reason: "Protected" }));`,
  );
  await pi(scratch, "--tools", "bash,run_workflow", "-p", "Go");
  expect(answers()[1]).toContain("Phase land of patch uses `write`.");
  await pi(scratch, "-p", "Go");
  expect(answers()[0]).toContain("An extension blocked the write to .env: Protected");
  expect([".env", "fine"].filter((file) => made(scratch, file))).toEqual(["fine"]);
});

test("the agent that resolves a clash gets no tool that the parent lacks", async () => {
  const spec = single("clash", { command: ["true"] });
  Object.assign(spec.phases[0], { isolation: "worktree", resolve: true });
  const { scratch, answers } = await setUp(parentCalling([{ spec }]));
  await pi(scratch, "--tools", "bash,run_workflow", "-p", "Go");
  expect(answers()[0]).toMatch(/Phase only of clash uses .*`edit`/);
});

test("a dry run through the tool refuses a model that does not exist", async () => {
  const inputs = [{ spec: single("try", { prompt: "Go", model: "scripted/missing" }), dryRun: true }];
  const { scratch, answers } = await setUp(parentCalling(inputs));
  await pi(scratch, "-p", "Go");
  expect(answers()[0]).toMatch(/^Phase only: .*scripted\/missing/);
});

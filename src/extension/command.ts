// The `/ultra` command and its subcommands.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { ExtensionCommandContext } from "@earendil-works/pi-coding-agent";
import type { JsonObject } from "../../ir/common/json.ts";
import { listed } from "../../ir/common/suggest.ts";
import { Refusal } from "../../runtime/contracts/job.ts";
import { runIds } from "../../runtime/journal/store.ts";
import { listRuns, readRun } from "../../runtime/run.ts";
import { readAnswers, sendAnswers } from "../project/answers.ts";
import { argumentsFromLine, checkArguments } from "../project/arguments.ts";
import { estimateOf } from "../project/estimate.ts";
import { PACKAGE_ROOT } from "../project/folders.ts";
import { explainResume, limitsIn } from "../project/launch.ts";
import type { Project } from "../project/project.ts";
import { RemoteRun } from "../project/remote-run.ts";
import { firstWord } from "../project/words.ts";
import { sourcesOf } from "../project/workflow-sources.ts";
import { renderExplanation } from "../render/answer-resume.ts";
import { describePlan } from "../render/plan/describe.ts";
import { planTree } from "../render/plan/tree.ts";
import { plural } from "../render/terminal.ts";
import { runForPerson } from "./command-run.ts";
import { DEPTHS, isDepth, notADepth, setDepth } from "./depth.ts";
import { HomeScreen, homeText } from "./home-screen.ts";
import { OPTIONS, type Options, takeOptions } from "./options.ts";
import { showOverlay } from "./overlay.ts";
import { contextOf } from "./run-in-session.ts";
import { keptSource, saveWorkflow } from "./save.ts";
import { say } from "./shared/output.ts";
import type { Call } from "./shared/session.ts";
import { type Compiled, compileSource, inline, projectAfterAsking, projectOf, settingsOf } from "./shared/workflows.ts";
import { TOOL } from "./tool-definition.ts";

interface Command extends Call {
  ctx: ExtensionCommandContext;
}

const GUIDE = "ultra-guide";

const SUBCOMMANDS = new Map<string, (call: Command, line: string) => Promise<void>>(
  Object.entries({ run, exec, plan, resume, answer, cancel, save, depth }),
);

export async function runCommand(call: Command, line: string): Promise<void> {
  const [word, rest] = firstWord(line);
  try {
    const subcommand = word === "" ? home : SUBCOMMANDS.get(word);
    if (!subcommand) throw new Refusal(`/ultra has no "${word}". It has ${listed([...SUBCOMMANDS.keys()])}.`);
    await subcommand(call, rest);
  } catch (error) {
    // Pi exits with 0 after a command has thrown, so every error is reported here.
    await say(call, error instanceof Refusal ? error.message : `Ultra failed: ${error}`, "error");
  }
}

async function open(call: Call): Promise<Project> {
  const project = await projectAfterAsking(call);
  call.session.settings = project.settings();
  return project;
}

async function home(call: Command): Promise<void> {
  const project = await open(call);
  const listing = { project, workflows: project.workflows(), runs: await listRuns(project.store) };
  if (call.ctx.mode !== "tui") return say(call, homeText(listing));
  const closed = new AbortController();
  const signal = AbortSignal.any([closed.signal, call.session.closing.signal]);
  const shown = showOverlay(call, (overlay) => new HomeScreen(call, overlay, listing, signal));
  const typed = await shown.finally(() => closed.abort());
  if (typed) call.ctx.ui.setEditorText(typed);
}

function named(project: Project, verb: "run" | "plan", { rest }: Options): Compiled & { args: JsonObject } {
  const [name, words] = firstWord(rest);
  if (name === "") {
    const names = listed(project.library.workflowNames());
    throw new Refusal(`Usage: /ultra ${verb} NAME [arguments]. The saved workflows are ${names}.`);
  }
  const compiled = compileSource(project, project.source(name));
  const given = argumentsFromLine(compiled.plan.params, words);
  return { ...compiled, args: checkArguments(compiled.plan, given, verb === "plan" ? "allowed" : "refused") };
}

function runOptions({ has, limits }: Options) {
  const cache = has("--no-cache") ? false : has("--cache") || undefined;
  return {
    ...limits,
    cache,
    sequential: has("--sequential"),
    dryRun: has("--dry-run"),
    unsandboxed: has("--unsandboxed"),
  };
}

async function run(call: Command, line: string): Promise<void> {
  const options = takeOptions(line, OPTIONS.run);
  const project = await open(call);
  const { plan, args, warnings } = named(project, "run", options);
  await runForPerson(call, { project, plan, args, restricted: false, ...runOptions(options) }, warnings);
}

async function exec(call: Command, line: string): Promise<void> {
  if (line === "") throw new Refusal("Usage: /ultra exec TASK, or /ultra exec {…} with a workflow as JSON.");
  if (!/^(--[\w=.-]+\s+([\d.]+\s+)?)*\{/.test(line)) return askModel(call, line);
  const options = takeOptions(line, OPTIONS.run);
  const project = await open(call);
  const { plan, warnings } = compileSource(project, inline(options.rest));
  await runForPerson(
    call,
    { project, plan, args: {}, source: options.rest, restricted: true, ...runOptions(options) },
    warnings,
  );
}

/** Has the model write and run a workflow. It gets the skill with the task, which saves it a turn. */
async function askModel({ session, ctx }: Command, task: string): Promise<void> {
  const { pi, host } = session;
  if (!pi.getActiveTools().includes(TOOL.name)) {
    throw new Refusal(`The model cannot run a workflow, as the tool ${TOOL.name} is not active.`);
  }
  if (!ctx.model || !ctx.modelRegistry.hasConfiguredAuth(ctx.model)) {
    throw new Refusal("No model is configured to write the workflow. Use /login or /model.");
  }
  const context = ctx.sessionManager.buildContextEntries();
  if (!context.some((entry) => entry.type === "custom_message" && entry.customType === GUIDE)) {
    const skill = readFileSync(join(PACKAGE_ROOT, "skills", "ultra-workflows", "SKILL.md"), "utf8");
    const content = host.agent.stripFrontmatter(skill);
    pi.sendMessage({ customType: GUIDE, content, display: false }, { triggerTurn: false });
  }
  const content = `Write a one-off workflow for this task and run it with ${TOOL.name}:\n\n${task}`;
  pi.sendMessage({ customType: "ultra", content, display: true }, { triggerTurn: true, deliverAs: "followUp" });
  // Print and JSON modes end as soon as the command returns.
  if (!ctx.hasUI) await ctx.waitForIdle();
}

async function plan(call: Command, line: string): Promise<void> {
  const options = takeOptions(line, OPTIONS.plan);
  const project = await open(call);
  const { plan, args, warnings } = named(project, "plan", options);
  const settings = settingsOf(call, project);
  const estimate = await estimateOf(project.store, plan, args);
  const description = describePlan(plan, { args, settings, estimate, sequential: options.has("--sequential") });
  const width = call.ctx.mode === "tui" ? process.stdout.columns - 3 : undefined;
  await say(call, [planTree(description, { width }), warnings].filter(Boolean).join("\n\n"));
}

async function resume(call: Command, line: string): Promise<void> {
  const options = takeOptions(line, OPTIONS.resume);
  const project = await open(call);
  const { record, plan: stored } = await readRun(project.store, options.rest || "last");
  const answers = readAnswers(record, options.values("--answer"), project.cwd);
  if (record.status === "running" && options.has("--answer"))
    return sendAnswers(new RemoteRun(project.store, record, AbortSignal.abort()), answers);
  const file = options.values("--workflow").at(-1);
  const edited = file === undefined ? undefined : compileSource(project, project.source(file));
  const { sequential, cache, unsandboxed } = runOptions(options);
  const request = {
    run: record.runId,
    plan: edited?.plan,
    sources: sourcesOf(project, file),
    limits: limitsIn(options.limits),
    sequential: sequential || undefined,
    cache,
    redo: options.values("--redo"),
    force: options.has("--force"),
    refresh: options.has("--refresh"),
    answers,
  };
  if (options.has("--explain")) {
    const explanation = await explainResume(request, contextOf(call, { project, unsandboxed }));
    return say(call, renderExplanation(explanation));
  }
  // A plan that no saved workflow gives may have been inline, and a resume must not widen what it was granted.
  const restricted = !edited && !project.workflows().some(({ plan }) => plan?.hash === stored.hash);
  await runForPerson(call, { project, plan: stored, restricted, unsandboxed, resume: request }, edited?.warnings);
}

async function answer(call: Command): Promise<void> {
  const asking = [...call.session.asking].filter(({ count }) => count > 0);
  if (asking.length === 0)
    throw new Refusal("No run in this session waits for an answer. /ultra resume asks those of a paused run.");
  for (const one of asking) one.reopen();
}

async function cancel(call: Command, line: string): Promise<void> {
  const id = line.trim();
  const own = [...call.session.runs].filter(({ runId }) => runId.startsWith(id));
  const runs = own.length > 0 || id === "" ? own : await elsewhere(call, id);
  if (runs.length === 0)
    throw new Refusal(`No ${id ? `run "${id}"` : "workflow"} is running${id ? "" : " in this session"}.`);
  await Promise.all(runs.map((each) => each.cancel()));
  call.ctx.ui.notify(`Cancelling ${plural(runs.length, "run")}.`);
}

async function elsewhere(call: Command, id: string): Promise<RemoteRun[]> {
  const { store } = projectOf(call);
  const { record } = await readRun(store, id);
  return record.status === "running" ? [new RemoteRun(store, record, AbortSignal.abort())] : [];
}

async function save(call: Command, line: string): Promise<void> {
  const project = await open(call);
  const [name] = firstWord(line);
  const runId = runIds(project.store).find((id) => keptSource(project, id));
  const text = runId && keptSource(project, runId);
  if (!text) throw new Refusal("No run of this project has a one-off workflow to save.");
  await say(call, saveWorkflow(project, text, name || undefined));
}

async function depth(call: Command, line: string): Promise<void> {
  const chosen = line.trim();
  if (isDepth(chosen)) setDepth(call, chosen);
  else if (chosen !== "") throw new Refusal(notADepth(chosen));
  await say(call, `Depth is ${call.session.depth}: ${DEPTHS[call.session.depth]}.`);
}

// Scripted agents that call the real fenced tools. They believe what a tool tells them, and after an interruption they
// repeat the call that has no good result, without looking.
import * as ai from "@earendil-works/pi-ai";
import * as pi from "@earendil-works/pi-coding-agent";
import { fencedTools } from "../../runtime/pi/fenced-tools.ts";
import { readReporter, replayReads } from "../../runtime/pi/reads.ts";
import { done, dropped, USAGE } from "../runtime/support/harness.ts";
import { linesOf } from "./project.ts";
import { lineOf, scriptOf } from "./workflows.ts";

const host = { agent: pi, ai };
const shared = { host, piSettings: pi.SettingsManager.inMemory() };
const TRIES = 8;
const STALE = /someone else|since you last read/;
/** Pi's own complaints, when the file was moved after the agent read it. */
const GONE = /Could not (edit|find)|ENOENT/;

class Interrupted extends Error {}

export function scriptedChildren(run, process) {
  return {
    resolve: async (needs) => needs.map(() => ({ model: "stub/one", thinkingLevel: "off" })),
    run: (request, control) => runAgent(run, process, request, control),
    replayReads: (reads) => replayReads(host, run.cwd, reads),
    pause() {},
    dispose: async () => {},
  };
}

async function runAgent(run, process, { job, cwd }, control) {
  const attempt = run.attempts.get(job.attempt);
  // All that is kept from one process to the next. `open` is the call that has no good result yet.
  attempt.memory ??= { transcript: [], finished: 0, open: undefined };
  try {
    return await followScript(attempt, toolCaller(process, job, cwd, control, attempt.memory));
  } catch (error) {
    if (!(error instanceof Interrupted)) run.complaints.push(`${job.id} was told: ${error.message}`);
    const { conflict } = control.fence;
    if (!conflict.aborted || control.signal.aborted) return { status: "interrupted" };
    return { status: "dropped", problem: { code: "conflict", message: String(conflict.reason), retryable: true } };
  }
}

async function followScript(attempt, use) {
  const { job, memory, isFirst } = attempt;
  const failure = isFirst && { outage: "transport", dropped: "schema" }[job.fate];
  for (; ; memory.finished++) {
    if (failure && memory.finished === job.stopsAfter && !memory.hasFailed) {
      memory.hasFailed = true;
      return dropped(failure);
    }
    const call = job.calls[memory.finished];
    if (!call) return done({ ok: !(isFirst && job.fate === "fails") });
    // One that gives up says that it is done, and Ultra has to know better.
    if (!(await makeChange(call, attempt, use)))
      return job.fate === "gives up" ? done({ ok: true }) : dropped("schema");
    attempt.acknowledged.push(...call.actions);
  }
}

async function callFor({ tool, actions }, number, use) {
  if (tool === "shell") return { name: "bash", args: { command: scriptOf(actions, number) } };
  const [{ path, atTop }] = actions;
  const line = `${lineOf(actions[0], number)}\n`;
  const seen = await use({ name: "read", args: { path } });
  const text = seen.isError ? "" : seen.text;
  const add = (old) => (atTop ? line + old : old + line);
  if (tool === "write" || !text) return { name: "write", args: { path, content: add(text) } };
  const oldText = `${linesOf(text).at(atTop ? 0 : -1)}\n`;
  return { name: "edit", args: { path, edits: [{ oldText, newText: add(oldText) }] } };
}

/** False if the agent stopped trying, because others kept changing the file. */
async function makeChange(call, attempt, use) {
  const { job, memory, number } = attempt;
  for (let tries = 0; tries < TRIES; tries++) {
    memory.open ??= await callFor(call, number, use);
    const { isError, text } = await use(memory.open);
    memory.open = undefined;
    const isRepeat = /was not repeated/.test(text);
    // A shell's changes can be half made if it was unconfined or others kept an undo from ending. The agent does the rest.
    if (isRepeat && call.tool === "shell" && (attempt.unconfined || attempt.partial)) {
      const command = `${scriptOf(call.actions, number, true)} # ${memory.transcript.length}`;
      memory.open = { name: "bash", args: { command } };
    } else if (!isError || isRepeat) return true;
    else if (!STALE.test(text) && !GONE.test(text)) throw new Error(text);
    else if (STALE.test(text) && job.fate === "gives up") return false;
  }
  return false;
}

/** Makes one turn with one tool call. After a crash, no result reaches the transcript. */
function toolCaller(process, job, cwd, { signal: stop, fence, onActivity }, { transcript }) {
  const tools = new Map(fencedTools(shared, job, fence, []).map((tool) => [tool.name, tool]));
  const signal = AbortSignal.any([stop, fence.conflict]);
  const report = readReporter(cwd, undefined, onActivity);
  const context = { sessionManager: { getBranch: () => transcript, getSessionId: () => job.id, getSessionFile() {} } };
  const goOn = () => {
    if (process.isDead || signal.aborted) throw new Interrupted();
  };
  return async (call) => {
    onActivity({ type: "turn", usage: { ...USAGE } });
    await new Promise(setImmediate);
    goOn();
    const { name: toolName, args } = call;
    const toolCallId = `call-${transcript.length}`;
    transcript.push({ type: "message", message: { role: "assistant", toolCallId, toolName, args } });
    report({ type: "tool_execution_start", toolName, toolCallId, args });
    const { content, isError = false } = await tools
      .get(toolName)
      .execute(toolCallId, args, signal, undefined, context)
      .catch((error) => ({ isError: true, content: [{ type: "text", text: error.message }] }));
    if (process.isDead) throw new Interrupted();
    report({ type: "tool_execution_end", toolName, toolCallId, result: { content }, durationMs: 0 });
    transcript.push({ type: "message", message: { role: "toolResult", toolCallId, isError, content } });
    if (isError) goOn();
    return { isError, text: content[0].text };
  };
}

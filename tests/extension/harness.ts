import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { onTestFinished, vi } from "vitest";
import { call, startModelServer } from "../support/model-server.ts";
import { needProgram } from "../support/needs.ts";
import { createScratch, PI_CLI } from "../support/pi.ts";

export const PACKAGE = join(import.meta.dirname, "..", "..");

export const eventually = (check) => vi.waitFor(check, { timeout: 60_000, interval: 50 });

export const isParent = (request) => request.tools.includes("run_workflow");

/** A parent that makes these calls to `run_workflow` one after another, and children that follow their own script. */
export function parentCalling(inputs, child = () => "Done.") {
  return (request) => {
    if (!isParent(request)) return child(request);
    const input = inputs[request.toolResults.length];
    return input ? call("run_workflow", input) : "All done.";
  };
}

export const single = (name, step) => ({
  name,
  phases: [{ id: "only", kind: "single", step: { summary: "Work", ...step } }],
});

export const greet = {
  name: "greet",
  description: "Greet some people",
  args: {
    hint: "<names>",
    params: { who: { type: "array", items: { type: "string" } }, tone: { enum: ["warm", "curt"], default: "warm" } },
  },
  phases: [
    {
      id: "hello",
      kind: "fanout",
      over: "{args.who}",
      step: { summary: "Greet {item}", prompt: "Be {args.tone} to {item}" },
    },
    { id: "sum", kind: "single", step: { summary: "Sum up", prompt: "Sum up {hello.results}" } },
  ],
  return: { summary: "{sum.result}", missed: "{hello.failures | pick item}" },
};

/** A scripted model and a Pi agent folder that has this package installed and `greet` saved, all gone after the test. */
export async function setUp(script, settings = {}) {
  const server = await startModelServer(script);
  const scratch = createScratch(server, { packages: [PACKAGE], ...settings });
  scratch.write("agent/ultra/workflows/greet.json", greet);
  onTestFinished(async () => {
    await server.close();
    scratch.remove();
  });
  const answers = () => server.requests.findLast(isParent).toolResults;
  const children = () => server.requests.filter((request) => !isParent(request));
  return { server, scratch, answers, children };
}

function start({ cwd, env }, args) {
  const child = spawn(process.execPath, [PI_CLI, ...args], { cwd, env });
  const ended = once(child, "close").then(([status]) => status);
  onTestFinished(async () => {
    child.kill();
    await ended;
  });
  return { child, ended };
}

/** Pi in print or JSON mode, to its end. */
export async function pi(scratch, ...args) {
  const { child, ended } = start(scratch, args);
  child.stdin.end();
  const [stdout, stderr, status] = await Promise.all([text(child.stdout), text(child.stderr), ended]);
  return { stdout, stderr, status };
}

export function rpc(scratch, ...args) {
  const { child, ended } = start(scratch, ["--mode", "rpc", ...args]);
  const events = [];
  createInterface({ input: child.stdout }).on("line", (line) => events.push(JSON.parse(line)));
  const write = (message) => child.stdin.write(`${JSON.stringify(message)}\n`);
  const event = (matches) => vi.waitUntil(() => events.find(matches), { timeout: 60_000, interval: 10 });
  let requests = 0;
  const send = (command) => {
    const id = `request-${++requests}`;
    write({ id, ...command });
    return event((each) => each.type === "response" && each.id === id);
  };
  const shown = (method) => events.filter((each) => each.type === "extension_ui_request" && each.method === method);
  return { child, ended, events, event, write, send, shown, prompt: (message) => send({ type: "prompt", message }) };
}

/** Pi's terminal interface, or another Node program, in a tmux server of its own. */
export async function terminal({ root, cwd, env }, { script = PI_CLI, args = [], columns = 80, rows = 30 } = {}) {
  const socket = join(root, `tmux-${crypto.randomUUID().slice(0, 8)}`);
  const program = needProgram("tmux");
  const tmux = (...words) =>
    execFileSync(program, ["-u", "-S", socket, "-f", "/dev/null", ...words], { env, encoding: "utf8" });
  const size = ["-x", `${columns}`, "-y", `${rows}`];
  const options = ["set", "-g", "remain-on-exit", "on", ";", "set", "-g", "extended-keys", "on", ";"];
  tmux(...options, "new-session", "-d", ...size, "-c", cwd, process.execPath, script, ...args);
  const screen = () => tmux("capture-pane", "-p");
  const pane = (format) => tmux("display-message", "-p", format).trim();
  const exited = () => vi.waitUntil(() => pane("#{pane_dead}") === "1", { timeout: 60_000 });
  onTestFinished(async () => {
    if (pane("#{pane_dead}") === "0") process.kill(Number(pane("#{pane_pid}")));
    await exited().finally(() => tmux("kill-server"));
  });
  const until = (holds, what) =>
    eventually(() => {
      const now = screen();
      if (!holds(now)) throw new Error(`Waited in vain for ${what} on this screen:\n${now}`);
      return now;
    });
  const has = (now, pattern) => (typeof pattern === "string" ? now.includes(pattern) : pattern.test(now));
  const shows = (pattern) => until((now) => has(now, pattern), pattern);
  const hides = (pattern) => until((now) => !has(now, pattern), `no ${pattern}`);
  const press = (...keys) => tmux("send-keys", ...keys);
  const type = (typed) => tmux("send-keys", "-l", typed);
  /** Pasted, so that no completion opens and takes the Enter. */
  const enter = (line) => {
    tmux("set-buffer", line, ";", "paste-buffer", "-p");
    press("Enter");
  };
  if (script === PI_CLI) await shows("plain");
  return { tmux, screen, shows, hides, press, type, enter, exited };
}

/** Pi in a terminal, whose model calls `run_workflow` with this input while a person is in the middle of typing. */
export async function callingWhileTyping(input, options?) {
  const typed = Promise.withResolvers();
  const script = parentCalling([input]);
  const { scratch, server, answers } = await setUp((request) => typed.promise.then(() => script(request)), options);
  const session = await terminal(scratch);
  session.enter("Go");
  await server.received(1);
  session.type("half a thought");
  await session.shows("half a thought");
  typed.resolve();
  return { ...session, answers };
}

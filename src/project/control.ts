// Lets other processes of the same user watch and steer a run: HTTP on a private socket, named in the run's folder.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { chmodSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { dirname, join } from "node:path";
import { json } from "node:stream/consumers";
import type { RunView } from "../../runtime/contracts/record.ts";
import { lockFolder } from "../../runtime/workspace/system/sockets.ts";
import type { LiveRun } from "./live-run.ts";

export interface Control extends Pick<LiveRun, "cancel" | "abort" | "steer" | "transcript" | "answer"> {
  /** Leaves the view out if it is still the version that the caller has. */
  view(known?: string): Promise<{ version: string; view?: RunView }>;
}

/** A run whose process is stopped, as by Ctrl-Z, accepts connections and never answers. */
const ANSWER_MS = 10_000;

function addressFile(dir: string): string {
  return join(dir, "control");
}

/** Serves until the run ends. The socket's folder and the run's are both closed to other users. */
export async function serveControl(run: LiveRun, dir: string): Promise<void> {
  const name = `control-${randomBytes(8).toString("hex")}`;
  const socket = join(lockFolder(), name);
  const control = controlOf(run, name);
  const server = createServer(async (incoming, response) => {
    try {
      const args = (await json(incoming)) as unknown[];
      const result = await Reflect.apply(control[incoming.url?.slice(1) as keyof Control], undefined, args);
      response.end(JSON.stringify({ result }));
    } catch (error) {
      response.writeHead(400).end(JSON.stringify({ error: String(error) }));
    }
  });
  await once(server.listen(socket).unref(), "listening");
  const close = () => void server.close();
  run.done.then(close, close);
  chmodSync(socket, 0o600);
  removeDeadSocket(dir);
  writeFileSync(addressFile(dir), socket, { mode: 0o600 });
}

function controlOf(run: LiveRun, name: string): Control {
  let latest = { count: 0, view: undefined as RunView | undefined };
  return {
    async view(known) {
      const view = run.view();
      if (view !== latest.view) latest = { count: latest.count + 1, view };
      const version = `${name}-${latest.count}`;
      return version === known ? { version } : { version, view };
    },
    cancel: () => run.cancel(),
    abort: (agentId) => run.abort(agentId),
    steer: (agentId, text) => run.steer(agentId, text),
    transcript: (agentId) => run.transcript(agentId),
    answer: (questionId, value) => run.answer(questionId, value),
  };
}

/** That of an earlier process of this run, if it was killed. */
function removeDeadSocket(dir: string): void {
  const socket = addressIn(dir);
  if (socket && dirname(socket) === lockFolder()) rmSync(socket, { force: true });
}

function addressIn(dir: string): string | undefined {
  try {
    return readFileSync(addressFile(dir), "utf8");
  } catch {
    return undefined;
  }
}

/** Rejects if no process answers for the run in that folder. */
export async function callControl<Name extends keyof Control>(
  dir: string,
  name: Name,
  ...args: Parameters<Control[Name]>
): Promise<Awaited<ReturnType<Control[Name]>>> {
  const socketPath = addressIn(dir);
  if (!socketPath) throw new Error("It takes no requests");
  const signal = AbortSignal.timeout(ANSWER_MS);
  const sent = request({ socketPath, path: `/${name}`, method: "POST", agent: false, signal });
  const [response] = await once(sent.on("error", () => {}).end(JSON.stringify(args)), "response");
  const { result, error } = (await json(response)) as { result: Awaited<ReturnType<Control[Name]>>; error?: string };
  if (error) throw new Error(error);
  return result;
}

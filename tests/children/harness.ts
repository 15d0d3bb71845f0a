import { mkdirSync } from "node:fs";
import { join } from "node:path";
import * as ai from "@earendil-works/pi-ai";
import * as agent from "@earendil-works/pi-coding-agent";
import { onTestFinished } from "vitest";
import type { AgentSpec } from "../../ir/plan/plan.ts";
import type { Activity } from "../../runtime/contracts/children.ts";
import type { AgentJob } from "../../runtime/contracts/job.ts";
import type { Limits } from "../../runtime/contracts/requests.ts";
import { type ChildSettings, standaloneChildren } from "../../runtime/pi/index.ts";
import { openWorkspace } from "../../runtime/workspace/index.ts";
import type { ApiName } from "../support/apis/api.ts";
import { type Script, startModelServer } from "../support/model-server.ts";
import { adoptEnvironment, createScratch, useApi } from "../support/pi.ts";

export const host = { agent, ai };
export const READ = ["read", "grep", "find", "ls"];
export const COUNT = { type: "object", required: ["count"], properties: { count: { type: "integer" } } };

export const LIMITS: Limits = { concurrency: "auto", maxAgents: 128, maxWait: 600_000 };
const DEFAULTS: ChildSettings = { models: {}, maxRetries: 2, maxTurns: 200, extensions: "all" };

interface Setup {
  settings?: Partial<ChildSettings>;
  /** Pi's own settings. */
  pi?: object;
  /** Relative to the scratch root. */
  files?: Record<string, string | object> | ((url: string) => Record<string, string | object>);
  trusted?: boolean;
  limits?: Partial<Limits>;
  /** Uses a model of Pi's catalogue that speaks this API, in place of the provider `scripted`. */
  api?: ApiName;
}

interface Assignment extends Partial<AgentSpec> {
  job?: Partial<AgentJob>;
  resume?: boolean;
  signal?: AbortSignal;
}

export function jobFor({ job, resume, signal, ...spec }: Assignment = {}): AgentJob {
  return {
    form: "prompt",
    id: "work/0",
    summary: "Count the things",
    prompt: "How many are there?",
    priorWritesHash: "",
    writes: { kind: "nothing", declared: false },
    trees: [],
    shares: [],
    agent: { tools: READ, ...spec },
    ...job,
  };
}

/** Real Pi children in this process, against a scripted model. Everything is cleaned up when the test ends. */
export async function setUp(script?: Script, { settings, pi, files = {}, trusted = false, limits, api }: Setup = {}) {
  const server = await startModelServer(script);
  const scratch = createScratch(server, pi);
  if (api) useApi(scratch, server, api, pi);
  const restore = adoptEnvironment(scratch);
  onTestFinished(async () => {
    restore();
    await server.close();
    scratch.remove();
  });
  for (const [path, content] of Object.entries(typeof files === "function" ? files(server.url) : files)) {
    scratch.write(path, content);
  }
  const { cwd, agentDir } = scratch;
  async function connect() {
    const options = {
      cwd,
      agentDir,
      trusted,
      settings: { ...DEFAULTS, ...settings },
      limits: { ...LIMITS, ...limits },
    };
    const connected = await standaloneChildren(host, options);
    onTestFinished(() => connected.dispose());
    return connected;
  }
  const children = await connect();
  const activity: Activity[] = [];
  const dir = join(scratch.root, "run");
  const sessions = join(dir, "sessions");
  mkdirSync(dir);
  const workspace = openWorkspace({ cwd, dir, sandbox: true, log: { entries: [], append() {} } });
  onTestFinished(() => workspace.close({ keepWorktrees: true }));
  const attempts = new Map();
  let attemptCount = 0;

  async function resolve(spec: Partial<AgentSpec> = {}) {
    const [route] = await children.resolve([{ phase: "work", agent: { tools: READ, ...spec } }]);
    return route;
  }

  async function run(assignment: Assignment = {}) {
    const job = jobFor(assignment);
    const { resume = false, signal = new AbortController().signal } = assignment;
    const session = { dir: sessions, id: job.id.replace("/", "-"), name: job.summary, resume };
    const route = await resolve(job.agent);
    if (!resume || !attempts.has(job.id)) attempts.set(job.id, attemptCount++);
    const fence = await workspace.enter(
      { ...job, attempt: attempts.get(job.id) },
      { signal: new AbortController().signal },
    );
    const control = { signal, fence, onActivity: (one) => activity.push(one) };
    // A resume has children of its own, whose gates know nothing of the earlier failures.
    const own = resume ? await connect() : children;
    return fence.leave(await own.run({ job, route, cwd: fence.cwd, session }, control));
  }

  return { server, scratch, children, activity, sessions, resolve, run };
}

import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

/** Pi's command line: `spawn(process.execPath, [PI_CLI, ...args], { cwd, env })`. */
export const PI_CLI = fileURLToPath(
  new URL("../../node_modules/@earendil-works/pi-coding-agent/dist/bundle/cli.js", import.meta.url),
);

/** Dollars for an answer with the server's default usage, on every model but `free`. */
export const ANSWER_COST = 0.002;

const priced = { cost: { input: 10, output: 100, cacheRead: 0, cacheWrite: 0 }, contextWindow: 200_000 };

/** The models of the provider `scripted`. `plain` is the default. */
const MODELS = [
  { id: "plain", ...priced },
  { id: "quick", ...priced },
  { id: "thinker", ...priced, reasoning: true },
  { id: "deep", ...priced, reasoning: true, thinkingLevelMap: { minimal: null, xhigh: "xhigh", max: "max" } },
  { id: "narrow", ...priced, contextWindow: 8000, maxTokens: 1000 },
  { id: "free", contextWindow: 2_000_000 },
  { id: "decider", type: "classifier", api: "typesafe-system-one", contextWindow: 32_768 },
];

/** A model from Pi's own catalogue for each API, so that its real compatibility flags apply. */
export const CATALOGUE_MODELS = {
  anthropic: "anthropic/claude-opus-5-5",
  responses: "openai/gpt-6.2-sol",
  codex: "openai-codex/gpt-6.2-sol",
  gemini: "google/gemini-4-argon",
  completions: "moonshotai/kimi-k2.7-code",
};

/** Codex's adapter reads the account from the token. */
const CODEX_TOKEN = `e30.${btoa(JSON.stringify({ "https://api.openai.com/auth": { chatgpt_account_id: "scripted" } }))}.x`;

/** Points the provider of `CATALOGUE_MODELS[api]` at the scripted server, and makes that model the default. */
export function useApi(
  scratch: Scratch,
  server: { url: string },
  api: keyof typeof CATALOGUE_MODELS,
  settings = {},
): void {
  const [provider, model] = CATALOGUE_MODELS[api].split("/");
  const apiKey = api === "codex" ? CODEX_TOKEN : "scripted-key";
  scratch.write("agent/models.json", { providers: { [provider]: { baseUrl: server.url, apiKey } } });
  scratch.configure({ defaultProvider: provider, defaultModel: model, transport: "sse", ...settings });
}

export interface Scratch {
  /** Holds the folders below, and a home and a temporary folder. */
  root: string;
  agentDir: string;
  /** An empty project folder. */
  cwd: string;
  /** All that a spawned `pi` or `ultra` should get: offline, no credentials, and this Node first on the path. */
  env: Record<string, string>;
  /** Writes a file, and its folders, relative to `root` (`agent/…`, `project/…`). An object is saved as JSON. */
  write(path: string, content: string | object): string;
  /** Replaces Pi's global settings with the defaults and these. Ultra's own go under `ultra`. */
  configure(settings: object): void;
  remove(): void;
}

/** A Pi agent folder whose only usable provider is the scripted server. Without a server it has no model. */
export function createScratch(server?: { url: string }, settings: object = {}): Scratch {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "ultra-test-")));
  const folder = (name: string) => {
    mkdirSync(join(root, name));
    return join(root, name);
  };
  const agentDir = folder("agent");
  const defaults = {
    ...(server && { defaultProvider: "scripted", defaultModel: "plain" }),
    retry: { baseDelayMs: 1 },
    quietStartup: true,
  };
  const scratch: Scratch = {
    root,
    agentDir,
    cwd: folder("project"),
    env: {
      PATH: [dirname(process.execPath), process.env.PATH].join(delimiter),
      HOME: folder("home"),
      TMPDIR: folder("tmp"),
      LANG: "C.UTF-8",
      PI_CODING_AGENT_DIR: agentDir,
      PI_OFFLINE: "1",
    },
    write(path, content) {
      const file = join(root, path);
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, typeof content === "string" ? content : JSON.stringify(content, null, 2));
      return file;
    },
    configure: (chosen) => void scratch.write("agent/settings.json", { ...defaults, ...chosen }),
    remove: () => rmSync(root, { recursive: true, force: true, maxRetries: 3 }),
  };
  scratch.configure(settings);
  if (server) {
    const scripted = { baseUrl: server.url, api: "openai-completions", apiKey: "scripted-key", models: MODELS };
    scratch.write("agent/models.json", { providers: { scripted } });
  }
  return scratch;
}

/** For Pi in this process: makes the scratch environment the whole environment. Returns the way back. */
export function adoptEnvironment({ env }: Scratch): () => void {
  const replace = (next: NodeJS.ProcessEnv) => {
    for (const name of Object.keys(process.env)) delete process.env[name];
    Object.assign(process.env, next);
  };
  const before = { ...process.env };
  replace(env);
  return () => replace(before);
}

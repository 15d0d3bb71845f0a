import { join } from "node:path";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { checkPiVersion } from "../../runtime/pi/host.ts";
import { keepOptional } from "../../runtime/pi/schemas/optional.ts";
import { reasonOf } from "../project/files.ts";
import { readSettings } from "../project/settings.ts";
import { noteCard, reportCard, toolCards } from "./cards.ts";
import { DEPTH_FLAG, restoreDepth } from "./depth.ts";
import { NOTE, REPORT, say } from "./shared/output.ts";
import type { Call, Host, Session } from "./shared/session.ts";
import { trustAtStart } from "./shared/trust.ts";
import { TOOL } from "./tool-definition.ts";

/** Runs during Pi's start, so all that needs the compiler or the runtime is imported on first use. */
export function register(pi: ExtensionAPI, host: Host): void {
  checkPiVersion(host);
  const session: Session = {
    pi,
    host,
    depth: "off",
    runs: new Set(),
    work: new Set(),
    closing: new AbortController(),
    overlays: new Set(),
    asking: new Set(),
  };
  let current: ExtensionContext | undefined;

  pi.registerTool({
    ...TOOL,
    ...toolCards(host),
    execute: async (_id, input, signal, onUpdate, ctx) =>
      (await import("./tool.ts")).runWorkflow({ session, ctx }, input, signal, onUpdate),
  });
  pi.registerCommand("ultra", {
    description: "Workflows and their runs: run, exec, plan, resume, answer, cancel, save, depth",
    getArgumentCompletions: async (typed) =>
      current ? (await import("./completions.ts")).complete({ session, ctx: current }, typed) : null,
    handler: async (line, ctx) => (await import("./command.ts")).runCommand({ session, ctx }, line),
  });
  pi.registerFlag("ultra", DEPTH_FLAG);
  pi.registerMessageRenderer(REPORT, reportCard(host));
  pi.registerEntryRenderer(NOTE, noteCard(host));

  pi.on("session_start", async ({ reason }, ctx) => {
    current = ctx;
    await start({ session, ctx }, reason === "startup");
  });
  pi.on("session_tree", (_event, ctx) => void restoreDepth({ session, ctx }, false));
  pi.on("before_agent_start", async ({ systemPromptOptions }, ctx) => {
    const section = (await import("./guidance.ts")).guidance({ session, ctx });
    if (section) systemPromptOptions.sections.ultra = section;
  });
  pi.on("before_provider_request", ({ payload }) => keepOptional(payload, TOOL.name));
  pi.on("session_shutdown", async () => {
    session.closing.abort();
    await Promise.allSettled(session.work);
  });
}

async function start(call: Call, atStartup: boolean): Promise<void> {
  const { session, ctx } = call;
  session.trusted = trustAtStart(call);
  const folders = [session.host.agent.getAgentDir(), ...(session.trusted ? [join(ctx.cwd, ".pi")] : [])];
  try {
    session.settings = readSettings(folders.map((folder) => join(folder, "settings.json")));
  } catch (error) {
    ctx.ui.notify(`Ultra cannot run workflows until its settings are fixed.\n${reasonOf(error)}`, "warning");
  }
  const fault = restoreDepth(call, atStartup);
  if (!fault || !atStartup) return;
  await say(call, fault, "error");
  // With nobody there to see the message, the prompt must not run at a depth that was not asked for.
  if (!ctx.hasUI) session.pi.on("input", () => ({ action: "handled" }));
}

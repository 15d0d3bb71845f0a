// What Ultra adds to the system prompt.
import { Refusal } from "../../runtime/contracts/job.ts";
import type { Model } from "../../runtime/pi/host.ts";
import { discover, originsOf } from "../project/discovery.ts";
import { workflowFolders } from "../project/folders.ts";
import type { Settings } from "../project/settings.ts";
import { isTrusted } from "../project/trust.ts";
import { label } from "../render/progress-text.ts";
import { DEPTHS, type Depth } from "./depth.ts";
import type { Call } from "./shared/session.ts";
import { TOOL } from "./tool-definition.ts";

const SAVED_LIST_BYTES = 240;

/** Ultra's section of the system prompt. It is made anew for each prompt, so it follows `/model`. */
export function guidance(call: Call): string {
  const { pi, depth } = call.session;
  const lines = [...(pi.getActiveTools().includes(TOOL.name) ? supply(call) : []), ...depthRule(depth)];
  return lines.join("\n");
}

function supply(call: Call): string[] {
  const { settings } = call.session;
  try {
    return [savedWorkflows(call), ...(settings ? [models(call, settings.models)] : [])];
  } catch (error) {
    // The tool reports the same refusal when it is called, so prompts that never call it need not fail.
    if (error instanceof Refusal) return [];
    throw error;
  }
}

/** Opening the project would load the compiler for a prompt that may never need it. */
function savedWorkflows({ session, ctx: { cwd } }: Call): string {
  const agentDir = session.host.agent.getAgentDir();
  const trusted = session.trusted ?? isTrusted(cwd, agentDir);
  const saved = discover(workflowFolders(cwd, agentDir), originsOf(trusted));
  const names = [...saved.keys()].sort().map(label);
  let bytes = 0;
  const shown = names.filter((name) => {
    bytes += Buffer.byteLength(name) + 2;
    return bytes <= SAVED_LIST_BYTES;
  });
  const more = shown.length < names.length ? [`${names.length - shown.length} more`] : [];
  return `Saved workflows (a dryRun describes one): ${[...shown, ...more].join(", ")}.`;
}

function models({ session, ctx }: Call, tiers: Settings["models"]): string {
  const describe = (model: Model) =>
    `${model.provider}/${model.id} (${session.host.ai.getSupportedThinkingLevels(model).join(" ")})`;
  const available = ctx.modelRegistry.getAvailable();
  const named = (name: string) => available.find(({ provider, id }) => name === `${provider}/${id}` || name === id);
  const mapped = Object.entries(tiers).map(([tier, pattern]) => {
    const model = named(pattern) ?? named(pattern.replace(/:\w+$/, ""));
    return `${tier} = ${model ? describe(model) : `${pattern} (levels unknown)`}`;
  });
  const all = [...(ctx.model ? [`default = ${describe(ctx.model)}`] : []), ...mapped];
  const rest = mapped.length < 3 ? " Unlisted tiers (small, medium, large) mean the default." : "";
  return `Step models and their thinking levels: ${all.join("; ")}.${rest}`;
}

function depthRule(depth: Depth): string[] {
  if (depth === "off") return [];
  const scale = (["focused", "standard", "deep"] as const).map((level) => `${level}: ${DEPTHS[level]}`).join("; ");
  const rule =
    depth === "auto"
      ? "Pick the shallowest that suffices; go deeper only on evidence."
      : "If that is not enough, say what is uncertain and recommend more; never exceed it unasked.";
  return [`Investigation depth is ${depth} (${scale}). ${rule} Depth is not effort and does not imply a workflow.`];
}

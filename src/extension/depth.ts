// The depth setting, which tells the model how much to investigate before it answers.
import { isJsonObject } from "../../ir/common/json.ts";
import { commandLine } from "../../runtime/pi/command-line.ts";
import type { Settings } from "../project/settings.ts";
import type { Call } from "./shared/session.ts";

export type Depth = Settings["depth"];

/** What each depth asks for, in words for both the person and the model. */
export const DEPTHS: Record<Depth, string> = {
  off: "no rule on depth",
  auto: "the shallowest depth that suffices",
  focused: "check only what the question directly names",
  standard: "also check callers and tests, and verify key claims",
  deep: "also test rival explanations, and verify each material claim independently",
};

const ENTRY = "ultra-depth";

/** Boolean, because Pi refuses a string flag that has no value. Pi still takes the next word off the prompt. */
export const DEPTH_FLAG = {
  type: "boolean",
  description: `Set the depth of investigation: --ultra [${Object.keys(DEPTHS).join("|")}], auto if none is given`,
} as const;

export function isDepth(value: unknown): value is Depth {
  return typeof value === "string" && Object.hasOwn(DEPTHS, value);
}

export function notADepth(text: string): string {
  return `${JSON.stringify(text)} is not a depth. The depths are ${Object.keys(DEPTHS).join(", ")}.`;
}

export function setDepth(call: Call, depth: Depth): void {
  call.session.pi.appendEntry(ENTRY, { depth });
  show(call, depth);
}

/** The flag wins at startup, then what the session kept, then the setting. Returns what is wrong with the flag. */
export function restoreDepth(call: Call, atStartup: boolean): string | undefined {
  const { session, ctx } = call;
  const entry = ctx.sessionManager.getBranch().findLast((each) => each.type === "custom" && each.customType === ENTRY);
  const kept = entry?.type === "custom" && isJsonObject(entry.data) ? entry.data.depth : undefined;
  const flag = flagValue(call);
  if (atStartup && isDepth(flag) && flag !== kept) setDepth(call, flag);
  else show(call, [kept, flag].find(isDepth) ?? session.settings?.depth ?? "off");
  return flag === undefined || isDepth(flag) ? undefined : `--ultra: ${notADepth(flag)}`;
}

function flagValue({ session }: Call): string | undefined {
  if (!session.pi.getFlag("ultra")) return undefined;
  const value = commandLine(session.host).unknownFlags.get("ultra");
  return typeof value === "string" ? value : "auto";
}

function show({ session, ctx }: Call, depth: Depth): void {
  if (depth !== session.depth) ctx.ui.setStatus("ultra", depth === "off" ? undefined : `ultra: ${depth}`);
  session.depth = depth;
}

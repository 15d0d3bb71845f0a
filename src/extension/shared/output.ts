import { Writable } from "node:stream";
import type { RunView } from "../../../runtime/contracts/record.ts";
import { sanitize } from "../../render/terminal.ts";
import type { Call } from "./session.ts";

/** The type of the message that gives a command's run to the person and the model. */
export const REPORT = "ultra-report";
/** The type of the entry that only the person sees. */
export const NOTE = "ultra-note";

export interface Note {
  text: string;
  level: "info" | "error";
}

/** Kept with a tool result or a report, to draw it from. */
export interface Details {
  view?: RunView;
  /** Where in the text the report is, if that is Markdown. */
  markdown?: { start: number; end: number };
}

/** Tells the person, in the way that the mode allows. Without a UI, an error also makes Pi exit with 2. */
export async function say({ session, ctx }: Call, untrusted: string, level: Note["level"] = "info"): Promise<void> {
  const text = sanitize(untrusted);
  if (ctx.mode === "rpc") ctx.ui.notify(text, level);
  else if (ctx.mode !== "print") session.pi.appendEntry<Note>(NOTE, { text, level });
  else if (level === "info") await print(text);
  if (level === "error" && !ctx.hasUI) {
    process.stderr.write(`${text}\n`);
    process.exitCode = 2;
  }
}

/** In print mode, Pi points `process.stdout.write` at standard error. */
function print(text: string): Promise<unknown> {
  return new Promise((resolve) => Writable.prototype.write.call(process.stdout, `${text}\n`, "utf8", resolve));
}

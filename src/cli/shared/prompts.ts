// Asks a workflow's questions in a terminal, on standard input and standard error.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Prompts } from "../../project/interview.ts";
import { notify, tell } from "./output.ts";

export function canAsk(): boolean {
  return Boolean(process.stdin.isTTY && process.stderr.isTTY);
}

/** Undefined at the end of input. */
async function readLine(prompt: string, signal: AbortSignal): Promise<string | undefined> {
  if (signal.aborted) return undefined;
  const reader = createInterface({ input: process.stdin, output: process.stderr, prompt, signal });
  // The reader takes Ctrl-C for itself.
  reader.on("SIGINT", () => process.emit("SIGINT", "SIGINT"));
  reader.prompt();
  const line = await new Promise<string | undefined>((resolve) => reader.once("line", resolve).once("close", resolve));
  reader.close();
  if (line === undefined) process.stderr.write("\n");
  return line;
}

export const TERMINAL: Prompts = {
  async choose(title, choices, signal) {
    tell(["", title, "", ...choices.map((choice, at) => `  ${at + 1}. ${choice}`)].join("\n"));
    const names = choices.map((choice) => choice.toLowerCase());
    for (;;) {
      const typed = (await readLine("Type a number or the start of a choice: ", signal))?.trim().toLowerCase();
      if (typed === undefined) return undefined;
      const numbered = /^\d+$/.test(typed) && choices[Number(typed) - 1] ? Number(typed) - 1 : -1;
      const begun = names.filter((name) => typed !== "" && name.startsWith(typed));
      // "y" means "Yes", although "Yes, with a note" begins so too.
      const plainest = begun.find((name) => begun.every((other) => other.startsWith(name)));
      const chosen = numbered >= 0 ? numbered : names.indexOf(plainest ?? "\n");
      if (chosen >= 0) return chosen;
    }
  },

  async line(title, signal) {
    tell(`\n${title}\n`);
    return (await readLine("Type it, or only Enter for later: ", signal)) || undefined;
  },

  async edit(_title, text, extension) {
    const folder = mkdtempSync(join(tmpdir(), "ultra-answer-"));
    const file = join(folder, `answer.${extension}`);
    try {
      writeFileSync(file, text.endsWith("\n") ? text : `${text}\n`);
      // As git does, so that the variable may hold options.
      const editor = process.env.VISUAL || process.env.EDITOR || "vi";
      const [status] = await once(spawn("sh", ["-c", `${editor} "$1"`, "sh", file], { stdio: [0, 2, 2] }), "exit");
      if (status !== 0) return void notify("note", `${editor} failed, so the answer is as it was.`);
      const edited = readFileSync(file, "utf8");
      return text.endsWith("\n") ? edited : edited.replace(/\n$/, "");
    } finally {
      rmSync(folder, { recursive: true, force: true });
    }
  },
};

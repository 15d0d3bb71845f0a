import { isAbsolute, relative } from "node:path";
import { jsonPieces } from "../../../runtime/contracts/json-pieces.ts";
import { isWithin } from "../../project/files.ts";
import { escapeUnsafe, paintFor, sanitize } from "../../render/terminal.ts";

export const EXIT = { ok: 0, faults: 1, refused: 2 } as const;
export type Exit = (typeof EXIT)[keyof typeof EXIT];

const writeResult = process.stdout.write.bind(process.stdout);

/** A result, on standard output. The text must already be safe for a terminal. */
export function print(text: string): void {
  if (text !== "") writeResult(text.endsWith("\n") ? text : `${text}\n`);
}

let printing = Promise.resolve();

/** The last result. It goes out in pieces, each once the reader has taken the one before, and `flush` waits for it. */
export function printJson(value: unknown): void {
  printing = printing.then(async () => {
    for (const piece of jsonPieces(value)) await new Promise((resolve) => writeResult(escapeUnsafe(piece), resolve));
  });
}

/** Untrusted text as a result: made safe for a terminal, and left exact for a pipe or a file. */
export function printVerbatim(text: string): void {
  print(process.stdout.isTTY ? sanitize(text) : text);
}

/** Anything other than a result, on standard error. The text must already be safe for a terminal. */
export function tell(text: string): void {
  if (text !== "") process.stderr.write(`${text}\n`);
}

export function notify(kind: "error" | "note", message: string): void {
  tell(`${paintFor(process.stderr)(kind === "error" ? "error" : "accent", kind)}: ${sanitize(message)}`);
}

/** Pi's extensions run in this process, and what they log must not get into a result that a script parses. */
export function reserveStandardOutput(): void {
  process.stdout.write = process.stderr.write.bind(process.stderr);
}

/** Writes to a pipe are asynchronous, and would be cut short by an exit. */
export async function flush(): Promise<void> {
  await printing;
  await Promise.all([
    new Promise((resolve) => writeResult("", resolve)),
    new Promise((resolve) => process.stderr.write("", resolve)),
  ]);
}

/** Relative when it is below the working directory. */
export function shownPath(file: string): string {
  return isAbsolute(file) && isWithin(".", file) ? relative(".", file) : file;
}

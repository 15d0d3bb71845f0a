import { appendFileSync, closeSync, openSync, renameSync, rmSync } from "node:fs";

const SPREAD_DEPTH = 4;
/** Small, so that each piece is garbage that dies young. */
const BUFFER_CHARACTERS = 1 << 14;

/**
 * Writes in pieces, as a run's record can be longer than the longest string, and with one line for each result or
 * agent, so that a reader can search and page through it.
 */
export function writeJsonFile(path: string, value: unknown): void {
  const draft = `${path}.part`;
  const fd = openSync(draft, "w", 0o600);
  try {
    let buffer = "";
    spread(value, 0, (text) => {
      buffer += text;
      if (buffer.length < BUFFER_CHARACTERS) return;
      appendFileSync(fd, buffer);
      buffer = "";
    });
    appendFileSync(fd, `${buffer}\n`);
  } catch (error) {
    rmSync(draft);
    throw error;
  } finally {
    closeSync(fd);
  }
  renameSync(draft, path);
}

function spread(value: unknown, depth: number, write: (text: string) => void): void {
  if (depth === SPREAD_DEPTH || typeof value !== "object" || value === null) {
    write(JSON.stringify(value));
    return;
  }
  const isList = Array.isArray(value);
  const indent = `\n${"  ".repeat(depth + 1)}`;
  let separator = "";
  write(isList ? "[" : "{");
  for (const [key, member] of isList ? value.entries() : Object.entries(value)) {
    if (member === undefined) continue;
    write(isList ? separator + indent : `${separator}${indent}${JSON.stringify(key)}: `);
    spread(member, depth + 1, write);
    separator = ",";
  }
  write(`${separator && indent.slice(0, -2)}${isList ? "]" : "}"}`);
}

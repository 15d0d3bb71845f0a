import { appendFileSync, closeSync, openSync, renameSync, rmSync } from "node:fs";
import { jsonPieces } from "../contracts/json-pieces.ts";

/** Gives one line for each result or agent, so that a reader can search and page through a record. */
const SPREAD_DEPTH = 4;

export function writeJsonFile(path: string, value: unknown): void {
  const draft = `${path}.part`;
  const fd = openSync(draft, "w", 0o600);
  try {
    for (const piece of jsonPieces(value, SPREAD_DEPTH)) appendFileSync(fd, piece);
  } catch (error) {
    rmSync(draft);
    throw error;
  } finally {
    closeSync(fd);
  }
  renameSync(draft, path);
}

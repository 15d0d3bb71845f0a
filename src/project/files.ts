import { closeSync, openSync, readdirSync, readSync, realpathSync, statSync } from "node:fs";
import { isAbsolute, join, relative, sep } from "node:path";
import { getSystemErrorMap } from "node:util";
import { isJsonObject, type JsonObject } from "../../ir/common/json.ts";
import { LIMITS } from "../../ir/common/limits.ts";
import { Refusal } from "../../runtime/contracts/job.ts";

const CHUNK_BYTES = 64 * 1024;

/** What went wrong, in the system's words but without its code, call and path. */
export function reasonOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  const errno = "errno" in error && typeof error.errno === "number" ? error.errno : 0;
  return getSystemErrorMap().get(errno)?.[1] ?? error.message;
}

/** Refuses input that is too large as soon as it is known to be, so that an endless stream is refused too. */
export function checkSize(bytes: number, label: string): void {
  if (bytes > LIMITS.fileBytes)
    throw new Refusal(`${label} is larger than the limit of ${LIMITS.fileBytes >> 20} MiB.`);
}

/** A byte-order mark stays, so that a fixed file keeps it. */
export function decode(chunks: Uint8Array[], label: string): string {
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(Buffer.concat(chunks));
  } catch {
    throw new Refusal(`${label} is not UTF-8 text. Save it as UTF-8.`);
  }
}

/** Throws a `Refusal` for a file that cannot be read, is too large or is not UTF-8. */
export function readText(file: string): string {
  const chunks: Uint8Array[] = [];
  let descriptor: number | undefined;
  try {
    descriptor = openSync(file, "r");
    for (let total = 0; ; ) {
      const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
      const bytes = readSync(descriptor, chunk);
      if (bytes === 0) return decode(chunks, file);
      total += bytes;
      checkSize(total, file);
      chunks.push(chunk.subarray(0, bytes));
    }
  } catch (error) {
    throw error instanceof Refusal ? error : new Refusal(`Cannot read ${file}: ${reasonOf(error)}.`);
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

/** One of Pi's own files, read as Pi reads it: strict JSON, and empty when it is absent. */
export function readPiJson(file: string): JsonObject {
  const text = kindOf(file) ? readText(file).trim() : "";
  let value: unknown;
  try {
    value = JSON.parse(text || "{}");
  } catch (error) {
    throw new Refusal(`${file} is not valid JSON: ${reasonOf(error)}.`);
  }
  if (!isJsonObject(value)) throw new Refusal(`${file} must hold a JSON object.`);
  return value;
}

/** What a path leads to, through links. A `stream` is a pipe or a device. */
export function kindOf(path: string): "file" | "folder" | "stream" | undefined {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats && (stats.isDirectory() ? "folder" : stats.isFile() ? "file" : "stream");
  } catch {
    return undefined;
  }
}

/** The files directly in a folder, sorted. A dangling link is among them, to be reported; hidden files are not. */
export function filesIn(folder: string, extension: string): string[] {
  if (kindOf(folder) !== "folder") return [];
  return entriesOf(folder)
    .filter((name) => name.toLowerCase().endsWith(extension) && !name.startsWith("."))
    .map((name) => join(folder, name))
    .filter((file) => (kindOf(file) ?? "file") === "file");
}

export function entriesOf(folder: string): string[] {
  try {
    return readdirSync(folder).sort();
  } catch (error) {
    throw new Refusal(`Cannot read ${folder}: ${reasonOf(error)}.`);
  }
}

export function realPath(path: string): string {
  return kindOf(path) ? realpathSync(path) : path;
}

/** Whether the path is the folder or lies below it, going by the names alone. */
export function isWithin(folder: string, path: string): boolean {
  const below = relative(folder, path);
  return !isAbsolute(below) && below.split(sep)[0] !== "..";
}

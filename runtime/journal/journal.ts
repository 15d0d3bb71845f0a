import { appendFileSync, closeSync, fdatasyncSync, ftruncateSync, openSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Refusal } from "../contracts/job.ts";
import { type Entry, type Header, JOURNAL_FORMAT } from "./entries.ts";
import { fromFormat1 } from "./format-1.ts";
import { History } from "./history.ts";
import { acquireLock } from "./lock.ts";
import { withLines, withoutLines } from "./long-output.ts";

const NEWLINE = 0x0a;

/** Appends entries, and keeps the history in step with them. Only one process at a time has a run's journal. */
export interface Journal {
  readonly history: History;
  /** A `durable` entry is about a write to the project, so it must survive a power cut too. */
  add(entry: Entry, durable?: boolean): void;
  /** Writes what was added. After one failure every flush fails, so a torn line is always the last. */
  flush(): void;
  close(): void;
}

interface Contents {
  history: History;
  /** Where the last whole line ends: a crash or a full disk may have torn the one after it. */
  length: number;
  /** That of the last lines. */
  format?: number;
}

export function journalPath(dir: string): string {
  return join(dir, "journal.jsonl");
}

export function readJournal(dir: string): Contents {
  const path = journalPath(dir);
  const bytes = readFileSync(path);
  let history: History | undefined;
  let format: number | undefined;
  let start = 0;
  for (let line = 1, end = bytes.indexOf(NEWLINE); end >= 0; line++, end = bytes.indexOf(NEWLINE, start)) {
    try {
      const entry = JSON.parse(bytes.toString("utf8", start, end));
      if (entry.type === "run") {
        format = formatOf(entry);
        history ??= new History(entry);
      } else if (history)
        for (const each of format === 1 ? fromFormat1(entry, history) : [withLines(entry)]) history.apply(each);
      else throw new Error("it is not a run's journal");
    } catch (error) {
      throw new Refusal(`Cannot read ${path}, line ${line}: ${(error as Error).message}.`);
    }
    start = end + 1;
  }
  if (!history?.processes) throw new Refusal(`The run in ${dir} stopped before it began, so it holds nothing.`);
  return { history, length: start, format };
}

function formatOf({ format }: Header): number {
  if (format <= JOURNAL_FORMAT) return format;
  throw new Error(`it has format ${format} and this Ultra reads up to format ${JOURNAL_FORMAT}, so upgrade Ultra`);
}

/** Locks the run and opens its journal: a new one if there is a header. The file is untouched until the first flush. */
export async function openJournal(dir: string, header?: Header): Promise<Journal> {
  const unlock = await acquireLock(dir);
  if (!unlock) throw new Refusal("That run is still going on in another process. Stop it there first.");
  try {
    return journalFile(dir, header ? { history: new History(header), length: 0 } : readJournal(dir), unlock);
  } catch (error) {
    unlock();
    throw error;
  }
}

function journalFile(dir: string, { history, length, format }: Contents, unlock: () => void): Journal {
  const lineOf = (entry: Entry | Header) => `${JSON.stringify(entry)}\n`;
  let pending = format === JOURNAL_FORMAT ? [] : [lineOf({ ...history.header, format: JOURNAL_FORMAT })];
  let mustSync = false;
  let fd: number | undefined;
  let fault: Error | undefined;
  return {
    history,
    add(entry, durable = false) {
      history.apply(entry);
      pending.push(lineOf(withoutLines(entry, history)));
      mustSync ||= durable;
    },
    flush() {
      const lines = pending;
      pending = [];
      if (fault) throw fault;
      if (lines.length === 0) return;
      try {
        if (fd === undefined) {
          fd = openSync(journalPath(dir), "a", 0o600);
          ftruncateSync(fd, length);
        }
        appendFileSync(fd, lines.join(""));
        if (mustSync) fdatasyncSync(fd);
        mustSync = false;
      } catch (error) {
        const advice = "All that was recorded is safe: make room, then resume.";
        fault = new Error(`The run's journal cannot be written (${(error as Error).message}). ${advice}`);
        throw fault;
      }
    },
    close() {
      if (fd !== undefined) closeSync(fd);
      unlock();
    },
  };
}

import { appendFileSync, closeSync, fdatasyncSync, ftruncateSync, openSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Refusal } from "../contracts/job.ts";
import { type Entry, type Header, JOURNAL_FORMAT } from "./entries.ts";
import { History } from "./history.ts";

const NEWLINE = 0x0a;

export function journalPath(dir: string): string {
  return join(dir, "journal.jsonl");
}

/** `length` is where the last whole line ends: a crash or a full disk may have torn the one after it. */
export function readJournal(dir: string): { history: History; length: number } {
  const path = journalPath(dir);
  const bytes = readFileSync(path);
  let history: History | undefined;
  let start = 0;
  for (let line = 1, end = bytes.indexOf(NEWLINE); end >= 0; line++, end = bytes.indexOf(NEWLINE, start)) {
    try {
      const entry: Entry = JSON.parse(bytes.toString("utf8", start, end));
      if (history) history.apply(entry);
      else history = new History(headerOf(entry));
    } catch (error) {
      throw new Refusal(`Cannot read ${path}, line ${line}: ${(error as Error).message}.`);
    }
    start = end + 1;
  }
  if (!history?.sessions) throw new Refusal(`The run in ${dir} stopped before it began, so it holds nothing.`);
  return { history, length: start };
}

function headerOf(entry: Entry): Header {
  if (entry.type !== "run") throw new Error("it is not a run's journal");
  if (entry.format === JOURNAL_FORMAT) return entry;
  throw new Error(`it has format ${entry.format} and this Ultra reads format ${JOURNAL_FORMAT}, so upgrade Ultra`);
}

/** Appends entries, and keeps the history in step with them. Whoever holds it holds the run's lock. */
export class Journal {
  readonly history: History;
  readonly #fd: number;
  #pending: string[] = [];
  #durable = false;
  #fault: Error | undefined;

  static create(dir: string, header: Header): Journal {
    const journal = new Journal(dir, { history: new History(header), length: 0 });
    journal.write(header);
    return journal;
  }

  constructor(dir: string, { history, length }: { history: History; length: number }) {
    this.history = history;
    this.#fd = openSync(journalPath(dir), "a", 0o600);
    ftruncateSync(this.#fd, length);
  }

  /** A `durable` entry is about a write to the project, so it must survive a power cut too. */
  add(entry: Entry, durable = false): void {
    this.history.apply(entry);
    this.write(entry);
    this.#durable ||= durable;
  }

  /** For an entry that the history already has. */
  write(entry: Entry): void {
    this.#pending.push(`${JSON.stringify(entry)}\n`);
  }

  /** After one failure every flush fails, so a torn line is always the last. */
  flush(): void {
    const lines = this.#pending;
    this.#pending = [];
    if (this.#fault) throw this.#fault;
    if (lines.length === 0) return;
    try {
      appendFileSync(this.#fd, lines.join(""));
      if (this.#durable) fdatasyncSync(this.#fd);
      this.#durable = false;
    } catch (error) {
      this.#fault = new Error(
        `The run's journal cannot be written (${(error as Error).message}). All that was recorded is safe: make room, then resume.`,
      );
      throw this.#fault;
    }
  }

  close(): void {
    closeSync(this.#fd);
  }
}

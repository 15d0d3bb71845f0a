import type { TranscriptEntry } from "../../runtime/contracts/children.ts";
import type { AgentView } from "../../runtime/contracts/record.ts";
import { readTranscript } from "../../runtime/pi/index.ts";
import { reasonOf } from "../project/files.ts";
import type { LiveRun } from "../project/live-run.ts";
import type { Span } from "../render/progress-text.ts";
import type { Tone } from "../render/terminal.ts";
import { wrap } from "../render/wrap.ts";
import type { Overlay } from "./screen.ts";

const STYLES: Record<TranscriptEntry["kind"], { sign: Span; tone?: Tone }> = {
  user: { sign: ["» ", "accent"], tone: "muted" },
  assistant: { sign: ["• "] },
  thinking: { sign: ["~ ", "muted"], tone: "muted" },
  call: { sign: ["→ ", "accent"], tone: "accent" },
  result: { sign: ["← ", "muted"], tone: "muted" },
  output: { sign: [""] },
  error: { sign: ["✗ ", "error"], tone: "error" },
};

/** How much of a tool's result is shown. */
const RESULT_LINES = 4;
const RESULT_CHARACTERS = 600;

/** One agent's transcript as lines: from memory while it runs, and then from its saved session. */
export class Transcript {
  readonly agentId: string;
  readonly #overlay: Overlay;
  readonly #live: LiveRun | undefined;
  #entries: TranscriptEntry[] = [];
  #savedFile: string | undefined;
  /** Only the entry that is streaming needs wrapping again in the next frame. */
  readonly #wrapped: { text: string; width: number; lines: Span[][] }[] = [];

  constructor(overlay: Overlay, agentId: string, live: LiveRun | undefined) {
    this.#overlay = overlay;
    this.agentId = agentId;
    this.#live = live;
  }

  /** One list of lines for each entry. */
  entries({ status, sessionFile }: AgentView, width: number): Span[][][] {
    if (status === "running" && this.#live) void this.#follow(this.#live);
    else if (sessionFile && sessionFile !== this.#savedFile) void this.#load(sessionFile);
    return this.#entries.map((entry, index) => this.#lines(entry, index, width));
  }

  /** The overlay draws the next frame by itself, so only the first entries are worth a redraw. */
  async #follow(live: LiveRun): Promise<void> {
    const entries = await live.transcript(this.agentId);
    if (entries?.length && this.#entries.length === 0) this.#overlay.redraw();
    this.#entries = entries ?? this.#entries;
  }

  async #load(file: string): Promise<void> {
    this.#savedFile = file;
    this.#entries = await readTranscript(file).catch((error): TranscriptEntry[] => [
      { kind: "error", text: `Cannot read ${file}: ${reasonOf(error)}` },
    ]);
    this.#overlay.redraw();
  }

  #lines({ kind, text }: TranscriptEntry, index: number, width: number): Span[][] {
    const known = this.#wrapped[index];
    if (known?.text === text && known.width === width) return known.lines;
    const { sign, tone } = STYLES[kind];
    const shown = kind === "result" ? beginning(text.trim()) : text.trim();
    const lines = wrap(this.#overlay, shown, Math.max(1, width - 2)).map((line, row): Span[] => [
      row === 0 ? sign : ["  "],
      [line, tone],
    ]);
    this.#wrapped[index] = { text, width, lines };
    return lines;
  }
}

function beginning(text: string): string {
  const kept = text.slice(0, RESULT_CHARACTERS).split("\n", RESULT_LINES).join("\n");
  return kept === text ? text : `${kept}\n… ${text.length - kept.length} more characters`;
}

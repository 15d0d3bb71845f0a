import type { Input } from "@earendil-works/pi-tui";
import type { TranscriptEntry } from "../../../runtime/children.ts";
import { readTranscript } from "../../../runtime/pi/index.ts";
import type { AgentView } from "../../../runtime/record.ts";
import type { RunHandle } from "../../../runtime/run.ts";
import { reasonOf } from "../../project/files.ts";
import { agentBlock } from "../../render/progress-rows.ts";
import { type Canvas, draw, label, type Span } from "../../render/progress-text.ts";
import type { Tone } from "../../render/terminal.ts";
import { wrap } from "../cards.ts";
import { clamp, filled, type Key, movement, type Overlay, rule, type Screen } from "./screen.ts";

const STYLES: Record<TranscriptEntry["kind"], { sign: Span; tone?: Tone; mostLines?: number }> = {
  user: { sign: ["» ", "accent"], tone: "muted" },
  assistant: { sign: ["• "] },
  thinking: { sign: ["~ ", "muted"], tone: "muted" },
  call: { sign: ["→ ", "accent"], tone: "accent" },
  result: { sign: ["← ", "muted"], tone: "muted", mostLines: 6 },
  error: { sign: ["✗ ", "error"], tone: "error" },
};

interface Subject {
  agent(): AgentView;
  handle?: RunHandle;
  steering: boolean;
}

/** One agent's transcript, which follows its end until the person scrolls, and the line to steer it from. */
export class AgentScreen implements Screen {
  readonly #overlay: Overlay;
  readonly #subject: Subject;
  #entries: TranscriptEntry[] = [];
  #savedFile: string | undefined;
  /** Only the entry that is streaming needs wrapping again in the next frame. */
  #wrapped: { text: string; width: number; lines: Span[][] }[] = [];
  #top = Number.POSITIVE_INFINITY;
  #lastTop = 0;
  #page = 1;
  #input: Input | undefined;
  #notice: Span | undefined;

  constructor(overlay: Overlay, subject: Subject) {
    this.#overlay = overlay;
    this.#subject = subject;
    if (subject.steering) this.#beginSteering();
  }

  title(): string {
    return `agent ${this.#subject.agent().id}`;
  }

  keys(): [string, string][] {
    if (this.#input)
      return [
        ["enter", "send"],
        ["esc", "discard"],
      ];
    const controls: [string, string][] = this.#isRunning()
      ? [
          ["s", "steer"],
          ["x", "abort"],
        ]
      : [];
    return [["esc", "back"], ...controls, ["↑↓", "scroll"]];
  }

  lines(canvas: Canvas, height: number): string[] {
    const agent = this.#subject.agent();
    const header = agentBlock(agent, { ...canvas, width: canvas.width + 4 }).map((line) => line.slice(4));
    const below = this.#input?.render(canvas.width) ?? (this.#notice ? [draw([this.#notice], canvas)] : []);
    const footer = below.length > 0 ? [rule(canvas), ...below] : [];
    const rows = this.#transcript(agent).flatMap((entry, index) => this.#rows(entry, index, canvas.width));
    if (rows.length === 0) rows.push([[absence(agent), "muted"]]);
    this.#page = Math.max(1, height - header.length - 1 - footer.length);
    this.#lastTop = Math.max(0, rows.length - this.#page);
    const top = clamp(this.#top, this.#lastTop);
    const body = rows.slice(top, top + this.#page).map((row) => draw(row, canvas));
    return [...header, rule(canvas), ...filled(body, this.#page), ...footer];
  }

  input(key: Key): void {
    this.#notice = undefined;
    if (this.#input) this.#input.handleInput(key.data);
    else if (key.is("tui.select.cancel") || key.letter === "q") this.#overlay.back(this);
    else if (key.letter === "s") this.#beginSteering();
    else if (key.letter === "x") this.#subject.handle?.abort(this.#subject.agent().id);
    else {
      const top = clamp(clamp(this.#top, this.#lastTop) + movement(key, this.#page), this.#lastTop);
      this.#top = top === this.#lastTop ? Number.POSITIVE_INFINITY : top;
    }
  }

  #isRunning(): boolean {
    return this.#subject.handle !== undefined && this.#subject.agent().status === "running";
  }

  #transcript({ id, status, sessionFile }: AgentView): TranscriptEntry[] {
    const live = status === "running" ? this.#subject.handle?.transcript(id) : undefined;
    if (live) this.#entries = live;
    else if (sessionFile && sessionFile !== this.#savedFile) void this.#load(sessionFile);
    return this.#entries;
  }

  async #load(file: string): Promise<void> {
    this.#savedFile = file;
    this.#entries = await readTranscript(file).catch((error): TranscriptEntry[] => [
      { kind: "error", text: `Cannot read ${file}: ${reasonOf(error)}` },
    ]);
    this.#overlay.redraw();
  }

  #rows({ kind, text }: TranscriptEntry, index: number, width: number): Span[][] {
    const known = this.#wrapped[index];
    if (known?.text === text && known.width === width) return known.lines;
    const { sign, tone, mostLines = Number.POSITIVE_INFINITY } = STYLES[kind];
    const all = wrap(this.#overlay.call.session.host, text.trim(), Math.max(1, width - 2));
    const shown =
      all.length > mostLines + 1 ? [...all.slice(0, mostLines), `… ${all.length - mostLines} more lines`] : all;
    const lines = shown.map((line, row): Span[] => [row === 0 ? sign : ["  "], [line, tone]]);
    if (index > 0 && kind !== "result") lines.unshift([]);
    this.#wrapped[index] = { text, width, lines };
    return lines;
  }

  #beginSteering(): void {
    if (!this.#isRunning() || this.#subject.agent().form !== "prompt") return;
    const input = new this.#overlay.call.session.host.tui.Input({ prompt: "steer: " });
    input.focused = true;
    input.onEscape = () => {
      this.#input = undefined;
    };
    input.onSubmit = (text) => void this.#steer(text);
    this.#input = input;
  }

  async #steer(text: string): Promise<void> {
    this.#input = undefined;
    if (text.trim() === "") return;
    const sent = await this.#subject.handle?.steer(this.#subject.agent().id, text);
    this.#notice = sent
      ? [label(`Sent, to be read after its current turn: ${text}`), "success"]
      : [label(`Not sent, as the agent has ended: ${text}`), "warning"];
    this.#top = Number.POSITIVE_INFINITY;
    this.#overlay.redraw();
  }
}

function absence({ form, status }: AgentView): string {
  if (form === "command") return "A command has no transcript.";
  return status === "queued" ? "It has not started." : "There is no transcript.";
}

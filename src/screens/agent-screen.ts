import type { Input } from "@earendil-works/pi-tui";
import type { AgentView } from "../../runtime/contracts/record.ts";
import { reasonOf } from "../project/files.ts";
import type { LiveRun } from "../project/live-run.ts";
import { agentBlock } from "../render/progress-agents.ts";
import { HAS_SESSION } from "../render/progress-delays.ts";
import { type Canvas, draw, label, type Span } from "../render/progress-text.ts";
import { clamp, filled, type Hint, type Key, movement, type Overlay, rule, type Screen } from "./screen.ts";
import { Transcript } from "./transcript.ts";

interface Subject {
  agent(): AgentView;
  live?: LiveRun;
  steering: boolean;
}

/** One agent's transcript, which follows its end until the person scrolls, and the line to steer it from. */
export class AgentScreen implements Screen {
  readonly #overlay: Overlay;
  readonly #subject: Subject;
  readonly #transcript: Transcript;
  #top = Number.POSITIVE_INFINITY;
  #lastTop = 0;
  #page = 1;
  #input: Input | undefined;
  #notice: Span | undefined;

  constructor(overlay: Overlay, subject: Subject) {
    this.#overlay = overlay;
    this.#subject = subject;
    this.#transcript = new Transcript(overlay, subject.agent().id, subject.live);
    if (subject.steering) this.#beginSteering();
  }

  title(): string {
    return `agent ${this.#subject.agent().id}`;
  }

  isAnimated(): boolean {
    return this.#subject.agent().status === "running";
  }

  isTyping(): boolean {
    return this.#input !== undefined;
  }

  keys(): Hint[] {
    if (this.#input) return ["enter send", "esc discard"];
    const { live, agent } = this.#subject;
    return ["esc back", ...(live ? controlsOf(agent()) : []), "↑↓ scroll"];
  }

  lines(canvas: Canvas, height: number): string[] {
    const agent = this.#subject.agent();
    const header = agentBlock(agent, canvas, 0);
    const below = this.#input?.render(canvas.width) ?? (this.#notice ? [draw([this.#notice], canvas)] : []);
    const footer = below.length > 0 ? [rule(canvas), ...below] : [];
    const rows = this.#transcript
      .entries(agent, canvas.width)
      .flatMap((lines, index) => (index > 0 ? [[], ...lines] : lines));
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
    else if (key.letter === "x") this.#subject.live?.abort(this.#subject.agent().id).catch(this.#fail);
    else {
      const top = clamp(clamp(this.#top, this.#lastTop) + movement(key, this.#page), this.#lastTop);
      this.#top = top === this.#lastTop ? Number.POSITIVE_INFINITY : top;
    }
  }

  #beginSteering(): void {
    if (!this.#subject.live || !isSteerable(this.#subject.agent())) return;
    const input = new this.#overlay.tui.Input({ prompt: "steer: " });
    input.focused = true;
    input.onEscape = () => {
      this.#input = undefined;
    };
    input.onSubmit = (text) => void this.#steer(text).catch(this.#fail);
    this.#input = input;
  }

  readonly #fail = (error: unknown): void => {
    this.#notice = [label(reasonOf(error)), "error"];
  };

  async #steer(text: string): Promise<void> {
    this.#input = undefined;
    if (text.trim() === "") return;
    const sent = await this.#subject.live?.steer(this.#subject.agent().id, text);
    this.#notice = sent
      ? [label(`Sent, to be read after its current turn: ${text}`), "success"]
      : [label(`Not sent, as the agent has ended: ${text}`), "warning"];
    this.#top = Number.POSITIVE_INFINITY;
    this.#overlay.redraw();
  }
}

function isSteerable({ status, form }: AgentView): boolean {
  return status === "running" && HAS_SESSION[form];
}

/** The keys that act on an agent of a live run. */
export function controlsOf(agent: AgentView | undefined): Hint[] {
  if (agent?.status !== "running") return [];
  return isSteerable(agent) ? ["s steer", "x abort"] : ["x abort"];
}

function absence({ form, status }: AgentView): string {
  if (status === "queued") return "It has not started.";
  if (form !== "command") return "There is no transcript.";
  return status === "running" ? "It has printed nothing yet." : "What it printed is in the run's record.";
}

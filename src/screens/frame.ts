import type { Component, Focusable, Keybinding } from "@earendil-works/pi-tui";
import { FRAME_MS } from "../render/progress.ts";
import { draw, fitting, label, type Span } from "../render/progress-text.ts";
import type { Paint } from "../render/terminal.ts";
import { filled, type Overlay, type Screen } from "./screen.ts";

export interface FrameOptions extends Pick<Overlay, "tui" | "close" | "redraw"> {
  paint: Paint;
  paintBorder(text: string): string;
  /** The rows that it may fill, border included. */
  rows(): number;
  matches(data: string, binding: Keybinding): boolean;
  isAnimated(): boolean;
}

/** A stack of screens, the top one of which is drawn in a border that holds its title and its keys. */
export class Frame implements Component, Focusable, Overlay {
  focused = false;
  readonly tui: Overlay["tui"];
  readonly close: Overlay["close"];
  readonly redraw: Overlay["redraw"];
  readonly #options: FrameOptions;
  readonly #screens: Screen[] = [];
  #nextFrame: NodeJS.Timeout | undefined;

  constructor(options: FrameOptions, first: (overlay: Overlay) => Screen) {
    this.#options = options;
    this.tui = options.tui;
    this.close = options.close;
    this.redraw = options.redraw;
    this.#screens.push(first(this));
  }

  /** The person is in the middle of a line of text. */
  get isTyping(): boolean {
    return this.#screens.at(-1)?.isTyping?.() ?? false;
  }

  push(screen: Screen): void {
    this.#screens.push(screen);
    this.redraw();
  }

  back(from: Screen): void {
    if (this.#screens.at(-1) === from) this.#screens.pop();
    if (this.#screens.length === 0) this.close();
    this.redraw();
  }

  handleInput(data: string): void {
    const letter = this.tui.decodePrintableKey(data) ?? data;
    this.#screens.at(-1)?.input({ data, letter, is: (binding) => this.#options.matches(data, binding) });
    this.redraw();
  }

  render(columns: number): string[] {
    const { paint, paintBorder: border, rows, isAnimated } = this.#options;
    const screen = this.#screens.at(-1);
    // A dialog that takes the focus, such as a guard's question, opens underneath and must be seen.
    if (!screen || !this.focused) return [];
    clearTimeout(this.#nextFrame);
    if (isAnimated() || screen.isAnimated?.()) this.#nextFrame = setTimeout(() => this.redraw(), FRAME_MS);
    const { visibleWidth, truncateToWidth } = this.tui;
    const canvas = { width: Math.max(1, columns - 4), paint, now: Date.now() };
    const height = Math.max(6, rows() - 2);
    const edge = (left: string, spans: Span[], right: string) => {
      const text = draw(spans, { ...canvas, width: canvas.width - 1 });
      return `${border(`${left}─`)} ${text} ${border("─".repeat(Math.max(0, canvas.width - 1 - visibleWidth(text))) + right)}`;
    };
    const body = filled(screen.lines(canvas, height), height);
    const keys = screen.keys().map((hint): Span => [hint, "muted"]);
    return [
      edge("╭", [[label(screen.title()), "accent"]], "╮"),
      ...body.map((line) => `${border("│")} ${truncateToWidth(line, canvas.width, "…", true)} ${border("│")}`),
      edge("╰", fitting(keys, canvas.width - 1), "╯"),
    ];
  }

  invalidate(): void {}

  dispose(): void {
    clearTimeout(this.#nextFrame);
  }
}

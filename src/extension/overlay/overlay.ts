import type { KeybindingsManager, Theme } from "@earendil-works/pi-coding-agent";
import type { Component, Focusable, TUI } from "@earendil-works/pi-tui";
import { FRAME_MS } from "../../render/progress.ts";
import { draw, fitting, label, type Span } from "../../render/progress-text.ts";
import { paintOf } from "../shared/drawing.ts";
import type { Call } from "../shared/session.ts";
import { filled, type Overlay, type Screen } from "./screen.ts";

/** Pi's footer stays in sight below. */
const FOOTER_ROWS = 2;

/** Resolves when the overlay closes, with any text for the editor. */
export function showOverlay(call: Call, first: (overlay: Overlay) => Screen): Promise<string | undefined> {
  return call.ctx.ui.custom<string | undefined>(
    (tui, theme, keybindings, close) => new Frame({ call, tui, theme, keybindings, close }, first),
    { overlay: true, overlayOptions: { width: "100%", anchor: "top-left" } },
  );
}

interface FrameOptions extends Pick<Overlay, "call" | "close"> {
  tui: TUI;
  theme: Theme;
  keybindings: KeybindingsManager;
}

/** A stack of screens, the top one of which is drawn in a border that holds its title and its keys. */
class Frame implements Component, Focusable, Overlay {
  focused = false;
  readonly call: Call;
  readonly close: Overlay["close"];
  readonly #options: FrameOptions;
  readonly #screens: Screen[] = [];
  #nextFrame: NodeJS.Timeout | undefined;

  constructor(options: FrameOptions, first: (overlay: Overlay) => Screen) {
    this.#options = options;
    this.call = options.call;
    this.close = options.close;
    this.#screens.push(first(this));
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

  redraw(): void {
    this.#options.tui.requestRender();
  }

  handleInput(data: string): void {
    const { keybindings } = this.#options;
    const letter = this.call.session.host.tui.decodePrintableKey(data) ?? data;
    this.#screens.at(-1)?.input({ data, letter, is: (binding) => keybindings.matches(data, binding) });
    this.redraw();
  }

  render(columns: number): string[] {
    const { theme, tui } = this.#options;
    const screen = this.#screens.at(-1);
    // A dialog that takes the focus, such as a guard's question, opens underneath and must be seen.
    if (!screen || !this.focused) return [];
    clearTimeout(this.#nextFrame);
    if (this.call.session.runs.size > 0) this.#nextFrame = setTimeout(() => this.redraw(), FRAME_MS);
    const { visibleWidth, truncateToWidth } = this.call.session.host.tui;
    const canvas = { width: Math.max(1, columns - 4), paint: paintOf(theme), now: Date.now() };
    const height = Math.max(6, tui.terminal.rows - FOOTER_ROWS - 2);
    const border = (text: string) => theme.fg("border", text);
    const edge = (left: string, spans: Span[], right: string) => {
      const text = draw(spans, { ...canvas, width: canvas.width - 1 });
      return `${border(`${left}─`)} ${text} ${border("─".repeat(Math.max(0, canvas.width - 1 - visibleWidth(text))) + right)}`;
    };
    const keys = screen.keys().map((hint): Span => [hint, "muted"]);
    return [
      edge("╭", [[label(screen.title()), "accent"]], "╮"),
      ...filled(screen.lines(canvas, height), height).map(
        (line) => `${border("│")} ${truncateToWidth(line, canvas.width, "…", true)} ${border("│")}`,
      ),
      edge("╰", fitting(keys, canvas.width - 1), "╯"),
    ];
  }

  invalidate(): void {}

  dispose(): void {
    clearTimeout(this.#nextFrame);
  }
}

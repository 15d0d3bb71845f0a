import type { Canvas } from "../../render/progress-text.ts";
import { wrap } from "../shared/drawing.ts";
import { clamp, type Key, movement, type Overlay, type Screen } from "./screen.ts";

/** A page to read: a plan, diagnostics or a report. */
export function textScreen(overlay: Overlay, title: string, text: (width: number) => string): Screen {
  let wrapped = { width: 0, lines: [""] };
  let top = 0;
  let page = 1;
  const screen: Screen = {
    title: () => title,
    keys: () => ["esc back", "↑↓ scroll"],
    lines({ width }: Canvas, height: number) {
      if (wrapped.width !== width) wrapped = { width, lines: wrap(overlay.call.session.host, text(width), width) };
      page = height;
      top = clamp(top, wrapped.lines.length - height);
      return wrapped.lines.slice(top, top + height);
    },
    input(key: Key) {
      if (key.is("tui.select.cancel") || key.letter === "q") overlay.back(screen);
      else top = clamp(top + movement(key, page), wrapped.lines.length - page);
    },
  };
  return screen;
}

import type { Canvas } from "../render/progress-text.ts";
import { wrap } from "../render/wrap.ts";
import { type Action, actionFor, clamp, hintsOf, type Key, movement, type Overlay, type Screen } from "./screen.ts";

/** A page to read: a plan, diagnostics or a report. */
export function textScreen(
  overlay: Overlay,
  title: string,
  text: (width: number) => string,
  actions: Action[] = [],
): Screen {
  let notice: string | undefined;
  let wrapped = { width: 0, lines: [""] };
  let top = 0;
  let page = 1;
  const screen: Screen = {
    title: () => title,
    keys: () => [...hintsOf(actions), "esc back", "↑↓ scroll"],
    lines({ width, paint }: Canvas, room: number) {
      const above = notice ? [...wrap(overlay, notice, width).map((line) => paint("accent", line)), ""] : [];
      const height = room - above.length;
      if (wrapped.width !== width) wrapped = { width, lines: wrap(overlay, text(width), width) };
      page = height;
      top = clamp(top, wrapped.lines.length - height);
      return [...above, ...wrapped.lines.slice(top, top + height)];
    },
    input(key: Key) {
      const action = actionFor(key, actions);
      notice = action?.run();
      if (action) return;
      if (key.is("tui.select.cancel") || key.letter === "q") overlay.back(screen);
      else top = clamp(top + movement(key, page), wrapped.lines.length - page);
    },
  };
  return screen;
}

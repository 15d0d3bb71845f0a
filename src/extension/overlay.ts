import { Frame } from "../screens/frame.ts";
import type { Overlay, Screen } from "../screens/screen.ts";
import { paintOf } from "./shared/drawing.ts";
import type { Call } from "./shared/session.ts";

/** Pi's footer stays in sight below. */
const FOOTER_ROWS = 2;

/** Resolves when the overlay closes, with any text for the editor. */
export async function showOverlay(
  { session, ctx }: Call,
  first: (overlay: Overlay) => Screen,
): Promise<string | undefined> {
  let frame: Frame | undefined;
  const shown = ctx.ui.custom<string | undefined>(
    (screen, theme, keybindings, close) => {
      frame = new Frame(
        {
          tui: session.host.tui,
          close,
          redraw: () => screen.requestRender(),
          paint: paintOf(theme),
          paintBorder: (text) => theme.fg("border", text),
          rows: () => screen.terminal.rows - FOOTER_ROWS,
          matches: (data, binding) => keybindings.matches(data, binding),
          isAnimated: () => session.runs.size > 0,
        },
        first,
      );
      session.overlays.add(frame);
      return frame;
    },
    { overlay: true, overlayOptions: { width: "100%", anchor: "top-left" } },
  );
  return shown.finally(() => frame && session.overlays.delete(frame));
}

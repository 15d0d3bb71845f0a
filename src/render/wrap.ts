import type * as Tui from "@earendil-works/pi-tui";
import { sanitize } from "./terminal.ts";

/** Untrusted text as safe lines of that width. */
export function wrap({ tui }: { tui: typeof Tui }, text: string, width: number): string[] {
  return tui.wrapTextWithAnsi(sanitize(text).replaceAll("\t", "  "), width);
}

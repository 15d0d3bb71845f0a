import type { Theme } from "@earendil-works/pi-coding-agent";
import { type Paint, sanitize } from "../../render/terminal.ts";
import type { Host } from "./session.ts";

export function paintOf(theme: Theme): Paint {
  return (tone, text) => (tone === "bold" ? theme.bold(text) : theme.fg(tone, text));
}

export function wrap({ tui }: Host, text: string, width: number): string[] {
  return tui.wrapTextWithAnsi(sanitize(text).replaceAll("\t", "  "), width);
}

import type { Theme } from "@earendil-works/pi-coding-agent";
import type { Paint } from "../../render/terminal.ts";

export function paintOf(theme: Theme): Paint {
  return (tone, text) => (tone === "bold" ? theme.bold(text) : theme.fg(tone, text));
}

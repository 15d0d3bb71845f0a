// Preformatted and collapsible blocks of the page.
import type { Json } from "../../../../ir/common/json.ts";
import { html, type Markup } from "./markup.ts";

const MOST_CHARACTERS = 50_000;

/** Text as it is, and any other value as indented JSON. */
export function block(value: Json, marked = (text: string): (Markup | string)[] => [text]): Markup {
  const text = typeof value === "string" ? value : JSON.stringify(value, null, 2);
  const cut = text.length - MOST_CHARACTERS;
  return html`<pre>${marked(text.slice(0, MOST_CHARACTERS))}</pre>${cut > 0 && html`<p class="hint">${cut} more characters are not shown.</p>`}`;
}

export function fold(summary: Markup, content: Markup): Markup {
  return html`<details><summary>${summary}</summary>${content}</details>`;
}
